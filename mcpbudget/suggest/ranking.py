"""Ranks tools for a task: first the servers that it is about, then the tools within them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary, weights
from mcpbudget.suggest.areas import Area, Entry, areas_of
from mcpbudget.suggest.signals import area_signals, destroys_unasked, tool_fits, tool_signals
from mcpbudget.suggest.task import Task

# The least chance of being needed, for a draft to be made and for what it holds.
_LEAST_FOR_ANY_AREA, _LEAST_FOR_AREA, _LEAST_FOR_TOOL = 0.1, 0.02, 0.01
_LEAST_FOR_UNWELCOME = 0.1
_PLAIN_MATCH = 0.2  # every noun in a tool's text, or about half in its opening
_TOOLS_OF_A_NEEDED_AREA = 2
_TELLING_FIT, _TELLING_PULL = 0.2, 0.6


@dataclass(frozen=True)
class Ranked:
    tool: ToolOutcome
    why: str


def rank(text: str, tools: Sequence[ToolOutcome]) -> list[Ranked]:
    """The relevant tools, best first. The rest are left out."""
    task = Task(text)
    candidates = [
        (for_area * within, area, entry)
        for area, for_area in _chosen_areas(task, list(areas_of(tools))).items()
        for entry, within in _chances_within(task, area)
    ]
    return [
        Ranked(entry.tool, _why(task, area, entry))
        for chance, area, entry in sorted(candidates, key=lambda it: -it[0])
        if chance >= _least_for(task, entry)
    ]


def _least_for(task: Task, entry: Entry) -> float:
    is_unwelcome = entry.is_deprecated or destroys_unasked(task, entry)
    return _LEAST_FOR_UNWELCOME if is_unwelcome else _LEAST_FOR_TOOL


def _chosen_areas(task: Task, areas: list[Area]) -> dict[Area, float]:
    for_areas, _ = weights.fitted()
    chances = {
        area: for_areas.chance(signals, task.terms, area.names)
        for area, signals in area_signals(task, areas).items()
    }
    total = sum(chances.values())
    if total < _LEAST_FOR_ANY_AREA and not any(_plainly_matches(task, it) for it in areas):
        return {}
    # Some area is needed, even if twins split the evidence, as two issue trackers do.
    chances = {area: chance / (min(1, total) or 1) for area, chance in chances.items()}
    return {area: chance for area, chance in chances.items() if chance >= _LEAST_FOR_AREA}


def _plainly_matches(task: Task, area: Area) -> bool:
    """A short task or an unfamiliar server gives little evidence, though the words are there."""
    nouns = set(task.terms) - vocabulary.actions()
    if area.naming(task.said) or nouns & area.subjects.keys():
        return True
    most = max(math.fsum(map(entry.strength, nouns)) for entry in area.entries)
    return most >= _PLAIN_MATCH * max(1, len(nouns))


def _chances_within(task: Task, area: Area) -> Iterator[tuple[Entry, float]]:
    _, for_tools = weights.fitted()
    chances = {
        entry: for_tools.chance(signals, task.terms, area.own_name(entry))
        for entry, signals in tool_signals(task, area).items()
    }
    # If the area is needed then some of its tools are, even where none of them stands out.
    found = min(1, sum(chances.values()) / min(_TOOLS_OF_A_NEEDED_AREA, len(chances))) or 1
    return ((entry, chance / found) for entry, chance in chances.items())


def _why(task: Task, area: Area, entry: Entry) -> str:
    _, for_tools = weights.fitted()
    ideas, name = task.single_words, area.own_name(entry)
    fits = tool_fits(task, area, entry)
    pulls = {idea: for_tools.pull(idea.term, name) for idea in ideas}
    for lead, strengths, least in (
        ("matches", fits, _TELLING_FIT),
        ("often needed for", pulls, _TELLING_PULL),
    ):
        ordered = sorted(ideas, key=strengths.__getitem__, reverse=True)
        if words := list(dict.fromkeys(it.word for it in ordered if strengths[it] >= least)):
            return f"{lead} {', '.join(words[:3])}"
    return "a basic step on a server that the task needs"
