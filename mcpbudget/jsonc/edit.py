"""Edits by splicing, so that everything else stays as it was typed."""

import json
import re
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.jsonc.parse import COMMENT, parse_text, skip_trivia
from mcpbudget.jsonc.tree import Node

_STRING_OR_COMMENT = re.compile(rf'"(?:[^"\\]|\\.)*+"|({COMMENT})', re.DOTALL)
_LINE_WIDTH = 72


class Raw(str):
    """JSON text that is inserted as it is."""


def set_value(text: str, pointer: Pointer, value: Any) -> str:
    """Replaces a value, or adds it with any missing parents."""
    node = parse_text(text).root
    for depth, key in enumerate(pointer):
        if key not in node.children:
            is_object = isinstance(node.value, dict)
            for parent in reversed(pointer[depth + is_object :]):
                value = {parent: value}
            if is_object:
                return _add(text, node, f"{_scalar(key)}: ", value)
            break
        node = node.children[key]
    return text[: node.start] + _render(text, value, _indent_at(text, node.head)) + text[node.end :]


def extend(text: str, pointer: Pointer, items: list[Any]) -> str:
    """Adds to the end of a list, which is created if it is missing."""
    node = parse_text(text).find(pointer)
    if node is None or not isinstance(node.value, list):
        return set_value(text, pointer, items)
    if not items:
        return text
    separator = f",{_newline(text)}{_member_indent(text, node)}" if _is_tall(text, node) else ", "
    return _add(text, node, "", Raw(separator.join(_render(text, it, None) for it in items)))


def remove(text: str, pointer: Pointer) -> str:
    """Removes a member and its comma. Comments around it stay."""
    document = parse_text(text)
    parent, node = document.find(pointer[:-1]), document.find(pointer)
    if parent is None or node is None:
        return text
    start, end = node.head, node.end
    following = skip_trivia(text, end)
    before = len(text[:start].rstrip(" \t\r\n"))
    if text[following] == ",":
        tail = text[end:following] + text[following + 1 :]
        if tail.lstrip(" \t").startswith(("\r", "\n")):
            return text[:before] + tail
        return text[:start] + tail.lstrip(" ")
    if "\n" not in text[before:start] or text[end:].lstrip(" \t").startswith(("\r", "\n")):
        start = before
    text = text[:start] + text[end:]
    siblings = (*parent.children.values(), *(it for at, it in document.overridden if it.end < end))
    ends = [it.end for it in siblings if parent.start < it.end <= node.head]
    if not ends:
        return text
    comma = skip_trivia(text, max(ends))
    return text[:comma] + text[comma + 1 :]


def rename_key(text: str, pointer: Pointer, key: str) -> str:
    node = parse_text(text).find(pointer)
    if node is None or node.key_span is None:
        return text
    return text[: node.key_span[0]] + _scalar(key) + text[node.key_span[1] :]


def move(text: str, pointer: Pointer, target: Pointer) -> str:
    """Gives a value another place. If a list is there already, it gains the items."""
    document = parse_text(text)
    node, there = document.find(pointer), document.find(target)
    if node is None:
        return text
    if there is not None:
        fresh = [item for item in node.value if item not in there.value]
        return extend(remove(text, pointer), target, fresh)
    if pointer[:-1] == target[:-1]:
        return rename_key(text, pointer, str(target[-1]))
    return set_value(remove(text, pointer), target, Raw(document.raw(node)))


def replace_item(text: str, pointer: Pointer, old: str, new: list[str]) -> str:
    """Puts names in the place of one in a list, leaving out those that it already has."""
    node = parse_text(text).find(pointer)
    if node is None or not isinstance(node.value, list) or old not in node.value:
        return text
    place = (*pointer, node.value.index(old))
    if fresh := [name for name in new if name not in node.value]:
        return set_value(text, place, Raw(", ".join(map(_scalar, fresh))))
    return remove(text, place)


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _add(text: str, container: Node, label: str, value: Any) -> str:
    closer = container.end - 1
    end_of_content = len(text[:closer].rstrip(" \t\r\n"))
    last = max((child.end for child in container.children.values()), default=None)
    opens_up = last is None and bool(label) and ("\n" in text or container.start == 0)
    if _is_tall(text, container) or opens_up:
        indent = _member_indent(text, container)
        member = _newline(text) + indent + label + _render(text, value, indent)
        if not _is_tall(text, container):
            member += _newline(text) + _indent_at(text, container.start)
    else:
        member = " " * (last is not None) + label + _render(text, value, None)
    text = text[:end_of_content] + member + text[end_of_content:]
    return text if last is None else f"{text[:last]},{text[last:]}"


def _render(text: str, value: Any, indent: str | None) -> str:
    """The value in the file's own style; on one line if `indent` is None."""
    if not isinstance(value, dict | list):
        return _scalar(value)
    inner = None if indent is None else indent + _indent_unit(text)
    if isinstance(value, dict):
        members = [f"{_scalar(key)}: {_render(text, it, inner)}" for key, it in value.items()]
    else:
        members = [_render(text, item, inner) for item in value]
    opener, closer = "{}" if isinstance(value, dict) else "[]"
    flat = ", ".join(members)
    if indent is None or not members or (opener == "[" and len(flat) < _LINE_WIDTH):
        return opener + flat + closer
    lines = ",".join(f"{_newline(text)}{inner}{member}" for member in members)
    return opener + lines + _newline(text) + indent + closer


def _scalar(value: Any) -> str:
    if isinstance(value, Raw):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _is_tall(text: str, container: Node) -> bool:
    return "\n" in text[container.start : container.end]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_unit(text: str) -> str:
    match = re.search(r'\n([ \t]+)"', text)
    return match[1] if match else "  "


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _member_indent(text: str, container: Node) -> str:
    for child in reversed(container.children.values()):
        if "\n" in text[container.start : child.head]:
            return _indent_at(text, child.head)
    return _indent_at(text, container.start) + _indent_unit(text)
