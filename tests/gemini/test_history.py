"""Counting tool calls in chat files, whatever their size or state."""

import codecs
import json

import pytest

from mcpbudget.gemini.history import chat_files, read_usage
from mcpbudget.gemini.places import Places

LONG = "x" * 2**21


def message(name, call_id="1", result=""):
    """The result comes first, so the name is found only by reading past it."""
    return {"type": "gemini", "toolCalls": [{"result": result, "id": call_id, "name": name}]}


def line(record):
    return json.dumps(record).encode() + b"\n"


def old_chat(*messages):
    return json.dumps({"sessionId": "s", "messages": messages}, indent=2).encode()


def calls_in(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return read_usage([folder / name for name in files]).calls


@pytest.fixture(params=["line", "update", "old chat"])
def chat(request):
    """Writes messages in each form that a chat has, and gives the file's name and bytes."""

    def write(*messages):
        if request.param == "old chat":
            return "chat.json", old_chat(*messages)
        records = messages
        if "update" in request.param:
            records = [{"$set": {"messages": messages}}]
        return "chat.jsonl", b"".join(line(record) for record in records)

    return write


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([], {}),
        ([message("read_file")], {}),
        ([message("mcp_a"), message("mcp_a")], {"mcp_a": 1}),
        ([message("mcp_a"), message("mcp_a", "2"), message("mcp_b")], {"mcp_a": 2, "mcp_b": 1}),
        ([message("mcp_a", ""), message("mcp_a", "")], {"mcp_a": 2}),
        ([message("mcp_a", result=message("mcp_quoted"))], {"mcp_a": 1}),
        ([message("mcp_a", result=json.dumps(message("mcp_quoted")))], {"mcp_a": 1}),
        ([message("mcp_a", result=[10**30, 1e300, None, "\udc00", "日本語\\"])], {"mcp_a": 1}),
        ([message("mcp_a", result=list(range(50_000)))], {"mcp_a": 1}),
        ([{"type": "gemini", "toolCalls": [1, "name", {}]}, message("mcp_a")], {"mcp_a": 1}),
    ],
)
def test_each_call_of_an_mcp_tool_counts_once(tmp_path, chat, messages, expected):
    name, data = chat(*messages)
    assert calls_in(tmp_path, {name: data}) == expected


def test_a_byte_order_mark_is_skipped(tmp_path, chat):
    name, data = chat(message("mcp_a"))
    assert calls_in(tmp_path, {name: codecs.BOM_UTF8 + data}) == {"mcp_a": 1}


@pytest.mark.parametrize("invalid", [b"\xff\xfe", b"\xe3\x81", b"\xed\xb0\x80"])
def test_invalid_bytes_lose_no_call(tmp_path, chat, invalid):
    name, data = chat(message("mcp_a", result="HERE"), message("mcp_b"))
    assert calls_in(tmp_path, {name: data.replace(b"HERE", invalid)}) == {"mcp_a": 1, "mcp_b": 1}


FIRST = line(message("mcp_a"))
LAST = line(message("mcp_b"))
SHORT_LINE = line(message("mcp_lost"))
LONG_LINE = line(message("mcp_lost", result=LONG))
OLD_CHAT = old_chat(message("mcp_a"), message("mcp_b", result="HERE"), message("read_file"))
HUGE_NUMBER = b'{"n": ' + b"9" * 5000 + b", " + LONG_LINE[1:]
DAMAGED = {
    "cut last line": ("chat.jsonl", FIRST + LAST + SHORT_LINE[:-9]),
    "cut long last line": ("chat.jsonl", FIRST + LAST + LONG_LINE[:-99]),
    "cut line in the middle": ("chat.jsonl", FIRST + SHORT_LINE[:-9] + b"\n" + LAST),
    "cut long line in the middle": ("chat.jsonl", FIRST + LONG_LINE[:-99] + b"\n" + LAST),
    "long line that is not JSON": ("chat.jsonl", FIRST + b"?" * 2**21 + SHORT_LINE + LAST),
    "no final newline": ("chat.jsonl", FIRST + LAST.rstrip()),
    "Windows line ends": ("chat.jsonl", (FIRST + b"\n" + LAST).replace(b"\n", b"\r\n")),
    "endless nesting": ("chat.jsonl", FIRST + b'{"toolCalls":' * 200_000 + b"\n" + LAST),
    "huge number": ("chat.jsonl", FIRST + HUGE_NUMBER + LAST),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_the_calls_around_damage_still_count(tmp_path, damage):
    name, data = DAMAGED[damage]
    assert calls_in(tmp_path, {name: data}) == {"mcp_a": 1, "mcp_b": 1}


def test_a_chat_that_is_not_valid_json_is_named(tmp_path):
    path = tmp_path / "chat.json"
    path.write_bytes(OLD_CHAT.replace(b"HERE", b"\0"))
    assert read_usage([path]).damaged == [path]


@pytest.mark.parametrize(("call_id", "count"), [("1", 2), ("mcp_a-1700000000000-1f", 1)])
def test_only_a_long_id_is_the_same_call_in_another_chat(tmp_path, call_id, count):
    call = message("mcp_a", call_id)
    files = {"one.jsonl": line(call), "two.json": old_chat(call)}
    assert calls_in(tmp_path, files) == {"mcp_a": count}


def test_an_unreadable_chat_is_skipped(tmp_path):
    (tmp_path / "chat.jsonl").write_bytes(FIRST)
    assert read_usage([tmp_path / "gone.jsonl", tmp_path / "chat.jsonl"]).calls == {"mcp_a": 1}


@pytest.mark.parametrize("store", [".gemini", ".cache/.gemini"])
def test_chats_are_found_in_the_sandboxs_folder_too(box, store):
    box.write(f"~/{store}/projects.json", {"projects": {str(box.work): "work"}})
    path = box.write(f"~/{store}/tmp/work/chats/chat.jsonl", "")
    assert chat_files(Places.of(box.work, box.env)) == [path]
