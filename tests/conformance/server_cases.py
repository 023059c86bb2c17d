"""Servers that bend the protocol, and remote ones (see server_recorded.json)."""

import json
from dataclasses import replace

from cases import project
from workspace import USER, stub

URL = "http://127.0.0.1:PORT/mcp"
HTTP = {"httpUrl": URL}
HTTPS = {"httpUrl": "https://127.0.0.1:PORT/mcp"}
EITHER = {"url": URL}
SSE = {"url": URL, "type": "sse"}
ONLY_SSE = {"sse": True, "post": 405}
QUIET = {
    USER: {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
}
PROXY = "http://127.0.0.1:@PORT proxy@"
BROKEN = {"code": -32603, "message": "broken"}
NOT_FOUND = {"code": -32601, "message": "Method not found"}
NOTE = {"uri": "note://a", "name": "a"}


def odd(timeout=8000, **spec):
    """An mcpServers entry that runs odd_server.py."""
    args = ["-S", "@ROOT@/odd_server.py", json.dumps(spec)]
    return {"command": "@PYTHON@", "args": args, "timeout": timeout}


def local(name, *, wait=0, **entries):
    """A neighbour that waits gives late messages time to arrive before the first request."""
    return project(name, {**entries, "ok": stub("ping", "--delay", str(wait))}, QUIET)


def remote(name, env=None, files=None, proxy=None, **members):
    """Each member is a server's entry, and its behaviour in web_server.py."""
    entries = {"ok": stub("ping")}
    web = {}
    for server, (entry, behaviour) in members.items():
        text = json.dumps({"timeout": 15000, **entry})
        entries[server] = json.loads(text.replace("PORT", f"@PORT {server}@"))
        web[server] = behaviour
    if proxy is not None:
        web["proxy"] = {"proxy": proxy}
    return replace(project(name, entries, QUIET | (files or {}), env=env), web=web)


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def on_list(line):
    return odd(before={"tools/list": [line]})


def offers(*kinds):
    return {"capabilities": {kind: {} for kind in ("tools", *kinds)}}


def with_capabilities(**capabilities):
    return odd(greeting={"capabilities": {"tools": {}, **capabilities}})


def with_tool(**fields):
    return odd(page={"tools": [{"name": "find", "inputSchema": {"type": "object"}, **fields}]})


def with_prompt(**fields):
    prompts = {"prompts": [{"name": "p", **fields}]}
    return odd(greeting=offers("prompts"), results={"prompts/list": prompts})


def with_resources(*resources, cursor="", **spec):
    page = {"resources": resources, "nextCursor": cursor}
    return odd(greeting=offers("resources"), results={"resources/list": page}, **spec)


def modified(moment):
    return with_resources({**NOTE, "annotations": {"lastModified": moment}})


CHANGED = notification("tools/list_changed")

SERVER_CASES = [
    local(
        "stdout-logs",
        wait=3,
        on_list=on_list("Listing tools"),
        after_list=odd(afterwards="cache warmed"),
        as_notification=on_list(notification("message", level="info", data="x")),
        answers_notification=odd(
            before={"notifications/initialized": [{"jsonrpc": "2.0", "id": None, "error": BROKEN}]}
        ),
    ),
    local("stderr-flood", flood=odd(3000, stderr_lines=20000)),
    local(
        "replies",
        text_id=odd(text_ids=True),
        cursor_null=odd(page={"nextCursor": None}),
        capability_null=with_capabilities(prompts=None),
        prompt_description_null=with_prompt(description=None),
        oldest_protocol=odd(greeting={"protocolVersion": "2024-10-07"}),
        newer_protocol=odd(greeting={"protocolVersion": "2026-07-28"}),
    ),
    local(
        "resources-on-second-page",
        odd=with_resources(cursor="2", second_page={"result": {"resources": [NOTE]}}),
    ),
    local("list-changed-at-start", wait=3, odd=odd(late=["late"], afterwards=CHANGED)),
    remote(
        "http-variants",
        plain=(HTTP, {}),
        redirect_307=(HTTP, {"redirect": 307}),
        redirect_301=(HTTP, {"redirect": 301}),
        get_404=(HTTP, {"get": 404}),
        get_400=(HTTP, {"get": 400}),
        post_401=(HTTP, {"post": 401}),
        login_in_url=({"httpUrl": URL.replace("//", "//me:pw@")}, {}),
        unknown_type=({"url": URL, "type": "streamable-http"}, {}),
    ),
    remote(
        "sse-variants",
        fallback=(EITHER, ONLY_SSE),
        after_403=(EITHER, {"sse": True, "post": 403}),
        unknown_type=({"url": URL, "type": "remote"}, ONLY_SSE),
    ),
    remote(
        "https-extra-ca", {"NODE_EXTRA_CA_CERTS": "@ROOT@/cert.pem"}, web=(HTTPS, {"tls": True})
    ),
    remote(
        "https-proxy-for-http-url",
        {"HTTPS_PROXY": PROXY},
        proxy=["refused"],
        refused=(HTTP, {}),
        tunnelled=(HTTP, {}),
    ),
    local(
        "noise-at-each-step",
        with_greeting=odd(together={"initialize": "ready"}),
        with_tools=odd(together={"tools/list": "listed"}),
        on_prompts=odd(greeting=offers("prompts"), before={"prompts/list": ["x"]}),
        on_resources=with_resources(before={"resources/list": ["x"]}),
        empty_line=on_list(""),
        json_log=on_list({"level": "info"}),
    ),
    local(
        "messages-that-are-errors",
        progress=on_list(notification("progress", progressToken=1, progress=1)),
        cancelled=on_list(notification("cancelled", requestId=7)),
        cancelled_badly=on_list(notification("cancelled", reason=None)),
        unknown_notification=on_list(notification("whatever")),
        params_null=on_list({**notification("message"), "params": None}),
        stray_reply=on_list({"jsonrpc": "2.0", "id": 99, "result": {}}),
        unknown_request=on_list({"jsonrpc": "2.0", "id": "a", "method": "sampling/createMessage"}),
    ),
    local(
        "envelopes",
        error_null=odd(3000, envelope={"error": None}),
        extra_key=odd(3000, envelope={"took_ms": 1}),
        version_1=odd(3000, envelope={"jsonrpc": "1.0"}),
        skips_id_0=odd(3000, skips_id_0=True),
        meta_null=odd(3000, page={"_meta": None}),
        infinity=odd(3000, page={"limit": float("inf")}),
    ),
    local(
        "greetings",
        instructions_null=odd(greeting={"instructions": None}),
        title_null=odd(greeting={"serverInfo": {"name": "s", "version": "1", "title": None}}),
        logging_list=with_capabilities(logging=[]),
        tools_list=with_capabilities(tools=[]),
        experimental_flag=with_capabilities(experimental={"fast": True}),
        unknown_null=with_capabilities(sampling=None),
    ),
    local(
        "tool-fields",
        icon=with_tool(icons=[{"src": "a.png", "sizes": ["48x48"]}]),
        icon_sizes_text=with_tool(icons=[{"src": "a.png", "sizes": "48x48"}]),
        unknown_null=with_tool(category=None),
        output_null=with_tool(outputSchema=None),
        empty_name=with_tool(name=""),
        meta_list=with_tool(_meta=[]),
    ),
    local(
        "prompt-fields",
        argument=with_prompt(arguments=[{"name": "a", "required": True}]),
        required_text=with_prompt(arguments=[{"name": "a", "required": "yes"}]),
        arguments_null=with_prompt(arguments=None),
        slower_than_timeout=odd(3000, greeting=offers("prompts"), delays={"prompts/list": 3.5}),
    ),
    local(
        "resource-fields",
        with_zone=modified("2026-01-31T09:30+01:00"),
        without_zone=modified("2026-01-31T09:30:00"),
        no_such_day=modified("2026-02-30T09:30:00Z"),
        priority_2=with_resources({**NOTE, "annotations": {"priority": 2}}),
        no_name=with_resources({"uri": "note://a"}),
    ),
    local(
        "second-page-of-resources-fails",
        not_found=with_resources(NOTE, cursor="2", second_page={"error": NOT_FOUND}),
        broken=with_resources(NOTE, cursor="2", second_page={"error": BROKEN}),
    ),
    local(
        "list-changed-variants",
        wait=4,
        in_handshake=odd(late=["late"], before={"initialize": [CHANGED]}),
        when_initialized=odd(late=["late"], before={"notifications/initialized": [CHANGED]}),
        on_retry=odd(late=["late"], late_from=2, afterwards=CHANGED),
        after_noise=odd(late=["late"], afterwards=f"x\n{json.dumps(CHANGED)}"),
        after_failed_prompts=odd(
            greeting=offers("prompts"),
            errors={"prompts/list": BROKEN},
            before={"notifications/initialized": [CHANGED]},
        ),
    ),
    local("stderr-within-buffers", chatty=odd(stderr_lines=1000)),
    remote(
        "http-reply-forms",
        batch=(HTTP, {"form": "batch"}),
        events=(HTTP, {"form": "events"}),
        resumed=(HTTP, {"form": "resumed"}),
        on_get=(HTTP, {"form": "on-get"}),
        plain_text=(HTTP, {"form": "text/plain"}),
        noisy_events=(HTTP, {"form": "events", "noise": "ping"}),
        empty_event=(HTTP, {"form": "events", "noise": ""}),
        error_null=(HTTP, {"envelope": {"error": None}}),
    ),
    remote(
        "http-statuses",
        notified_200=(HTTP, {"notified": 200, "get": 400}),
        notified_400=(HTTP, {"notified": 400}),
        get_200=(HTTP, {"get": 200}),
        get_500=(HTTP, {"get": 500}),
        redirect_308=(HTTP, {"redirect": 308}),
        other_origin=(HTTP, {"redirect": 307, "location": "http://localhost:PORT/mcp/"}),
    ),
    remote(
        "http-headers",
        no_version=(HTTP, {"headers": {"mcp-protocol-version": None}}),
        session=(HTTP, {"headers": {"mcp-session-id": "s", "cookie": None, "user-agent": "node"}}),
        empty=({**HTTP, "headers": {"x-key": "$UNSET"}}, {"headers": {"x-key": ""}}),
        symbol=({**HTTP, "headers": {"x-key": "a\u2026"}}, {}),
        fallback=(
            {**EITHER, "headers": {"x-key": "$UNSET"}},
            {**ONLY_SSE, "headers": {"x-key": "$UNSET", "mcp-protocol-version": "2025-11-25"}},
        ),
    ),
    remote(
        "sse-details",
        after_401=(EITHER, {"sse": True, "post": 401}),
        redirect_302=(SSE, {"sse": True, "redirect": 302}),
        other_origin=(SSE, {"sse": True, "endpoint": "http://localhost:PORT/messages"}),
        noisy=(SSE, {"sse": True, "noise": "ping"}),
    ),
    remote(
        "no-proxy-splits-transports",
        {"HTTPS_PROXY": PROXY, "NO_PROXY": "example.test, 127.0.0.1:@PORT excepted@"},
        proxy=["http", "sse", "excepted"],
        http=(HTTP, {}),
        sse=(SSE, {"sse": True}),
        excepted=(SSE, {"sse": True}),
    ),
    remote(
        "no-proxy-has-no-ranges",
        {"HTTP_PROXY": PROXY, "NO_PROXY": "127.0.0.0/8,localhost"},
        proxy=["web"],
        web=(HTTP, {}),
    ),
    remote(
        "proxy-from-dotenv",
        files={"work/.env": f"ALL_PROXY={PROXY}\n"},
        proxy=["web"],
        web=(HTTP, {}),
    ),
    remote(
        "https-through-proxy",
        {"HTTPS_PROXY": PROXY, "NODE_EXTRA_CA_CERTS": "@ROOT@/cert.pem"},
        proxy=[],
        web=(HTTPS, {"tls": True}),
    ),
    remote(
        "certificate-variables-that-do-nothing",
        {"SSL_CERT_FILE": "@ROOT@/cert.pem"},
        {"work/.gemini/.env": "NODE_EXTRA_CA_CERTS=@ROOT@/cert.pem\n"},
        web=(HTTPS, {"tls": True}),
    ),
    remote(
        "certificates-unchecked", {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}, web=(HTTPS, {"tls": True})
    ),
]
