"""Combines the sources into one list of tools that is safe and fits the budget."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from mcpbudget.core.words import count
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.risk import risk_of
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.areas import areas_of
from mcpbudget.suggest.ranking import Ranked, rank
from mcpbudget.suggest.safety import is_harmless, is_risky, objection, prohibition, rules_out_server
from mcpbudget.suggest.task import Task
from mcpbudget.suggest.twins import Twin, passed_over

Ranker = Callable[[str, Sequence[ToolOutcome]], list[Ranked]]  # the tools for a task, best first
_Candidates = dict[ToolOutcome, list[str]]  # each tool with its reasons, most wanted first

# A draft leaves a twentieth of the budget free, so that a tool can be added later.
_SHARE_LEFT_FREE = 0.05
_SMALLEST_BUDGET_WITH_ROOM = 5


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What the tools of a draft are chosen by."""

    task: str | None = None
    usage: Usage | None = None
    read_only: bool = False
    guess: bool = False  # with `read_only`, a tool that only seems to read counts too
    servers: Collection[str] = ()  # these count as plausible, whatever the task says
    used_servers: Collection[str] = ()  # decides between servers that do the same job
    ranker: Ranker | None = None  # in the place of word matching


@dataclass
class Draft:
    """The tools chosen for a profile, each with its reason, and what was left out."""

    reasons: dict[ToolOutcome, str] = field(default_factory=dict)  # most wanted first
    notes: list[str] = field(default_factory=list)
    kept_out: dict[ToolOutcome, str] = field(default_factory=dict)  # by a safety rule, with why
    twins: dict[str, Twin] = field(default_factory=dict)  # by the server that was left out
    over_budget: list[ToolOutcome] = field(default_factory=list)
    not_read_only: list[ToolOutcome] = field(default_factory=list)

    @property
    def risky(self) -> list[ToolOutcome]:
        return [tool for tool in self.reasons if is_risky(tool)]

    @property
    def by_server(self) -> dict[str, dict[str, str]]:
        """The reasons, by server name and then by tool name."""
        servers: dict[str, dict[str, str]] = {}
        for tool, reason in self.reasons.items():
            server_reasons = servers.setdefault(tool.server, {})
            server_reasons[tool.name] = reason
        return servers


def draft(tools: Sequence[ToolOutcome], budget: Budget, sources: Sources) -> Draft:
    result = Draft()
    rankings = []
    for ranking in _rankings(tools, sources, result):
        rankings.append(list(_admitted(ranking, sources, result)))
    candidates = _in_turns(rankings)
    fillers = _fillers(rankings)
    if sources.usage:
        candidates = dict(sorted(candidates.items(), key=lambda item: item[0] in fillers))
    if sources.read_only:
        for tool, reasons in candidates.items():
            is_certain = risk_of(tool).source == "annotation"
            reasons.append("read-only" if is_certain else "seems to be read-only")
    result.reasons = _within_budget(candidates, _with_room_left(budget))
    for tool in candidates:
        if tool not in result.reasons and tool not in fillers:
            result.over_budget.append(tool)
    return result


def _rankings(tools: Sequence[ToolOutcome], sources: Sources, result: Draft) -> list[list[Ranked]]:
    rankings = []
    if sources.usage:
        rankings.append(_most_used(tools, sources.usage))
    if sources.task:
        rankings.append(_for_task(sources.task, tools, sources, result))
    if rankings:
        return rankings
    # With nothing to rank by, the servers take turns instead.
    tools_by_server: dict[str, list[Ranked]] = {}
    for tool in tools:
        tools_by_server.setdefault(tool.server, []).append(Ranked(tool, why=""))
    for server_tools in tools_by_server.values():
        rankings.append(sorted(server_tools, key=lambda ranked: ranked.tool.tokens))
    return rankings


