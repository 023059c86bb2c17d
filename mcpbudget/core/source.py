"""The text of a file, and places in it."""

import codecs
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


class Source:
    """Decoded text. Bytes that are not UTF-8 survive as surrogates, so writing loses none."""

    def __init__(self, path: Path, text: str, encoding: str = "utf-8") -> None:
        self.path = path
        self.text = text
        self.encoding = encoding

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "Source":
        encoding = _encoding_of(data)
        try:
            return cls(path, data.decode(encoding, "surrogateescape"), encoding)
        except UnicodeDecodeError:
            return cls(path, decode(data))

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def at(self, start: int = 0, end: int = 0) -> "Location":
        return Location(self, start, max(start, end))


@dataclass(frozen=True)
class Location:
    source: Source
    start: int
    end: int

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1


def whole_file(path: Path) -> Location:
    """A place that names a file and quotes none of it."""
    return Source(path, "").at()


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def display_path(path: Path) -> str:
    """The path as a person would type it from the current folder."""
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if path.is_relative_to(base) and base != base.parent:
            return prefix + path.relative_to(base).as_posix()
    return str(path)


def display_place(location: Location) -> str:
    path = display_path(location.path)
    return f"{path}:{location.line}:{location.column}" if location.source.text else path


def _encoding_of(data: bytes) -> str:
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(data) > 1 and data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"
