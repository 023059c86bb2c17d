"""Text for a terminal: harmless, aligned, wrapped, and coloured where that is wanted."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "ok": "32", "bold": "1", "dim": "2"}
_EIGHTHS = " ▏▎▍▌▋▊▉"
_BAR_CELLS = 10


@dataclass(frozen=True)
class Style:
    colour: bool = False
    width: int | None = None  # None leaves lines whole, for pipes
    unicode: bool = True

    @classmethod
    def of(cls, stream: TextIO) -> "Style":
        columns = os.environ.get("COLUMNS", "")
        width = int(columns) if columns.isdecimal() else None
        if stream.isatty():
            with suppress(OSError):
                width = width or os.get_terminal_size(stream.fileno()).columns or 80
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        unicode = (stream.encoding or "").lower().startswith("utf")
        return cls(stream.isatty() and not plain, width and max(width, 40), unicode)

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if self.colour and text else text

    def text(self, text: str) -> str:
        """Untrusted text, as it will be printed."""
        text = harmless(text)
        return text if self.unicode else text.encode("ascii", "backslashreplace").decode()

    def wrap(self, text: str, lead: str = "", indent: str = "  ", colour: str = "") -> str:
        lines = [lead]
        for word in self.text(text).split(" "):
            is_first = len(lines) == 1 and lines[0] == lead
            if self.width and cells(lines[-1]) + 1 + cells(word) > self.width and lines[-1].strip():
                lines[-1] = lines[-1].rstrip()
                lines.append(indent + word)
            else:
                lines[-1] += word if is_first else f" {word}"
        if colour:
            lines[0] = self.paint(lead, colour) + lines[0][len(lead) :]
        return "\n".join(lines)

    def cut(self, text: str, most: int) -> str:
        """Shortens a cell so that a table fits the terminal."""
        text = self.text(text)
        if not self.width or cells(text) <= most:
            return text
        text = text[:most]
        while cells(text) > most - 3:
            text = text[:-1]
        return f"{text}..."

    def bar(self, share: float) -> str:
        full, rest = divmod(max(1, round(share * _BAR_CELLS * 8)), 8) if share else (0, 0)
        return "█" * full + _EIGHTHS[rest].strip() if self.unicode else "#" * (full + bool(rest))

    def table(self, rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
        """The first row is the heading. A row's last cell may run on, or go below."""
        rows = [[self.text(cell) for cell in row] for row in rows]
        widths = [
            max((cells(row[at]) for row in rows if at < len(row) - (at not in right)), default=0)
            for at in range(max(map(len, rows)))
        ]
        lines = []
        for row in rows:
            padded = []
            for at, cell in enumerate(row):
                gap = " " * (widths[at] - cells(cell))
                padded.append(gap + cell if at in right else cell + gap)
            line = "  ".join(padded).rstrip()
            if self.width and cells(line) > self.width and len(row) > 1:
                line = "  ".join(padded[:-1]).rstrip() + "\n" + self.wrap(row[-1], "    ", "    ")
            lines.append(line)
        return "\n".join([self.paint(lines[0], "dim"), *lines[1:]])


def harmless(text: str) -> str:
    """Spells out control characters, and disarms what a CI runner would take for a command."""
    if not text.isprintable():
        text = "".join(it if it.isprintable() or it == "\u3000" else ascii(it)[1:-1] for it in text)
    return re.sub(r"(?<!\S):(?=:)|##(?=\[)", r"\g<0>\\", text)


def cells(text: str) -> int:
    """The columns that a terminal gives the text."""
    if text.isascii():
        return len(text)
    spacing = (it for it in text if unicodedata.category(it) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(it) in "WF" else 1 for it in spacing)
