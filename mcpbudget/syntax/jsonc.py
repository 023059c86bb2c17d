"""A parser that accepts exactly what Gemini CLI accepts: strict JSON with comments."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.source import Location, Source, spliced
from mcpbudget.syntax.schema import Pointer

MAX_DEPTH = 100
_LONGEST_EXACT_NUMBER = 300  # in characters

COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TRIVIA = re.compile(rf"(?:[ \t\r\n]+|{COMMENT})*+", re.DOTALL)
_WHITESPACE = re.compile(r"[ \t\r\n]*")
# Gemini CLI blanks out comments but keeps their whitespace, and JSON forbids these kinds of it.
_ODD_SPACE = re.compile("[\v\f\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]")
# A string from its opening quote for as long as it is valid, without the closing quote.
_STRING_BODY = re.compile(r'"(?:[^"\\\x00-\x1f]+|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
SMART_QUOTES = "“”‘’„‟«»＂"
# Each row has the texts that may be found at the error, then the cause and the fix.
_MISTAKES_BY_PREFIX = (
    (("#",), "a # comment, which JSON does not have", "start the comment with // instead"),
    (("'",), "single quotes", 'use double quotes (")'),
    (("<<<<<<<", "=======", ">>>>>>>"), "a merge conflict marker", "resolve the conflict"),
    (("```",), "a Markdown code fence", "remove the ``` lines"),
    (("...", "…"), "dots (...) from an example", "delete them, and any comma that is left over"),
    (("${{",), "a workflow expression outside quotes", "expand it first, or put it in quotes"),
    (("True", "False", "None"), "a Python constant", "write true, false or null"),
)


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A value and its offsets in the text. Its children are found by key or by list index."""

    value: Any
    start: int
    end: int
    children: dict[str | int, "Node"] = field(default_factory=dict)
    key_span: tuple[int, int] | None = None  # set for a member of an object
    replaces: "Node | None" = None  # the member before it with the same key

    @property
    def head(self) -> int:
        """Where the member begins: at its key, if it has one."""
        if self.key_span:
            return self.key_span[0]
        return self.start

    def written_members(self) -> list[tuple[str | int, "Node"]]:
        """The members in the order of the text, with those that a duplicate key overrides."""
        members = []
        for key, child in self.children.items():
            namesake: Node | None = child
            while namesake is not None:
                members.append((key, namesake))
                namesake = namesake.replaces
        return sorted(members, key=lambda member: member[1].start)

    def walk(self, pointer: Pointer = ()) -> Iterator[tuple[Pointer, "Node"]]:
        """This node and all the nodes in it, each with its pointer, parents first."""
        yield pointer, self
        for key, child in self.children.items():
            yield from child.walk((*pointer, key))


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    """A parsed file: its text and the tree of its values."""

    source: Source
    root: Node
    overridden: list[tuple[Pointer, Node]]  # members that a later duplicate key replaces

    def find(self, pointer: Pointer) -> Node | None:
        node = self.root
        for key in pointer:
            if key not in node.children:
                return None
            node = node.children[key]
        return node

    def value(self, pointer: Pointer) -> Any:
        """The value as it is written, or None if there is none."""
        node = self.find(pointer)
        return node.value if node else None

    def locate(self, pointer: Pointer) -> Location:
        """The place of a key or a list item, or else of its nearest parent."""
        node = self.find(pointer)
        if node is None:
            return self.locate(pointer[:-1])
        if node.key_span:
            return self.source.at(*node.key_span)
        return self.source.at(node.start, node.end)

    def pointer_at(self, offset: int) -> Pointer:
        """The innermost member that contains this offset."""
        heads, pointers = self._members_in_order
        index = bisect_right(heads, offset) - 1
        if index < 0:
            return ()
        # The last member that begins by this offset is the one, or it is inside the one.
        pointer = pointers[index]
        node = self.root
        for depth, key in enumerate(pointer):
            node = node.children[key]
            if offset >= node.end:
                return pointer[:depth]
        return pointer

    @cached_property
    def _members_in_order(self) -> tuple[list[int], list[Pointer]]:
        pointers_by_head = {node.head: pointer for pointer, node in self.root.walk()}
        heads = sorted(pointers_by_head)
        return heads, [pointers_by_head[head] for head in heads]

    def raw(self, node: Node) -> str:
        """The value as it is written, with any comments inside it."""
        return self.source.text[node.start : node.end]


