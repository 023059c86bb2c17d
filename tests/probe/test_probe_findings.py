"""A lost server's finding names the cause, keeps secrets out, and gives advice that works."""

import json
from dataclasses import replace

import pytest
from forked import run_in_fork
from server_cases import HTTP, HTTPS, PROXY, local, modified, odd, on_list, remote
from support import SECRET, posix
from workspace import laid_out

pytestmark = posix

WITH_KEY = {**HTTP, "headers": {"Authorization": f"Bearer {SECRET}"}}
BEHIND_PROXY = remote(
    "proxy", {"HTTP_PROXY": PROXY.replace("//", f"//me:{SECRET}@")}, proxy=["web"], web=(HTTP, {})
)
NEWER = {"code": -32022, "message": "No.", "data": {"supported": ["2099-01-01"]}}
SELF_SIGNED = remote("certificate", web=(HTTPS, {"tls": True}))


def web(behaviour, entry=HTTP):
    return remote("web", web=(entry, behaviour))


def login(entry=HTTP, **metadata):
    return web({"resource": "http://127.0.0.1:PORT/mcp?a=b", "login": metadata}, entry)


def report_of(case):
    with laid_out(case) as space:
        done = run_in_fork(["check", "--probe", "--format", "json"], space.cwd, space.env, b"")
    assert not done.stderr
    return json.loads(done.stdout)


def failure_in(report):
    rules = ("probe-failed", "unknown-tool-count")
    [finding] = [finding for finding in report["findings"] if finding["rule"] in rules]
    return f"{finding['message']} {finding['fix']}"


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (local("log", a={**on_list(f"key {SECRET}"), "env": {"KEY": SECRET}}), "error: key ***"),
        (local("field", a=modified("today")), "resources[0].annotations.lastModified must be"),
        (
            local("silent", a=odd(2000, skips_id_0=True, before={"initialize": ["Password:"]})),
            "counts as an error: Password:",
        ),
        (BEHIND_PROXY, "through the proxy in HTTP_PROXY: the proxy answered HTTP 502"),
        (SELF_SIGNED, "set NODE_EXTRA_CA_CERTS"),
        (web({"post": 400, "body": f"bad\n key {SECRET}"}, WITH_KEY), "HTTP 400: bad key ***"),
        (web({"post": 401}, WITH_KEY), "check the key in its headers (Authorization)"),
        (web({"post": 405}), "if it is an SSE server"),
        (web({}, HTTPS), "write http://"),
        (web({"get": 400}), "with HTTP 405"),
        (web({"redirect": 301, "location": f"/new?key={SECRET}"}), "/new use that address"),
        (web({"form": "text/html"}), "content type for MCP: text/html"),
        (web({"resource": "http://127.0.0.1:PORT"}), "/mcp auth will fail"),
        (web({"resource": "other:", "metadata": "http://localhost:PORT"}), "at another origin"),
        (login(registration_endpoint="ORIGIN/new"), "log in with"),
        (login(), "set oauth.clientId"),
        (login({**HTTP, "oauth": {"clientId": "mine"}}), "log in with"),
        (login(issuer="https://example.com"), "names another issuer"),
        (login(token_endpoint="https://example.com/t"), "token_endpoint of the login"),
        (web({"post": 401}, WITH_KEY), "(Authorization), which it refused"),
        (web({"post": 401}), "put the API key"),
        (web({"post": 403}), "VPN"),
        (local("newer", a=odd(errors={"initialize": NEWER})), "speaks only MCP 2099-01-01"),
        (web({"post": 400, "body": json.dumps({"error": NEWER})}), "speaks only MCP 2099-01-01"),
    ],
)
def test_the_finding_names_the_cause(case, words):
    report = report_of(case)
    assert words in failure_in(report)
    assert SECRET not in json.dumps(report)


@pytest.mark.parametrize(
    ("case", "advised"),
    [
        (BEHIND_PROXY, {"NO_PROXY": "127.0.0.1"}),
        (SELF_SIGNED, {"NODE_EXTRA_CA_CERTS": "@ROOT@/cert.pem"}),
    ],
)
def test_following_the_advice_loads_the_server(case, advised):
    report = report_of(replace(case, env=case.env | advised))
    assert report["ok"]
    assert [tool["gemini_name"] for tool in report["tools"]] == ["mcp_ok_ping", "mcp_web_find"]


@pytest.mark.parametrize(("old", "new"), [("://", ":/"), ("/mcp", "\\mcp")])
def test_a_url_is_repaired_as_node_repairs_it(old, new):
    entry = {key: value.replace(old, new) for key, value in HTTP.items() if isinstance(value, str)}
    assert report_of(web({}, entry))["ok"]
