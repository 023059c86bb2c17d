"""YAML whose values know their places.

PyYAML reads YAML 1.1, where `no` is false. JavaScript's libraries read YAML 1.2, so the scalars
of front matter are typed here.
"""

import re
from datetime import date
from typing import Any

import yaml

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.source import Source, whole_file
from mcpbudget.syntax.jsonc import Document, Node

_FRONT_MATTER = r"(?s)---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|\Z)"
_MOST_CHARACTERS = 100_000
_MOST_VALUES = 20_000  # aliases can make a short text expand without end
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_WHOLE_NUMBER_WITH_BASE = r"[-+]?0(?:x[0-9a-fA-F]{1,30}|o[0-7]{1,30}|b[01]{1,30})"
_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"


def compose(source: Source, start: int = 0, end: int | None = None) -> yaml.Node | None:
    """The nodes of a part of the text. An alias is the same node again, so nothing is expanded."""
    try:
        root: yaml.Node | None = yaml.compose(source.text[start:end], yaml.SafeLoader)
    except RecursionError as error:
        message = "the YAML is nested deeper than mcpbudget reads"
        raise LimitError(message, "flatten it", whole_file(source.path)) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = "a character that is not allowed"
        offset = start + getattr(error, "position", 0)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem and error.problem_mark:
            # What PyYAML quotes from the file may be a secret.
            cause = re.sub(r""" ['"][^'"]{2,}['"]$""", "", error.problem)
            offset = start + error.problem_mark.index
        place = source.at(offset, offset + 1)
        if source.text.startswith("\t", offset):
            # YAML allows some tabs that PyYAML does not.
            message = "mcpbudget cannot read YAML with a tab here"
            raise LimitError(message, "write a space in its place", place) from error
        fix = 'correct the YAML here; a value that holds ": " or begins with * needs quotes'
        raise UserError(f"not valid YAML: {cause}", fix, place) from error
    return root


def parse_front_matter(source: Source) -> Document:
    match = re.match(_FRONT_MATTER, source.text)
    if match is None:
        fix = "begin the file with a line of ---, then its name and description, then --- again"
        raise UserError("it has no front matter", fix, source.at())
    offset = match.start(1)
    too_large = LimitError("its front matter is too large or deep", "shorten it", source.at())
    if len(match[1]) > _MOST_CHARACTERS:
        raise too_large
    try:
        root = compose(source, *match.span(1))
        if root is None:
            return Document(source, Node(None, offset, offset), [])
        return Document(source, _Converter(source, offset).node(root), [])
    except (RecursionError, OverflowError) as error:
        raise too_large from error


class _Converter:
    def __init__(self, source: Source, offset: int) -> None:
        self._source = source
        self._offset = offset
        self._values_left = _MOST_VALUES

    def node(self, parsed: yaml.Node) -> Node:
        self._values_left -= 1
        if self._values_left < 0:
            raise OverflowError
        start, end = self._span(parsed)
        if isinstance(parsed, yaml.ScalarNode):
            if self._source.text.startswith("!!str", start):
                return Node(parsed.value, start, end)
            return Node(_typed(parsed), start, end)
        if isinstance(parsed, yaml.SequenceNode):
            items = [self.node(item) for item in parsed.value]
            return Node([item.value for item in items], start, end, dict(enumerate(items)))
        members = self._members(parsed)
        return Node({key: member.value for key, member in members.items()}, start, end, members)

    def _members(self, mapping: yaml.Node) -> dict[str | int, Node]:
        members: dict[str | int, Node] = {}
        merged: dict[str | int, Node] = {}
        for key, value in mapping.value:
            member = self.node(value)
            name = key.value if isinstance(key, yaml.ScalarNode) else ""
            if name == "<<" and isinstance(member.value, dict):
                merged = member.children | merged
                continue
            member.key_span = self._span(key)
            if name in members:
                place = self._source.at(*member.key_span)
                raise UserError("a key stands twice", "remove one of the two", place)
            members[name] = member
        return merged | members

    def _span(self, parsed: yaml.Node) -> tuple[int, int]:
        return self._offset + parsed.start_mark.index, self._offset + parsed.end_mark.index


def _typed(scalar: yaml.ScalarNode) -> Any:
    text = scalar.value
    if scalar.style is not None:
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if scalar.tag.endswith(":timestamp"):
        return date.min  # it matters only that it is not text
    if re.fullmatch(_WHOLE_NUMBER_WITH_BASE, text):
        return int(text, 0)
    if not re.fullmatch(_NUMBER, text, re.ASCII):
        return text
    number = float(text)
    return int(number) if number.is_integer() else number
