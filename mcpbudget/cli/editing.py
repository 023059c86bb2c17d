"""What `edit` and `suggest --edit` share: the picker, and what follows a save."""

import gc
import os
import sys
from dataclasses import replace
from functools import partial

from typer import Exit

from mcpbudget.cli.asking import can_ask
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import UserError
from mcpbudget.jobs.drafting import hidden_by
from mcpbudget.profiles import editing
from mcpbudget.profiles.current import default_via
from mcpbudget.profiles.editing import Edited, Opened
from mcpbudget.profiles.use import Chooser
from mcpbudget.project import Limits, Project
from mcpbudget.report import drafts, edits, switches

_MOST_HISTORY_BYTES = 128 * 2**20  # more would keep the picker from opening for seconds


def require_terminal(instead: str) -> None:
    if not can_ask() or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        raise UserError("the picker needs a terminal", instead)


def pick(
    project: Project, opened: Opened, limits: Limits, prober: Prober, *, is_draft: bool = False
) -> None:
    from mcpbudget.picker.app import Picker
    from mcpbudget.picker.input import PickerInput

    # A question about the path cannot be asked once the picker has the terminal.
    editing.require_writable(project, opened)
    opened = replace(opened, may_write=True)
    default_via(project)  # a wrong variable must not cost the ticks
    path = opened.profile.path
    is_hidden = editing.is_hidden(project, opened)
    is_active = editing.active_with(project, path)
    picker_input = PickerInput(
        opened=opened,
        budget=limits.budget_for(project, opened.profile),
        save=partial(editing.save, project, opened, limits=limits),
        usage=project.usage(_MOST_HISTORY_BYTES),
        offers_switch=not (is_active or is_hidden or project.places.isolated),
        is_draft=is_draft,
    )
    picker = Picker(picker_input)
    gc.freeze()  # or collections, which walk every tool's schema, hold up a key now and then
    picker.run()
    if picker.edited is None:
        tell(edits.NOT_SAVED)
        raise Exit(picker.return_code or 0)
    winner = hidden_by(project, path)
    if winner:
        tell(drafts.hidden(winner))
    if not picker.wants_switch:
        conclude(project, picker.edited, limits, prober)
        return
    show(edits.saved(picker.edited, style()))
    chooser = Chooser(project=project.reopened(), limits=limits, probe=prober.if_allowed)
    outcome = chooser.use(opened.profile.name)
    show(switches.as_text(outcome, project.env, style(), dry_run=False))
    if outcome.objections:
        raise Exit(1)


def conclude(
    project: Project, edited: Edited, limits: Limits, prober: Prober, format: str = "text"
) -> None:
    """Applies the profile again if it is active, and reports."""
    active = editing.active_with(project, edited.after.path)
    applied = None
    if active and edited.is_written:
        try:
            applied = editing.apply_again(project, active, limits, prober.if_allowed)
        except (UserError, OSError):
            tell(edits.saved_but_not_applied(edited, active))
            raise
    if format == "json":
        show(edits.as_json(edited, active, applied))
    else:
        show(edits.as_text(edited, active, applied, style()))
    if applied and applied.objections:
        raise Exit(1)
