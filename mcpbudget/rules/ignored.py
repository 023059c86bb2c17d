"""The rule for settings that seem to control tools, but that Gemini CLI ignores."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from mcpbudget.core.values import as_object
from mcpbudget.core.words import close_matches
from mcpbudget.gemini.keys import EXCLUDED_SERVERS
from mcpbudget.gemini.servers import Entry
from mcpbudget.gemini.settings import Layer
from mcpbudget.rules import foreign_keys
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.rules.other_clients import foreign_findings
from mcpbudget.rules.unread import unread_files
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.schema import Pointer, Violation, dotted, load_schema, violations

# Keys such as "_comment" and "//", which people use to put comments into JSON.
_COMMENT_KEY = re.compile(r"(?i)[_$/#]|comments?$|notes?$")
# How similar a key must be to a known one to count as a misspelling of it.
_TOP_LEVEL_SIMILARITY = 0.85
_NESTED_SIMILARITY = 0.8
# Gemini CLI accepts a boolean or a number in quotes. The keys are values of `Violation.expected`.
_ACCEPTED_IN_QUOTES = {"true or false": "(?i)true|false", "a number": r"\s*-?[0-9.]+\s*"}
_FILTER_KEYS = ("includeTools", "excludeTools", "excluded", "exclude")


def _ignored_setting(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "ignored":
            yield Finding.of(problem)
    yield from unread_files(context)
    yield from _timeouts_in_seconds(context)
    unstartable = _unstartable_servers(context)
    for layer in context.setup.authored_layers:
        yield from _duplicate_keys(layer)
        explained: set[Pointer] = set()
        for finding, places in foreign_findings(layer):
            for place in places:
                explained.update(place[:length] for length in range(1, len(place) + 1))
            if _server_at(places[0]) not in unstartable:
                yield finding
        if layer.origin != "extension":
            yield from _unknown_top_level_keys(layer, explained)
        yield from _schema_violations(layer, explained, skipped_servers=unstartable)


def _server_at(pointer: Pointer) -> str | None:
    if len(pointer) > 1 and pointer[0] == "mcpServers":
        return str(pointer[1])
    return None


def _unstartable_servers(context: Context) -> set[str]:
    """The servers whose entries the rule no-transport reports."""
    names = set()
    for server in context.setup.servers:
        if not server.connection or (server.off and server.off.code == "unusable"):
            names.add(server.name)
    return names


def _timeouts_in_seconds(context: Context) -> Iterator[Finding]:
    for server in context.active:
        timeout = server.configured.timeout_ms
        if timeout and timeout < 1000 and not server.knowledge.failure:
            yield Finding(
                message=(
                    f"timeout is in milliseconds, so {server.name} times out after {timeout:g} ms"
                ),
                fix=f"for {timeout:g} seconds, write {timeout * 1000:g}",
                location=server.configured.locate("timeout"),
                server=server.name,
                autofix=_to_milliseconds(server.name, server.configured.entries[0]),
            )


def _to_milliseconds(server: str, entry: Entry) -> Autofix | None:
    seconds = as_object(entry.written).get("timeout")
    if not isinstance(seconds, int | float) or seconds < 1:
        return None
    pointer = (*entry.pointer, "timeout")
    return Autofix(
        summary=f"turn the timeout of {server} into milliseconds",
        edit=partial(Editor.set_value, pointer=pointer, value=round(seconds * 1000)),
    )


def _duplicate_keys(layer: Layer) -> Iterator[Finding]:
    document = layer.document
    for pointer, node in document.overridden:
        key = str(pointer[-1])
        if not node.key_span or _COMMENT_KEY.match(key):
            continue
        line = document.locate(pointer).line
        yield Finding(
            message=f'"{key}" is written again on line {line}, and only the last one counts',
            fix="merge the two",
            location=document.source.at(*node.key_span),
        )


def _unknown_top_level_keys(layer: Layer, explained: set[Pointer]) -> Iterator[Finding]:
    """Report only keys that are about tools. Gemini CLI has many others that we do not know."""
    known_keys = load_schema("gemini-settings")["properties"]
    for key in layer.values:
        if key in known_keys or (key,) in explained:
            continue
        target = _intended_top_level_setting(key, known_keys)
        if target:
            finding = _wrong_name_or_place(layer, (key,), target)
        elif key == "includeTools":
            finding = Finding(message=_not_read(key), fix="put it in a server's entry")
        elif key == "admin":
            finding = Finding(
                message="admin settings in a file do nothing", fix="use the system settings"
            )
        else:
            continue
        yield finding._replace(location=layer.document.locate((key,)))


def _intended_top_level_setting(key: str, known_keys: dict[str, Any]) -> Pointer | None:
    parts = tuple(key.split("."))
    if parts[0] in known_keys:
        return parts  # "mcp.allowed" was written as one key.
    if (key,) in foreign_keys.ELSEWHERE:
        return foreign_keys.ELSEWHERE[(key,)]
    return tuple(close_matches(key, known_keys, _TOP_LEVEL_SIMILARITY)[:1]) or None


def _schema_violations(
    layer: Layer, explained: set[Pointer], skipped_servers: set[str]
) -> Iterator[Finding]:
    found = violations(layer.values, "gemini-settings")
    # jsonschema goes through the servers in an order that changes from run to run.
    found.sort(key=lambda violation: layer.document.locate(violation.pointer).start)
    for violation in found:
        pointer = violation.pointer
        server = _server_at(pointer)
        if server in skipped_servers or pointer in explained:
            continue
        if violation.known_keys:
            finding = _unknown_key(layer, violation, server)
        else:
            finding = _wrong_type(violation, layer.get(pointer))
        if finding:
            yield finding._replace(location=layer.document.locate(pointer), server=server)


def _unknown_key(layer: Layer, violation: Violation, server: str | None) -> Finding | None:
    pointer = violation.pointer
    if _COMMENT_KEY.match(str(pointer[-1])):
        return None
    if server:
        finding = _key_without_equivalent(pointer, layer.get(pointer), server)
        if finding:
            return finding
    target = _intended_setting(violation, in_server=bool(server))
    if target:
        return _wrong_name_or_place(layer, pointer, target)
    return _useless_key(pointer)


def _key_without_equivalent(pointer: Pointer, value: Any, server: str) -> Finding | None:
    """Explain another client's key in a server's entry, if renaming the key would not help."""
    key = str(pointer[-1])
    if key in foreign_keys.SWITCH_KEYS:
        if value is foreign_keys.SWITCH_KEYS[key]:
            return _ineffective_off_switch(pointer, server)
        return _useless_key(pointer, can_autofix=True)
    if key in foreign_keys.BOOKKEEPING_KEYS:
        return _useless_key(pointer, can_autofix=True)
    if key in foreign_keys.APPROVAL_KEYS:
        fix = "remove it; to approve calls in advance, write a policy"
        return _useless_key(pointer, fix=fix, can_autofix=not value)
    equivalent = foreign_keys.IN_SERVER.get(key)
    # Gemini CLI finds the transport by itself, and includes every tool by default.
    if equivalent == "type" or (equivalent == "includeTools" and value == ["*"]):
        return _useless_key(pointer, can_autofix=isinstance(value, str | list))
    return None


def _intended_setting(violation: Violation, *, in_server: bool) -> Pointer | None:
    """The setting that an unknown key was probably meant to be."""
    pointer = violation.pointer
    if pointer in foreign_keys.ELSEWHERE:
        return foreign_keys.ELSEWHERE[pointer]
    parent, key = pointer[:-1], str(pointer[-1])
    if in_server and key in foreign_keys.IN_SERVER:
        return (*parent, foreign_keys.IN_SERVER[key])
    similar = close_matches(key, violation.known_keys, _NESTED_SIMILARITY)
    if similar:
        return (*parent, similar[0])
    return None


def _wrong_type(violation: Violation, value: Any) -> Finding | None:
    pointer = violation.pointer
    autofix = None
    if isinstance(value, str):
        accepted = _ACCEPTED_IN_QUOTES.get(violation.expected)
        if accepted and re.fullmatch(accepted, value):
            return None
        if pointer[-1] in _FILTER_KEYS:
            autofix = Autofix(
                summary=f"make {dotted(pointer)} a list",
                edit=partial(_split_into_list, pointer=pointer),
            )
    return Finding(message=violation.message, fix=f"make it {violation.expected}", autofix=autofix)


def _split_into_list(editor: Editor, pointer: Pointer) -> None:
    """Turn the value "a, b" at `pointer` into ["a", "b"]."""
    written = editor.value(pointer)
    if isinstance(written, str):
        editor.set_value(pointer, [name.strip() for name in written.split(",") if name.strip()])


def _ineffective_off_switch(pointer: Pointer, server: str) -> Finding:
    def exclude_instead(editor: Editor) -> None:
        editor.remove(pointer)
        if not editor.lists(EXCLUDED_SERVERS, server):
            editor.extend(EXCLUDED_SERVERS, [server])

    return Finding(
        message=f"{_not_read(pointer[-1])}, so it does not switch {server} off",
        fix=f'add "{server}" to mcp.excluded instead',
        autofix=Autofix(summary=f"switch {server} off with mcp.excluded", edit=exclude_instead),
    )


def _useless_key(pointer: Pointer, *, fix: str = "remove it", can_autofix: bool = False) -> Finding:
    autofix = None
    if can_autofix:
        autofix = Autofix(
            summary=f"remove {dotted(pointer)}", edit=partial(Editor.remove, pointer=pointer)
        )
    return Finding(
        message=_not_read(pointer[-1]),
        plural=f'have "{pointer[-1]}", which Gemini CLI does not read',
        fix=fix,
        autofix=autofix,
    )


def _wrong_name_or_place(layer: Layer, pointer: Pointer, target: Pointer) -> Finding:
    """Explain that the setting at `pointer` belongs at `target`."""
    has_same_parent = target[:-1] == pointer[:-1]
    name = target[-1] if has_same_parent else dotted(target)
    if not has_same_parent and len(target) == 2:
        fix = f'write it as "{target[0]}": {{"{target[1]}": ...}}'
    else:
        fix = f'did you mean "{name}"?'

    autofix = None
    if target in foreign_keys.APPROVING or target[-1] in ("trust", "autoAllowInHeadless"):
        # Only the user may decide to do without confirmations, so there is no autofix.
        fix += " (that also approves calls without asking)"
    elif _can_move(layer, pointer, target):
        is_taken = layer.document.find(target) is not None
        autofix = Autofix(
            summary=f"turn {dotted(pointer)} into {name}",
            edit=partial(Editor.move, pointer=pointer, target=target, merge=is_taken),
        )
    return Finding(message=_not_read(pointer[-1]), fix=fix, autofix=autofix)


def _can_move(layer: Layer, pointer: Pointer, target: Pointer) -> bool:
    """A value can move to a free place, and a list can be added to a list of exclusions."""
    if target[-1] in _FILTER_KEYS and not isinstance(layer.get(pointer), list | str):
        return False
    if layer.document.find(target) is None:
        return True
    are_lists = isinstance(layer.get(pointer), list) and isinstance(layer.get(target), list)
    return are_lists and "exclude" in str(target[-1])


def _not_read(key: str | int) -> str:
    return f'Gemini CLI does not read "{key}"'


IGNORED_SETTING = Rule(
    id="ignored-setting",
    severity="warning",
    check=_ignored_setting,
    summary="A setting is ignored, or does not do what it seems to",
    explanation=(
        "Gemini CLI still starts when its settings have another client's key, a misspelt or "
        "legacy key, a value of the wrong type or a duplicate key, so these mistakes are easy to "
        "miss. It also never reads servers that are nested at another depth or are in files such "
        "as .gemini/mcp.json, extensions in a project's folder, or an extension's setting "
        "without envVar. Only settings that affect tools are checked."
    ),
    before='"docs": {"command": "docs-mcp", "disabledTools": ["delete"]}',
    after='"docs": {"command": "docs-mcp", "excludeTools": ["delete"]}',
)
