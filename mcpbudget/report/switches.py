"""What `use` prints."""

from pathlib import Path

from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.jobs.switching import FORCEABLE_RULES, Change
from mcpbudget.profiles.store import Store
from mcpbudget.report import json, quoting, text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount, came_and_went


def as_json(change: Change, name: str | None, *, dry_run: bool) -> str:
    findings = change.objections
    if not findings and change.result:
        findings = change.result.findings
    fields = {
        "ok": not change.objections,
        "profile": name,
        "written": change.is_needed and not dry_run and not change.objections,
        "before": json.totals(change.before),
        "after": json.totals(change.after),
        "conflicts": change.conflicts,
        "copy": display_path(change.copy) if change.copy else None,
        "own_copy": display_path(change.own_copy) if change.own_copy else None,
        "findings": [json.finding(finding) for finding in findings],
    }
    return json.dumps(fields)


def as_text(change: Change, name: str | None, style: Style, *, dry_run: bool) -> str:
    if change.objections:
        return _refusal(change, name, style)
    if not change.is_needed and name:
        return style.wrap(f"Already using {name}: {amount(change.after)}.")
    if not change.is_needed:
        return "No profile is active."
    blocks = []
    if dry_run:
        blocks += _diffs(change.after.setup.places.project_settings, change, style)
    blocks.append(wrapped(came_and_went(change.before, change.after), style))
    if change.result:
        problems = [finding for finding in change.result.findings if finding.severity != "note"]
        blocks.append(text.findings(problems, style))
    blocks.append(wrapped(_closing(change, name, dry_run=dry_run), style))
    return paragraphs(*blocks)


def _refusal(change: Change, name: str | None, style: Style) -> str:
    closing = f"Not switched to {name}; nothing was written."
    if all(finding.rule in FORCEABLE_RULES for finding in change.objections):
        closing += " --force overrides."
    return paragraphs(text.findings(change.objections, style), style.wrap(closing))


def _closing(change: Change, name: str | None, *, dry_run: bool) -> list[str]:
    lines = [f"Before: {amount(change.before)}.", f"After:  {amount(change.after)}."]
    if change.conflicts:
        fate = f"is kept as {display_path(change.copy)}" if change.copy else "would be kept"
        lines.append(
            f"warning: you edited {listing(change.conflicts)}, which the profile had changed too. "
            "Where the two disagree, your value from before the switch counts. "
            f"A copy of your edited file {fate}."
        )
    lines += separation_notes(change)
    if dry_run:
        lines.append("Nothing was written.")
    elif name:
        lines.append(f"Using {name}. Restart Gemini CLI to apply this.")
    elif change.old.foreign:
        lines.append("Restart Gemini CLI to apply this.")
    elif change.old.switch:
        lines.append("Your own settings are back. Restart Gemini CLI to apply this.")
    return lines


def separation_notes(change: Change) -> list[str]:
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
    if change.old.foreign:
        notes.append(
            "warning: only the profile's policy can be removed. Check includeTools and "
            "mcp.excluded yourself, and the servers too if it was a JSON profile."
        )
    return notes


def _diffs(settings: Path, change: Change, style: Style) -> list[str]:
    diffs = [quoting.diff(settings, change.old.data or b"", change.new.data or b"", style)]
    if change.policy:
        policy_path = Store(settings).policy_path(change.policy)
        diffs.append(quoting.diff(policy_path, b"", change.policy, style))
    return diffs
