"""Quotes from users' files, with the values that may be secret masked."""

from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from mcpbudget.core.secrets import MASK, hide_tokens, masked_arguments
from mcpbudget.core.source import Location, Source, display_path
from mcpbudget.gemini.masking import hidden_spans
from mcpbudget.report.style import Style, cells

_WIDEST = 100
_LEAD_IN = 24


def excerpt(location: Location, style: Style, colour: str) -> list[str]:
    """The line, with carets under the place."""
    text = location.source.text
    start = location.source.line_starts[location.line - 1]
    end = start + len(text[start:].partition("\n")[0].rstrip("\r"))
    if not text[start:end].strip():
        return []
    gutter = f"{location.line} | "
    room = min(style.width or _WIDEST, _WIDEST) - len(gutter)
    parts = _parts(location, start, end)
    before, marked, after = (style.text(hide_tokens(it).replace("\t", "    ")) for it in parts)
    if cells(before + marked) > room and len(before) > _LEAD_IN:
        before = "..." + before[-_LEAD_IN:]
    line = Style(width=room).cut(before + marked + after, room)
    carets = "^" * max(1, min(cells(marked), room - cells(before)))
    blank = " " * (len(gutter) - 2) + "|"
    return [
        style.paint(blank, "dim"),
        style.paint(gutter, "dim") + line,
        f"{style.paint(blank, 'dim')} {' ' * cells(before)}{style.paint(carets, colour)}",
    ]


def diff(path: Path, old: bytes, new: bytes, style: Style) -> str:
    """A unified diff to read, not to apply: it masks values as excerpts do."""
    sides = [Source.decode(path, data) for data in (old, new)]
    lines = [[line + "\n" for line in side.text.split("\n")] for side in sides]

    def shown(side: int, first: int, last: int, sign: str, colour: str) -> Iterator[str]:
        for number in range(first, last):
            start = sides[side].line_starts[number]
            end = start + len(lines[side][number].rstrip("\r\n"))
            if start < len(sides[side].text):
                masked = hide_tokens("".join(_parts(sides[side].at(start), start, end)))
                line = sign + style.text(masked.replace("\t", "    "))
                yield style.paint(line, colour) if colour else line

    name = style.text(display_path(path))
    output = [f"--- {name}", f"+++ {name}"]
    for group in SequenceMatcher(None, lines[0], lines[1]).get_grouped_opcodes(2):
        (_, old_at, _, new_at, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        output.append(f"@@ -{old_at + 1},{old_end - old_at} +{new_at + 1},{new_end - new_at} @@")
        for kind, old_first, old_last, new_first, new_last in group:
            if kind == "equal":
                output += shown(0, old_first, old_last, " ", "")
            else:
                output += shown(0, old_first, old_last, "-", "error")
                output += shown(1, new_first, new_last, "+", "ok")
    return "\n".join(output) if output[2:] else ""


def _parts(location: Location, start: int, end: int) -> tuple[str, str, str]:
    """The masked line before, at and after the place."""
    text = location.source.text
    first, last = min(location.start, end), min(location.end, end)
    if location.path.suffix in (".toml", ".lock"):
        line = text[start:end]
        if (masked := masked_arguments([line[:2000]])[0]) != line:
            return "", masked, ""
        return text[start:first], text[first:last], text[last:end]
    everywhere = hidden_spans(text)
    index = max(0, bisect_left(everywhere, (start, start)) - 1)
    spans = [it for it in everywhere[index : bisect_left(everywhere, (end, end))] if it[1] > start]
    for left, right in spans:
        if left <= first < right:
            first = max(left, start)
        if left < last < right or first == max(left, start) >= last:
            last = min(right, end)

    def masked_between(begin: int, stop: int) -> str:
        pieces = []
        for left, right in spans:
            if left < stop and right > begin and begin < stop:
                pieces += [text[begin:left], MASK]
                begin = right
        return "".join([*pieces, text[begin:stop]])

    return masked_between(start, first), masked_between(first, last), masked_between(last, end)
