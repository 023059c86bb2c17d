"""`explain`. Gemini CLI's own errors are as `conformance/record_errors.py` recorded them."""

import hashlib
import json
import os
import textwrap

import pytest
from record_errors import RECORDED
from support import stub

from mcpbudget.diagnose.failed_calls import cause_of, read_failures
from mcpbudget.diagnose.known_errors import KNOWN_ERRORS, errors_in, indexes_in

RECORDING = json.loads(RECORDED.read_bytes())
TOKEN = "ghp_" + "A1b2" * 9
# As users quote them in the issues that the table cites.
REPORTED = {
    "too-many-tools": "tools[0].function_declarations: [FIELD_INVALID] At most 512 function "
    "declarations can be specified.",
    "unresolved-reference": "reference to undefined schema at properties.target_object.anyOf.1",
    "schema-too-deep": "A FunctionDeclaration in the request exceeds the maximum allowed nesting "
    "depth.",
    "undeclared-property": "required fields ['model'] are not defined in the schema properties.",
    "invalid-tool-name": "tools[0].function_declarations[18].name: Invalid function name.",
    "rejected-declaration": "function_declarations[17].parameters.properties[time].enum[0]: "
    "cannot be empty",
    "not-found": '"code": 404, "message": "Requested entity was not found."',
    "rate-limited": '"code": 429, "message": "Resource has been exhausted (e.g. check quota)."',
    "bad-api-key": "API key not valid. Please pass a valid API key. (Status: INVALID_ARGUMENT)",
}
SAMPLES = {
    **REPORTED,
    **RECORDING["printed"],
    "invalid-argument": '{"code": 400, "message": "Request contains an invalid argument."}',
    "servers-starting": "Waiting for MCP servers to initialize...",
    "no-servers": "No MCP servers configured.",
    "server-not-found": "Server 'repo' not found.",
    "server-untrusted": "'repo' uses stdio transport but current folder is not trusted",
    "no-transport": "No URL configured for MCP server 'repo'",
    "key-withheld": "REPO_TOKEN is not set",
    "stream-lost": "SSE stream disconnected: terminated",
    "untrusted-certificate": "self-signed certificate in certificate chain",
    "login-not-offered": "Failed to discover OAuth configuration from MCP server",
    "login-needs-client": "Client registration failed: 403",
    "login-without-url": "Cannot perform dynamic registration without issuer",
    "login-metadata": "Protected resource https://a.test does not match expected https://a.test/b",
    "login-unfinished": "OAuth callback timeout",
    "login-token": "Token exchange failed: 400",
    "login-not-stored": "Failed to save MCP OAuth token: EACCES",
    "google-credentials": "Failed to get access token from Google ADC",
    "call-not-allowed": "Tool execution denied by policy",
    "bad-tool-result": "Tool a has an output schema but did not return structured content",
    "server-failed": "MCP issues detected. Run /mcp list for status.",
}


def escaped_twice(text):
    return json.dumps({"error": {"message": json.dumps({"message": text}, indent=2)}})


def boxed(text):
    """Lines are broken anywhere, also inside words and numbers."""
    lines = textwrap.wrap(text.replace("\x1b", ""), 11)
    return "\n".join(f"│ {line:11} │ █" for line in lines)


def boxed_json(text):
    return boxed(escaped_twice(text))


def quoted(text):
    return textwrap.indent(textwrap.fill(text, 30), "> ").replace("\n", "\r\n")


def redrawn(text):
    """With a terminal's codes, as they are and as logs spell them."""
    return boxed(text).replace("\n", "\x1b[K^[[31m\n\\x1b[2K")


FORMS = [str, escaped_twice, boxed, boxed_json, quoted, redrawn]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SAMPLES)
def test_each_error_is_recognised_however_it_is_pasted(name, form):
    assert [known.id for known in errors_in(form(SAMPLES[name]))] == [name.partition(".")[0]]


def test_the_project_is_checked_for_an_unknown_error_and_only_a_request_is_bisected(box):
    box.servers({"repo": {"command": "stdio"}})
    said = box.run("explain", "It broke.", status=1).out
    assert ("name of a transport" in said, "bisect" in said) == (True, False)
    assert "bisect" in box.run("explain", "[API Error: It broke.]", status=1).out


