"""`status`: which profile applies in a folder, how, and what it carries."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from mcpbudget.checks.project import check_as
from mcpbudget.commands.console import lines, show, style
from mcpbudget.commands.options import Format
from mcpbudget.commands.profiles import NO_PROFILES
from mcpbudget.commands.prompt import print_profile_name
from mcpbudget.commands.shell_init import has_hook, missing_hook
from mcpbudget.core.source import display_path
from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.current import active, fallback, profile_names, switched_project
from mcpbudget.profiles.selector import Changes
from mcpbudget.project import Limits, Project, open_project
from mcpbudget.report import json, text
from mcpbudget.report.style import paragraphs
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
    found = active(project)
    result = check_as(project, None, Limits())
    show((_as_json if format == "json" else _as_text)(project, found, result))


def _as_json(project: Project, found: Active | None, result: Result) -> str:
    fields = {
        "ok": result.ok,
        "profile": result.profile,
        "via": found and found.via,
        "folder": found and found.folder,
        "source": found and found.source,
        "hook": has_hook(project.env),
        "release": result.prediction.setup.launch.release,
        "budget": result.budget.tools,
        "totals": json.totals(result.prediction),
        "tools": grouped((tool.server, tool.name) for tool in result.prediction.loaded),
        "profiles": profile_names(project),
        "findings": [json.finding(finding) for finding in result.findings],
    }
    return json.dumps(fields)


def _as_text(project: Project, found: Active | None, result: Result) -> str:
    most = _TOOLS_NAMED if result.profile else _TOOLS_NAMED_WITHOUT_PROFILE
    closing = [_next_step(profile_names(project), result.profile)]
    if found and found.via == "launch":
        closing += missing_hook(project.env)
    return paragraphs(
        lines(_heading(project, found)),
        lines(carried(result.prediction, most)),
        brief_findings(result.findings, style()),
        text.verdict_line(result, style()) + "\n" + lines(closing),
    )


def _heading(project: Project, found: Active | None) -> Iterator[str]:
    if found is None:
        default = fallback(project)
        way_back = f"; `mcpbudget use --default` goes back to {default.name}" if default else ""
        yield f"No profile is active{way_back}."
        return
    name = f"{found.name}{Changes.stored(found.record)}"
    folder = Path(found.folder)
    if found.source != "project":
        yield f"Using {name}, {SOURCES[found.source]}."
    elif found.via == "launch":
        yield f"Using {name}, applied at each launch in {folder_name(folder)}."
        switched = switched_project(project)
        if switched:
            settings = switched.places.project_settings
            yield f"A profile is also written into {display_path(settings)}."
    else:
        yield f"Using {name}, written into {display_path(folder / keys.PROJECT_SETTINGS)}."
        if folder != project.folder:
            yield "In this subfolder, only `mcpbudget run` and the shell hook apply it."


def _next_step(names: list[str], current: str | None) -> str:
    others = [name for name in names if name != current]
    if others:
        return f"Profiles for `mcpbudget use NAME`: {listing(others, _PROFILES_NAMED)}."
    return "`mcpbudget use --off` ends it." if names else NO_PROFILES
