"""The HTTP transports, against a small server on loopback that goes wrong as its path says."""

import gzip
import json
import queue
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mcpbudget.gemini.connection import Connection
from mcpbudget.probe.listing import MAX_REPLY_BYTES
from mcpbudget.probe.network import proxy_for
from mcpbudget.probe.runner import ask
from mcpbudget.probe.target import Target

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "small", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "only", "inputSchema": {"type": "object"}}]},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.log.append((request["method"], self.headers["mcp-protocol-version"]))
        if self.path == "/silent":
            self.rfile.read()
        elif self.path == "/moved":
            self.respond(307, {"location": "/good"})
        elif self.path[1:].isdigit():
            self.respond(int(self.path[1:]))
        elif "id" not in request:
            self.respond(202)
        else:
            self.reply_to(request)

    def do_GET(self):
        if "sse" not in self.path:
            self.respond(405)
            return
        self.respond(200, {"content-type": "text/event-stream"})
        with suppress(OSError):
            while "flood" in self.path:
                self.wfile.write(b"data: " + b"x" * 2**16)
            self.wfile.write(f"event: endpoint\ndata: {self.path}\n\n".encode())
            for body in iter(self.server.events.get, None):
                self.wfile.write(f"data: {body}\n\n".encode())

    def do_DELETE(self):
        self.server.log.append(("DELETE", self.headers["mcp-session-id"]))
        self.respond(200)

    def reply_to(self, request):
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS[request["method"]]}
        body = json.dumps(reply)
        content_type = "application/json"
        if "huge" in self.path:
            body += " " * MAX_REPLY_BYTES
        if "deep" in self.path:
            levels = int(self.path.rpartition("-")[2]) - 2
            body = body.replace('"result": {', f'"result": {{"x": {"[" * levels}{"]" * levels},')
        if "sse" in self.path:
            self.server.events.put(body)
            self.respond(202)
            return
        if "events" in self.path:
            body = f"data: {body}\n\n"
            content_type = "text/event-stream"
        headers = {"content-type": content_type, "content-encoding": "gzip", "mcp-session-id": "s"}
        self.respond(200, headers)
        self.wfile.write(gzip.compress(body.encode()))

    def respond(self, status, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.log = []
        server.events = queue.SimpleQueue()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.events.put(None)
        server.shutdown()


def answer_of(url, transport="http", seconds=30, **fields):
    connection = Connection(transport=transport, url=url)
    target = replace(Target.of_command(["unused"]), connection=connection, **fields)
    answers = []
    ask(target, None, seconds, answers.append)
    [answer] = answers
    return answer


@pytest.mark.parametrize("path", ["/good", "/events", "/moved"])
def test_a_session_is_ended(server, path):
    assert answer_of(server.url + path).tools[0].name == "only"
    assert server.log[0] == ("initialize", None)
    assert server.log[-2:] == [("tools/list", None), ("DELETE", "s")]


@pytest.mark.parametrize(
    ("path", "options", "kind", "cause"),
    [
        ("/403", {}, "login", "HTTP 403"),
        ("/500", {}, "lost", "HTTP 500"),
        ("/500", {"transport": "http-or-sse"}, "lost", "HTTP 500"),
        ("/good", {"transport": "sse"}, "lost", "HTTP 405"),
        ("/huge", {}, "gave-up", "larger than 16 MB"),
        ("/huge-events", {}, "gave-up", "larger than 16 MB"),
        ("/huge-sse", {"transport": "sse"}, "gave-up", "larger than 16 MB"),
        ("/flood-sse", {"transport": "sse"}, "gave-up", "larger than 16 MB"),
        ("/silent", {"seconds": 0.2}, "gave-up", "no tool list within 0.2 s"),
        ("/silent", {"timeout_ms": 100}, "lost", "its own timeout of 100 ms"),
        ("/good", {"headers": {"X-Key": "a\nb"}}, "lost", "header that is not valid"),
    ],
)
def test_each_failure_has_its_cause(server, path, options, kind, cause):
    failure = answer_of(server.url + path, **options)
    assert cause in failure.cause
    assert failure.kind == kind


@pytest.mark.parametrize(
    ("form", "transport"), [("json", "http"), ("events", "http"), ("sse", "sse")]
)
@pytest.mark.parametrize("levels", [180, 181, 5000])
def test_depth_is_limited_on_every_transport(server, form, transport, levels):
    answer = answer_of(f"{server.url}/{form}-deep-{levels}", transport, seconds=10)
    if levels == 180:
        assert answer.tools[0].name == "only"
    else:
        assert answer.cause == "sent a reply nested deeper than 180 levels"
        assert answer.kind == "gave-up"


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_server_that_is_down(transport):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert answer_of(url, transport).cause == "could not be reached: connection refused"


@pytest.mark.parametrize(
    ("env", "transport", "variable"),
    [
        ({}, "http", None),
        ({"HTTP_PROXY": "http://a", "https_proxy": "http://b"}, "http", "https_proxy"),
        ({"HTTPS_PROXY": "http://a", "NO_PROXY": "other"}, "http", None),
        ({"HTTPS_PROXY": "http://a", "NO_PROXY": "other"}, "sse", "HTTPS_PROXY"),
        ({"HTTP_PROXY": "http://a", "no_proxy": "*"}, "http", None),
        ({"HTTP_PROXY": "http://a", "NO_PROXY": "x *.Example.test:80"}, "sse", None),
        ({"HTTP_PROXY": "http://a", "NO_PROXY": "example.test:81,ample.test"}, "sse", "HTTP_PROXY"),
        ({"ALL_PROXY": "no-scheme:3128"}, "http", None),
    ],
)
def test_the_proxy_that_is_chosen(env, transport, variable):
    connection = Connection(transport=transport, url="http://mcp.example.test/mcp")
    target = replace(Target.of_command(["unused"]), connection=connection, client_env=env)
    proxy = proxy_for(target, transport)
    assert getattr(proxy, "variable", None) == variable
