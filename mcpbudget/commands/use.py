"""`use`: switches the project to a profile, or back."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.commands.console import can_ask, confirm, show, style, tell
from mcpbudget.commands.hook import try_release
from mcpbudget.commands.options import (
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    WriteConsent,
    complete_profile,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.commands.shell_init import has_hook, missing_hook
from mcpbudget.commands.status import status
from mcpbudget.core.programs import find_program
from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.profiles.current import Via, named_profile
from mcpbudget.profiles.store import Store
from mcpbudget.profiles.use import Change, Chooser, UseOutcome
from mcpbudget.project import probe_everything
from mcpbudget.report import json, quoting, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.summary import amount, carried, folder_name, worth_saying
from mcpbudget.rules.budget import LIMIT_RULES

_TOOLS_NAMED = 12
_TOOLS_NAMED_WITHOUT_PROFILE = 4


def use(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A profile.", autocompletion=complete_profile)
    ] = None,
    *,
    via: Annotated[
        Via | None,
        Option(
            help="settings writes the profile into the project's settings. launch changes no "
            "file there, and applies it in `run` and the shell hook. "
            "A written profile stays written; otherwise the default is MCPBUDGET_VIA, or settings."
        ),
    ] = None,
    off: Annotated[bool, Option("--off", help="End the profile, however it is applied.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the diff, and write nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Switch even if over budget.")] = False,
    yes: Annotated[
        bool, Option("--yes", help="Agree to what a JSON profile lets run without confirmation.")
    ] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Switch the project to a profile, or back.

    On a terminal, `use` alone shows the current one.

    \b
    Examples:
      mcpbudget use review
      mcpbudget use review --via launch
      mcpbudget use triage --dry-run
      mcpbudget use --off
    """
    if not name and not off and sys.stdout.isatty() and not scope.isolated:
        status(format=format)
        return
    if off == bool(name):
        raise BadParameter("give a profile's NAME or --off; `mcpbudget profiles` lists them")
    if scope.isolated:
        raise BadParameter("a switch has to see every layer, so it cannot be --isolated")
    project = scope.project(writes=writes)
    if name:
        named_profile(project, name)  # a wrong name must not wait for a probe
        try_release(project, find_program("gemini", project.env))
    probe_everything(project, prober.when(probe))
    chooser = Chooser(
        project=project.reopened(),  # to be read once no other command is at work
        limits=limits,
        probe=prober.if_allowed,
        consent=partial(_agrees, yes=yes),
        restores=None if force or dry_run else cache(_restores),
        force=force,
        dry_run=dry_run,
    )
    outcome = chooser.use(name, via)
    if format == "json":
        show(_as_json(outcome, dry_run=dry_run))
    else:
        show(switch_report(outcome, project.env, style(), dry_run=dry_run))
    if outcome.objections:
        raise Exit(1)


def _agrees(approvals: Sequence[str], *, yes: bool) -> bool:
    if yes or not can_ask():
        return yes
    tell(*_approval_lines(approvals))
    return confirm("Go ahead?")


def _restores(backup: Path) -> bool:
    if not can_ask():
        return False
    tell(
        "The record of this switch is lost. Your settings from before it are in "
        f"{display_path(backup)}, without any edit that you made since."
    )
    return confirm("Go back to them? Today's file is kept among the backups.")


def _as_json(outcome: UseOutcome, *, dry_run: bool) -> str:
    findings = outcome.objections
    if not findings and outcome.result:
        findings = outcome.result.findings
    change = outcome.change
    fields = {
        "ok": not outcome.objections,
        "profile": outcome.profile,
        "via": outcome.via,
        "release": outcome.after.setup.launch.release,
        "written": outcome.is_needed and not dry_run and not outcome.objections,
        "before": json.totals(outcome.before),
        "after": json.totals(outcome.after),
        "conflicts": change.conflicts if change else (),
        "copy": display_path(change.copy) if change and change.copy else None,
        "own_copy": display_path(change.own_copy) if change and change.own_copy else None,
        "approvals": change.approvals if change else (),
        "findings": [json.finding(finding) for finding in findings],
    }
    return json.dumps(fields)


def switch_report(
    outcome: UseOutcome, env: Mapping[str, str], style: Style, *, dry_run: bool
) -> str:
    if outcome.objections:
        return _refusal(outcome, style)
    if not outcome.is_needed and not outcome.profile:
        return "No profile is active."
    hook_advice = ""
    if outcome.profile and outcome.via == "launch":
        hook_advice = wrapped(missing_hook(env), style)
    if not outcome.is_needed:
        already = f"Already using {outcome.profile}: {amount(outcome.after)}."
        return paragraphs(style.wrap(already), hook_advice)
    blocks = []
    if dry_run and outcome.change:
        blocks += _diffs(outcome.change, style)
    most = _TOOLS_NAMED if outcome.profile else _TOOLS_NAMED_WITHOUT_PROFILE
    blocks.append(wrapped(carried(outcome.after, most), style))
    if outcome.result:
        blocks.append(text.findings(worth_saying(outcome.result.findings), style))
    blocks.append(wrapped(_closing(outcome, env, dry_run=dry_run), style))
    return paragraphs(*blocks, hook_advice)


