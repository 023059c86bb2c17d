"""What the picker is given."""

from collections.abc import Callable
from dataclasses import dataclass

from mcpbudget.gemini.history import Usage
from mcpbudget.profiles.changes import Changes
from mcpbudget.profiles.editing import Edited, Opened
from mcpbudget.rules.finding import Budget


@dataclass(frozen=True, kw_only=True)
class PickerInput:
    opened: Opened
    budget: Budget
    save: Callable[[Changes], Edited]
    usage: Usage | None = None
    offers_switch: bool = False
    is_draft: bool = False  # it is unsaved work even before a tick changes
