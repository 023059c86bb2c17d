"""The text of a file, and places in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


class Source:
    """A file's text. Bytes that are not UTF-8 are kept as surrogates, so writing loses none."""

    def __init__(self, path: Path, text: str, encoding: str = "utf-8") -> None:
        self.path = path
        self.text = text
        self.encoding = encoding

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset at which each line begins."""
        return [0, *(line_break.end() for line_break in re.finditer("\n", self.text))]

    def at(self, start: int = 0, end: int = 0) -> "Location":
        return Location(self, start, max(start, end))

    def in_file(self, location: "Location") -> "Location":
        """Where a place is written. That differs for text which is embedded in another file."""
        return location

    def masks(self) -> list[tuple[int, int]] | None:
        """The spans that an excerpt hides, or None if the file's format decides them."""
        return None


class Location(NamedTuple):
    """A range of characters in a file. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def in_file(self) -> "Location":
        return self.source.in_file(self)

    @property
    def line(self) -> int:
        place = self.in_file
        return bisect_right(place.source.line_starts, place.start)

    @property
    def column(self) -> int:
        place = self.in_file
        line_start = place.source.line_starts[place.line - 1]
        return place.start - line_start + 1


def whole_file(path: Path) -> Location:
    """A place that names a file and quotes none of it."""
    return Source(path, "").at()


def decode(data: bytes) -> str:
    """Reads UTF-8 in such a way that `encode` gives the same bytes back, even invalid ones."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with each span, given by its start and end, replaced. The spans do not overlap."""
    pieces = []
    position = 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]


def display_path(path: Path) -> str:
    """The path as a person would type it from the current folder."""
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        is_root = base == base.parent
        if path.is_relative_to(base) and not is_root:
            return prefix + path.relative_to(base).as_posix()
    return str(path)


def display_place(location: Location) -> str:
    """`path:line:column`, or only the path where there is no text to point into."""
    path = display_path(location.path)
    if not location.source.text:
        return path
    return f"{path}:{location.line}:{location.column}"
