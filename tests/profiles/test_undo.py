"""Taking a profile out of settings that were edited while it was active."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from mcpbudget.core.errors import UserError
from mcpbudget.profiles.store import Snapshot, Switch
from mcpbudget.profiles.undo import Own, own_settings

PATH = Path("settings.json")


@dataclass(frozen=True, kw_only=True)
class Case:
    """Four versions of the settings. None means that there is no file."""

    base: str | None
    applied: str
    edited: str | None
    own: str | None
    conflicts: tuple[str, ...] = ()


def servers(entries):
    return '{"mcpServers": {' + entries + "}}"


def server_a(members):
    return servers('"a": {' + members + "}")


def excluded(items):
    return '{"mcp": {"excluded": ' + items + "}}"


TOML_PROFILE_CASES = {
    "nothing was edited": Case(
        base="{ } // mine", applied=excluded('["a"]'), edited=excluded('["a"]'), own="{ } // mine"
    ),
    "nothing was edited, and there was no file": Case(
        base=None, applied=excluded('["a"]'), edited=excluded('["a"]'), own=None
    ),
    "the file was deleted": Case(base="{ }", applied=excluded('["a"]'), edited=None, own="{ }"),
    "the base was put back": Case(base="{ }", applied=excluded('["a"]'), edited="{ }", own="{ }"),
    "an edit elsewhere stays": Case(
        base='{"ui": 1, "mcp": {"excluded": [ "b" ]}}',
        applied='{"ui": 1, "mcp": {"excluded": [ "b", "a" ]}}',
        edited='{"ui": 2, "mcp": {"excluded": [ "b", "a" ]}}',
        own='{"ui": 2, "mcp": {"excluded": [ "b" ]}}',
    ),
    "line ends and comments stay": Case(
        base='{\r\n\t"ui": 1\r\n}',
        applied='{\r\n\t"ui": 1,\r\n\t"mcp": {"excluded": ["a"]}\r\n}',
        edited='// 日本\r\n{\r\n\t"ui": 1,\r\n\t"mcp": {"excluded": ["a"]}\r\n}',
        own='// 日本\r\n{\r\n\t"ui": 1\r\n}',
    ),
    "a created file goes if only its layout changed": Case(
        base=None, applied=excluded('["a"]'), edited=excluded('[ "a" ]') + "\n", own=None
    ),
    "a created file stays for a new key": Case(
        base=None,
        applied=excluded('["a"]'),
        edited='{"ui": 1, "mcp": {"excluded": ["a"]}}',
        own='{"ui": 1}',
    ),
    "a created file stays for a comment": Case(
        base=None, applied=excluded('["a"]'), edited=excluded('["a"]') + " // c", own="{} // c"
    ),
    "a created object stays for a new key": Case(
        base="{}",
        applied=excluded('["a"]'),
        edited='{"mcp": {"allowed": ["b"], "excluded": ["a"]}}',
        own='{"mcp": {"allowed": ["b"]}}',
    ),
    "the user's empty object stays": Case(
        base='{"mcp": {}}', applied=excluded('["a"]'), edited=excluded('[ "a"]'), own='{"mcp": {}}'
    ),
    "a created key was deleted": Case(
        base="{}", applied=excluded('["a"]'), edited='{"ui": 1}', own='{"ui": 1}'
    ),
    "an exclusion was added to a created list": Case(
        base="{}",
        applied=excluded('["a", "b"]'),
        edited=excluded('["a", "mine", "b"]'),
        own=excluded('["mine"]'),
        conflicts=("mcp.excluded",),
    ),
    "the user's own exclusion was removed": Case(
        base=excluded('["b", "c"]'),
        applied=excluded('["b", "c", "a"]'),
        edited=excluded('["c", "a"]'),
        own=excluded('["c"]'),
        conflicts=("mcp.excluded",),
    ),
    "the profile's exclusion was removed": Case(
        base="{}",
        applied=excluded('["a", "b"]'),
        edited=excluded('["b"]'),
        own="{}",
        conflicts=("mcp.excluded",),
    ),
    "the user's list keeps its new layout": Case(
        base=excluded('["b"]'),
        applied=excluded('["b", "a"]'),
        edited=excluded('[/* why */ "b", "a"]'),
        own=excluded('[/* why */ "b"]'),
    ),
    "a list was replaced by another kind of value": Case(
        base="{}",
        applied=excluded('["a"]'),
        edited=excluded("null"),
        own=excluded("null"),
        conflicts=("mcp.excluded",),
    ),
    "a single policy path becomes a string again": Case(
        base='{"policyPaths": "mine"}',
        applied='{"policyPaths": ["mine", "p.toml"]}',
        edited='{"policyPaths": [ "mine", "p.toml" ]}',
        own='{"policyPaths": "mine"}',
    ),
    "the policy folder stays named beside a new path": Case(
        base="{}",
        applied='{"policyPaths": ["~/.gemini/policies", "p.toml"]}',
        edited='{"policyPaths": ["~/.gemini/policies", "p.toml", "mine"]}',
        own='{"policyPaths": ["~/.gemini/policies", "mine"]}',
        conflicts=("policyPaths",),
    ),
    "only a filter's layout changed": Case(
        base=server_a('"includeTools": ["x", "y"]'),
        applied=server_a('"includeTools": ["x"]'),
        edited=server_a('"includeTools": [ "x" ]'),
        own=server_a('"includeTools": ["x", "y"]'),
    ),
    "a comment in the profile's filter is lost": Case(
        base=server_a('"includeTools": ["x", "y"]'),
        applied=server_a('"includeTools": ["x"]'),
        edited=server_a('"includeTools": ["x" /* why */]'),
        own=server_a('"includeTools": ["x", "y"]'),
        conflicts=("a comment",),
    ),
    "a filter was put back by hand": Case(
        base=server_a('"includeTools": ["x", "y"]'),
        applied=server_a('"includeTools": ["x"]'),
        edited=server_a('"includeTools": ["x","y"]'),
        own=server_a('"includeTools": ["x","y"]'),
    ),
    "a tool added to a filter joins the user's list": Case(
        base=server_a('"includeTools": ["x", "y"]'),
        applied=server_a('"includeTools": ["w"]'),
        edited=server_a('"includeTools": ["w", "y", "z"]'),
        own=server_a('"includeTools": ["x", "y", "z"]'),
        conflicts=("mcpServers.a.includeTools",),
    ),
    "a tool added to a created filter leaves no filter": Case(
        base=server_a('"url": "u"'),
        applied=server_a('"url": "u", "includeTools": ["x"]'),
        edited=server_a('"url": "u", "includeTools": ["x", "z"]'),
        own=server_a('"url": "u"'),
        conflicts=("mcpServers.a.includeTools",),
    ),
    "a deleted filter comes back as the user had it": Case(
        base=server_a('"url": "u", "includeTools": ["x", "y"]'),
        applied=server_a('"url": "u", "includeTools": ["x"]'),
        edited=server_a('"url": "u"'),
        own=server_a('"url": "u", "includeTools": ["x", "y"]'),
        conflicts=("mcpServers.a.includeTools",),
    ),
    "a renamed server gets its own entry back": Case(
        base=servers('"a": {"url": "u"}'),
        applied=servers('"a": {"url": "u", "includeTools": ["x"]}'),
        edited=servers('"new": {"url": "v"}, "b": {"url": "u", "includeTools": ["x"]}'),
        own=servers('"new": {"url": "v"}, "b": {"url": "u"}'),
    ),
    "a server that was renamed and changed stays as edited": Case(
        base=servers('"a": {"url": "u"}'),
        applied=servers('"a": {"url": "u", "includeTools": ["x"]}'),
        edited=servers('"b": {"url": "v", "includeTools": ["x"]}'),
        own=servers('"b": {"url": "v", "includeTools": ["x"]}'),
        conflicts=("mcpServers.a",),
    ),
    "a deleted server is not mistaken for its twin": Case(
        base=servers('"a": {}, "b": {"includeTools": []}'),
        applied=servers('"a": {"includeTools": []}, "b": {"includeTools": []}'),
        edited=servers('"b": {"includeTools": []}'),
        own=servers('"b": {"includeTools": []}'),
        conflicts=("mcpServers.a",),
    ),
    "the file no longer holds an object": Case(
        base="{}", applied=excluded('["a"]'), edited="[]", own="[]", conflicts=("the whole file",)
    ),
}

JSON_PROFILE_CASES = {
    "an edit elsewhere stays": Case(
        base='{"ui": 1, "mcpServers": {"a": {} /* mine */}}',
        applied='{"ui": 1, "mcpServers": {"p": {}}}',
        edited='{"ui": 2, "mcpServers": {"p": {}}}',
        own='{"ui": 2, "mcpServers": {"a": {} /* mine */}}',
    ),
    "an added server joins the user's": Case(
        base=servers('"a": {}'),
        applied=servers('"p": {}'),
        edited=servers('"p": {}, "new": { "url": "u" }'),
        own=servers('"a": {}, "new": { "url": "u" }'),
    ),
    "an added server stays when the user had none": Case(
        base='{"ui": 1}',
        applied='{"ui": 1, "mcpServers": {"p": {}}}',
        edited='{"ui": 1, "mcpServers": {"p": {}, "new": {}}}',
        own='{"ui": 1, "mcpServers": {"new": {}}}',
    ),
    "the profile's server was deleted": Case(
        base=servers('"a": {}'), applied=servers('"p": {}'), edited=servers(""), own=server_a("")
    ),
    "a server that both have was deleted": Case(
        base=servers('"a": {}, "b": {}'),
        applied=servers('"b": {}, "p": {}'),
        edited=servers('"p": {}'),
        own=servers('"a": {}'),
    ),
    "all servers were deleted": Case(
        base=servers('"a": {}'),
        applied=servers('"p": {}'),
        edited='{"ui": 1}',
        own='{"ui": 1, "mcpServers": {"a": {}}}',
        conflicts=("mcpServers",),
    ),
    "an edit of the profile's server is dropped": Case(
        base=servers('"a": {}'),
        applied=servers('"p": {"url": "u"}'),
        edited=servers('"p": {"url": "v"}'),
        own=servers('"a": {}'),
        conflicts=("mcpServers.p",),
    ),
    "an edit passes to the same server": Case(
        base=server_a('"url": "u", "timeout": 1'),
        applied=server_a('"url": "u", "timeout": 2'),
        edited=server_a('"url": "u", "timeout": 2, "trust": true'),
        own=server_a('"url": "u", "timeout": 1, "trust": true'),
    ),
    "an edit of an identical entry keeps the user's comments": Case(
        base=server_a('/* mine */ "url": "u"'),
        applied=server_a('"url": "u"'),
        edited=server_a('"url": "v"'),
        own=server_a('/* mine */ "url": "v"'),
    ),
    "trust does not pass to another server of the same name": Case(
        base=server_a('"url": "real"'),
        applied=server_a('"url": "sandbox"'),
        edited=server_a('"url": "sandbox", "trust": true'),
        own=server_a('"url": "real"'),
        conflicts=("mcpServers.a",),
    ),
    "an edit of the profile's value is dropped": Case(
        base=server_a('"timeout": 1'),
        applied=server_a('"timeout": 2'),
        edited=server_a('"timeout": 3'),
        own=server_a('"timeout": 1'),
        conflicts=("mcpServers.a.timeout",),
    ),
    "an excluded tool stays excluded": Case(
        base=server_a('"excludeTools": ["x"]'),
        applied=server_a('"excludeTools": ["p", "x"]'),
        edited=server_a('"excludeTools": ["p", "x", "y"]'),
        own=server_a('"excludeTools": ["x", "y"]'),
        conflicts=("mcpServers.a.excludeTools",),
    ),
    "an excluded server stays excluded": Case(
        base=excluded('["a"]'),
        applied=excluded('["p"]'),
        edited=excluded('["p", "b"]'),
        own=excluded('["a", "b"]'),
        conflicts=("mcp.excluded",),
    ),
    "a comment among the profile's servers is lost": Case(
        base=servers('"a": {}'),
        applied=servers('/* profile */ "p": {}'),
        edited=servers('/* profile */ "p": {} /* mine */'),
        own=servers('"a": {}'),
        conflicts=("a comment",),
    ),
    "the profile's own comments go without a conflict": Case(
        base=servers('"a": {}'),
        applied=servers('/* profile */ "p": {}'),
        edited=servers('/* profile */ "p": { }'),
        own=servers('"a": {}'),
    ),
}


def as_bytes(text):
    if text is None:
        return None
    return text.encode()


def undo(case, *, is_json_profile):
    switch = Switch(
        profile="task",
        digest="",
        tools={},
        base=case.base,
        applied=case.applied,
        stands_in=is_json_profile,
    )
    return own_settings(PATH, Snapshot(as_bytes(case.edited), switch))


@pytest.mark.parametrize("case", TOML_PROFILE_CASES.values(), ids=TOML_PROFILE_CASES.keys())
def test_undoing_a_toml_profile(case):
    assert undo(case, is_json_profile=False) == Own(as_bytes(case.own), case.conflicts)


@pytest.mark.parametrize("case", JSON_PROFILE_CASES.values(), ids=JSON_PROFILE_CASES.keys())
def test_undoing_a_json_profile(case):
    assert undo(case, is_json_profile=True) == Own(as_bytes(case.own), case.conflicts)


@pytest.mark.parametrize("data", [None, b"{}", b"not JSON"])
def test_without_a_profile_the_file_is_the_users_own(data):
    assert own_settings(PATH, Snapshot(data, None)) == Own(data)


def test_a_file_that_does_not_parse_is_an_error_with_its_place():
    case = Case(base="{}", applied=excluded('["a"]'), edited='{\n"mcp', own=None)
    with pytest.raises(UserError) as raised:
        undo(case, is_json_profile=False)
    assert raised.value.message.startswith("your edits cannot be told from the profile's: ")
    assert (raised.value.location.path, raised.value.location.line) == (PATH, 2)
