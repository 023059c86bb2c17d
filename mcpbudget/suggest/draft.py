"""Combines the sources into one list of tools that fits the budget."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from mcpbudget.core.words import count, listing
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.ranking import Ranked, rank


@dataclass
class Draft:
    reasons: dict[ToolOutcome, str] = field(default_factory=dict)  # most wanted first
    notes: list[str] = field(default_factory=list)

    @property
    def by_server(self) -> dict[str, dict[str, str]]:
        servers: dict[str, dict[str, str]] = {}
        for tool, why in self.reasons.items():
            servers.setdefault(tool.server, {})[tool.name] = why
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
    result, tools = Draft(), prediction.loaded
    sources = [_most_used(tools, usage)] if usage else []
    sources += [rank(task, tools)] if task else []
    wanted: dict[ToolOutcome, list[str]] = {}
    for ranked in _in_turns(sources) if sources else _spread(prediction):
        wanted.setdefault(ranked.tool, []).extend(filter(None, [ranked.why]))
    if read_only:
        result.notes += _unannotated(prediction, {tool.server for tool in wanted})
        wanted = {
            it: [*why, "read-only"]
            for it, why in wanted.items()
            if it.offered and it.offered.read_only
        }
    left_out, tokens = [], 0
    for tool, reasons in wanted.items():
        has_room = budget.tokens is None or (tool.offered and tokens + tool.tokens <= budget.tokens)
        if has_room and len(result.reasons) < budget.tools:
            result.reasons[tool] = "; ".join(reasons)
            tokens += tool.tokens
        else:
            left_out.append(tool.name)
    if left_out:
        result.notes.append(f"Left out to fit the budget: {listing(left_out)}.")
    if unknown := [server.name for server in prediction.having("unknown")]:
        result.notes.append(f"The tools of {listing(unknown)} are not known; add --probe.")
    if task and (
        bare := Counter(it.server for it in tools if not (it.offered and it.offered.definition))
    ):
        result.notes.append(f"Only tool names are known for {listing(bare)}; --probe ranks better.")
    return result


def _most_used(tools: list[ToolOutcome], usage: Usage) -> list[Ranked]:
    """By sent name, which also finds the names that were cut."""
    calls = {tool: usage.calls[tool.gemini_name] for tool in tools}
    ordered = sorted((tool for tool in tools if calls[tool]), key=lambda tool: -calls[tool])
    return [Ranked(tool, count(calls[tool], "call")) for tool in ordered]


def _spread(prediction: Prediction) -> Iterator[Ranked]:
    """With nothing to rank by, each server gets its share, lightest tools first."""
    return _in_turns(
        [Ranked(tool, "") for tool in sorted(it.loaded, key=lambda tool: tool.tokens)]
        for it in prediction.servers
    )


def _in_turns(lists: Iterable[list[Ranked]]) -> Iterator[Ranked]:
    return (item for turn in zip_longest(*lists) for item in turn if item)


def _unannotated(prediction: Prediction, wanted: set[str]) -> Iterator[str]:
    silent = [
        it.name
        for it in prediction.servers
        if it.name in wanted
        and not any(
            tool.offered and "readOnlyHint" in tool.offered.annotations for tool in it.tools
        )
    ]
    if silent:
        yield f"Left out, as no tool says whether it is read-only: {listing(silent, 20)}."
