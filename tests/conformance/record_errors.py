"""Records what the real Gemini CLI prints or stores when something fails, for `explain`.

Run it as `record.py` is run: on Linux, through tests/offline.py, with `gemini` on the PATH.
"""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from cases import project
from record_order import quiet
from server_cases import HTTP, odd, remote
from workspace import HERE, PROJECT, TRUST, Case, laid_out, stub

from mcpbudget.real.fake_api import FakeApi

RECORDED = HERE / "errors_recorded.json"
ONE = {"repo": stub("log", trust=True)}
NO_LOGIN = {"GEMINI_API_KEY": "", "GEMINI_CLI_AUTH_OVERRIDE": "", "GEMINI_DEFAULT_AUTH_TYPE": ""}
SSE = {"url": "http://127.0.0.1:PORT/mcp", "type": "sse"}
# Each case is named, up to any dot, after the error that it causes.
ERROR_CASES = [
    Case("settings-syntax", {PROJECT: '{"mcpServers": {},}'}),
    project("settings-value", {"repo": stub("log", description=1)}),
    project("untrusted-folder", ONE, {TRUST: {}}),
    project("no-login", {}, env={**NO_LOGIN, "GOOGLE_GEMINI_BASE_URL": ""}),
    project("command-not-found", {"repo": {"command": "no-such-program"}}),
    project("connection-closed", {"repo": stub("--no-such-flag")}),
    project("server-timeout", {"repo": stub("log", "--delay", "20", timeout=300)}),
    project("empty-server", {"repo": stub()}),
    project("malformed-tool-list", {"repo": stub("log=untyped")}),
    # Node refuses this port without opening a connection.
    project("server-unreachable", {"repo": {"httpUrl": "http://127.0.0.1:1/mcp"}}),
    project("invalid-url", {"repo": {"httpUrl": "example"}}),
    project("command-not-executable", {"repo": {"command": "./s"}}, {"work/s": "text"}),
    project("variable-dropped", {"repo": stub("log", env={"PYTHONPATH": "src"})}),
    project("unsupported-protocol", {"repo": odd(greeting={"protocolVersion": "2099-01-01"})}),
    project("invalid-reply", {"repo": odd(greeting={"capabilities": None})}),
    project("name-taken", {"repo": stub("a.b", "a b", "a_b")}),
    project("name-taken.long", {"repo": stub("long" * 20)}),
    remote("wrong-endpoint", web=(HTTP, {"post": 404})),
    remote("wrong-endpoint.500", web=(HTTP, {"post": 500})),
    remote("wrong-endpoint.403", web=(HTTP, {"post": 403})),
    remote("wrong-endpoint.page", web=(HTTP, {"form": "text/html"})),
    remote("wrong-endpoint.sse", web=(SSE, {})),
    remote("wrong-endpoint.origin", web=(SSE, {"sse": True, "endpoint": "http://localhost:1/"})),
    remote("no-event-stream", web=(HTTP, {"get": 400})),
    remote("server-login", web=(HTTP, {"post": 401})),
    project("tool-not-found", ONE),
    project("bad-arguments", ONE),
]
CALLS = [
    {"name": "mcp_repo_log", "args": {"id": ["a list"]}},
    {"name": "mcp_repo_log", "args": {"id": "the stub rejects every call"}},
    {"name": "mcp_repo_lgo", "args": {}},
    {"name": "read_file", "args": {"file_path": "missing.txt"}},
    {"name": "list_directory", "args": {"dir_path": "."}},
]


def run_gemini(workspace, turns=()):
    command = ["gemini", "--debug", "--model", "gemini-2.5-flash", "-p", "hello"]
    with FakeApi(turns) as api:
        done = subprocess.run(
            command,
            cwd=workspace.cwd,
            env={**api.env, **workspace.env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
    return done.stdout.replace(str(workspace.root), "/example")


def printed_error(case):
    """The output up to the fake API's own refusal, without stack traces and progress notes."""
    with laid_out(quiet(case)) as workspace:
        call = {"bad-arguments": CALLS[0], "tool-not-found": CALLS[2]}.get(case.name)
        output = run_gemini(workspace, [{"functionCall": call}] if call else ()).partition(
            "Error when talking to"
        )[0]
    output = re.sub(r"(?s)Experiments loaded \{.*?\}\n", "", output)
    noise = r"\s+at |\s*\[(STARTUP|DEBUG|Agent|Routing)|Ignore|Hook|Ripgrep|Warning|Current|Session"
    noise += r"|\[MESSAGE_BUS|Registering|Server '\w+' has|.*MCP context refresh"
    lines = [line for line in output.splitlines() if not re.match(noise, line)]
    return "\n".join(lines)


def stored_calls():
    turns = [{"functionCall": call} for call in CALLS]
    with laid_out(quiet(project("calls", ONE))) as workspace:
        run_gemini(workspace, [*turns, {"text": "Done."}])
        [chat] = workspace.root.glob("home/.gemini/tmp/*/chats/*.jsonl")
        text = chat.read_text().replace(str(workspace.root), "/example")
    records = [json.loads(line) for line in text.splitlines()]
    messages = [record for record in records if "toolCalls" in record]
    for message in messages:
        for call in message["toolCalls"]:
            call.pop("description", None)  # These are Gemini CLI's own texts.
    return messages


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        chat = pool.submit(stored_calls)
        outputs = pool.map(printed_error, ERROR_CASES)
        printed = {case.name: text for case, text in zip(ERROR_CASES, outputs, strict=True)}
    RECORDED.write_text(json.dumps({"printed": printed, "chat": chat.result()}, indent=1) + "\n")
