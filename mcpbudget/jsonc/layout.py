"""Writes new JSON in the style of the text that it is added to."""

import json
import re
from typing import Any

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
        return "[" + ", ".join(one_line(item) for item in value) + "]"
    needs_escapes = not str(value).isprintable()
    return json.dumps(value, ensure_ascii=needs_escapes)


def indent_after(text: str, earlier: str) -> str:
    """The indent of the last line of `text`, or `earlier` if no line begins in it."""
    _, line_break, line = text.rpartition("\n")
    if not line_break:
        return earlier
    width = len(line) - len(line.lstrip(" \t"))
    return line[:width]


class Layout:
    """The line ends and the indent of a file."""

    def __init__(self, text: str) -> None:
        self.has_lines = "\n" in text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.indent_unit = _indent_unit(text)

    def indented(self, value: Any, indent: str) -> str:
        """The value as JSON in this style, to start on a line that has this indent."""
        if not isinstance(value, dict | list) or not value:
            return one_line(value)
        inner_indent = indent + self.indent_unit
        if isinstance(value, dict):
            members = []
            for key, member in value.items():
                members.append(f"{one_line(key)}: {self.indented(member, inner_indent)}")
            return "{" + self._line_each(members, indent) + "}"
        items = [self.indented(item, inner_indent) for item in value]
        joined = ", ".join(items)
        if len(joined) < _LONGEST_ONE_LINE_LIST:
            return "[" + joined + "]"
        return "[" + self._line_each(items, indent) + "]"

    def _line_each(self, members: list[str], indent: str) -> str:
        """What goes between two brackets when each member has a line of its own."""
        line_start = self.newline + indent + self.indent_unit
        return line_start + f",{line_start}".join(members) + self.newline + indent


def _indent_unit(text: str) -> str:
    """One level of indent, taken from the first indented line that starts with a string."""
    match = re.search(r'\n([ \t]+)"', text)
    if match is None:
        return "  "
    return match[1]
