"""What `use` prints."""

from collections.abc import Mapping, Sequence

from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.profiles.store import Store
from mcpbudget.profiles.switch import Change
from mcpbudget.profiles.use import UseOutcome
from mcpbudget.report import hooks, json, quoting, text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount, carried, folder_name, worth_saying
from mcpbudget.rules.budget import LIMIT_RULES

_TOOLS_NAMED = 12
_TOOLS_NAMED_WITHOUT_PROFILE = 4


def as_json(outcome: UseOutcome, *, dry_run: bool) -> str:
    findings = outcome.objections
    if not findings and outcome.result:
        findings = outcome.result.findings
    change = outcome.change
    fields = {
        "ok": not outcome.objections,
        "profile": outcome.profile,
        "via": outcome.via,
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


def as_text(outcome: UseOutcome, env: Mapping[str, str], style: Style, *, dry_run: bool) -> str:
    if outcome.objections:
        return _refusal(outcome, style)
    if not outcome.is_needed and not outcome.profile:
        return "No profile is active."
    hook_advice = ""
    if outcome.profile and outcome.via == "launch":
        hook_advice = wrapped(hooks.missing_hook(env), style)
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


def approval_lines(approvals: Sequence[str]) -> list[str]:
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
        lines += approval_lines(change.approvals)
    if dry_run:
        return [*lines, "Nothing was written."]
    if not outcome.profile:
        lines += _after_off(outcome)
    elif outcome.via == "launch":
        lines += _after_choice(outcome)
    else:
        lines += _after_switch(outcome)
    resume = "gemini --resume"
    if outcome.profile and outcome.via == "launch" and not hooks.has_hook(env):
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
