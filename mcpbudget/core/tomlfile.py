"""TOML files, with the place of each key for error messages."""

import re
from collections import Counter
from functools import cached_property
from itertools import groupby
from typing import Any

from mcpbudget.core.build_logs import escape_commands
from mcpbudget.core.errors import UserError
from mcpbudget.core.schema import Pointer, Violation, violations
from mcpbudget.core.source import Location, Source
from mcpbudget.core.toml_tokens import require_within_limits, with_roles
from mcpbudget.core.words import did_you_mean, listing

# How tomllib's messages quote the file. In a broken file, a secret may stand where a key should.
_QUOTED_KEY = r""" \(['"].*\)|(?<=key) ['"].*"""


class TomlFile:
    """A parsed TOML file. tomllib keeps no positions, so keys are looked up in the text."""

    def __init__(self, source: Source) -> None:
        import tomllib

        require_within_limits(source)
        self.source = source
        try:
            self.values: dict[str, Any] = tomllib.loads(source.text)
        except ValueError as error:
            raise _syntax_error(source, str(error)) from error

    def validate(self, schema_name: str) -> None:
        """Raises an error for the first value that does not fit the schema."""
        found = violations(self.values, schema_name)
        if found:
            first = found[0]
            raise UserError(first.message, _fix_for(first), self.locate(first.pointer))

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
    characters = []
    for character in re.sub("[\ud800-\udfff]", "\ufffd", text):
        if character.isprintable():
            characters.append(character)
        else:
            characters.append(f"\\U{ord(character):08x}")
    return escape_commands("".join(characters))


def _fix_for(violation: Violation) -> str:
    if violation.known_keys:
        unknown_key = str(violation.pointer[-1])
        otherwise = f"remove it; the keys here are {listing(violation.known_keys, most=9)}"
        return did_you_mean(unknown_key, violation.known_keys, otherwise)
    if violation.expected:
        return f"make it {violation.expected}"
    return "add it"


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
    line = int(position[1])
    column = int(position[2])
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