def _for_task(
    text: str, tools: Sequence[ToolOutcome], sources: Sources, result: Draft
) -> list[Ranked]:
    # To be named in "not GitLab" must not put a server ahead of the others.
    wanted = [tool for tool in tools if not rules_out_server(text, tool.server)]
    if sources.ranker:
        return sources.ranker(text, wanted)
    task = Task(text)
    areas = areas_of(wanted)
    if sources.servers:
        return rank(task, areas, sources.servers)
    twins = passed_over(task, areas, sources.used_servers)
    ranking = rank(task, [area for area in areas if area not in twins])
    drafted_servers = {ranked.tool.server for ranked in ranking}
    for area, twin in twins.items():
        if twin.server in drafted_servers and area.server not in drafted_servers:
            result.twins[area.server] = twin
    return ranking


def _fillers(rankings: list[list[Ranked]]) -> set[ToolOutcome]:
    """The tools that no ranking takes for more than a way to fill spare room."""
    fillers = set()
    matches = set()
    for ranked in chain(*rankings):
        if ranked.is_filler:
            fillers.add(ranked.tool)
        else:
            matches.add(ranked.tool)
    return fillers - matches


def _most_used(tools: Sequence[ToolOutcome], usage: Usage) -> list[Ranked]:
    """The tools that chats called. Logs have the sent name, which Gemini CLI may have shortened."""
    most_used = []
    for tool in sorted(tools, key=lambda tool: usage.calls[tool.gemini_name], reverse=True):
        calls = usage.calls[tool.gemini_name]
        if calls:
            most_used.append(Ranked(tool, why=count(calls, "call")))
    return most_used


def _admitted(ranking: list[Ranked], sources: Sources, result: Draft) -> Iterator[Ranked]:
    """Yields the tools that may be drafted, and records the others in `result`."""
    task = sources.task or ""
    for ranked in ranking:
        tool = ranked.tool
        if sources.read_only and not _only_reads(tool, trusts_guess=sources.guess):
            result.not_read_only.append(tool)
            continue
        if sources.usage and sources.usage.calls[tool.gemini_name]:
            reason = prohibition(task, tool)
        else:
            reason = objection(task, tool)
        if reason and (is_risky(tool) or not ranked.is_filler):
            result.kept_out[tool] = reason
        if not reason and (not ranked.is_filler or is_harmless(task, tool)):
            yield ranked


def _only_reads(tool: ToolOutcome, *, trusts_guess: bool) -> bool:
    risk = risk_of(tool)
    return risk.level == "read" and (trusts_guess or risk.source == "annotation")


def _in_turns(rankings: list[list[Ranked]]) -> _Candidates:
    """Takes one tool from each ranking in turn, so that each gets a share of the budget."""
    candidates: _Candidates = {}
    for turn in zip_longest(*rankings):
        for ranked in turn:
            if ranked is None:
                continue
            reasons = candidates.setdefault(ranked.tool, [])
            if ranked.why:
                reasons.append(ranked.why)
    return candidates


def _with_room_left(budget: Budget) -> Budget:
    if budget.tools < _SMALLEST_BUDGET_WITH_ROOM:
        return budget
    tools = budget.tools - max(1, int(budget.tools * _SHARE_LEFT_FREE))
    if budget.tokens is None:
        return Budget(tools=tools)
    return Budget(tools=tools, tokens=budget.tokens - int(budget.tokens * _SHARE_LEFT_FREE))


def _within_budget(candidates: _Candidates, budget: Budget) -> dict[ToolOutcome, str]:
    """Takes the candidates in order, and skips any that the tokens left do not cover."""
    chosen: dict[ToolOutcome, str] = {}
    tokens = 0
    for tool, reasons in candidates.items():
        if len(chosen) >= budget.tools:
            break
        if budget.tokens is not None:
            size_is_unknown = tool.offered is None
            if size_is_unknown or tokens + tool.tokens > budget.tokens:
                continue
        chosen[tool] = "; ".join(reasons)
        tokens += tool.tokens
    return chosen
