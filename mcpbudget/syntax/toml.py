"""TOML files, with the place of each key for error messages."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.source import Location, Source
from mcpbudget.core.words import escape_commands
from mcpbudget.syntax.schema import Pointer, violations

MAX_LEVELS = 32
MAX_CONTAINERS = 200_000
MAX_DIGITS = 100

# A string matches even without its closing quote, so no text is searched twice.
_TOKEN = (
    r'(?s)(?P<long>"""(?:[^"\\]++|\\.?|"(?!""))*+"{0,5}' + r"|'''.*?(?:'{3,5}|\Z))"
    r"""|(?P<string>"(?:[^"\\\n]++|\\[^\n]?)*+"?|'[^'\n]*'?)"""
    r"|(?P<comment>#[^\r\n]*)"
    r"|(?P<mark>[{}\[\],.=\n])"
    r"""|(?P<word>[^\s"'#{}\[\],.=]+)"""
)
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_KEY = rf"{_KEY_PART}(?:[ \t]*\.[ \t]*{_KEY_PART}){{0,{MAX_LEVELS}}}"
# Something must follow the sign, since a line of Base64 may end in one.
_ASSIGNMENT = rf"{_KEY}[ \t]*=(?![ \t]*(?:[=\r\n]|\Z))"
_HEADER = rf"\[\[?[ \t]*{_KEY}[ \t]*\]\]?"
# How tomllib's messages quote the file. In a broken file, a secret may stand where a key should.
_QUOTED_KEY = r""" \(['"].*\)|(?<=key) ['"].*"""


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Each has its kind as `lastgroup`: long, string, comment, mark or word."""
    return re.finditer(_TOKEN, text)


def with_roles(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    """Each token, as part of a "header", a "key", an "inline key" or a "value", with its depth."""
    assignment = re.compile(_ASSIGNMENT)
    header = re.compile(_HEADER)
    brackets: list[str] = []  # those that are still open
    role = "value"
    role_end = 0
    previous = "\n"
    for token in tokens(text):
        if token.start() >= role_end:
            found = None
            if previous == "\n" and not brackets:
                role = "header" if token[0] == "[" else "key"
                found = (header if role == "header" else assignment).match(text, token.start())
            elif previous in ("{", ",") and brackets[-1:] == ["{"]:
                role = "inline key"
                found = assignment.match(text, token.start())
            role, role_end = (role, found.end()) if found else ("value", 0)
        if role == "value" and token[0] in ("{", "["):
            brackets.append(token[0])
        elif role == "value" and token[0] in ("}", "]") and brackets:
            brackets.pop()
        previous = token[0]
        yield role, token, len(brackets)


def _require_within_limits(source: Source) -> None:
    """Refuses TOML that would cost tomllib too much time or memory.

    Each bracket, and each dot of a key, opens a table or an array one level further down.
    """
    level = 0
    open_levels = [0]
    containers = 0
    for token in tokens(source.text):
        word = token[0]
        if token.lastgroup == "word" and len(word) > MAX_DIGITS and word.lstrip("+-")[:1].isdigit():
            message = f"a number has more than {MAX_DIGITS} digits, the most that mcpbudget reads"
            raise LimitError(message, "use a smaller number", source.at(token.start()))
        if word in (".", "[", "{"):
            level += 1
            containers += 1
        if word in ("[", "{"):
            open_levels.append(level)
        if word in ("]", "}") and len(open_levels) > 1:
            open_levels.pop()
        if word in ("]", "}", ",", "\n"):
            level = open_levels[-1]

        if level > MAX_LEVELS:
            message = f"the file is nested deeper than {MAX_LEVELS} levels"
            fix = "use fewer brackets inside each other, or fewer dots in the key"
            raise LimitError(message, fix, source.at(token.start()))
        if containers > MAX_CONTAINERS:
            message = f"the file has more than {MAX_CONTAINERS:,} opening brackets and dots in keys"
            raise LimitError(message, "check that this is the right file", source.at())


class TomlFile:
    """A parsed TOML file. tomllib keeps no positions, so keys are looked up in the text."""

    def __init__(self, source: Source) -> None:
        import tomllib

        _require_within_limits(source)
        self.source = source
        try:
            self.values: dict[str, Any] = tomllib.loads(source.text)
        except ValueError as error:
            raise _syntax_error(source, str(error)) from error

    def validate(self, schema_name: str) -> None:
        """Raises an error for the first value that does not fit the schema."""
        for violation in violations(self.values, schema_name):
            raise UserError(violation.message, violation.fix, self.locate(violation.pointer))

    def locate(self, pointer: Pointer) -> Location:
        """The place of a key, or of its nearest parent that has a line of its own."""
        while pointer:
            if pointer in self.places:
                return self.places[pointer]
            pointer = pointer[:-1]
        return self.source.at()

    def locate_text(self, pointer: Pointer, text: str) -> Location:
        """The place of a string in the list at `pointer`, or else of the list's key."""
        key = self.locate(pointer)
        quoted_text = re.compile(f"([\"']){re.escape(text)}\\1")
        match = quoted_text.search(self.source.text, key.end)
        if match is None:
            return key
        return self.source.at(*match.span())

    @cached_property
    def places(self) -> dict[Pointer, Location]:
        """Where each table header and each key that starts a line is first written."""
        places: dict[Pointer, Location] = {}
        array_lengths: Counter[Pointer] = Counter()
        table: Pointer = ()
        for role, group in groupby(with_roles(self.source.text), key=lambda pair: pair[0]):
            if role not in ("header", "key"):
                continue
            written = [token for _, token, _ in group]
            parts = [token for token in written if token.lastgroup != "mark"]
            pointer = table if role == "key" else ()
            for part in parts:
                pointer = (*pointer, part[0].strip("\"'"))
                places.setdefault(pointer, self.source.at(*part.span()))
            if role == "header":
                table = pointer
            if written[1][0] == "[":  # each [[header]] starts the next item in an array of tables
                table = (*pointer, array_lengths[pointer])
                array_lengths[pointer] += 1
                places[table] = self.source.at(parts[0].start(), parts[-1].end())
        return places


def toml_value(value: object) -> str:
    """A value written as TOML on one line."""
    import tomli_w

    text = tomli_w.dumps({"x": value}).removeprefix("x = ")
    lines = [line.strip(" ") for line in text.split("\n")]
    return _printable("".join(lines))


def toml_key(name: str) -> str:
    """A name written as a TOML key, in quotes only if it needs them."""
    if re.fullmatch("[A-Za-z0-9_-]+", name):
        return name
    return toml_value(name)


def toml_comment(text: str) -> str:
    """Any text written as a comment on one line."""
    one_line = " ".join(text.split())
    return f"# {_printable(one_line)}"


def _printable(text: str) -> str:
    """Escapes what a terminal or CI would act on, and replaces surrogates, which TOML forbids."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    escaped = (each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
    return escape_commands("".join(escaped))


def _syntax_error(source: Source, message: str) -> UserError:
    """Turns a message from tomllib into an error with a place, a likely cause and a fix."""
    offset = _error_offset(source, message)
    line_start = source.text.rfind("\n", 0, offset) + 1
    line = source.text[line_start:].partition("\n")[0]
    reason = re.sub(_QUOTED_KEY, "", message.rpartition(" (at ")[0] or message)
    reason = reason.replace("Cannot declare twice", "Cannot declare a table twice")
    cause, fix = _cause_and_fix(line, reason)
    return UserError(f"not valid TOML: {cause}", fix, source.at(offset, offset + 1))


def _error_offset(source: Source, message: str) -> int:
    """tomllib gives the position only in its message, and none at the end of the file."""
    position = re.search(r"\(at line (\d+), column (\d+)\)", message)
    if position is None:
        return len(source.text)
    line, column = map(int, position.groups())
    return source.line_starts[line - 1] + column - 1


def _cause_and_fix(line: str, reason: str) -> tuple[str, str]:
    """Looks for a common mistake in the line. Otherwise the cause is tomllib's own `reason`."""
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "a merge conflict marker", "resolve the conflict"
    if re.search("[“”‘’]", line):
        return "smart quotes", 'use straight quotes (")'
    if re.search("[\u00a0\u3000\u200b\ufeff]", line):
        return "an invisible or wide space", "retype the spaces on this line"
    if "\\" in line:
        return reason, "double each backslash, or use 'single quotes'"
    if "\r" in line.rstrip("\r"):
        return "lines end in a bare carriage return", "save the file with LF or CRLF"
    return reason, "correct the TOML here"
