"""Text for a terminal: harmless, aligned, wrapped, and coloured where that is wanted."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TextIO

_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "ok": "32", "bold": "1", "dim": "2"}
_BLOCKS = "▏▎▍▌▋▊▉█"  # from one eighth of a cell to a whole one
_BAR_CELLS = 10
_DEFAULT_WIDTH = 80
_NARROWEST = 40
_ELLIPSIS = "..."
_IDEOGRAPHIC_SPACE = "\u3000"  # ordinary in Japanese, though Python calls it unprintable


class Style(NamedTuple):
    """What an output stream can show, and the ways to lay text out for it."""

    colour: bool = False
    width: int | None = None  # None leaves lines whole, for pipes
    unicode: bool = True

    @classmethod
    def of(cls, stream: TextIO) -> "Style":
        wants_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        encoding = stream.encoding or ""
        return cls(
            colour=stream.isatty() and not wants_plain,
            width=_width_of(stream),
            unicode=encoding.lower().startswith("utf"),
        )

    def paint(self, text: str, colour: str) -> str:
        if not self.colour or not text:
            return text
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"

    def text(self, text: str) -> str:
        """Untrusted text, as it will be printed."""
        text = harmless(text)
        if self.unicode:
            return text
        return text.encode("ascii", "backslashreplace").decode()

    def wrap(self, text: str, lead: str = "", indent: str = "  ", colour: str = "") -> str:
        """Breaks untrusted text at spaces.

        The first line starts with `lead`, painted in `colour`, and the others with `indent`.
        """
        lines = []
        line = lead
        for word in self.text(text).split(" "):
            if line.strip() and not self._fits(f"{line} {word}"):
                lines.append(line.rstrip())
                line = indent + word
            elif not lines and line == lead:
                line += word
            else:
                line += f" {word}"
        lines.append(line)
        if colour:
            lines[0] = self.paint(lead, colour) + lines[0][len(lead) :]
        return "\n".join(lines)

    def cut(self, text: str, most: int) -> str:
        """Shortens text to `most` columns, so that a table fits. In a pipe it stays whole."""
        text = self.text(text)
        if not self.width or cells(text) <= most:
            return text
        text = text[:most]
        while cells(text) + len(_ELLIPSIS) > most:
            text = text[:-1]
        return text + _ELLIPSIS

    def bar(self, share: float) -> str:
        """A bar for a share between 0 and 1. Any share above 0 is visible."""
        if not share:
            return ""
        eighths = max(1, round(share * _BAR_CELLS * 8))
        whole_cells, eighths_left = divmod(eighths, 8)
        bar = _BLOCKS[-1] * whole_cells
        if eighths_left:
            bar += _BLOCKS[eighths_left - 1]
        if self.unicode:
            return bar
        return "#" * len(bar)

    def table(self, rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
        """Aligns rows, the first of which is the heading. `right` lists right-aligned columns."""
        printable_rows = [[self.text(cell) for cell in row] for row in rows]
        widths = _column_widths(printable_rows, right)
        lines = [self._table_row(row, widths, right) for row in printable_rows]
        lines[0] = self.paint(lines[0], "dim")
        return "\n".join(lines)

    def _table_row(self, row: list[str], widths: list[int], right: Sequence[int]) -> str:
        """If the row is too wide, its last cell goes on lines of its own."""
        padded = []
        for column, cell in enumerate(row):
            gap = " " * (widths[column] - cells(cell))
            padded.append(gap + cell if column in right else cell + gap)
        line = "  ".join(padded).rstrip()
        if len(row) <= 1 or self._fits(line):
            return line
        first_line = "  ".join(padded[:-1]).rstrip()
        return first_line + "\n" + self.wrap(row[-1], lead="    ", indent="    ")

    def _fits(self, line: str) -> bool:
        return not self.width or cells(line) <= self.width


def _width_of(stream: TextIO) -> int | None:
    """The width in `COLUMNS`, or else that of the terminal. A pipe has none."""
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() else 0
    if not width and stream.isatty():
        with suppress(OSError):
            width = os.get_terminal_size(stream.fileno()).columns or _DEFAULT_WIDTH
    if not width:
        return None
    return max(width, _NARROWEST)


def _column_widths(rows: list[list[str]], right: Sequence[int]) -> list[int]:
    """A row's last cell may run on past its column, unless it is aligned to the right."""
    widths = [0] * max(len(row) for row in rows)
    for row in rows:
        for column, cell in enumerate(row):
            runs_on = column == len(row) - 1 and column not in right
            if not runs_on:
                widths[column] = max(widths[column], cells(cell))
    return widths


def harmless(text: str) -> str:
    """Spells out control characters, and escapes what a CI runner would take for a command."""
    if not text.isprintable():
        text = "".join(map(_spelled_out, text))
    # Workflow commands start with `::`, `##[` or `##vso[`.
    return re.sub(r"(?<!\S):(?=:)|##(?=\w*\[)", r"\g<0>\\", text)


def _spelled_out(character: str) -> str:
    is_plain = character.isprintable() or character == _IDEOGRAPHIC_SPACE
    return character if is_plain else character.encode("unicode_escape").decode()


def cells(text: str) -> int:
    """The columns that a terminal gives a line without control characters."""
    # wcwidth is slow to import, and most reports are ASCII apart from the bars that end rows.
    if text.rstrip(_BLOCKS).isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


def paragraphs(*blocks: str) -> str:
    """The blocks that are not empty, with a blank line between them."""
    return "\n\n".join(block for block in blocks if block)


def wrapped(lines: Iterable[str], style: Style) -> str:
    """Lines that may hold users' text, made harmless and fitted to the terminal."""
    blocks = []
    for line in lines:
        text = line.lstrip(" ")
        margin = line.removesuffix(text)
        blocks.append(style.wrap(text, lead=margin, indent=f"{margin}  "))
    return "\n".join(blocks)
