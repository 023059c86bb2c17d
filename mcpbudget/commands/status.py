"""`status`: which profile applies in a folder, how, and what it carries."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mcpbudget.checks.project import check_as
from mcpbudget.commands.console import show, style
from mcpbudget.commands.options import Format
from mcpbudget.commands.profiles import NO_PROFILES
from mcpbudget.commands.prompt import print_profile_name
from mcpbudget.commands.shell_init import has_hook, missing_hook
from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.current import active, fallback, profile_names, switched_project
from mcpbudget.profiles.selector import Changes
from mcpbudget.project import Limits, Project, open_project
from mcpbudget.report import json, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.summary import carried, folder_name
from mcpbudget.report.text import brief_findings
from mcpbudget.rules.finding import Result

_TOOLS_NAMED = 40
_TOOLS_NAMED_WITHOUT_PROFILE = 4
_PROFILES_NAMED = 12
SOURCES = {
    "project": "the choice for this project",
    "repository": "the choice in this worktree's repository",
    "team": "the team's default in mcpbudget.toml",
    "user": "your default for every project",
}


def status(
    *,
    prompt: Annotated[
        bool, Option("--prompt", help="Print only the profile's name, for a shell prompt.")
    ] = False,
    format: Format = "text",
) -> None:
    """Show the profile, how it is applied and what it carries.

    \b
    Examples:
      mcpbudget status
      mcpbudget status --prompt
      mcpbudget status --format json
    """
    if prompt:
        print_profile_name()
        return
    project = open_project()
    found = _find_status(project, Limits())
    if format == "json":
        show(_as_json(found, project.env))
    else:
        show(_as_text(found, project.env, style()))


@dataclass(frozen=True, kw_only=True)
class ProfileStatus:
    result: Result
    active: Active | None
    default: Active | None  # which is switched off here
    profiles: list[str]
    other_switch: Path | None  # switched settings that do not decide the profile here


def _find_status(project: Project, limits: Limits) -> ProfileStatus:
    found = active(project)
    switched = switched_project(project) if found and found.via == "launch" else None
    return ProfileStatus(
        result=check_as(project, None, limits),
        active=found,
        default=None if found else fallback(project),
        profiles=profile_names(project),
        other_switch=switched.places.project_settings if switched else None,
    )


def _as_json(status: ProfileStatus, env: Mapping[str, str]) -> str:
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
        "source": status.active.source if status.active else None,
        "hook": has_hook(env),
        "release": result.prediction.setup.launch.release,
        "budget": result.budget.tools,
        "totals": json.totals(result.prediction),
        "tools": tools,
        "profiles": status.profiles,
        "findings": [json.finding(finding) for finding in result.findings],
    }
    return json.dumps(fields)


def _as_text(status: ProfileStatus, env: Mapping[str, str], style: Style) -> str:
    result = status.result
    most = _TOOLS_NAMED if result.profile else _TOOLS_NAMED_WITHOUT_PROFILE
    closing = [_next_step(status)]
    if status.active and status.active.via == "launch":
        closing += missing_hook(env)
    return paragraphs(
        wrapped(_heading(status), style),
        wrapped(carried(result.prediction, most), style),
        brief_findings(result.findings, style),
        text.verdict_line(result, style) + "\n" + wrapped(closing, style),
    )


def _heading(status: ProfileStatus) -> list[str]:
    if status.active is None:
        if status.default:
            name = status.default.name
            return [f"No profile is active; `mcpbudget use --default` goes back to {name}."]
        return ["No profile is active."]
    name = f"{status.active.name}{Changes.stored(status.active.record)}"
    folder = Path(status.active.folder)
    if status.active.source != "project":
        return [f"Using {name}, {SOURCES[status.active.source]}."]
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
