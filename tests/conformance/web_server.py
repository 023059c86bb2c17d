"""MCP servers on loopback with one tool, `find`. It reads {name: behaviour} as a JSON argument,
and prints {name: port}.

get, post     the status for a GET, or for a POST to /mcp; `body` goes with `post`
notified      the status for a notification
sse           serves the older transport; `endpoint` is where it asks for messages
redirect      the status that sends /mcp to `location`, or to /mcp/
tls           serves HTTPS with a new self-signed cert.pem in the current folder
resource      wants a login, and advertises this OAuth resource at `metadata` or its own origin
login         with `resource`: serves an issuer's metadata, with these fields
form          how a reply is sent: "batch", "events", "resumed", "on-get" or a content type
noise         the data of an event that comes before the list of tools
envelope      merged into every reply
headers       {name: value} that each request after the first must have; null for none
proxy         tunnels to other ports on loopback, except those of these servers

PORT in a behaviour stands for the server's own port.
"""

import json
import queue
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EVENTS = {"content-type": "text/event-stream"}
JSON = {"content-type": "application/json"}
METADATA = "/.well-known/oauth-protected-resource"
NEW_CERTIFICATE = """
    openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem
    -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1
""".split()
PORTS = {}


class Handler(BaseHTTPRequestHandler):
    @property
    def spec(self):
        return self.server.spec

    def do_CONNECT(self):
        host, _, port = self.path.rpartition(":")
        refused_ports = [PORTS[name] for name in self.spec.get("proxy", [])]
        if "proxy" not in self.spec or host != "127.0.0.1" or int(port) in refused_ports:
            self.answer(502)
            return
        far_end = socket.create_connection((host, int(port)))
        self.send_response(200)
        self.end_headers()
        threading.Thread(target=pump, args=(self.connection, far_end), daemon=True).start()
        pump(far_end, self.connection)

    def do_GET(self):
        if self.turn_away():
            return
        is_resuming = "last-event-id" in self.headers
        if not (self.spec.get("sse") or self.spec.get("form") == "on-get" or is_resuming):
            self.answer(self.spec.get("get", 405))
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if self.spec.get("sse"):
            endpoint = self.spec.get("endpoint", "/messages")
            self.wfile.write(f"event: endpoint\ndata: {endpoint}\n\n".encode())
        while True:
            self.wfile.write(self.server.events.get().encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.turn_away():
            return
        if "post" in self.spec and self.path != "/messages":
            self.answer(self.spec["post"], self.spec.get("body", ""))
        elif request["method"] != "initialize" and not self.has_right_headers():
            self.answer(400, "wrong headers")
        elif "id" in request:
            self.reply_to(request)
        else:
            self.answer(self.spec.get("notified", 202))

    def has_right_headers(self):
        wanted = self.spec.get("headers", {})
        return all(self.headers[name] == value for name, value in wanted.items())

    def reply_to(self, request):
        is_first = request["method"] == "initialize"
        events = ""
        if is_first:
            result = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "web", "version": "1"},
            }
        else:
            time.sleep(0.3)  # so that the answer to a GET arrives first
            result = {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}
            if "noise" in self.spec:
                events = f"data: {self.spec['noise']}\n\n"
        message = {"jsonrpc": "2.0", "id": request["id"], "result": result}
        reply = json.dumps(message | self.spec.get("envelope", {}))
        events += f"data: {reply}\n\n"
        form = self.spec.get("form", "application/json")
        if self.spec.get("sse") or (form == "on-get" and not is_first):
            self.server.events.put(events)
            self.answer(202)
        elif form == "resumed" and not is_first:
            self.server.events.put(events)
            self.answer(200, "id: 1\nretry: 50\ndata: \n\n", EVENTS)
        elif form in ("events", "resumed", "on-get"):
            self.answer(200, events, EVENTS)
        elif form == "batch":
            self.answer(200, f"[{reply}]", JSON)
        else:
            headers = {"content-type": form, "mcp-session-id": "s", "set-cookie": "seen=1"}
            self.answer(200, reply, headers)

    def turn_away(self):
        origin = f"http://127.0.0.1:{self.server.server_port}"
        if "redirect" in self.spec and self.path == "/mcp":
            self.answer(self.spec["redirect"], "", {"location": self.spec.get("location", "/mcp/")})
        elif "resource" in self.spec and self.path.startswith(METADATA):
            metadata = {"resource": self.spec["resource"], "authorization_servers": [origin]}
            self.answer(200, json.dumps(metadata), JSON)
        elif "login" in self.spec and self.path.endswith("authorization-server"):
            places = {"authorization_endpoint": f"{origin}/in", "token_endpoint": f"{origin}/token"}
            metadata = json.dumps({"issuer": origin, **places, **self.spec["login"]})
            self.answer(200, metadata.replace("ORIGIN", origin), JSON)
        elif "resource" in self.spec:
            challenge = f'Bearer resource_metadata="{self.spec.get("metadata", origin)}{METADATA}"'
            self.answer(401, "", {"www-authenticate": challenge})
        else:
            return False
        return True

    def answer(self, status, body="", headers=None):
        self.send_response(status)
        self.send_header("content-length", str(len(body.encode())))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def pump(source, sink):
    for data in iter(lambda: source.recv(2**16), b""):
        sink.sendall(data)


def main():
    for name, spec in json.loads(sys.argv[1]).items():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        PORTS[name] = server.server_port
        server.spec = json.loads(json.dumps(spec).replace("PORT", str(server.server_port)))
        server.events = queue.SimpleQueue()
        if spec.get("tls"):
            subprocess.run(NEW_CERTIFICATE, check=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("cert.pem", "key.pem")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
    print(json.dumps(PORTS), flush=True)


if __name__ == "__main__":
    main()
