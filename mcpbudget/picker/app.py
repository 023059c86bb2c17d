"""The picker as a whole: saving, leaving, and the questions that go with them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Static

from mcpbudget.core.errors import UserError, cause_and_fix
from mcpbudget.core.source import display_path
from mcpbudget.picker.picking import Picking
from mcpbudget.picker.ticks import PickerInput
from mcpbudget.profiles.editing import Edited
from mcpbudget.report.style import harmless
from mcpbudget.report.summary import amount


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


class Picker(App[None]):
    """Afterwards, `edited` says what was saved, and `wants_switch` whether to use it."""

    CSS_PATH = "picker.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True)
    ]

    def __init__(self, picker_input: PickerInput) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.picker_input = picker_input
        self.picking = Picking(picker_input)
        self.edited: Edited | None = None
        self.wants_switch = False

    def get_default_screen(self) -> Screen[None]:
        return self.picking

    async def on_event(self, event: events.Event) -> None:
        """Text goes to the search at once. By way of the focus, a later key could overtake it."""
        text = _typed_text(event)
        if text and self.screen is self.picking and self.picking.is_for_search(text):
            self.picking.type_text(text)
        else:
            await super().on_event(event)

    def action_save(self) -> None:
        try:
            self.edited = self.picker_input.save(self.picking.ticks.changes())
        except UserError as error:
            self._explain(error.message, error.fix)
            return
        except OSError as error:
            self._explain(*cause_and_fix(error, "check its permissions and the free space"))
            return
        if not self.picker_input.offers_switch or not self.edited.result.ok:
            self.exit()
            return
        self.picking.show_as_saved()
        profile = self.edited.after
        lines = [
            f"Saved {display_path(profile.path)}: {amount(self.edited.result.prediction)}.",
            f"Switch to {profile.name} now?",
        ]
        self.push_screen(QuestionBox(lines, {"y": "Switch", "n": "Not now"}), self._end_with_switch)

    async def action_quit(self) -> None:
        if isinstance(self.screen, QuestionBox):
            self.screen.dismiss("")
        elif self.picking.ticks.is_changed or self.picker_input.is_draft:
            answers = {"k": "Keep editing", "s": "Save", "d": "Discard"}
            self.push_screen(QuestionBox(["The profile is not saved."], answers), self._leave)
        else:
            self.exit()

    def _explain(self, message: str, fix: str) -> None:
        self.push_screen(QuestionBox([f"error: {message}", f"fix: {fix}"], {"k": "Keep editing"}))

    def _end_with_switch(self, answer: str | None) -> None:
        self.wants_switch = answer == "y"
        self.exit()

    def _leave(self, answer: str | None) -> None:
        if answer == "s":
            self.action_save()
        elif answer == "d":
            self.exit()


def _typed_text(event: events.Event) -> str:
    if isinstance(event, events.Paste):
        return harmless(" ".join(event.text.split()))
    if isinstance(event, events.Key) and event.is_printable:
        return event.character or ""
    return ""
