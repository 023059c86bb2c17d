from typing import Annotated, Any

from typer import Argument, Exit

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import lines, show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, listing
from mcpbudget.jobs import checking
from mcpbudget.project import Project
from mcpbudget.report import json, text


def profiles(
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="Show this one.", autocompletion=complete_profile),
    ] = None,
    *,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List the profiles with their counts, or show one.

    \b
    Examples:
      mcpbudget profiles
      mcpbudget profiles review
    """
    project = scope.project()
    if probe:
        prober.everything(project)
    if name:
        _show_one(project, name, limits, format)
    switch = checking.active_switch(project)
    active = switch.profile if switch else None
    listed = [_entry(project, it, limits, active) for it in checking.profile_names(project)]
    if format == "json":
        show(json.dumps({"active": active, "profiles": listed}))
    elif listed:
        rows = [["  PROFILE", "TOOLS", "TOKENS", "DESCRIPTION"], *map(_row, listed)]
        closing = (
            "* is active; `mcpbudget use --off` ends it." if active else "No profile is active."
        )
        show(style().table(rows, right=[2]), closing)
    else:
        show("There are no profiles yet. `mcpbudget init` or `mcpbudget suggest` writes one.")


def _entry(project: Project, name: str, limits: LimitOptions, active: str | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": name, "active": name == active}
    try:
        profile = checking.named_profile(project, name)
        result = checking.check_profile(project, name, limits)
    except UserError as error:
        return {**entry, "ok": False, "problem": error.message}
    errors = (it.rule for it in result.findings if it.severity == "error")
    return {
        **entry,
        "ok": result.ok,
        "problem": next(errors, None),
        "description": profile.description,
        "file": display_path(profile.path),
        "budget": result.budget.tools,
        "totals": json.totals(result.prediction),
    }


def _row(entry: dict[str, Any]) -> list[str]:
    name = f"{'*' if entry['active'] else ' '} {entry['name']}"
    if not (totals := entry.get("totals")):
        return [name, "", "", f"cannot be read: {entry['problem']}"]
    unknown = entry["problem"] == "unknown-tool-count"
    tools = f"{'' if totals['exact'] else 'at most '}{totals['mcp_tools']} of {entry['budget']}"
    tokens = about(totals["estimated_tokens"]) if totals["exact"] else ""
    problem = f"({entry['problem']}) " if entry["problem"] else ""
    return [name, "unknown" if unknown else tools, tokens, problem + entry["description"]]


def _show_one(project: Project, name: str, limits: LimitOptions, format: str) -> None:
    profile = checking.named_profile(project, name)
    result = checking.check_profile(project, name, limits)
    if format == "json":
        show(json.dumps({**json.report(result), "description": profile.description}))
    else:
        about_it = [f"{name} ({display_path(profile.path)})", profile.description]
        tools = (
            f"{it.name}: {listing((tool.name for tool in it.loaded), 200)}"
            for it in result.prediction.servers
            if it.loaded
        )
        show(lines(filter(None, about_it)), lines(tools), text.render(result, style()))
    raise Exit(0 if result.ok else 1)
