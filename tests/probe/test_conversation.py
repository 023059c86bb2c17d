"""The conversation with a server, over a scripted channel."""

import json
import time
from dataclasses import replace

import pytest

from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.channel import Noise, initialized_notification, message_in
from mcpbudget.probe.conversation import Conversation
from mcpbudget.probe.listing import ProbeError
from mcpbudget.probe.target import Target

TARGET = Target.of_command(["server"])
UNKNOWN_METHOD = {"error": {"code": -32601, "message": "Method not found"}}
BROKEN = {"error": {"code": -32603, "message": "broken"}}
EXITED = ProbeError(Failure("lost", "exited", "run it"))


class ScriptedChannel:
    """Plays back a script and then stays silent. A reply without an id gets the last request's."""

    def __init__(self, *script):
        self.script = list(script)
        self.sent = []
        self.version = None
        self.last_id = None

    def send(self, message):
        assert message_in(json.dumps(message)) == message
        self.sent.append(message)
        if "method" in message and "id" in message:
            self.last_id = message["id"]

    def receive(self, deadline):
        if not self.script:
            raise TimeoutError
        step = self.script.pop(0)
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            return message_in(step)
        if "method" not in step:
            step = {"id": self.last_id, **step}
        return message_in(json.dumps({"jsonrpc": "2.0", **step}))

    def backlog(self):
        return []

    def end_handshake(self, version, deadline):
        self.version = version
        self.send(initialized_notification())
        return []


def greeting(*offers, **fields):
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {name: {} for name in offers},
        "serverInfo": {"name": "scripted", "version": "1"},
    }
    return {"result": result | fields}


def page(*names, **fields):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
    return {"result": {"tools": tools, **fields}}


def discover(channel, timeout_ms=None):
    target = replace(TARGET, timeout_ms=timeout_ms)
    return Conversation(target, channel, time.monotonic() + 60).discover()


def names_in(catalog):
    return [tool.name for tool in catalog.tools]


def test_the_requests_are_those_of_gemini_cli():
    resources = {"result": {"resources": [{"uri": "file:///a", "name": "a"}]}}
    prompts = {"result": {"prompts": []}}
    hello = greeting("tools", "prompts", "resources")
    channel = ScriptedChannel(hello, prompts, page("a"), resources)
    assert discover(channel).resources
    assert [message["method"] for message in channel.sent] == [
        "initialize",
        "notifications/initialized",
        "prompts/list",
        "tools/list",
        "resources/list",
    ]
    offer = channel.sent[0]["params"]
    assert offer["protocolVersion"] == "2025-11-25"
    assert offer["capabilities"] == {"roots": {"listChanged": True}}
    assert offer["clientInfo"]["name"] == "gemini-cli-mcp-client"
    assert channel.version == "2025-06-18"


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ([greeting("tools"), page("a", "b")], ["a", "b"]),
        ([greeting(), page("never_asked_for")], []),
        ([greeting("tools"), UNKNOWN_METHOD], []),
        ([greeting("tools", "prompts"), UNKNOWN_METHOD, page("a")], ["a"]),
        ([greeting("tools", "resources"), page("a"), UNKNOWN_METHOD], ["a"]),
        (["starting", greeting("tools"), page("a")], ["a"]),
        ([greeting("tools"), {"method": "notifications/message"}, page("a")], ["a"]),
        ([{"id": 99, **page("stray")}, greeting("tools"), page("a")], ["a"]),
        ([greeting("tools"), {"id": "1", **page("a")}], ["a"]),
        ([greeting("tools", protocolVersion="2024-10-07"), page("a")], ["a"]),
    ],
)
def test_the_tools_that_are_found(script, names):
    catalog = discover(ScriptedChannel(*script))
    assert names_in(catalog) == names
    assert not catalog.resources
    assert not catalog.paged


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([BROKEN], "answered initialize with an error: broken"),
        ([UNKNOWN_METHOD], "answered initialize with an error: Method not found"),
        ([{"result": {}}], "the result has no protocolVersion"),
        ([greeting(serverInfo={"name": "no version"})], "serverInfo has no version"),
        ([greeting(capabilities={"tools": True})], "capabilities.tools must be an object"),
        ([greeting(capabilities={"tools": {"listChanged": []}})], "listChanged must be true or"),
        ([greeting(instructions=None)], "instructions must be text"),
        ([{**greeting(), "took": 1}], 'unknown key "took"'),
        ([greeting(limit=float("nan"))], "NaN is not allowed in JSON"),
        ([greeting("tools"), "Listing", page("a")], "(it is not JSON): Listing"),
        ([greeting("tools"), {"id": 99, **page()}, page("a")], "no open request has its id"),
        ([greeting("tools"), {"method": "notifications/progress"}], "has no params"),
        ([greeting("tools"), page(nextCursor=None)], "nextCursor must be text"),
        (
            [greeting("prompts"), {"result": {"prompts": [{"name": "p", "description": None}]}}],
            "prompts[0].description must be text",
        ),
        ([greeting(protocolVersion="1999")], "unsupported protocol version: 1999"),
        ([greeting("tools", "prompts"), BROKEN], "answered prompts/list with an error"),
        ([greeting("tools"), BROKEN], "answered tools/list with an error"),
        ([greeting("tools", "resources"), page(), BROKEN], "answered resources/list with an error"),
        ([greeting("tools"), {"result": {}}], "the result has no tools"),
        ([greeting("tools"), page(tools=[{"name": "bare"}])], "bare (the tool has no inputSchema)"),
        ([greeting("tools"), EXITED], "exited"),
    ],
)
def test_the_failures_that_lose_a_server(script, cause):
    with pytest.raises(ProbeError) as raised:
        discover(ScriptedChannel(*script))
    assert raised.value.failure.kind == "lost"
    assert cause in raised.value.failure.cause


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("ping", {"result": {}}),
        (
            "roots/list",
            {"result": {"roots": [{"uri": TARGET.root.as_uri(), "name": TARGET.root.name}]}},
        ),
        ("sampling/createMessage", UNKNOWN_METHOD),
        ("elicitation/create", UNKNOWN_METHOD),
    ],
)
@pytest.mark.parametrize("request_id", [0, 2, "text"])
def test_a_request_of_the_server_is_answered(method, answer, request_id):
    channel = ScriptedChannel(greeting("tools"), {"id": request_id, "method": method}, page("a"))
    assert names_in(discover(channel)) == ["a"]
    assert channel.sent[-1] == {"jsonrpc": "2.0", "id": request_id, **answer}