class JsoncError(UserError):
    """A syntax error. If `replacement` is set, writing it at the location fixes the error."""

    replacement: str | None = None


def parse(source: Source, *, comments: bool = True, any_encoding: bool = False) -> Document:
    """Parses a file. Like Gemini CLI, it takes only UTF-8 without a BOM, unless told otherwise."""
    if source.encoding != "utf-8" and not any_encoding:
        raise _encoding_error(source)
    return _Parser(source, comments).document()


def parse_text(text: str) -> Document:
    return parse(Source(Path(), text))


def repaired(text: str, fix: str) -> str:
    """The text without the syntax errors that have this fix, as far as it can be read."""
    parser = _Parser(Source(Path(), text), comments=True)
    parser.tolerated = []
    with suppress(UserError):
        parser.document()
    errors = [(offset, error) for offset, error in parser.tolerated if error.fix == fix]
    return spliced(text, {(at, at + 1, error.replacement or "") for at, error in errors})


def skip_trivia(text: str, offset: int) -> int:
    """The offset of the next character outside whitespace and comments."""
    return _end_of(_TRIVIA, text, offset)


def _end_of(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    if match is None:
        return offset
    return match.end()


def _encoding_error(source: Source) -> JsoncError:
    cause = f"the file is saved as {source.encoding[:6].upper()}"
    if source.encoding == "utf-8-sig":
        cause = "the file starts with a byte order mark (BOM)"
    error = JsoncError(cause, "save it as UTF-8 without a BOM", source.at())
    # The text needs no change: every fix is written as UTF-8 without a BOM.
    error.replacement = ""
    return error


class _Parser:
    """A recursive descent parser. Each method reads from `offset` and moves it forward."""

    def __init__(self, source: Source, comments: bool) -> None:
        self.source = source
        self.text = source.text
        self.trivia = _TRIVIA if comments else _WHITESPACE
        self.offset = 0
        self.overridden: list[tuple[Pointer, Node]] = []
        # If this is a list, errors that have a replacement go into it, and the parser reads on.
        self.tolerated: list[tuple[int, JsoncError]] | None = None

    def document(self) -> Document:
        if not self.peek():
            raise JsoncError("the file is empty", "write {} in it, or delete it", self.source.at())
        root = self.value(())
        if self.peek():
            raise self.unexpected("the end of the file")
        return Document(self.source, root, self.overridden)

    def peek(self) -> str:
        """Skips whitespace and comments, and returns the next character, or "" at the end."""
        character = self.text[self.offset : self.offset + 1]
        if character not in " \t\r\n/":
            return character
        end = _end_of(self.trivia, self.text, self.offset)
        for odd_space in _ODD_SPACE.finditer(self.text, self.offset, end):
            cause = f"an odd space in a comment ({_character_name(odd_space[0])})"
            self.repairable(cause, "use a plain space", odd_space.start(), " ")
        self.offset = end
        return self.text[end : end + 1]

    def value(self, pointer: Pointer) -> Node:
        first = self.peek()
        if first == "{":
            return self.object(pointer)
        if first == "[":
            return self.array(pointer)
        start = self.offset
        if first == '"':
            string = self.string()
            return Node(string, start, self.offset)
        scalar = self.scalar()
        return Node(scalar, start, self.offset)

    def scalar(self) -> Any:
        """Reads a number, true, false or null."""
        match = _SCALAR.match(self.text, self.offset)
        if match is None:
            raise self.unexpected("a value")
        self.offset = match.end()
        literal = match[0]
        # Python refuses to parse very long integers; JavaScript rounds them.
        if len(literal) > _LONGEST_EXACT_NUMBER:
            return float(literal)
        return json.loads(literal)

    def string(self) -> str:
        start = self.offset
        end = _end_of(_STRING_BODY, self.text, start)
        if not self.text.startswith('"', end):
            cause, fix = _broken_string(self.text, start, end)
            raise self.error(cause, fix, end)
        self.offset = end + 1
        body = self.text[start + 1 : end]
        if "\\" not in body:
            return body
        return str(json.loads(f'"{body}"'))

    def object(self, pointer: Pointer) -> Node:
        start = self.opening_bracket(pointer)
        members: dict[str | int, Node] = {}
        while self.peek() != "}":
            if members and not self.comma("}"):
                break
            key, node = self.member(pointer)
            if key in members:
                self.overridden.append(((*pointer, key), members[key]))
                node.replaces = members[key]
            members[key] = node
        self.offset += 1
        value = {key: node.value for key, node in members.items()}
        return Node(value, start, self.offset, members)

    def array(self, pointer: Pointer) -> Node:
        start = self.opening_bracket(pointer)
        items: dict[str | int, Node] = {}
        while self.peek() != "]":
            if items and not self.comma("]"):
                break
            index = len(items)
            items[index] = self.value((*pointer, index))
        self.offset += 1
        value = [node.value for node in items.values()]
        return Node(value, start, self.offset, items)

    def opening_bracket(self, pointer: Pointer) -> int:
        """Steps into an object or a list, and returns the offset of its bracket."""
        start = self.offset
        if len(pointer) >= MAX_DEPTH:
            raise LimitError(
                f"the file is nested deeper than {MAX_DEPTH} levels, the most that mcpbudget reads",
                "flatten this value",
                self.source.at(start, start + 1),
            )
        self.offset += 1
        return start

    def comma(self, closer: str) -> bool:
        """Reads a comma, and tells whether a member follows it."""
        start = self.offset
        if self.peek() != ",":
            raise self.unexpected(f"a comma or {closer}")
        self.offset += 1
        if self.peek() == closer:
            self.repairable("a trailing comma", "remove the comma", start, "")
            return False
        return True

    def member(self, parent: Pointer) -> tuple[str, Node]:
        """Reads `"key": value`."""
        if self.peek() != '"':
            raise self.unexpected("a key")
        start = self.offset
        key = self.string()
        key_span = (start, self.offset)
        if self.peek() != ":":
            raise self.unexpected("a colon")
        self.offset += 1
        node = self.value((*parent, key))
        node.key_span = key_span
        return key, node

    def unexpected(self, expected: str) -> JsoncError:
        if self.text.startswith(("//", "/*"), self.offset):
            return self.error("a comment, which this file may not have", "remove it", self.offset)
        cause, fix = _unexpected(self.text, self.offset, expected)
        return self.error(cause, fix, self.offset)

    def repairable(self, cause: str, fix: str, offset: int, replacement: str) -> None:
        error = self.error(cause, fix, offset)
        error.replacement = replacement
        if self.tolerated is None:
            raise error
        self.tolerated.append((offset, error))

    def error(self, cause: str, fix: str, offset: int) -> JsoncError:
        return JsoncError(cause, fix, self.source.at(offset, offset + 1))


def _character_name(character: str) -> str:
    """For example, `U+00A0 no-break space`."""
    name = unicodedata.name(character, "control character").lower()
    return f"U+{ord(character):04X} {name}"


def _unexpected(text: str, offset: int, expected: str) -> tuple[str, str]:
    """The cause and the fix when `text[offset]` is not what the grammar expects."""
    if offset >= len(text):
        return f"the file ends where {expected} should follow", "close every { and ["
    character = text[offset]
    for prefixes, cause, fix in _MISTAKES_BY_PREFIX:
        if text.startswith(prefixes, offset):
            return cause, fix
    if character in SMART_QUOTES:
        return "smart quotes", 'use straight quotes (")'
    if "\udc80" <= character <= "\udcff":
        return "a byte that is not UTF-8", "save the file as UTF-8, and retype this character"
    if character.isspace() or not character.isprintable():
        return f"an invisible character ({_character_name(character)})", "use a plain space"
    is_wide = unicodedata.east_asian_width(character) in ("F", "W")
    if is_wide and not character.isalnum():
        return f"a full-width character ({_character_name(character)})", "retype it in ASCII"
    if "comma" in expected and character in '"{[':
        return "a missing comma", "add a comma before this"
    if expected == "a key" and character.isalpha():
        return "a key without quotes", "put the key in double quotes"
    return f"{expected} is expected here", "correct the JSON at this place"


def _broken_string(text: str, start: int, offset: int) -> tuple[str, str]:
    """The cause and the fix when the string from `start` cannot go on at `offset`."""
    if text.startswith("\\", offset):
        return "a single backslash in a string", "double each backslash (\\\\), or use /"
    if re.search(f"[{SMART_QUOTES}]", text[start:offset]):
        return "smart quotes", 'use straight quotes (")'
    if offset >= len(text) or text[offset] in "\r\n":
        return "a string that is not closed on its line", 'add the closing " (write \\" as \\\\")'
    return f"{_character_name(text[offset])} in a string", "remove it, or write it as an escape"