@pytest.mark.parametrize("error", KNOWN_ERRORS, ids=lambda error: error.id)
def test_only_what_was_recorded_is_called_reproduced(error):
    is_recorded = any(SAMPLES[error.id] in text for text in RECORDING["printed"].values())
    assert error.reproduced == is_recorded


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[API Error: You have exhausted your daily quota on this model.]", ["rate-limited"]),
        ("[API Error: models/m is not found for API version v1beta, or", ["not-found"]),
        ('{"code": 404, "status": "NOT_FOUND"}', ["not-found"]),
        ("Error during discovery for MCP server 'gh': status 429", ["server-failed"]),
        ("MCP tool 'a' reported tool error: Requested entity was not found", []),
        ("MCP tool 'a' reported tool error: no\n[API Error: status 429]", ["rate-limited"]),
        ("Error discovering tools from gh: fetch failed", ["server-unreachable"]),
    ],
)
def test_the_models_errors_are_told_from_a_servers(text, expected):
    assert [error.id for error in errors_in(text)] == expected


def test_an_error_that_powershell_saved_is_read(box):
    box.run("explain", "-", stdin=SAMPLES["too-many-tools"].encode("utf-16"), status=0)


@pytest.mark.parametrize("form", FORMS)
def test_indexes_are_read_once_each(form):
    text = "tools[0].function_declarations[233].a\n* functionDeclarations[4] " * 2
    assert indexes_in(form(text)) == [4, 233]


def explained(box, text, *flags, status=0):
    return box.run("explain", "-", "--format", "json", *flags, stdin=text.encode(), status=status)


def at(box, index, *flags):
    [declaration] = explained(box, f"function_declarations[{index}]", *flags).json["declarations"]
    return declaration["unknown"] or [tool["gemini_name"] for tool in declaration["candidates"]]


@pytest.fixture
def probed(box):
    box.servers({"Wiki": stub("search", "edit", trust=True), "repo": stub("push", "log")})
    box.run("probe", status=0)
    return box


def test_an_index_names_the_tool_for_the_launch(probed):
    assert at(probed, 2) == ["read_file"]
    assert at(probed, 17) == ["mcp_repo_log", "mcp_Wiki_search"]
    assert at(probed, 9, "--headless") == ["mcp_Wiki_edit"]
    assert at(probed, 18, "-m", "gemini-2.5-flash") == at(probed, 17)
    assert at(probed, 233) == "only 20 declarations are sent from here"
    text = probed.run("explain", "function_declarations[17]", status=0).out
    assert "Declaration 17 is repo/log or Wiki/search." in text
    assert "This assumes" in text


def test_the_active_profile_counts(probed):
    probed.profile("edit", '[servers.Wiki]\ninclude = ["edit"]\n')
    probed.run("use", "edit", status=0)
    assert at(probed, 8, "--headless") == ["mcp_Wiki_edit"]
    assert "the profile edit" in probed.run("explain", "function_declarations[16]").out


def test_an_unknown_server_leaves_the_index_unknown_and_is_not_started(box):
    marker = box.path("started")
    box.servers({"repo": stub("log", "--touch", str(marker))})
    assert at(box, 16) == "the tools and resources of repo are not known"
    assert not marker.exists()


def test_only_a_server_that_comes_earlier_matters_once_resources_are_known(box):
    known = {"notes": stub("read", "write", "--resources")}
    box.servers(known)
    box.run("probe", status=0)
    box.servers({**known, "zoo": stub("feed")})
    assert at(box, 18) == ["mcp_notes_read", "mcp_notes_write"]
    box.servers({**known, "art": stub("draw")})
    assert "art are not known" in at(box, 18)


