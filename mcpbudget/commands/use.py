"""`use`: switches the project to a profile, or back."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.commands import launcher
from mcpbudget.commands.console import can_ask, confirm, show, style, tell
from mcpbudget.commands.hook import try_release
from mcpbudget.commands.options import (
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    With,
    Without,
    WriteConsent,
    complete_profile,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.commands.shell_init import has_hook, missing_hook
from mcpbudget.commands.status import SOURCES, status
from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import find_program
from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.profiles.choice import changes_meant, previous, with_changes
from mcpbudget.profiles.current import Via, active, named_profile
from mcpbudget.profiles.freshness import news
from mcpbudget.profiles.selector import Changes
from mcpbudget.profiles.store import Store
from mcpbudget.profiles.use import Change, Chooser, UseOutcome
from mcpbudget.project import Project, probe_everything
from mcpbudget.report import json, quoting, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.summary import amount, carried, folder_name, worth_saying
from mcpbudget.rules.budget import LIMIT_RULES

_TOOLS_NAMED = 12
_TOOLS_NAMED_WITHOUT_PROFILE = 4


def use(
    name: Annotated[
        str | None,
        Argument(
            metavar="[NAME]",
            help="A profile, or - for the previous one.",
            autocompletion=complete_profile,
        ),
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
    added: With = None,
    removed: Without = None,
    off: Annotated[bool, Option("--off", help="Have no profile, not even a default.")] = False,
    default: Annotated[bool, Option("--default", help="Follow the default again.")] = False,
    everywhere: Annotated[
        bool, Option("--global", help="Set your default for every project.")
    ] = False,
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

    In a chat, `!mcpbudget use` resumes it with the new tools. --with and --without are
    remembered with the choice. On a terminal, `use` alone shows the current profile.

    \b
    Examples:
      mcpbudget use review
      mcpbudget use --with github/create_issue
      mcpbudget use review --via launch
      mcpbudget use triage --dry-run
      mcpbudget use --off
    """
    wishes = [bool(name or added or removed), off, default]
    if not any(wishes) and sys.stdout.isatty() and not scope.isolated:
        status(format=format)
        return
    if sum(wishes) != 1:
        raise BadParameter("give a profile's NAME or --off; `mcpbudget profiles` lists them")
    if scope.isolated:
        raise BadParameter("a switch has to see every layer, so it cannot be --isolated")
    if via == "settings" and (added or removed or everywhere):
        raise BadParameter("--with, --without and --global change no settings; leave --via out")
    project = scope.project(writes=writes)
    choice: Mapping[str, Any] = {"profile": name or ""}
    if name == "-":
        choice = previous(project)
        default, force = not choice, force or bool(choice.get("force"))
    elif not name and (added or removed):
        choice = current_choice(project)
        force = force or bool(choice.get("force"))
    name = choice.get("profile")
    changes = Changes.stored(choice)
    # A wrong name must not wait for a probe, or cost the chat a restart.
    profile = named_profile(project, name, is_global=everywhere) if name else None
    probe_everything(project, prober.when(probe))
    if profile and (added or removed):
        profile = with_changes(project, profile, changes)
        meant = changes_meant(project, profile, added or [], removed or [], prober.if_allowed)
        changes = changes.then(meant)
    if not dry_run and launcher.takes_over(project, format):
        return
    if profile:
        try_release(project, find_program("gemini", project.env))
    chooser = Chooser(
        project=project.reopened(),  # to be read once no other command is at work
        limits=limits,
        probe=prober.if_allowed,
        consent=partial(_agrees, yes=yes),
        restores=None if force or dry_run else cache(_restores),
        force=force,
        dry_run=dry_run,
        is_global=everywhere,
        follows_default=default,
    )
    if launcher.is_at_work():
        tried = replace(chooser, project=project.reopened(), dry_run=True).use(name, via, changes)
        if not tried.objections:
            launcher.require_yes(tried.after)
    outcome = chooser.use(name, via, changes)
    if outcome.profile and not dry_run and not outcome.objections:
        tell(*news(project, outcome.profile, outcome.after))
    if format == "json":
        show(_as_json(outcome, dry_run=dry_run))
    else:
        show(switch_report(outcome, project.env, style(), dry_run=dry_run))
    if outcome.objections:
        raise Exit(1)


def current_choice(project: Project) -> Mapping[str, Any]:
    """In a chat that `run NAME` started, it is that profile."""
    found = active(project)
    name = launcher.profile_of_chat(project) or (found and found.name)
    if not name:
        raise UserError("no profile is active", "give a NAME; `mcpbudget profiles` lists them")
    if found and found.name == name:
        return {**found.record, "is_global": found.source == "user"}
    return {"profile": name}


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
        return style.wrap(_after_default(outcome) or "No profile is active.")
    hook_advice = ""
    if outcome.profile and outcome.via == "launch":
        hook_advice = wrapped(missing_hook(env), style)
    if not outcome.is_needed:
        already = f"Already using {outcome.profile}{outcome.changes}: {amount(outcome.after)}."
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
    if _after_default(outcome):
        lines.append(_after_default(outcome))
    elif not outcome.profile:
        lines += _after_off(outcome)
    elif outcome.via == "launch":
        lines += _after_choice(outcome)
    else:
        lines += _after_switch(outcome)
    resume = "gemini --resume"
    if outcome.profile and outcome.via == "launch" and not has_hook(env):
        resume = "mcpbudget run -- --resume"
    is_overruled = outcome.is_global and outcome.remaining and outcome.remaining.source != "user"
    if not launcher.is_at_work() and not is_overruled:
        lines.append(f"If Gemini CLI is open, quit it; `{resume}` continues the chat.")
    return lines


def _after_default(outcome: UseOutcome) -> str:
    here = outcome.remaining
    if not outcome.is_global:
        return f"Using {here.name}, {SOURCES[here.source]}." if here else ""
    text = "`use --global` sets no default now."
    if outcome.profile:
        text = f"{outcome.profile}{outcome.changes} is your default for every project."
    if here and (here.source != "user" or not outcome.profile):
        text += f" Here, {here.name} holds: {SOURCES[here.source]}."
    return text


def _after_off(outcome: UseOutcome) -> list[str]:
    if outcome.change and (outcome.change.old.switch or outcome.change.is_restored):
        return [f"Your own settings are back in {_settings_name(outcome.change)}."]
    return ["No profile is active now."]


def _after_choice(outcome: UseOutcome) -> list[str]:
    lines = [
        f"Using {outcome.profile}{outcome.changes} at each launch in {folder_name(outcome.folder)}."
    ]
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
