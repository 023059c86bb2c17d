"""The picker's main screen: its layout, and what its keys do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, VerticalScroll
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Input, Static

from mcpbudget.core.words import count
from mcpbudget.picker.labels import (
    COLUMN_TITLES,
    Facts,
    Labels,
    budget_bar,
    checkbox_columns,
    details,
    plain,
)
from mcpbudget.picker.ticks import Outline, PickerInput, Row, Ticks
from mcpbudget.profiles.selector import ToolId

_WIDE_COLUMNS = 120
_ACTIONS = {
    "enter,space": "tick",
    "right": "fold(False)",
    "left": "fold(True)",
    "ctrl+t": "only_ticked",
    "tab,shift+tab": "switch_pane",
    "ctrl+s": "app.save",
    "escape": "back",
    "backspace": "erase",
    "up": "move(-1)",
    "down": "move(1)",
    "pageup": "page(-1)",
    "pagedown": "page(1)",
    "home": "jump(-1)",
    "end": "jump(1)",
}
# Textual's Footer is built anew whenever the focus moves, which delays a search's first letter.
_FOOT = (
    "[@click=screen.tick][b]Enter[/] tick[/]  [b]←→[/] fold  "
    "[@click=screen.switch_pane][b]Tab[/] details[/]  "
    "[@click=screen.only_ticked][b]^T[/] ticked only[/]  "
    "[@click=app.save][b]^S[/] save[/]  [@click=screen.back][b]Esc[/] back, quit[/]"
)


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


class Picking(Screen[None]):
    """A letter goes to the search from anywhere, and the arrows go back to the list."""

    AUTO_FOCUS = "RowList"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (_WIDE_COLUMNS, "wide")]  # noqa: RUF012
    # With priority, keys act in the order in which they come, however fast that is.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True) for keys, action in _ACTIONS.items()
    ]

    def __init__(self, picker_input: PickerInput) -> None:
        super().__init__()
        self.picker_input = picker_input
        self.ticks = Ticks(picker_input.opened.profile, picker_input.opened.base)
        self.outline = Outline(self.ticks)
        if picker_input.is_draft:
            self.outline.toggle_only_ticked()
        self.facts = Facts(self.ticks.tools, picker_input.usage)
        self.list = RowList(Labels(self.ticks, self.outline, self.facts).line, self._show_details)
        self.search = Input(placeholder="type what a tool does, or its name", compact=True)
        self.search.select_on_focus = False
        self.search.cursor_blink = False
        self.pane = VerticalScroll(Static(id="details"), id="pane")

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(id="name"), Static(id="bar"), id="top")
        prompt = Static("Search: ", id="prompt")
        yield Horizontal(prompt, self.search, Static(id="found"), id="search-line")
        yield Container(self.list, self.pane, id="body")
        yield Static(_FOOT, id="foot")

    def on_mount(self) -> None:
        self.list.border_title = COLUMN_TITLES
        self._show_totals()
        self._show_rows()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """The search field and the details keep the keys that move within them."""
        if action in ("fold", "jump"):
            return self.focused is self.list
        if action in ("move", "page"):
            return self.focused is not self.pane
        return True

    def is_for_search(self, text: str) -> bool:
        """A space ticks a row, unless a search is being typed."""
        return text != " " or self.focused is self.search

    def show_as_saved(self) -> None:
        self.query_one("#name", Static).update(plain(self.picker_input.opened.profile.name))

    def type_text(self, text: str) -> None:
        self.set_focus(self.search)
        if not self.search.value:
            text = text.lstrip("/")  # the key that starts a search in many programs
        self.search.replace(text, *sorted(self.search.selection))
        self._follow_search()

    def action_erase(self) -> None:
        self.set_focus(self.search)
        self.search.action_delete_left()
        self._follow_search()
        if not self.search.value:
            self.set_focus(self.list)

    def on_input_changed(self) -> None:
        self._follow_search()

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        row = self.list.current
        if click.column in checkbox_columns(row):
            self.action_tick()
        elif isinstance(row, str):
            self.action_fold(row in self.outline.unfolded)
        elif click.is_double:
            self.action_tick()

    def action_tick(self) -> None:
        row = self.list.current
        if row is None:
            return
        ticks = self.ticks
        is_done = ticks.toggle_tool(row) if isinstance(row, ToolId) else ticks.toggle_server(row)
        if not is_done:
            self.app.bell()
        self._show_totals()
        self.list.move_to(self.list.cursor)

    def action_fold(self, folded: bool) -> None:
        row = self.list.current
        if row is None or self.outline.query:
            return
        server = row.server if isinstance(row, ToolId) else row
        if folded:
            self.outline.unfolded.discard(server)
            self.list.show(self.outline.rows(), cursor_on=server)
            return
        self.outline.unfolded.add(server)
        self.list.show(self.outline.rows(), cursor_on=row)
        if row == server:
            lines = 1 + len(self.ticks.by_server[server])
            self.call_after_refresh(self.list.reveal, self.list.cursor, lines)

    def action_move(self, lines: int) -> None:
        self.set_focus(self.list)
        self.list.move_to(self.list.cursor + lines)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.list.size.height)

    def action_jump(self, direction: int) -> None:
        self.action_move(direction * len(self.list.rows))

    def action_switch_pane(self) -> None:
        self.set_focus(self.list if self.focused is self.pane else self.pane)

    def action_only_ticked(self) -> None:
        self.outline.toggle_only_ticked()
        self.outline.query = ""
        self.search.clear()
        self.set_focus(self.list)
        self._show_rows()

    async def action_back(self) -> None:
        if self.focused is self.pane:
            self.set_focus(self.list)
        elif self.search.value:
            self.search.clear()
            self._follow_search()
            self.set_focus(self.list)
        elif self.outline.only_ticked:
            self.action_only_ticked()
        else:
            await self.app.action_quit()

    def _follow_search(self) -> None:
        query = self.search.value.strip()
        if query == self.outline.query:
            return
        self.outline.only_ticked = False  # a search is mostly for a tool to add
        self.outline.query = query
        self._show_rows()

    def _show_rows(self) -> None:
        rows = self.outline.rows()
        cursor_on = None
        if not self.outline.query:
            cursor_on = self.list.current
        if isinstance(cursor_on, ToolId) and cursor_on not in rows:
            cursor_on = cursor_on.server
        self.list.show(rows, cursor_on)
        found = count(len(self.ticks.tools), "tool")
        if self.outline.query:
            found = f"{len(rows):,} of {found}"
        elif self.outline.only_ticked:
            found = f"only the ticked of {found}"
        self.query_one("#found", Static).update(found, layout=False)

    def _show_totals(self) -> None:
        name = self.picker_input.opened.profile.name
        if self.ticks.is_changed or self.picker_input.is_draft:
            name += " (not saved)"
        elif self.picker_input.opened.on_disk is None:
            name += " (new)"
        self.query_one("#name", Static).update(plain(name))
        self.query_one("#bar", Static).update(budget_bar(self.ticks, self.picker_input.budget))

    def _show_details(self) -> None:
        row = self.list.current
        text = plain("There is no such tool. Esc shows every server again.")
        if self.outline.only_ticked:
            text = plain("Nothing is ticked. Esc shows every server again.")
        if row is not None:
            text = details(row, self.ticks, self.facts)
        self.pane.border_title = plain(str(row or ""))
        self.query_one("#details", Static).update(text)
        self.pane.scroll_to(y=0, animate=False, immediate=True)
