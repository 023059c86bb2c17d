"""Quotes from users' files, with the values that may be secret masked."""

from bisect import bisect_left
from difflib import SequenceMatcher
from pathlib import Path

from mcpbudget.core.files import source_of
from mcpbudget.core.secrets import MASK, hide_tokens
from mcpbudget.core.source import Location, Source, display_path
from mcpbudget.report.style import Style, cells
from mcpbudget.syntax.masking import hidden_spans, hidden_toml_spans

_WIDEST_EXCERPT = 100
_KEPT_BEFORE_CARETS = 24  # characters, when a line is too long to show from its start
_CONTEXT_LINES = 2

# Offsets into a file's text: the first character, and the one after the last.
_Span = tuple[int, int]


def excerpt(location: Location, style: Style, colour: str) -> list[str]:
    """The location's line, with carets under the location. A blank line is not quoted."""
    location = location.in_file
    if location.path.suffix == ".md":
        return []  # a sub-agent's front matter would be masked whole
    start, end = _line_span(location.source, location.line - 1)
    if not location.source.text[start:end].strip():
        return []
    gutter = f"{location.line} | "
    empty_gutter = style.paint(" " * len(str(location.line)) + " |", "dim")
    room = min(style.width or _WIDEST_EXCERPT, _WIDEST_EXCERPT) - len(gutter)

    parts = _masked_parts(location, start, end)
    before, marked, after = [_printable(part, style) for part in parts]
    if cells(before + marked) > room and len(before) > _KEPT_BEFORE_CARETS:
        before = "..." + before[-_KEPT_BEFORE_CARETS:]
    # An excerpt is cut even in a pipe, where the style has no width.
    line = Style(width=room).cut(before + marked + after, room)

    indent = cells(before)
    caret_count = max(1, min(cells(marked), room - indent))
    carets = style.paint("^" * caret_count, colour)
    return [
        empty_gutter,
        style.paint(gutter, "dim") + line,
        f"{empty_gutter} {' ' * indent}{carets}",
    ]


def diff(path: Path, old: bytes, new: bytes, style: Style) -> str:
    """A unified diff to read, not to apply: it masks values as excerpts do."""
    old_source = source_of(path, old)
    new_source = source_of(path, new)
    matcher = SequenceMatcher(None, old_source.text.split("\n"), new_source.text.split("\n"))
    hunks = list(matcher.get_grouped_opcodes(_CONTEXT_LINES))
    if not hunks:
        return ""

    name = style.text(display_path(path))
    output = [f"--- {name}", f"+++ {name}"]
    for hunk in hunks:
        _, old_start, _, new_start, _ = hunk[0]
        _, _, old_stop, _, new_stop = hunk[-1]
        old_range = f"{old_start + 1},{old_stop - old_start}"
        new_range = f"{new_start + 1},{new_stop - new_start}"
        output.append(f"@@ -{old_range} +{new_range} @@")
        for kind, old_start, old_stop, new_start, new_stop in hunk:
            old_lines = _masked_lines(old_source, range(old_start, old_stop), style)
            if kind == "equal":
                output += [f" {line}" for line in old_lines]
                continue
            output += [style.paint(f"-{line}", "error") for line in old_lines]
            output += [
                style.paint(f"+{line}", "ok")
                for line in _masked_lines(new_source, range(new_start, new_stop), style)
            ]
    return "\n".join(output)


def _masked_lines(source: Source, indexes: range, style: Style) -> list[str]:
    lines = []
    for index in indexes:
        start, end = _line_span(source, index)
        if start == len(source.text):  # nothing follows the file's last line break
            continue
        masked = "".join(_masked_parts(source.at(start), start, end))
        lines.append(_printable(masked, style))
    return lines


def _line_span(source: Source, index: int) -> _Span:
    """Where the line with this zero-based index is, without its line break."""
    start = source.line_starts[index]
    end = source.line_starts[index + 1] if index + 1 < len(source.line_starts) else None
    return start, start + len(source.text[start:end].rstrip("\r\n"))


def _printable(text: str, style: Style) -> str:
    return style.text(hide_tokens(text).replace("\t", "    "))


def _masked_parts(location: Location, line_start: int, line_end: int) -> tuple[str, str, str]:
    """The masked line in three parts: before the location, at it, and after it."""
    text = location.source.text
    mark_start = min(location.start, line_end)
    mark_end = min(location.end, line_end)

    # A mask is never split: a mark that starts or ends inside one grows to cover it.
    hidden = _hidden_spans_in_line(location.source, line_start, line_end)
    for hidden_start, hidden_end in hidden:
        start_in_line = max(hidden_start, line_start)
        if hidden_start <= mark_start < hidden_end:
            mark_start = start_in_line
        ends_inside = hidden_start < mark_end < hidden_end
        is_empty_at_start = mark_start == start_in_line and mark_end <= mark_start
        if ends_inside or is_empty_at_start:
            mark_end = min(hidden_end, line_end)
    return (
        _masked_slice(text, line_start, mark_start, hidden),
        _masked_slice(text, mark_start, mark_end, hidden),
        _masked_slice(text, mark_end, line_end, hidden),
    )


def _hidden_spans_in_line(source: Source, line_start: int, line_end: int) -> list[_Span]:
    spans = source.masks()
    if spans is None and source.path.suffix in (".toml", ".lock"):
        spans = hidden_toml_spans(source.text)
    elif spans is None:
        spans = hidden_spans(source.text)
    # The span before the line may reach into it, as a block comment does.
    first = max(0, bisect_left(spans, (line_start, line_start)) - 1)
    stop = bisect_left(spans, (line_end, line_end))
    return [(start, end) for start, end in spans[first:stop] if end > line_start]


def _masked_slice(text: str, start: int, end: int, hidden: list[_Span]) -> str:
    """`text[start:end]`, with a mask in place of each hidden span."""
    pieces = []
    position = start
    for hidden_start, hidden_end in hidden:
        if position >= end or hidden_start >= end:
            break
        if hidden_end > position:
            pieces.append(text[position:hidden_start])
            pieces.append(MASK)
            position = hidden_end
    pieces.append(text[position:end])
    return "".join(pieces)