def _approval_lines(approvals: Sequence[str]) -> list[str]:
    heading = "Under this profile, these tools run without confirmation, which they do not now:"
    return [heading, *(f"  {approval}" for approval in approvals)]


def _refusal(outcome: UseOutcome, style: Style) -> str:
    closing = f"Not switched to {outcome.profile}; nothing was written."
    if all(finding.rule in LIMIT_RULES for finding in outcome.objections):
        closing += " --force overrides."
    return paragraphs(text.findings(outcome.objections, style), style.wrap(closing))


def _closing(outcome: UseOutcome, env: Mapping[str, str], *, dry_run: bool) -> list[str]:
    lines = [f"Before: {amount(outcome.before)}.", f"After:  {amount(outcome.after)}."]
    change = outcome.change
    if change and change.conflicts:
        fate = f"is kept as {display_path(change.copy)}" if change.copy else "would be kept"
        lines.append(
            f"warning: you edited {listing(change.conflicts)}, which the profile had changed too. "
            "Where the two disagree, your value from before the switch counts. "
            f"A copy of your edited file {fate}."
        )
    if change:
        lines += _separation_notes(change)
    if change and change.approvals:
        lines += _approval_lines(change.approvals)
    if dry_run:
        return [*lines, "Nothing was written."]
    if not outcome.profile:
        lines += _after_off(outcome)
    elif outcome.via == "launch":
        lines += _after_choice(outcome)
    else:
        lines += _after_switch(outcome)
    resume = "gemini --resume"
    if outcome.profile and outcome.via == "launch" and not has_hook(env):
        resume = "mcpbudget run -- --resume"
    lines.append(f"If Gemini CLI is open, quit it; `{resume}` continues the chat.")
    return lines


def _after_off(outcome: UseOutcome) -> list[str]:
    if outcome.change and (outcome.change.old.switch or outcome.change.is_restored):
        return [f"Your own settings are back in {_settings_name(outcome.change)}."]
    return ["No profile is active now."]


def _after_choice(outcome: UseOutcome) -> list[str]:
    lines = [f"Using {outcome.profile} at each launch in {folder_name(outcome.folder)}."]
    if outcome.change:
        settings = _settings_name(outcome.change)
        lines.append(f"Removed the profile from {settings}, so an editor no longer has it.")
    return lines


def _after_switch(outcome: UseOutcome) -> list[str]:
    assert outcome.change
    settings = _settings_name(outcome.change)
    lines = [f"Using {outcome.profile}, written into {settings}."]
    if outcome.dropped_choice:
        lines.append("The profile that was chosen with --via launch is dropped.")
    if outcome.parent_project:
        lines.append(
            "That file is new, and counts only when Gemini CLI starts in this subfolder. "
            f"--via launch covers all of {folder_name(outcome.parent_project)}."
        )
    if outcome.is_tracked:
        lines.append("Git tracks that file; --via launch would leave it unchanged.")
    return lines


def _separation_notes(change: Change) -> list[str]:
    """What to know about settings that were replaced, or were switched somewhere else."""
    notes = []
    if change.old.replaced:
        notes.append(
            f"Profile {change.old.replaced.profile} was no longer applied, since the settings "
            "were replaced. Nothing was merged into them."
        )
    if change.own_copy:
        path = display_path(change.own_copy)
        notes.append(f"Your settings from before that switch differ, and are kept as {path}.")
    if change.backup:
        notes.append(f"Your settings from before the switch are in {display_path(change.backup)}.")
    if change.old.foreign and not change.is_restored:
        notes.append(
            "warning: only the profile's policy can be removed. Check includeTools and "
            "mcp.excluded yourself, and the servers too if it was a JSON profile."
        )
    return notes


def _settings_name(change: Change) -> str:
    return display_path(change.after.setup.places.project_settings)


def _diffs(change: Change, style: Style) -> list[str]:
    settings = change.after.setup.places.project_settings
    diffs = [quoting.diff(settings, change.old.data or b"", change.new.data or b"", style)]
    if change.policy:
        policy_path = Store(settings).policy_path(change.policy)
        diffs.append(quoting.diff(policy_path, b"", change.policy, style))
    return diffs
