"""`edit`: changes a profile's tools, in the picker or by flags."""

import gc
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.commands import launcher
from mcpbudget.commands.console import can_ask, show, style, tell
from mcpbudget.commands.options import (
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    WriteConsent,
    complete_profile,
    complete_tool,
)
from mcpbudget.commands.prober import Prober, offer_probe
from mcpbudget.commands.use import current_choice, switch_report
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import display_path
from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing
from mcpbudget.profiles import editing
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.current import default_via, one_at_a_time
from mcpbudget.profiles.editing import Edited, Opened, hidden_by
from mcpbudget.profiles.load import Selection
from mcpbudget.profiles.selection import is_glob
from mcpbudget.profiles.selector import ToolId, changes_for
from mcpbudget.profiles.use import Chooser, UseOutcome
from mcpbudget.project import Limits, Project
from mcpbudget.report import json, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.summary import amount
from mcpbudget.rules.finding import Finding

_MOST_HISTORY_BYTES = 128 * 2**20  # more would keep the picker from opening for seconds
NOT_SAVED = "Nothing was written."

_MOST_TOOLS_NAMED = 12
_RESTART = "If Gemini CLI is open, quit it; `gemini --resume` continues the chat."


def edit(
    name: Annotated[
        str | None,
        Argument(
            metavar="[NAME]",
            help="A profile, or a new one. The default is the active one.",
            autocompletion=complete_profile,
        ),
    ] = None,
    *,
    add: Annotated[
        list[str] | None,
        Option(
            metavar="SERVER/TOOL",
            help="Add a tool, or a whole SERVER.",
            autocompletion=complete_tool,
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(
            metavar="SERVER/TOOL",
            help="Drop a tool, or a whole SERVER.",
            autocompletion=complete_tool,
        ),
    ] = None,
    everywhere: Annotated[
        bool, Option("--global", help="Edit one of your own, for every project.")
    ] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Choose a profile's tools in a picker, or with --add and --drop.

    TOOL may be a glob, and needs no SERVER/ if only one server has it.

    \b
    Examples:
      mcpbudget edit review
      mcpbudget edit review --add github/get_issue --drop merge_pull_request
      mcpbudget edit review --add 'git/git_diff*' --drop playwright
    """
    project = scope.project(writes=writes)
    if name is None:
        choice = current_choice(project)
        name, everywhere = choice["profile"], everywhere or bool(choice.get("is_global"))
    open_profile = partial(editing.open_profile, project, name, is_global=everywhere)
    if add or drop:
        with one_at_a_time(project):
            opened = open_profile(prober.when(probe), may_create=bool(add))
            changes = changes_for(opened.profile, opened.base, add or [], drop or [])
            is_chats = name == launcher.profile_of_chat(project)
            is_chats = is_chats or bool(editing.active_with(project, opened.profile.path))
            if is_chats and launcher.takes_over(project, format):
                return
            edited = editing.save(project, opened, changes, limits, launcher.require_yes)
            _conclude(project, edited, limits, prober, format)
        return
    if format == "json":
        raise BadParameter("--format json needs --add or --drop")
    if launcher.takes_over(project, format):
        return
    require_terminal(f"use `mcpbudget edit {name} --add SERVER/TOOL`, or --drop")
    opened = open_profile(prober.when(probe), may_create=True)
    if not opened.base.servers and not opened.profile.servers:
        raise Refusal("there are no MCP servers to choose from", "add one with `gemini mcp add`")
    if not probe and offer_probe(project, opened.base, prober.timeout):
        opened = open_profile(None, may_create=True)
    pick(project, opened, limits, prober)


def require_terminal(instead: str) -> None:
    if not can_ask() or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        raise UserError("the picker needs a terminal", instead)


def pick(
    project: Project, opened: Opened, limits: Limits, prober: Prober, *, is_draft: bool = False
) -> None:
    from mcpbudget.picker.app import Picker
    from mcpbudget.picker.ticks import PickerInput

    # A question about the path cannot be asked once the picker has the terminal.
    editing.require_writable(project, opened)
    opened = replace(opened, may_write=True)
    default_via(project)  # a wrong variable must not cost the ticks
    path = opened.profile.path
    is_hidden = opened.is_global and hidden_by(project, path)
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
        tell(NOT_SAVED)
        raise Exit(picker.return_code or 0)
    if is_active or picker.wants_switch or opened.profile.name == launcher.profile_of_chat(project):
        launcher.agree_to(picker.edited.result.prediction)  # the ticks are the user's yes
    warn_if_hidden(project, path)
    if not picker.wants_switch:
        _conclude(project, picker.edited, limits, prober)
        return
    show(wrapped([*_table_notes(picker.edited), _fate(picker.edited)], style()))
    chooser = Chooser(project=project.reopened(), limits=limits, probe=prober.if_allowed)
    outcome = chooser.use(opened.profile.name)
    show(switch_report(outcome, project.env, style(), dry_run=False))
    if outcome.objections:
        raise Exit(1)


def _conclude(
    project: Project, edited: Edited, limits: Limits, prober: Prober, format: str = "text"
) -> None:
    """Applies the profile again if it is active, and reports."""
    active = editing.active_with(project, edited.after.path)
    applied = None
    if active and edited.is_written:
        try:
            applied = editing.apply_again(project, active, limits, prober.if_allowed)
        except (UserError, OSError):
            tell(f"{_fate(edited)} {_still_as_it_was(active)}")
            raise
    if format == "json":
        show(_as_json(edited, active, applied))
    else:
        show(_as_text(edited, active, applied, style()))
    if applied and applied.objections:
        raise Exit(1)


def _as_json(edited: Edited, active: Active | None, applied: UseOutcome | None) -> str:
    is_refused = applied is not None and bool(applied.objections)
    fields = {
        "ok": not is_refused,
        "name": edited.after.name,
        "file": display_path(edited.after.path),
        "written": edited.is_written,
        "added": [tool._asdict() for tool in edited.added],
        "dropped": [tool._asdict() for tool in edited.dropped],
        "after": json.totals(edited.result.prediction),
        "applied": active is not None and not is_refused,
        "findings": [json.finding(finding) for finding in _problems(edited, applied)],
    }
    return json.dumps(fields)


def _as_text(
    edited: Edited, active: Active | None, applied: UseOutcome | None, style: Style
) -> str:
    lines = _tool_lines("Added to", edited.added) + _tool_lines("Dropped from", edited.dropped)
    lines += _table_notes(edited)
    return paragraphs(
        wrapped(lines, style),
        text.findings(_problems(edited, applied), style),
        wrapped([_fate(edited), *_effect(edited, active, applied)], style),
    )


def _still_as_it_was(active: Active) -> str:
    name = active.name
    return (
        f"The settings still hold {name} as it was. "
        f"Once the problem is solved, run `mcpbudget use {name} --via settings`."
    )


def _problems(edited: Edited, applied: UseOutcome | None) -> list[Finding]:
    if applied and applied.objections:
        return list(applied.objections)
    return [finding for finding in edited.result.findings if finding.severity == "error"]


def _tool_lines(lead: str, tools: list[ToolId]) -> list[str]:
    by_server = grouped(tools).items()
    return [f"{lead} {server}: {listing(names, _MOST_TOOLS_NAMED)}." for server, names in by_server]


def _table_notes(edited: Edited) -> list[str]:
    """The changes of meaning that a list of tools does not show."""
    notes = []
    for server, old in edited.before.servers.items():
        new = edited.after.servers.get(server)
        if new is None:
            notes.append(f"{server} is no longer in the profile.")
        elif new.include and _rules(old) - _rules(new):
            replaced = listing(sorted(_rules(old) - _rules(new)))
            notes.append(f"The tools of {server} are now listed by name, in place of {replaced}.")
    for server, new in edited.after.servers.items():
        if new.is_as_configured and new != edited.before.servers.get(server):
            notes.append(f"{server} is kept as configured, with the tools that it adds later.")
    return notes


def _rules(selection: Selection) -> set[str]:
    patterns = (*(selection.include or []), *selection.exclude)
    globs = {f'"{pattern}"' for pattern in patterns if is_glob(pattern)}
    return globs | {"read_only"} if selection.read_only else globs


def _fate(edited: Edited) -> str:
    path = display_path(edited.after.path)
    size = amount(edited.result.prediction)
    if not edited.is_written:
        return f"{path} needs no change: {size}."
    if edited.is_new:
        return f"Wrote a new profile, {path}: {size}."
    return f"Wrote {path}: {size}."


def _effect(edited: Edited, active: Active | None, applied: UseOutcome | None) -> list[str]:
    if active is None:
        return [f"`mcpbudget use {edited.after.name}` switches to it."]
    name = active.name
    if applied and applied.objections:
        return [_still_as_it_was(active)]
    if applied and applied.is_needed:
        lines = [f"Applied {name} again, since it is the active profile."]
        if not launcher.is_at_work():
            lines.append(_RESTART)
        if applied.change and applied.change.copy:
            copy = display_path(applied.change.copy)
            lines.append(f"warning: your edits of the settings clashed with it; see {copy}.")
        return lines
    if active.via == "launch" and edited.is_written and not launcher.is_at_work():
        return [f"{name} is the active profile, so the change counts from the next launch."]
    return []


def warn_if_hidden(project: Project, saved: Path) -> None:
    winner = hidden_by(project, saved)
    if winner:
        tell(f"warning: in this project, {display_path(winner)} has that name and is used instead.")
