"""What `edit` prints."""

from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.changes import ToolId
from mcpbudget.profiles.editing import Edited
from mcpbudget.profiles.load import Selection
from mcpbudget.profiles.selection import is_glob
from mcpbudget.profiles.use import UseOutcome
from mcpbudget.report import json, text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount
from mcpbudget.rules.finding import Finding

NOT_SAVED = "Nothing was written."

_MOST_TOOLS_NAMED = 12
_RESTART = "If Gemini CLI is open, quit it; `gemini --resume` continues the chat."


def as_json(edited: Edited, active: Active | None, applied: UseOutcome | None) -> str:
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


def as_text(edited: Edited, active: Active | None, applied: UseOutcome | None, style: Style) -> str:
    lines = _tool_lines("Added to", edited.added) + _tool_lines("Dropped from", edited.dropped)
    lines += _table_notes(edited)
    return paragraphs(
        wrapped(lines, style),
        text.findings(_problems(edited, applied), style),
        wrapped([_fate(edited), *_effect(edited, active, applied)], style),
    )


def saved(edited: Edited, style: Style) -> str:
    """For when a report of the switch follows."""
    return wrapped([*_table_notes(edited), _fate(edited)], style)


def saved_but_not_applied(edited: Edited, active: Active) -> str:
    return f"{_fate(edited)} {_still_as_it_was(active)}"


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
    by_server: dict[str, list[str]] = {}
    for tool in tools:
        by_server.setdefault(tool.server, []).append(tool.name)
    lines = []
    for server, names in by_server.items():
        lines.append(f"{lead} {server}: {listing(names, _MOST_TOOLS_NAMED)}.")
    return lines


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
    rules = set()
    for pattern in (*(selection.include or []), *selection.exclude):
        if is_glob(pattern):
            rules.add(f'"{pattern}"')
    if selection.read_only:
        rules.add("read_only")
    return rules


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
        lines = [f"Applied {name} again, since it is the active profile.", _RESTART]
        if applied.change and applied.change.copy:
            copy = display_path(applied.change.copy)
            lines.append(f"warning: your edits of the settings clashed with it; see {copy}.")
        return lines
    if active.via == "launch" and edited.is_written:
        return [f"{name} is the active profile, so the change counts from the next launch."]
    return []
