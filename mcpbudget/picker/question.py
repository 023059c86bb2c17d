"""A question in a box over the picker."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from mcpbudget.report.style import harmless


class QuestionBox(ModalScreen[str]):
    """Gives the key of the chosen answer. Escape gives an empty one."""

    AUTO_FOCUS = "Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss('')"),
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
    ]

    def __init__(self, lines: Sequence[str], answers: Mapping[str, str]) -> None:
        super().__init__()
        self._lines = lines
        self._answers = answers

    def compose(self) -> ComposeResult:
        with Vertical():
            for line in self._lines:
                yield Static(Content(harmless(line)))
            with Horizontal():
                for key, label in self._answers.items():
                    yield Button(f"{label} ({key})", name=key, compact=True)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.dismiss(event.key)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)
