"""Ranks tools for a task: first the servers that it is about, then the tools within them.

The weights are fitted to the tuning tasks of `benchmarks/suggest.py`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mcpbudget.core.terms import STOP_WORDS, stem, words
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area, Entry, areas_of, phrases
from mcpbudget.suggest.japanese import english_in

_RELATED_FOR_AREAS, _RELATED_FOR_TOOLS = 0.55, 0.8  # against 1 for the person's own word
_ACTION_FOR_AREAS = 0.55
_MOST_AREAS = 5
_LEAST_EVIDENCE = 0.15
_LEAST_SHARE_OF_FIRST_AREA = 0.33
_NAMED_AT_LEAST = 0.8
_SMALL = 6
_FULL_EVIDENCE = 1.3
_EXPLAINED = 0.65
_FINDING, _READING, _OTHER = 0.6, 0.5, 0.25  # how likely a task needs such a tool unasked
_GENERAL_SEARCH = 0.85
_ASKED = 0.5
_RARE_NOUN = 0.4
_UNASKED_WORD = 0.9
_FLATTENING = 0.8
_DECAY = 0.2  # with each place within an area, so that no area takes the whole budget
_LEAST_SHARE_OF_FIRST_TOOL = 0.1


@dataclass(frozen=True)
class Ranked:
    tool: ToolOutcome
    why: str


@dataclass(frozen=True, eq=False)
class _Idea:
    """A word of the task, with the terms that may stand for it."""

    word: str
    term: str
    related: list[str]

    def fit(self, strength: Callable[[str], float], related_weight: float) -> float:
        related = _either(related_weight * strength(term) for term in self.related)
        return max(strength(self.term), related)


def rank(task: str, tools: Sequence[ToolOutcome]) -> list[Ranked]:
    """The relevant tools, best first. The rest are left out."""
    ideas = _ideas(task)
    merged = [
        (weight * relevance**_FLATTENING / (1 + _DECAY * place), ranked)
        for area, weight in _chosen_areas(ideas, list(areas_of(tools)))
        for place, (relevance, ranked) in enumerate(_ranked_within(area, ideas))
    ]
    merged.sort(key=lambda it: -it[0])
    return [it for priority, it in merged if priority >= _LEAST_SHARE_OF_FIRST_TOOL * merged[0][0]]


def _ideas(task: str) -> list[_Idea]:
    text, kinds = vocabulary.shapes_in(task)
    # In lower case, since a name such as GitHub is one word though it is written like two.
    said = [it for it in words(text.lower()) if it not in STOP_WORDS and not it.isdigit()]
    by_term = {stem(it): it for it in said}
    by_term |= zip(phrases(map(stem, said)), phrases(said), strict=True)
    by_term |= {stem(meant): it for meant, it in (kinds | english_in(text)).items()}
    return [
        _Idea(it, term, sorted(vocabulary.related(term) - {term})) for term, it in by_term.items()
    ]


def _chosen_areas(ideas: list[_Idea], areas: list[Area]) -> Iterator[tuple[Area, float]]:
    """Picks the area that explains most, then the one that explains most of what is left."""
    shares: dict[_Idea, dict[Area, float]] = {}
    left: dict[_Idea, float] = {}
    for idea in ideas:
        fits = {area: idea.fit(area.strength, _RELATED_FOR_AREAS) for area in areas}
        if best := max(fits.values(), default=0):
            shares[idea] = {area: (fit / best) ** 2 for area, fit in fits.items()}
            # An idea that fits many areas, or none well, tells little.
            left[idea] = best**1.3 / sum(shares[idea].values()) ** 0.4
            left[idea] *= _ACTION_FOR_AREAS if idea.term in vocabulary.actions() else 1
    said = {term for idea in ideas for term in (idea.term, *vocabulary.implied(idea.term))}
    meant = said.union(*(idea.related for idea in ideas))
    named = {area for area in areas if area.is_named_by(said, meant)}

    def evidence(area: Area) -> float:
        return sum(
            weight * shares[idea][area] * (2 if area in named and idea.term in area.names else 1)
            for idea, weight in left.items()
        )

    first = max(map(evidence, areas), default=0)
    needed = {
        # A small server costs little, so it needs less evidence.
        area: _LEAST_SHARE_OF_FIRST_AREA * min(1, first) * min(1, len(area.entries) / _SMALL) ** 0.5
        for area in areas
    }
    for _ in range(_MOST_AREAS if first >= _LEAST_EVIDENCE else 0):
        if not (areas := [area for area in areas if evidence(area) >= needed[area]]):
            return
        area = max(areas, key=evidence)
        weight = min(1, evidence(area) / min(_FULL_EVIDENCE, first))
        yield area, max(weight, _NAMED_AT_LEAST) if area in named else weight
        areas.remove(area)
        # Some is left for a twin: "an issue" may be in either of two trackers.
        for idea in left:
            left[idea] *= 1 - _EXPLAINED * shares[idea][area]


def _ranked_within(area: Area, ideas: list[_Idea]) -> list[tuple[float, Ranked]]:
    asked = {term for idea in ideas for term in (idea.term, *idea.related)}
    fits = {entry: _fits(entry, area, ideas, asked) for entry in area.entries}
    best_sum = max(sum(fit.values()) for fit in fits.values()) or 1
    best = {idea: max(fit[idea] for fit in fits.values()) or 1 for idea in ideas}
    ranked = []
    for entry, fit in fits.items():
        # The best tool for one step of the task counts, as does a fair one for many.
        for_one_idea = max(it * (it / best[idea]) ** 2 for idea, it in fit.items())
        own = _either([0.95 * sum(fit.values()) / best_sum, 0.7 * for_one_idea])
        support = _support(entry, area, asked)
        relevance = _either([own, support])
        if entry.is_deprecated or set(entry.name) & vocabulary.DESTROYING_VERBS - asked:
            relevance /= 20
        matched = sorted((idea for idea in ideas if fit[idea]), key=lambda idea: -fit[idea])
        why = "matches " + ", ".join(idea.word for idea in matched[:3])
        why = why if own > support / 2 else "a basic step on a server that the task needs"
        ranked.append((relevance, Ranked(entry.tool, why)))
    return sorted(ranked, key=lambda it: -it[0])


def _fits(entry: Entry, area: Area, ideas: list[_Idea], asked: set[str]) -> dict[_Idea, float]:
    """Each word of a name that the task does not ask for makes it a more special tool."""
    focus = _UNASKED_WORD ** len(set(entry.name) - asked - area.names)

    def strength(term: str) -> float:
        return entry.strength(term) * area.rarity(term)

    return {idea: focus * idea.fit(strength, _RELATED_FOR_TOOLS) for idea in ideas}


def _support(entry: Entry, area: Area, asked: set[str]) -> float:
    """A task names its goal, but first the thing has to be found and read."""
    name = set(entry.name)
    chance = _READING if name & vocabulary.READING_VERBS else _OTHER
    if name & vocabulary.FINDING_VERBS:
        finds_one_kind = (name - vocabulary.FINDING_VERBS) & area.subjects.keys()
        chance = _FINDING if finds_one_kind else _GENERAL_SEARCH
    chance = max(chance, _ASKED) if name & asked & vocabulary.actions() else chance
    nouns = sorted(name - asked - vocabulary.FINDING_VERBS)
    return chance * math.prod(
        _RARE_NOUN + (1 - _RARE_NOUN) * area.subjects.get(it, 1) for it in nouns
    )


def _either(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)
