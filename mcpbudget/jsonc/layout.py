"""Writes new JSON in the style of the text that it is added to."""

import json
import re
from typing import Any

from mcpbudget.jsonc.tree import Node

_LONGEST_ONE_LINE_LIST = 72


class Raw(str):
    """JSON text that is inserted as it is."""


def one_line(value: Any) -> str:
    """The value as JSON without line breaks."""
    if isinstance(value, Raw):
        return value
    if isinstance(value, dict):
        members = [f"{one_line(key)}: {one_line(member)}" for key, member in value.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + join_items(value, ", ") + "]"
    needs_escapes = not str(value).isprintable()
    return json.dumps(value, ensure_ascii=needs_escapes)


def join_items(items: list[Any], separator: str) -> Raw:
    """Several list items as one piece of JSON text, without brackets."""
    return Raw(separator.join(one_line(item) for item in items))


def indented(text: str, value: Any, indent: str) -> str:
    """The value as JSON in the style of `text`, to start on a line that has this indent."""
    if not isinstance(value, dict | list) or not value:
        return one_line(value)
    inner_indent = indent + _indent_unit(text)
    if isinstance(value, dict):
        members = []
        for key, member in value.items():
            members.append(f"{one_line(key)}: {indented(text, member, inner_indent)}")
        return "{" + _line_each(text, members, indent, inner_indent) + "}"
    items = [indented(text, item, inner_indent) for item in value]
    joined = ", ".join(items)
    if len(joined) < _LONGEST_ONE_LINE_LIST:
        return "[" + joined + "]"
    return "[" + _line_each(text, items, indent, inner_indent) + "]"


def is_multiline(text: str, container: Node) -> bool:
    return "\n" in text[container.start : container.end]


def line_ending(text: str) -> str:
    if "\r\n" in text:
        return "\r\n"
    return "\n"


def indent_at(text: str, offset: int) -> str:
    """The indent of the line that contains this offset."""
    line_start = text.rfind("\n", 0, offset) + 1
    line = text[line_start:offset]
    width = len(line) - len(line.lstrip(" \t"))
    return line[:width]


def member_indent(text: str, container: Node) -> str:
    """The indent for a new member: that of the last one, or one level more than the container."""
    if container.children:
        last = next(reversed(container.children.values()))
        if "\n" in text[container.start : last.head]:
            return indent_at(text, last.head)
    return indent_at(text, container.start) + _indent_unit(text)


def _line_each(text: str, members: list[str], indent: str, inner_indent: str) -> str:
    """What goes between two brackets when each member has a line of its own."""
    newline = line_ending(text)
    separator = "," + newline + inner_indent
    return newline + inner_indent + separator.join(members) + newline + indent


def _indent_unit(text: str) -> str:
    """One level of indent, taken from the first indented line that starts with a string."""
    match = re.search(r'\n([ \t]+)"', text)
    if match is None:
        return "  "
    return match[1]