@pytest.mark.parametrize(
    ("later_pages", "missed"),
    [
        ([page("b", "a", nextCursor="3"), page("c", "b"), page("never_asked_for")], "b c"),
        ([page("b", nextCursor="3"), BROKEN], "b"),
        ([page("b", nextCursor="3"), EXITED], "b"),
        ([page(tools=7)], ""),
        ([], ""),
        ([page(str(number), nextCursor="more") for number in range(20)], "0 1 2 3 4 5 6 7 8 9"),
    ],
)
def test_later_pages_only_name_the_missed_tools(later_pages, missed):
    channel = ScriptedChannel(greeting("tools"), page("a", nextCursor="2"), *later_pages)
    catalog = discover(channel)
    assert names_in(catalog) == ["a"]
    assert catalog.paged
    assert list(catalog.past_first_page) == missed.split()
    assert channel.sent[3]["params"] == {"cursor": "2"}


@pytest.mark.parametrize("script", [[], [greeting("tools")]])
def test_silence_loses_a_server_whose_own_timeout_comes_first(script):
    with pytest.raises(ProbeError) as raised:
        discover(ScriptedChannel(*script), timeout_ms=500)
    assert raised.value.failure.kind == "lost"
    assert raised.value.failure.timeout_ms == 500


@pytest.mark.parametrize("timeout_ms", [None, 600_000])
def test_silence_is_no_verdict_when_our_deadline_comes_first(timeout_ms):
    with pytest.raises(TimeoutError):
        discover(ScriptedChannel(), timeout_ms)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"id": 1, "result": {}}, True),
        ({"id": None, **BROKEN}, False),
        (BROKEN, True),
        ({"method": "ping", "id": "a"}, True),
        ({"jsonrpc": "1.0", "id": 1, "result": {}}, False),
        ({"id": 1, "result": None}, False),
        ({"id": True, "result": {}}, False),
        ({"id": 1, "error": "broken"}, False),
        ({"id": 1, "error": {"code": 1}}, False),
        ({"method": 1}, False),
        ({"method": "ping", "params": []}, False),
    ],
)
def test_what_counts_as_a_message(fields, expected):
    received = message_in(json.dumps({"jsonrpc": "2.0", **fields}))
    assert isinstance(received, Noise) != expected


@pytest.mark.parametrize(("fields", "length"), [({}, 0), ({"instructions": "Go \U0001f680"}, 5)])
def test_instructions_are_measured_in_utf16_units(fields, length):
    assert discover(ScriptedChannel(greeting(**fields))).instructions == length


CHANGED = {"method": "notifications/tools/list_changed"}


@pytest.mark.parametrize(
    ("script", "updates"),
    [
        ([page("a")], []),
        ([CHANGED, page("a"), page("a", "b")], [["a", "b"]]),
        ([CHANGED, page("a"), BROKEN], []),
        ([CHANGED, page("a"), UNKNOWN_METHOD], [[]]),
        ([CHANGED, page("a"), *[CHANGED, page("b")] * 20], [["b"]] * 10),
    ],
)
def test_an_announced_change_is_fetched_without_waiting_for_more(script, updates):
    channel = ScriptedChannel(greeting("tools"), *script)
    conversation = Conversation(TARGET, channel, time.monotonic() + 60)
    catalogs = conversation.updates(conversation.discover(), lambda: False)
    assert [names_in(catalog) for catalog in catalogs] == updates