def test_a_schema_error_names_the_tools_that_fit(box):
    broken = {"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}}
    other = {"type": "object", "required": ["gone"]}
    tools = [{"name": "bad", "inputSchema": broken}, {"name": "odd", "inputSchema": other}]
    box.servers({"repo": stub("--catalog", str(box.write("tools.json", {"tools": tools})))})
    box.run("probe", status=0)
    report = explained(box, SAMPLES["unresolved-reference"]).json
    assert [tool["name"] for tool in report["suspects"]] == ["bad"]


def test_a_connection_error_names_the_server(box):
    box.servers({"repo": stub(), "rep": stub()})
    assert explained(box, boxed(SAMPLES["server-timeout"])).json["servers"] == ["repo"]


def test_broken_settings_do_not_stop_the_explanation(box):
    box.write(".gemini/settings.json", "{,")
    assert "mcpbudget check" in box.run("explain", SAMPLES["settings-syntax"], status=0).out
    assert "has to be fixed first" in at(box, 3)


@pytest.mark.parametrize("text", ["Something went wrong.", "404 at line 429"])
def test_an_unknown_error_is_called_unknown(box, text):
    out = box.run("explain", text, status=1).out
    assert "unknown" in out
    assert explained(box, text, status=1).json["known"] is False


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize("text", ["odd hunter2", "MCP server 'hunter2': spawn hunter2 ENOENT"])
def test_the_paste_is_never_echoed(box, text, format):
    done = box.run("explain", text, "--format", format)
    assert done.out
    assert "hunter2" not in done.text


@pytest.mark.parametrize(
    ("args", "stdin", "message"),
    [
        ([], b"", "no error to explain"),
        (["-"], b" \n", "no error to explain"),
        (["-"], b"x" * (2**18 + 1), "longer than 256 KiB"),
        (["x", "--history"], b"", "takes no error text"),
        (["--history", "--isolated"], b"", "does not read your chats"),
    ],
    ids=["nothing", "blank", "too long", "both", "isolated"],
)
def test_bad_input_is_refused(box, args, stdin, message):
    assert message in box.run("explain", *args, stdin=stdin, status=2).err


def write_chat(box, messages):
    slug = hashlib.sha256(os.fsencode(box.work)).hexdigest()
    lines = [json.dumps(message) for message in messages]
    return box.write(f"~/.gemini/tmp/{slug}/chats/session-1.jsonl", "\n".join(lines))


def failed(name, error):
    result = [{"functionResponse": {"response": {"error": error}}}]
    call = {"id": "1", "name": name, "result": result, "status": "error"}
    return {"type": "gemini", "toolCalls": [call]}


def test_history_groups_each_failed_call_once(box):
    assert "No failed call" in box.run("explain", "--history", status=0).out
    write_chat(box, RECORDING["chat"] * 2)
    report = box.run("explain", "--history", "--format", "json", status=0).json
    assert [(row["gemini_name"], row["cause"], row["calls"]) for row in report["failures"]] == [
        ("mcp_repo_log", "bad-arguments", 1),
        ("mcp_repo_log", "server-error", 1),
        ("mcp_repo_lgo", "no-such-tool", 1),
    ]


def test_history_shows_no_secret(box):
    box.servers({"repo": stub(env={"API_KEY": "hunter2hunter2"})})
    names = [f"mcp_repo_{TOKEN}", "mcp_repo_hunter2hunter2"]
    write_chat(box, [failed(name, "wrong password swordfish") for name in names])
    out = box.run("explain", "--history", status=0).out
    assert "2  unknown  mcp_repo_***\n" in out
    assert "swordfish" not in out


def test_a_failure_in_a_very_long_line_is_counted(box):
    chat = write_chat(box, [failed("mcp_repo_log", "x" * 2**21)])
    assert read_failures([chat], []).total == 1


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("params must have required property 'id'", "bad-arguments"),
        ("Tool execution denied by policy.", "denied"),
        ("MCP tool 'a' reported tool error: MCP error -32001: Request timed out", "timed-out"),
        ("MCP tool 'a' reported tool error: Not connected", "disconnected"),
        ("MCP tool 'a' reported tool error: Not connected to database", "server-error"),
        ("", "unknown"),
    ],
)
def test_the_cause_of_a_failed_call(error, cause):
    assert cause_of(error).id == cause
