"""Ranks tools for a task: first the servers that it is about, then the tools within them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary, weights
from mcpbudget.suggest.areas import Area, areas_of
from mcpbudget.suggest.signals import (
    IdeaScores,
    area_signals,
    destroys_unasked,
    tool_fits,
    tool_signals,
)
from mcpbudget.suggest.task import Task
from mcpbudget.suggest.tool_terms import ToolTerms

# Whatever has a lower chance of being needed is left out.
_LEAST_CHANCE_OF_ANY_AREA = 0.1
_LEAST_CHANCE_OF_AREA = 0.02
_LEAST_CHANCE_OF_TOOL = 0.01
_LEAST_CHANCE_OF_RISKY_TOOL = 0.1

# A tool reaches this if its text has every noun of the task, or its opening has about half.
_PLAIN_MATCH_STRENGTH = 0.2
_TOOLS_EXPECTED_PER_AREA = 2

# What it takes for a word of the task to be named as the reason for a tool.
_LEAST_FIT_TO_NAME = 0.2
_LEAST_ASSOCIATION_TO_NAME = 0.6
_MOST_WORDS_NAMED = 3


@dataclass(frozen=True)
class Ranked:
    """A tool for a draft, with the reason that the draft gives for it."""

    tool: ToolOutcome
    why: str


def rank(text: str, tools: Sequence[ToolOutcome]) -> list[Ranked]:
    """The relevant tools, best first. The rest are left out."""
    task = Task(text)
    chances = {}
    for area, area_chance in _area_chances(task, areas_of(tools)).items():
        for tool, chance_within_area in _tool_chances(task, area).items():
            chance = area_chance * chance_within_area
            if chance >= _least_chance(task, tool):
                ranked = Ranked(tool.outcome, _reason(task, area, tool))
                chances[ranked] = chance
    return sorted(chances, key=lambda ranked: chances[ranked], reverse=True)


def _least_chance(task: Task, tool: ToolTerms) -> float:
    if tool.is_deprecated or destroys_unasked(task, tool):
        return _LEAST_CHANCE_OF_RISKY_TOOL
    return _LEAST_CHANCE_OF_TOOL


def _area_chances(task: Task, areas: list[Area]) -> dict[Area, float]:
    """The areas that the task may need, each with the chance that it does."""
    model = weights.for_areas()
    chances = {}
    for area, signals in area_signals(task, areas).items():
        chances[area] = model.chance(signals, task.terms, area.names)

    total = sum(chances.values())
    is_unlikely = total < _LEAST_CHANCE_OF_ANY_AREA
    if is_unlikely and not any(_plainly_matches(task, area) for area in areas):
        return {}

    # At least one area is needed, even if similar ones split the evidence, as two issue trackers
    # do. So chances that add up to less than 1 are scaled up.
    if 0 < total < 1:
        for area in chances:
            chances[area] /= total
    return {area: chance for area, chance in chances.items() if chance >= _LEAST_CHANCE_OF_AREA}


def _plainly_matches(task: Task, area: Area) -> bool:
    """Whether the task's own words occur in the area.

    The model gives low chances for a short task or an unfamiliar server even when they do.
    """
    nouns = set(task.terms) - vocabulary.actions()
    if area.share_named(task.said) > 0 or nouns.intersection(area.subjects):
        return True
    least_strength = _PLAIN_MATCH_STRENGTH * max(1, len(nouns))
    for tool in area.tools:
        strength = math.fsum(tool.strength(noun) for noun in nouns)
        if strength >= least_strength:
            return True
    return False


def _tool_chances(task: Task, area: Area) -> dict[ToolTerms, float]:
    """The chance that the task needs each tool, given that it needs the area."""
    model = weights.for_tools()
    chances = {}
    for tool, signals in tool_signals(task, area).items():
        chances[tool] = model.chance(signals, task.terms, area.distinctive_name(tool))

    # If the area is needed then some of its tools are, even where none of them stands out.
    tools_expected = min(_TOOLS_EXPECTED_PER_AREA, len(chances))
    share_of_expected = sum(chances.values()) / tools_expected
    if 0 < share_of_expected < 1:
        for tool in chances:
            chances[tool] /= share_of_expected
    return chances


def _reason(task: Task, area: Area, tool: ToolTerms) -> str:
    """Says which words of the task led to the tool."""
    fits = tool_fits(task, area, tool)
    matching_words = _strongest_words(task, fits, _LEAST_FIT_TO_NAME)
    if matching_words:
        return f"matches {', '.join(matching_words)}"

    model = weights.for_tools()
    name = area.distinctive_name(tool)
    associations = {idea: model.association(idea.term, name) for idea in task.single_words}
    associated_words = _strongest_words(task, associations, _LEAST_ASSOCIATION_TO_NAME)
    if associated_words:
        return f"often needed for {', '.join(associated_words)}"

    return "a basic step on a server that the task needs"


def _strongest_words(task: Task, scores: IdeaScores, least_score: float) -> list[str]:
    words = []
    for idea in sorted(task.single_words, key=lambda idea: scores[idea], reverse=True):
        if scores[idea] >= least_score and idea.word not in words:
            words.append(idea.word)
    return words[:_MOST_WORDS_NAMED]
