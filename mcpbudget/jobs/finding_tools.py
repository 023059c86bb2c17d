"""`tools`: the tools whose names match a pattern, or that a search finds."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.jobs.checking import check_as
from mcpbudget.profiles.selection import is_glob
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import MISMATCH
from mcpbudget.rules.startup import INVALID_SETTINGS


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
        found = []
        for _, tools in self.by_server:
            found += tools
        return found

    @property
    def errors(self) -> list[Finding]:
        """The findings that make the list itself wrong."""
        rules = (INVALID_SETTINGS.id, MISMATCH)
        return [finding for finding in self.result.findings if finding.rule in rules]


def find_tools(
    project: Project, pattern: str, profile: str | None, limits: Limits, probe: Probe | None
) -> FoundTools:
    result = check_as(project, profile, limits, probe)
    glob = pattern if is_glob(pattern) else f"*{pattern}*"
    by_server = []
    for server in result.prediction.heaviest_first():
        tools = []
        for tool in server.tools:
            if _matches(glob, tool.server, tool.name, tool.gemini_name):
                tools.append(tool)
        # A server without a catalog may hold the tool that is being looked for.
        if tools or _matches(glob, server.name) or not server.knowledge.catalog:
            by_server.append((server, tools))
    return FoundTools(pattern=pattern, result=result, by_server=by_server, usage=project.usage())


def searched(found: FoundTools, text: str) -> FoundTools:
    from mcpbudget.suggest.search import ToolSearch

    ranked = ToolSearch(found.tools).find(text, near_misses=True)
    return replace(found, search=text, ranked=ranked)


def _matches(glob: str, *names: str) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names)
