"""TOML files, with the place of each key for error messages."""

import re
from functools import cached_property
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.schema import Pointer, violations
from mcpbudget.core.source import Location, Source
from mcpbudget.core.words import did_you_mean, listing

_KEY_PART = r"""[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_KEY = rf"(?:{_KEY_PART})(?:[ \t]*\.[ \t]*(?:{_KEY_PART}))*"
_STATEMENT = rf"(?m)^[ \t]*(?:(\[\[?)[ \t]*({_KEY})[ \t]*\]|({_KEY})[ \t]*=)"


class TomlFile:
    def __init__(self, source: Source) -> None:
        import tomllib

        self.source = source
        try:
            self.values: dict[str, Any] = tomllib.loads(source.text)
        except RecursionError as error:
            raise LimitError("the file is nested too deeply", "flatten it", source.at()) from error
        except ValueError as error:
            raise _syntax_error(source, str(error)) from error

    def validate(self, schema_name: str) -> None:
        """Raises an error for the first value that does not fit the schema."""
        for violation in violations(self.values, schema_name):
            if known := violation.known_keys:
                choices = f"remove it; the keys here are {listing(known, 9)}"
                fix = did_you_mean(str(violation.pointer[-1]), known, choices)
            else:
                fix = f"make it {violation.expected}" if violation.expected else "add it"
            raise UserError(violation.message, fix, self.locate(violation.pointer))

    def locate(self, pointer: Pointer) -> Location:
        """The place of a key, or of its nearest parent that has a line of its own."""
        for length in range(len(pointer), 0, -1):
            if location := self.places.get(pointer[:length]):
                return location
        return self.source.at()

    def locate_text(self, pointer: Pointer, text: str) -> Location:
        """The place of a string in the list at `pointer`."""
        key = self.locate(pointer)
        match = re.compile(f"([\"']){re.escape(text)}\\1").search(self.source.text, key.end)
        return self.source.at(*match.span()) if match else key

    @cached_property
    def places(self) -> dict[Pointer, Location]:
        places: dict[Pointer, Location] = {}
        table: Pointer = ()
        lengths: dict[Pointer, int] = {}
        for match in re.finditer(_STATEMENT, self.source.text):
            bracket, group = match[1], 2 if match[1] else 3
            parts = list(re.compile(_KEY_PART).finditer(self.source.text, *match.span(group)))
            pointer = () if bracket else table
            for part in parts:
                pointer = (*pointer, part[0].strip("\"'"))
                places.setdefault(pointer, self.source.at(*part.span()))
            if bracket == "[[":
                lengths[pointer] = lengths.get(pointer, 0) + 1
                pointer = (*pointer, lengths[pointer] - 1)
                places[pointer] = self.source.at(*match.span(group))
            if bracket:
                table = pointer
        return places


def toml_value(value: object) -> str:
    """On one line."""
    import tomli_w

    text = tomli_w.dumps({"x": value}).removeprefix("x = ")
    return _printable("".join(line.strip(" ") for line in text.split("\n")))


def toml_key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_comment(text: str) -> str:
    return f"# {_printable(' '.join(text.split()))}"


def _printable(text: str) -> str:
    """TOML allows some characters that a terminal would act on, and no lone surrogate."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return "".join(it if it.isprintable() else f"\\U{ord(it):08x}" for it in text)


def _syntax_error(source: Source, message: str) -> UserError:
    offset = len(source.text)
    if place := re.search(r"\(at line (\d+), column (\d+)\)", message):
        offset = source.line_starts[int(place[1]) - 1] + int(place[2]) - 1
    line = source.text[source.text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
    cause, fix = message.partition(" (at ")[0], "correct the TOML here"
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        cause, fix = "a merge conflict marker", "resolve the conflict"
    elif re.search("[“”‘’]", line):
        cause, fix = "smart quotes", 'use straight quotes (")'
    elif re.search("[\u00a0\u3000\u200b\ufeff]", line):
        cause, fix = "an invisible or wide space", "retype the spaces on this line"
    elif "\\" in line:
        fix = "double each backslash, or use 'single quotes'"
    elif "\r" in line.rstrip("\r"):
        cause, fix = "lines end in a bare carriage return", "save the file with LF or CRLF"
    return UserError(f"not valid TOML: {cause}", fix, source.at(offset, offset + 1))
