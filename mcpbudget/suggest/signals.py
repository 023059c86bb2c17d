"""The signs that a task needs an area, or a tool within it. `weights` says what each is worth."""

import math

from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area, Entry
from mcpbudget.suggest.task import Idea, Task

Signals = dict[str, float]

_VERB = 0.5  # against 1 for a noun, in telling which area is meant


def area_signals(task: Task, areas: list[Area]) -> dict[Area, Signals]:
    shares = _shares(task, areas)
    evidence = {area: sum(shares[area].values()) for area in areas}
    most_evidence = max(evidence.values(), default=0) or 1
    named = {area: area.naming(task.said, task.meant) for area in areas}
    signals = {}
    for area in areas:
        others = [it for it in areas if it is not area]
        rival = max(others, key=lambda it: (named[it], evidence[it]), default=None)
        taken = shares[rival] if rival else {}
        beyond = sum(max(0, it - taken.get(idea, 0)) for idea, it in shares[area].items())
        best_tool = max(sum(idea.fit(it.strength) for idea in task.ideas) for it in area.entries)
        signals[area] = {
            "named": named[area] == 1,
            "partly named": 0 < named[area] < 1,
            "evidence": math.sqrt(evidence[area]),
            "evidence against the best": evidence[area] / most_evidence,
            "evidence beyond its rival": math.sqrt(beyond),
            "subject said": max((area.subjects.get(it, 0) for it in task.said), default=0),
            "best tool": math.sqrt(best_tool),
            "strongest word": max(shares[area].values(), default=0),
            "size": math.log(len(area.entries)),
            "base": 1,
        }
    return signals


def _shares(task: Task, areas: list[Area]) -> dict[Area, dict[Idea, float]]:
    """How much each idea speaks for each area. One that fits many, or none well, tells little."""
    shares: dict[Area, dict[Idea, float]] = {area: {} for area in areas}
    for idea in task.ideas:
        fits = {area: fit for area in areas if (fit := idea.fit(area.strength))}
        total = sum(fit**2 for fit in fits.values())
        weight = _VERB if idea.term in vocabulary.actions() else 1
        for area, fit in fits.items():
            shares[area][idea] = weight * fit**2 / math.sqrt(total)
    return shares


def tool_signals(task: Task, area: Area) -> dict[Entry, Signals]:
    def telling(terms: set[str]) -> float:
        return math.fsum(map(area.rarity, terms & task.said))

    fits = {entry: tool_fits(task, area, entry) for entry in area.entries}
    best_sum = max(sum(it.values()) for it in fits.values()) or 1
    best = {idea: max(it[idea] for it in fits.values()) or 1 for idea in task.ideas}
    signals = {}
    for entry, fit in fits.items():
        name = area.own_name(entry)
        verbs = name & (vocabulary.actions() | vocabulary.FINDING_VERBS)
        nouns = name - verbs
        finds = bool(name & vocabulary.FINDING_VERBS)
        signals[entry] = {
            "fit against the best": sum(fit.values()) / best_sum,
            "best for one word": max((fit[it] ** 3 / best[it] ** 2 for it in fit), default=0),
            "verb said": bool(verbs & task.said),
            "nouns said": telling(nouns),
            "opening said": math.sqrt(telling(entry.opening - name)),
            "text said": math.sqrt(telling(entry.text - name)),
            "whole name meant": name <= task.meant,
            "special": math.fsum(1 - area.subjects.get(it, 1) for it in nouns - task.meant),
            # A task names its goal, but first the thing has to be found and read.
            "finds": finds,
            "finds anything": finds and not nouns,
            "reads": bool(name & vocabulary.READING_VERBS),
            "destroys unasked": destroys_unasked(task, entry),
            "deprecated": entry.is_deprecated,
            "size": math.log(len(area.entries)),
            "base": 1,
        }
    return signals


def destroys_unasked(task: Task, entry: Entry) -> bool:
    return bool(vocabulary.DESTROYING_VERBS.intersection(entry.name) - task.meant)


def tool_fits(task: Task, area: Area, entry: Entry) -> dict[Idea, float]:
    def strength(term: str) -> float:
        return (found := entry.strength(term)) and found * area.rarity(term)

    return {idea: idea.fit(strength) for idea in task.ideas}
