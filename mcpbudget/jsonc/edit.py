"""Edits JSON text by splicing, so that everything else stays as it was typed.

Each edit takes the whole text and returns the new text.
"""

import re
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.jsonc import layout
from mcpbudget.jsonc.layout import Raw as Raw  # Callers use it as `edit.Raw`.
from mcpbudget.jsonc.parse import COMMENT, parse_text, skip_trivia
from mcpbudget.jsonc.tree import Document, Node

# Strings are matched too, so that a // inside one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(rf'"(?:[^"\\]|\\.)*+"|({COMMENT})', re.DOTALL)


def set_value(text: str, pointer: Pointer, value: Any) -> str:
    """Replaces a value, or adds it with any missing parents."""
    node = parse_text(text).root
    missing = pointer
    while missing and missing[0] in node.children:
        node = node.children[missing[0]]
        missing = missing[1:]
    if missing and isinstance(node.value, dict):
        label = f"{layout.one_line(missing[0])}: "
        return _append(text, node, label, _nested(missing[1:], value))
    # The node is the value itself, or a parent that is not an object and has to become one.
    indent = layout.indent_at(text, node.head)
    replacement = layout.indented(text, _nested(missing, value), indent)
    return _splice(text, node.start, node.end, replacement)


def extend(text: str, pointer: Pointer, items: list[Any]) -> str:
    """Adds to the end of a list, which is created if it is missing."""
    node = parse_text(text).find(pointer)
    if node is None or not isinstance(node.value, list):
        return set_value(text, pointer, items)
    if not items:
        return text
    separator = ", "
    if layout.is_multiline(text, node):
        separator = "," + layout.line_ending(text) + layout.member_indent(text, node)
    return _append(text, node, "", layout.join_items(items, separator))


def remove(text: str, pointer: Pointer) -> str:
    """Removes a member and its comma. Comments around it stay."""
    document = parse_text(text)
    parent = document.find(pointer[:-1])
    node = document.find(pointer)
    if parent is None or node is None:
        return text
    following = skip_trivia(text, node.end)
    if text[following] == ",":
        return _remove_with_comma(text, node, following)
    return _remove_last(document, parent, node)


def rename_key(text: str, pointer: Pointer, key: str) -> str:
    node = parse_text(text).find(pointer)
    if node is None or node.key_span is None:
        return text
    start, end = node.key_span
    return _splice(text, start, end, layout.one_line(key))


def move(text: str, pointer: Pointer, target: Pointer) -> str:
    """Moves a value to `target`. If a list is there already, it gains the items that it lacks."""
    document = parse_text(text)
    node = document.find(pointer)
    if node is None:
        return text
    existing = document.find(target)
    if existing is not None:
        new_items = [item for item in node.value if item not in existing.value]
        return extend(remove(text, pointer), target, new_items)
    has_same_parent = pointer[:-1] == target[:-1]
    if has_same_parent:
        return rename_key(text, pointer, str(target[-1]))
    return set_value(remove(text, pointer), target, Raw(document.raw(node)))


def replace_item(text: str, pointer: Pointer, old: str, new: list[str]) -> str:
    """Replaces one name in a list with others, leaving out those that the list already has."""
    node = parse_text(text).find(pointer)
    if node is None or not isinstance(node.value, list) or old not in node.value:
        return text
    item_pointer = (*pointer, node.value.index(old))
    new_names = [name for name in new if name not in node.value]
    if not new_names:
        return remove(text, item_pointer)
    return set_value(text, item_pointer, layout.join_items(new_names, ", "))


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _nested(keys: Pointer, value: Any) -> Any:
    """Wraps a value in objects: the keys a and b give `{a: {b: value}}`."""
    for key in reversed(keys):
        value = {key: value}
    return value


def _append(text: str, container: Node, label: str, value: Any) -> str:
    """Adds a last member to an object or a list. `label` is `"key": `, or empty in a list."""
    member = _new_member(text, container, label, value)
    # The member goes after any closing comment, but its comma goes right after the last value.
    position = _before_whitespace(text, container.end - 1)
    text = _splice(text, position, position, member)
    if not container.children:
        return text
    last_end = max(child.end for child in container.children.values())
    return _splice(text, last_end, last_end, ",")


def _new_member(text: str, container: Node, label: str, value: Any) -> str:
    """The text of a new member, with the whitespace around it."""
    newline = layout.line_ending(text)
    indent = layout.member_indent(text, container)
    if layout.is_multiline(text, container):
        return newline + indent + label + layout.indented(text, value, indent)
    if container.children:
        return " " + label + layout.one_line(value)
    # An empty {} is spread over several lines, unless it is part of a file written on one line.
    is_object = isinstance(container.value, dict)
    if is_object and ("\n" in text or container.start == 0):
        member = newline + indent + label + layout.indented(text, value, indent)
        return member + newline + layout.indent_at(text, container.start)
    return label + layout.one_line(value)


def _remove_with_comma(text: str, node: Node, comma: int) -> str:
    """Removes a member that is followed by a comma, and its line if nothing else is on it."""
    rest = text[node.end : comma] + text[comma + 1 :]
    if _starts_with_line_break(rest):
        return text[: _before_whitespace(text, node.head)] + rest
    return text[: node.head] + rest.lstrip(" ")


def _remove_last(document: Document, parent: Node, node: Node) -> str:
    """Removes the last member of `parent`, and the comma that comes before it."""
    text = document.source.text
    start = _before_whitespace(text, node.head)
    starts_its_line = "\n" in text[start : node.head]
    if starts_its_line and not _starts_with_line_break(text[node.end :]):
        # The rest of the line stays where it is. It could otherwise end up in a // comment.
        start = node.head
    text = _splice(text, start, node.end, "")
    previous_end = _end_of_previous_member(document, parent, node)
    if previous_end is None:
        return text
    comma = skip_trivia(text, previous_end)
    return _splice(text, comma, comma + 1, "")


def _end_of_previous_member(document: Document, parent: Node, node: Node) -> int | None:
    members = list(parent.children.values())
    # A member that a duplicate key overrides is not a child, but it is still in the text.
    for _pointer, overridden in document.overridden:
        members.append(overridden)
    ends = [member.end for member in members if parent.start < member.end <= node.head]
    return max(ends, default=None)


def _before_whitespace(text: str, offset: int) -> int:
    """Where the whitespace that ends at `offset` begins."""
    return len(text[:offset].rstrip(" \t\r\n"))


def _starts_with_line_break(text: str) -> bool:
    return text.lstrip(" \t").startswith(("\r", "\n"))


def _splice(text: str, start: int, end: int, replacement: str) -> str:
    return text[:start] + replacement + text[end:]
