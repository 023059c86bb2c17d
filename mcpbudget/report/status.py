"""What `status` prints."""

from collections.abc import Mapping
from pathlib import Path

from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.jobs.status import ProfileStatus
from mcpbudget.report import hooks, json, text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.launches import brief_findings
from mcpbudget.report.profiles import NO_PROFILES
from mcpbudget.report.style import Style
from mcpbudget.report.summary import carried, folder_name

_TOOLS_NAMED = 40
_TOOLS_NAMED_WITHOUT_PROFILE = 4
_PROFILES_NAMED = 12


def as_json(status: ProfileStatus, env: Mapping[str, str]) -> str:
    result = status.result
    tools = {}
    for server in result.prediction.servers:
        if server.loaded:
            tools[server.name] = [tool.name for tool in server.loaded]
    fields = {
        "ok": result.ok,
        "profile": result.profile,
        "via": status.active.via if status.active else None,
        "folder": status.active.folder if status.active else None,
        "hook": hooks.has_hook(env),
        "budget": result.budget.tools,
        "totals": json.totals(result.prediction),
        "tools": tools,
        "profiles": status.profiles,
        "findings": [json.finding(finding) for finding in result.findings],
    }
    return json.dumps(fields)


def as_text(status: ProfileStatus, env: Mapping[str, str], style: Style) -> str:
    result = status.result
    most = _TOOLS_NAMED if result.profile else _TOOLS_NAMED_WITHOUT_PROFILE
    closing = [_next_step(status)]
    if status.active and status.active.via == "launch":
        closing += hooks.missing_hook(env)
    return paragraphs(
        wrapped(_heading(status), style),
        wrapped(carried(result.prediction, most), style),
        brief_findings(result.findings, style),
        text.verdict_line(result, style) + "\n" + wrapped(closing, style),
    )


def _heading(status: ProfileStatus) -> list[str]:
    if status.active is None:
        return ["No profile is active."]
    name = status.active.name
    folder = Path(status.active.folder)
    if status.active.via == "launch":
        lines = [f"Using {name}, applied at each launch in {folder_name(folder)}."]
        if status.other_switch:
            lines.append(f"A profile is also written into {display_path(status.other_switch)}.")
        return lines
    lines = [f"Using {name}, written into {display_path(folder / keys.PROJECT_SETTINGS)}."]
    if folder != status.result.prediction.setup.places.folder:
        lines.append("In this subfolder, only `mcpbudget run` and the shell hook apply it.")
    return lines


def _next_step(status: ProfileStatus) -> str:
    if not status.profiles:
        return NO_PROFILES
    others = [name for name in status.profiles if name != status.result.profile]
    if not others:
        return "`mcpbudget use --off` ends it."
    return f"Profiles for `mcpbudget use NAME`: {listing(others, _PROFILES_NAMED)}."
