"""The signs that a task needs an area, or a tool within it. `weights` says what each is worth."""

import math

from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area
from mcpbudget.suggest.task import Idea, Task
from mcpbudget.suggest.tool_terms import ToolTerms
from mcpbudget.suggest.weights import Signals

IdeaScores = dict[Idea, float]

_VERB_WEIGHT = 0.5  # a noun has 1, as it says more about which area is meant


def area_signals(task: Task, areas: list[Area]) -> dict[Area, Signals]:
    """The signals of each area. Some of them compare it with the other areas."""
    evidence = _evidence(task, areas)
    total_evidence = {area: sum(evidence[area].values()) for area in areas}
    share_named = {area: area.share_named(task.said, task.meant) for area in areas}
    best_total = max(total_evidence.values(), default=0) or 1
    likeliest_first = sorted(
        areas, key=lambda area: (share_named[area], total_evidence[area]), reverse=True
    )

    signals = {}
    for area in areas:
        rival_evidence = next((evidence[own] for own in likeliest_first if own is not area), {})
        signals[area] = {
            "named": share_named[area] == 1,
            "partly named": 0 < share_named[area] < 1,
            "evidence": math.sqrt(total_evidence[area]),
            "evidence against the best": total_evidence[area] / best_total,
            "evidence beyond its rival": math.sqrt(_lead(evidence[area], rival_evidence)),
            "subject said": max((area.subjects.get(term, 0) for term in task.said), default=0),
            "best tool": math.sqrt(_fit_of_best_tool(task, area)),
            "strongest word": max(evidence[area].values(), default=0),
            "size": math.log(len(area.tools)),
            "base": 1,
        }
    return signals


def _evidence(task: Task, areas: list[Area]) -> dict[Area, IdeaScores]:
    """How much each idea speaks for each area.

    An idea counts for little if it fits many areas, or if it fits none of them well.
    """
    evidence: dict[Area, IdeaScores] = {area: {} for area in areas}
    for idea in task.ideas:
        fits = {area: idea.fit(area.strength) for area in areas}
        squared_fits = {area: fit**2 for area, fit in fits.items() if fit > 0}
        norm = math.sqrt(sum(squared_fits.values()))
        weight = _VERB_WEIGHT if idea.term in vocabulary.actions() else 1
        for area, squared_fit in squared_fits.items():
            evidence[area][idea] = weight * squared_fit / norm
    return evidence


def _lead(evidence: IdeaScores, rival_evidence: IdeaScores) -> float:
    """How far an area is ahead of its rival, over the ideas where it is ahead."""
    return sum(max(0, amount - rival_evidence.get(idea, 0)) for idea, amount in evidence.items())


def _fit_of_best_tool(task: Task, area: Area) -> float:
    return max(sum(idea.fit(tool.strength) for idea in task.ideas) for tool in area.tools)


def tool_signals(task: Task, area: Area) -> dict[ToolTerms, Signals]:
    """The signals of each tool of an area. The first two compare it with the area's other tools."""
    fits_by_tool = {tool: tool_fits(task, area, tool) for tool in area.tools}
    best_total = max(sum(fits.values()) for fits in fits_by_tool.values())
    best_fits = {idea: max(fits[idea] for fits in fits_by_tool.values()) for idea in task.ideas}

    all_verbs = vocabulary.actions() | vocabulary.FINDING_VERBS
    signals = {}
    for tool, fits in fits_by_tool.items():
        name = area.distinctive_name(tool)
        verbs = name & all_verbs
        nouns = name - verbs
        finds = bool(name & vocabulary.FINDING_VERBS)
        signals[tool] = {
            "fit against the best": sum(fits.values()) / (best_total or 1),
            "best for one word": _best_for_one_idea(fits, best_fits),
            "verb said": bool(verbs & task.said),
            "nouns said": _total_rarity(area, nouns & task.said),
            "opening said": math.sqrt(_total_rarity(area, (tool.opening - name) & task.said)),
            "text said": math.sqrt(_total_rarity(area, (tool.text - name) & task.said)),
            "whole name meant": name.issubset(task.meant),
            "special": _specialisation(area, nouns - task.meant),
            # A task names its goal, but first the thing has to be found and read.
            "finds": finds,
            "finds anything": finds and not nouns,
            "reads": bool(name & vocabulary.READING_VERBS),
            "destroys unasked": _destroys_unasked(task, tool),
            "deprecated": tool.is_deprecated,
            "size": math.log(len(area.tools)),
            "base": 1,
        }
    return signals


def _best_for_one_idea(fits: IdeaScores, best_fits: IdeaScores) -> float:
    """The tool's highest fit, where each fit is cut sharply if another tool fits better."""
    return max((fit**3 / best_fits[idea] ** 2 for idea, fit in fits.items() if fit > 0), default=0)


def _total_rarity(area: Area, terms: set[str]) -> float:
    # With fsum, the result does not depend on the order of the set.
    return math.fsum(area.rarity(term) for term in terms)


def _specialisation(area: Area, unasked_nouns: set[str]) -> float:
    """High for a tool that is named after side topics of its area which the task does not mean."""
    return math.fsum(1 - area.subjects.get(noun, 1) for noun in unasked_nouns)


def _destroys_unasked(task: Task, tool: ToolTerms) -> bool:
    """Whether the tool's name has a verb such as "delete" that the task does not mean."""
    destroying_verbs = vocabulary.DESTROYING_VERBS.intersection(tool.name)
    return not destroying_verbs.issubset(task.meant)


def tool_fits(task: Task, area: Area, tool: ToolTerms) -> IdeaScores:
    """How well each idea fits the tool. A term that many of the area's tools have counts less."""

    def distinctive_strength(term: str) -> float:
        strength = tool.strength(term)
        return strength and strength * area.rarity(term)

    return {idea: idea.fit(distinctive_strength) for idea in task.ideas}
