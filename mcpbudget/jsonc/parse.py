"""Accepts exactly what Gemini CLI does: strict JSON once comments are blanked."""

import json
import re
from pathlib import Path

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Source
from mcpbudget.jsonc import causes
from mcpbudget.jsonc.tree import Document, Node

MAX_DEPTH = 100

COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TRIVIA = re.compile(rf"(?:[ \t\r\n]+|{COMMENT})*+", re.DOTALL)
_WHITESPACE = re.compile(r"[ \t\r\n]*")
# Comments are blanked except for their whitespace, and JSON allows only four kinds of that.
_ODD_SPACE = re.compile("[\v\f\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]")
_STRING_BODY = re.compile(r'"(?:[^"\\\x00-\x1f]+|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


class JsoncError(UserError):
    """A syntax error. With a `replacement`, putting that at the location mends it."""

    replacement: str | None = None


def parse(source: Source, *, comments: bool = True, any_encoding: bool = False) -> Document:
    if source.encoding != "utf-8" and not any_encoding:
        what = source.encoding[:6].upper()
        cause = "starts with a byte order mark (BOM)" if what == "UTF-8-" else f"is saved as {what}"
        error = JsoncError(f"the file {cause}", "save it as UTF-8 without a BOM", source.at())
        error.replacement = ""
        raise error
    return _Parser(source, comments).document()


def parse_text(text: str) -> Document:
    return parse(Source(Path(), text))


def skip_trivia(text: str, offset: int) -> int:
    """The offset of the next character outside whitespace and comments."""
    return _end_of(_TRIVIA, text, offset)


def _end_of(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


class _Parser:
    def __init__(self, source: Source, comments: bool) -> None:
        self.source = source
        self.text = source.text
        self.trivia = _TRIVIA if comments else _WHITESPACE
        self.offset = 0
        self.overridden: list[tuple[Pointer, Node]] = []

    def document(self) -> Document:
        if not self.peek():
            raise JsoncError("the file is empty", "write {} in it, or delete it", self.source.at())
        root = self.value(())
        if self.peek():
            raise self.unexpected("the end of the file")
        return Document(self.source, root, self.overridden)

    def peek(self) -> str:
        end = _end_of(self.trivia, self.text, self.offset)
        if odd := _ODD_SPACE.search(self.text, self.offset, end):
            cause = f"an odd space in a comment ({causes.character_name(odd[0])})"
            raise self.error(cause, "use a plain space", odd.start(), replacement=" ")
        self.offset = end
        return self.text[end : end + 1]

    def value(self, pointer: Pointer) -> Node:
        first, start = self.peek(), self.offset
        if first in ("{", "["):
            return self.container(pointer, is_object=first == "{")
        if first == '"':
            return Node(self.string(), start, self.offset)
        scalar = _SCALAR.match(self.text, start)
        if not scalar:
            raise self.unexpected("a value")
        self.offset = scalar.end()
        # Python refuses to parse very long integers; JavaScript rounds them.
        value = float(scalar[0]) if len(scalar[0]) > 300 else json.loads(scalar[0])
        return Node(value, start, self.offset)

    def string(self) -> str:
        start = self.offset
        end = _end_of(_STRING_BODY, self.text, start)
        if not self.text.startswith('"', end):
            raise self.error(*causes.broken_string(self.text, start, end), end)
        self.offset = end + 1
        body = self.text[start + 1 : end]
        return json.loads(f'"{body}"') if "\\" in body else body

    def container(self, pointer: Pointer, is_object: bool) -> Node:
        start, closer = self.offset, "}" if is_object else "]"
        if len(pointer) >= MAX_DEPTH:
            raise LimitError(
                f"the file is nested deeper than {MAX_DEPTH} levels, the most that mcpbudget reads",
                "flatten this value",
                self.source.at(start, start + 1),
            )
        children: dict[str | int, Node] = {}
        self.offset += 1
        while self.peek() != closer:
            if children:
                self.comma(closer)
            if is_object:
                self.member(pointer, children)
            else:
                children[len(children)] = self.value((*pointer, len(children)))
        self.offset += 1
        values = {key: child.value for key, child in children.items()}
        return Node(values if is_object else list(values.values()), start, self.offset, children)

    def comma(self, closer: str) -> None:
        place = self.offset
        if self.peek() != ",":
            raise self.unexpected(f"a comma or {closer}")
        self.offset += 1
        if self.peek() == closer:
            raise self.error("a trailing comma", "remove the comma", place, replacement="")

    def member(self, pointer: Pointer, children: dict[str | int, Node]) -> None:
        if self.peek() != '"':
            raise self.unexpected("a key")
        start = self.offset
        key = self.string()
        key_span = (start, self.offset)
        if self.peek() != ":":
            raise self.unexpected("a colon")
        self.offset += 1
        node = self.value((*pointer, key))
        node.key_span = key_span
        if key in children:
            self.overridden.append(((*pointer, key), children[key]))
        children[key] = node

    def unexpected(self, expected: str) -> JsoncError:
        if self.text.startswith(("//", "/*"), self.offset):
            return self.error("a comment, which this file may not have", "remove it", self.offset)
        return self.error(*causes.unexpected(self.text, self.offset, expected), self.offset)

    def error(self, cause: str, fix: str, at: int, replacement: str | None = None) -> JsoncError:
        error = JsoncError(cause, fix, self.source.at(at, at + 1))
        error.replacement = replacement
        return error
