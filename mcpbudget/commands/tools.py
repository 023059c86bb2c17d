"""`tools`: every tool, or those that a pattern or a search finds."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Annotated

from typer import Argument, Exit, Option

from mcpbudget.checks.project import check_as
from mcpbudget.commands.console import show, style
from mcpbudget.commands.options import (
    AsProfile,
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    complete_pattern,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.words import listing
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.profiles.current import unswitched
from mcpbudget.profiles.selection import is_glob
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.report import json, text
from mcpbudget.report import tools as table
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.text import tool_lists
from mcpbudget.report.tools import LEGEND
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import PROFILE_MISMATCH
from mcpbudget.rules.startup import INVALID_SETTINGS
from mcpbudget.tools.risk import risk_of


def tools(
    pattern: Annotated[
        str,
        Argument(
            metavar="[PATTERN]",
            help="Part of a tool's or server's name, or a glob.",
            autocompletion=complete_pattern,
        ),
    ] = "",
    *,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Find tools by name and description, best first.")
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show descriptions and arguments.")
    ] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List every tool with its risk, and why any is not sent.

    \b
    Examples:
      mcpbudget tools
      mcpbudget tools 'get_*'
      mcpbudget tools --search "comment on an issue" --verbose
      mcpbudget tools github --profile review
    """
    found = _find_tools(scope.project(), pattern, profile, limits, prober.when(probe))
    if search is not None:
        from mcpbudget.tools.search import ToolSearch

        ranked = ToolSearch(found.tools).find(search, near_misses=True)
        found = replace(found, search=search, ranked=ranked)
    if format == "json":
        show(_as_json(found))
    else:
        show(_as_text(found, style(), verbose=verbose))
    if found.errors:
        raise Exit(1)


@dataclass(frozen=True, kw_only=True)
class FoundTools:
    pattern: str
    result: Result
    by_server: list[tuple[ServerOutcome, list[ToolOutcome]]]
    usage: Usage | None
    search: str = ""
    ranked: list[ToolOutcome] | None = None  # what the search found, best first

    @property
    def tools(self) -> list[ToolOutcome]:
        if self.ranked is not None:
            return self.ranked
        return [tool for _, tools in self.by_server for tool in tools]

    @property
    def errors(self) -> list[Finding]:
        """The findings that make the list itself wrong."""
        rules = (INVALID_SETTINGS.id, PROFILE_MISMATCH.id)
        return [finding for finding in self.result.findings if finding.rule in rules]


def _find_tools(
    project: Project, pattern: str, profile: str | None, limits: Limits, probe: Probe | None
) -> FoundTools:
    # The tool may well be on a server that the profile leaves out.
    if probe:
        probe_everything(unswitched(project), probe)
    result = check_as(project, profile, limits, probe)
    glob = pattern if is_glob(pattern) else f"*{pattern}*"
    by_server = []
    for server in result.prediction.heaviest_first():
        tools = [
            tool
            for tool in server.tools
            if _matches(glob, tool.server, tool.name, tool.gemini_name)
        ]
        # A server without a catalog may hold the tool that is being looked for.
        if tools or _matches(glob, server.name) or not server.knowledge.catalog:
            by_server.append((server, tools))
    return FoundTools(pattern=pattern, result=result, by_server=by_server, usage=project.usage())


def _matches(glob: str, *names: str) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names)


def _as_json(found: FoundTools) -> str:
    rows = []
    for tool in found.tools:
        calls = found.usage.calls[tool.gemini_name] if found.usage else None
        risk = risk_of(tool)
        row = json.tool(tool)
        row["calls"] = calls
        row["description"] = None if tool.definition is None else tool.description
        row["risk"] = risk.level
        row["risk_from"] = risk.source
        rows.append(row)
    return json.dumps({**json.report(found.result), "tools": rows})


def _as_text(found: FoundTools, style: Style, *, verbose: bool) -> str:
    calls = found.usage.calls if found.usage else None
    if found.ranked is None:
        tables = table.by_server(found.by_server, calls, style, verbose=verbose)
    else:
        tables = table.ranked(found.ranked, calls, style, verbose=verbose)
    has_guesses = any(risk_of(tool).source == "guess" for tool in found.tools)
    return paragraphs(
        tables,
        style.wrap(LEGEND) if has_guesses else "",
        "" if found.pattern or found.search else tool_lists(found.result.prediction.agents, style),
        text.findings(found.errors, style),
        _closing(found, style),
    )


def _about_search(found: FoundTools, style: Style) -> str:
    lines = []
    if not found.tools:
        lines.append(f'No known tool matches "{found.search}"; try other words.')
    undescribed = []
    for server, tools in found.by_server:
        is_unknown = server.status == "unknown"
        if is_unknown or any(tool.loaded and tool.definition is None for tool in tools):
            undescribed.append(server.name)
    if undescribed:
        lines.append(f"The descriptions of {listing(undescribed)} are not known; add --probe.")
    return wrapped(lines, style)


def _closing(found: FoundTools, style: Style) -> str:
    if found.ranked is not None:
        return _about_search(found, style)
    if not found.pattern:
        return text.verdict_line(found.result, style)
    if found.tools:
        return ""
    names = [tool.name for tool in found.result.prediction.tools]
    advice = ToolNames(names).advice(found.pattern, "try a shorter part")
    return style.wrap(f'No known tool matches "{found.pattern}"; {advice}')
