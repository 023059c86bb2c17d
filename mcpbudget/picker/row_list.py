"""The list of servers and tools.

Textual's Tree builds and measures every node whenever its rows change. This draws only the lines
that are visible, so a search among thousands of tools keeps up with typing.
"""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from mcpbudget.picker.outline import Row


class RowList(ScrollView, can_focus=True):
    """`moved` is called, not posted, so that the details are drawn in the same frame."""

    @dataclass
    class Clicked(Message):
        column: int
        is_double: bool

    def __init__(self, label: Callable[[Row, int], Content], moved: Callable[[], None]) -> None:
        super().__init__()
        self._label = label
        self._moved = moved
        self.rows: list[Row] = []
        self.cursor = 0

    @property
    def current(self) -> Row | None:
        if not self.rows:
            return None
        return self.rows[self.cursor]

    def show(self, rows: list[Row], cursor_on: Row | None = None) -> None:
        self.rows = rows
        self.virtual_size = Size(0, len(rows))
        self.move_to(rows.index(cursor_on) if cursor_on in rows else 0)

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self.reveal(self.cursor, 1)
        self.refresh()
        self._moved()

    def reveal(self, first: int, lines: int) -> None:
        region = Region(0, first, 1, min(lines, self.size.height))
        self.scroll_to_region(region, animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        width = self.scrollable_content_region.width
        if index >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        line = self._label(self.rows[index], width - 1)
        if index == self.cursor:
            line = Content.styled(f">{line.plain}", "reverse")
        else:
            line = Content.assemble(" ", line)
        return Strip(line.render_segments(self.visual_style))

    def on_resize(self) -> None:
        self.reveal(self.cursor, 1)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or self.scroll_offset.y + offset.y >= len(self.rows):
            return
        self.move_to(self.scroll_offset.y + offset.y)
        self.post_message(self.Clicked(column=offset.x - 1, is_double=event.chain == 2))
