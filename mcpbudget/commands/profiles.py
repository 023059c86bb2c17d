"""`profiles`: lists the profiles, or shows one."""

from typing import Annotated, Any

from typer import Argument, Exit

from mcpbudget.checks.profiles import ProfileSummary, check_profile, summarize_profiles
from mcpbudget.commands.console import show, style
from mcpbudget.commands.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.commands.prober import Prober
from mcpbudget.core.source import display_path
from mcpbudget.core.words import about
from mcpbudget.profiles.current import active, named_profile
from mcpbudget.profiles.load import Profile
from mcpbudget.project import Project, probe_everything
from mcpbudget.report import json, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.summary import carried
from mcpbudget.rules.catalogs import UNKNOWN_TOOL_COUNT
from mcpbudget.rules.finding import Result

NO_PROFILES = "There are no profiles yet. `mcpbudget init` or `mcpbudget suggest` writes one."

_MOST_TOOLS_NAMED = 200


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
    probe_everything(project, prober.when(probe))
    if name:
        _show_one(project, name, limits, format)
        return
    found = active(project)
    name = found.name if found else None
    summaries = list(summarize_profiles(project, limits))
    if format == "json":
        show(json.dumps({"active": name, "profiles": [_fields(own, name) for own in summaries]}))
    else:
        show(_list_as_text(summaries, name, style()))


def _show_one(project: Project, name: str, limits: LimitOptions, format: str) -> None:
    profile = named_profile(project, name)
    result = check_profile(project, profile, limits)
    if format == "json":
        show(json.dumps({**json.report(result), "description": profile.description}))
    else:
        show(_one_as_text(profile, result, style()))
    if not result.ok:
        raise Exit(1)


def _list_as_text(summaries: list[ProfileSummary], active: str | None, style: Style) -> str:
    if not summaries:
        return NO_PROFILES
    rows = [["  PROFILE", "TOOLS", "TOKENS", "DESCRIPTION"]]
    rows += [_row(summary, active) for summary in summaries]
    closing = "No profile is active."
    if any(summary.name == active for summary in summaries):
        closing = "* is active; `mcpbudget use --off` ends it."
    elif active:
        closing = f"The active profile {active} is gone; `mcpbudget use --off` ends it."
    return paragraphs(style.table(rows, right=[2]), closing)


def _one_as_text(profile: Profile, result: Result, style: Style) -> str:
    heading = [f"{profile.name} ({display_path(profile.path)})"]
    if profile.description:
        heading.append(profile.description)
    tool_lists = carried(result.prediction, _MOST_TOOLS_NAMED)
    return paragraphs(
        wrapped(heading, style), wrapped(tool_lists, style), text.render(result, style)
    )


def _problem(summary: ProfileSummary) -> str | None:
    """Why the profile cannot be read, or else the rule of its first error."""
    if summary.error:
        return summary.error.message
    assert summary.result
    for finding in summary.result.findings:
        if finding.severity == "error":
            return finding.rule
    return None


def _fields(summary: ProfileSummary, active: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "name": summary.name,
        "active": summary.name == active,
        "ok": summary.result is not None and summary.result.ok,
        "problem": _problem(summary),
    }
    if summary.profile and summary.result:
        fields["description"] = summary.profile.description
        fields["file"] = display_path(summary.profile.path)
        fields["budget"] = summary.result.budget.tools
        fields["totals"] = json.totals(summary.result.prediction)
    return fields


def _row(summary: ProfileSummary, active: str | None) -> list[str]:
    mark = "*" if summary.name == active else " "
    name = f"{mark} {summary.name}"
    problem = _problem(summary)
    if not summary.profile or not summary.result:
        return [name, "", "", f"cannot be read: {problem}"]
    prediction = summary.result.prediction
    tools = f"{len(prediction.loaded)} (budget {summary.result.budget.tools})"
    tokens = ""
    if prediction.exact and prediction.setup.starts:
        tokens = about(prediction.tokens)
    elif problem == UNKNOWN_TOOL_COUNT.id:
        tools = "unknown"
    else:
        tools = f"at most {tools}"
    description = summary.profile.description
    if problem:
        description = f"({problem}) {description}"
    return [name, tools, tokens, description]
