"""Combines the sources into one list of tools that fits the budget."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from mcpbudget.core.words import count, listing
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.ranking import Ranked, rank

_Candidates = dict[ToolOutcome, list[str]]  # each tool with its reasons, most wanted first


@dataclass
class Draft:
    """The tools chosen for a profile, each with its reason, and notes on what was left out."""

    reasons: dict[ToolOutcome, str] = field(default_factory=dict)  # most wanted first
    notes: list[str] = field(default_factory=list)

    @property
    def by_server(self) -> dict[str, dict[str, str]]:
        """The reasons, by server name and then by tool name."""
        servers: dict[str, dict[str, str]] = {}
        for tool, reason in self.reasons.items():
            server_reasons = servers.setdefault(tool.server, {})
            server_reasons[tool.name] = reason
        return servers


def draft(
    prediction: Prediction,
    budget: Budget,
    *,
    usage: Usage | None = None,
    task: str | None = None,
    read_only: bool = False,
) -> Draft:
    """Chooses among the tools that load, so a draft never undoes a filter."""
    notes: list[str] = []
    candidates = _candidates(prediction, usage, task)
    if read_only:
        notes += _note_on_unannotated_servers(prediction, candidates)
        candidates = _only_read_only(candidates)

    chosen = _within_budget(candidates, budget)
    left_out = [tool.name for tool in candidates if tool not in chosen]
    if left_out:
        notes.append(f"Left out to fit the budget: {listing(left_out)}.")
    notes += _note_on_unknown_servers(prediction)
    if task:
        notes += _note_on_missing_descriptions(prediction)
    return Draft(reasons=chosen, notes=notes)


def _candidates(prediction: Prediction, usage: Usage | None, task: str | None) -> _Candidates:
    """Takes one tool from each source in turn, so that every source gets a share of the budget."""
    sources = []
    if usage:
        sources.append(_most_used(prediction.loaded, usage))
    if task:
        sources.append(rank(task, prediction.loaded))
    if not sources:
        # With nothing to rank by, the servers take turns instead.
        for server in prediction.servers:
            sources.append(_lightest_first(server.loaded))

    candidates: _Candidates = {}
    for turn in zip_longest(*sources):
        for ranked in turn:
            if ranked is None:
                continue
            reasons = candidates.setdefault(ranked.tool, [])
            if ranked.why:
                reasons.append(ranked.why)
    return candidates


def _most_used(tools: list[ToolOutcome], usage: Usage) -> list[Ranked]:
    """The tools that chats called. Logs have the sent name, which Gemini CLI may have shortened."""
    most_used = []
    for tool in sorted(tools, key=lambda tool: usage.calls[tool.gemini_name], reverse=True):
        calls = usage.calls[tool.gemini_name]
        if calls:
            most_used.append(Ranked(tool, why=count(calls, "call")))
    return most_used


def _lightest_first(tools: list[ToolOutcome]) -> list[Ranked]:
    ordered = sorted(tools, key=lambda tool: tool.tokens)
    return [Ranked(tool, why="") for tool in ordered]


def _only_read_only(candidates: _Candidates) -> _Candidates:
    kept = {}
    for tool, reasons in candidates.items():
        if tool.offered and tool.offered.read_only:
            kept[tool] = [*reasons, "read-only"]
    return kept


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


def _note_on_unannotated_servers(prediction: Prediction, candidates: _Candidates) -> Iterator[str]:
    wanted_servers = {tool.server for tool in candidates}
    names = []
    for server in prediction.servers:
        if server.name in wanted_servers and not _uses_read_only_hint(server):
            names.append(server.name)
    if names:
        yield f"Left out, as no tool says whether it is read-only: {listing(names, 20)}."


def _uses_read_only_hint(server: ServerOutcome) -> bool:
    return any(tool.offered and "readOnlyHint" in tool.offered.annotations for tool in server.tools)


def _note_on_unknown_servers(prediction: Prediction) -> Iterator[str]:
    names = [server.name for server in prediction.having("unknown")]
    if names:
        yield f"The tools of {listing(names)} are not known; add --probe."


def _note_on_missing_descriptions(prediction: Prediction) -> Iterator[str]:
    names = []
    for tool in prediction.loaded:
        if tool.offered and tool.offered.definition:
            continue
        if tool.server not in names:
            names.append(tool.server)
    if names:
        yield f"Only tool names are known for {listing(names)}; add --probe for a better ranking."
