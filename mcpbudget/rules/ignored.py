"""Settings that look as if they decide about tools, and do not."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from mcpbudget.core.schema import Pointer, Violation, dotted, load_schema, violations
from mcpbudget.core.words import close_matches
from mcpbudget.gemini import foreign_keys
from mcpbudget.gemini.layers import Layer
from mcpbudget.jsonc import edit, parse_text
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule

_COMMENT_KEY = re.compile(r"(?i)[_$/#]|comments?$|notes?$")
_SAME_WORD = 0.85


def _ignored_setting(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "ignored":
            yield Finding(problem.message, problem.fix, problem.location)
    # no-transport speaks for these entries.
    dead = {
        it.name
        for it in context.setup.servers
        if not it.connection or (it.off and it.off.code == "unusable")
    }
    for it in context.active:
        if (timeout := it.configured.timeout_ms) and timeout < 1000 and not it.knowledge.failure:
            message = f"timeout is in milliseconds, so {it.name} is lost after {timeout:g} ms"
            fix = f"for {timeout:g} seconds, write {timeout * 1000:g}"
            yield Finding(message, fix, it.configured.locate("timeout"), it.name)
    for layer in context.setup.settings.layers:
        yield from _duplicates(layer)
        yield from _top_level(layer)
        for violation in violations(layer.values, "gemini-settings"):
            pointer = violation.pointer
            server = str(pointer[1]) if pointer[0] == "mcpServers" and pointer[1:] else None
            finding = None if server in dead else _explain(layer, violation, server)
            if finding:
                yield replace(finding, location=layer.document.locate(pointer), server=server)


def _duplicates(layer: Layer) -> Iterator[Finding]:
    for pointer, node in layer.document.overridden:
        if node.key_span and not _COMMENT_KEY.match(str(pointer[-1])):
            line = layer.document.locate(pointer).line
            message = f'"{pointer[-1]}" is written again on line {line}, and only the last counts'
            yield Finding(message, "merge the two", layer.document.source.at(*node.key_span))


def _top_level(layer: Layer) -> Iterator[Finding]:
    """Only keys about tools: Gemini CLI has many others, which are not our business."""
    known = load_schema("gemini-settings")["properties"]
    for key in (key for key in layer.values if key not in known):
        target = foreign_keys.ELSEWHERE.get((key,))
        if key.partition(".")[0] in known:
            target = tuple(key.split("."))
        elif not target and (matches := close_matches(key, known, _SAME_WORD)):
            target = (matches[0],)
        finding = None
        if target:
            finding = _misplaced(layer, (key,), target)
        elif key == "includeTools":
            finding = Finding(_unread(key), "put it in a server's entry")
        elif key == "admin":
            finding = Finding("admin settings in a file do nothing", "use the system settings")
        if finding:
            yield replace(finding, location=layer.document.locate((key,)))


def _explain(layer: Layer, violation: Violation, server: str | None) -> Finding | None:
    pointer, value = violation.pointer, layer.get(violation.pointer)
    if not violation.known_keys:
        return _wrong_type(violation, value)
    key = str(pointer[-1])
    if _COMMENT_KEY.match(key):
        return None
    if server and key in foreign_keys.SWITCH_KEYS:
        return _switch(pointer, server, is_off=value is foreign_keys.SWITCH_KEYS[key])
    if server and key in foreign_keys.APPROVAL_KEYS:
        return _removable(pointer, "remove it; calls are approved by a policy", fixable=not value)
    target = foreign_keys.ELSEWHERE.get(pointer)
    sibling = foreign_keys.IN_SERVER.get(key) if server else None
    if sibling == "type" or (sibling == "includeTools" and value == ["*"]):
        return _removable(pointer, "remove it", fixable=isinstance(value, str | list))
    if sibling := sibling or next(iter(close_matches(key, violation.known_keys, 0.8)), None):
        target = target or (*pointer[:-1], sibling)
    return _misplaced(layer, pointer, target) if target else _removable(pointer, "remove it")


def _wrong_type(violation: Violation, value: Any) -> Finding | None:
    pointer, expected = violation.pointer, violation.expected
    coerced = {"true or false": "(?i)true|false", "a number": r"\s*-?[0-9.]+\s*"}.get(expected)
    if coerced and isinstance(value, str) and re.fullmatch(coerced, value):
        return None
    autofix = None
    is_filter = pointer[-1] in ("includeTools", "excludeTools", "excluded", "exclude")
    if is_filter and isinstance(value, str):
        autofix = Autofix(f"make {dotted(pointer)} a list", partial(_as_list, pointer=pointer))
    return Finding(violation.message, f"make it {expected}", autofix=autofix)


def _switch(pointer: Pointer, server: str, *, is_off: bool) -> Finding:
    if not is_off:
        return _removable(pointer, "remove it", fixable=True)

    def exclude(text: str) -> str:
        listed = parse_text(text).find(("mcp", "excluded"))
        missing = [] if listed and server in (listed.value or ()) else [server]
        return edit.extend(edit.remove(text, pointer), ("mcp", "excluded"), missing)

    return Finding(
        f"{_unread(pointer[-1])}, so it does not switch {server} off",
        f'add "{server}" to mcp.excluded instead',
        autofix=Autofix(f"switch {server} off with mcp.excluded", exclude),
    )


def _removable(pointer: Pointer, fix: str, *, fixable: bool = False) -> Finding:
    autofix = Autofix(f"remove {dotted(pointer)}", partial(edit.remove, pointer=pointer))
    plural = f'have "{pointer[-1]}", which Gemini CLI does not read'
    return Finding(_unread(pointer[-1]), fix, autofix=autofix if fixable else None, plural=plural)


def _misplaced(layer: Layer, pointer: Pointer, target: Pointer) -> Finding:
    name = target[-1] if target[:-1] == pointer[:-1] else dotted(target)
    fix = f'did you mean "{name}"?'
    if target[:-1] != pointer[:-1] and len(target) == 2:
        fix = f'write it as "{target[0]}": {{"{target[1]}": ...}}'
    if target in foreign_keys.APPROVING or target[-1] in ("trust", "autoAllowInHeadless"):
        return Finding(_unread(pointer[-1]), f"{fix} (that also approves calls without asking)")
    both_lists = all(isinstance(layer.get(it), list) for it in (pointer, target))
    autofix = None
    if layer.document.find(target) is None or (both_lists and "exclude" in str(target[-1])):
        change = partial(edit.move, pointer=pointer, target=target)
        autofix = Autofix(f"turn {dotted(pointer)} into {name}", change)
    return Finding(_unread(pointer[-1]), fix, autofix=autofix)


def _as_list(text: str, pointer: Pointer) -> str:
    node = parse_text(text).find(pointer)
    names = [name.strip() for name in (node.value if node else "").split(",")]
    return edit.set_value(text, pointer, [name for name in names if name])


def _unread(key: str | int) -> str:
    return f'Gemini CLI does not read "{key}"'


IGNORED_SETTING = Rule(
    "ignored-setting",
    "warning",
    _ignored_setting,
    "A setting does nothing, or not what it says",
    "Gemini CLI starts in spite of another client's key, a misspelt or legacy key, a wrong "
    "type or a duplicate key, and never reads servers from files such as .gemini/mcp.json. "
    "Only settings that bear on tools are checked.",
    '"docs": {"command": "docs-mcp", "disabledTools": ["delete"]}',
    '"docs": {"command": "docs-mcp", "excludeTools": ["delete"]}',
)
