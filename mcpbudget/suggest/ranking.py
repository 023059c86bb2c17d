"""Ranks tools for a task: first the servers that it is about, then the tools within them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mcpbudget.core.terms import STOP_WORDS, stem, terms, words
from mcpbudget.gemini.javascript import as_object
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary

_RELATED = 0.6  # the weight of a related word, against 1 for the person's own
_LEAST_EVIDENCE = 0.25
_LEAST_RELEVANCE = 0.2
_MOST_AREAS = 4
_GENERIC_NAMES = frozenset(map(stem, "mcp server tool api".split()))


@dataclass(frozen=True)
class Ranked:
    tool: ToolOutcome
    why: str


@dataclass(frozen=True, eq=False)
class _Idea:
    """A word of the task, with the terms that may stand for it."""

    word: str
    forms: dict[str, float]
    is_action: bool


class _Entry:
    def __init__(self, tool: ToolOutcome) -> None:
        self.tool = tool
        definition = (tool.tool.definition if tool.tool else None) or {}
        description = tool.tool.description if tool.tool else ""
        arguments = as_object(as_object(definition.get("inputSchema")).get("properties"))
        self.name = terms(tool.name)
        self.opening = set(terms(description[:160]))
        self.text = set(terms(f"{description[:1500]} {' '.join(arguments)}"))

    def strength(self, term: str) -> float:
        return (
            1 if term in self.name else 0.45 if term in self.opening else 0.2 * (term in self.text)
        )


class _Area:
    """A server, or one product of a server that serves several."""

    def __init__(self, name: str, entries: list[_Entry]) -> None:
        self.entries = entries
        self.in_names = Counter(term for it in entries for term in set(it.name))
        self.in_text = Counter(term for it in entries for term in it.text)
        shared = {term for term, seen in self.in_names.items() if seen == len(entries) > 2}
        self.names = (set(terms(name)) | {stem(name.lower())} | shared) - _GENERIC_NAMES

    def strength(self, term: str) -> float:
        """How much the area is about this term, from 0 to 1."""
        if term in self.names:
            return 1
        in_names, in_text = (it[term] / len(self.entries) for it in (self.in_names, self.in_text))
        return max(0.45 + 0.45 * in_names**0.5 if in_names else 0, 0.5 * in_text**0.5)

    @cached_property
    def subjects(self) -> dict[str, float]:
        """The nouns that its tools are named after, by how common they are."""
        nouns = {
            term: seen
            for term, seen in self.in_names.items()
            if term not in vocabulary.actions() and term not in self.names | _GENERIC_NAMES
        }
        return {term: seen / max(nouns.values()) for term, seen in nouns.items()}


def rank(task: str, tools: Sequence[ToolOutcome]) -> list[Ranked]:
    """The relevant tools, best first. The rest are left out."""
    ideas = _ideas(task)
    merged = [
        (weight * relevance / (1 + 0.12 * place), ranked)
        for area, weight in _chosen_areas(ideas, list(_areas(tools)))
        for place, (relevance, ranked) in enumerate(_ranked_within(area, ideas))
    ]
    return [ranked for _, ranked in sorted(merged, key=lambda it: -it[0])]


def _ideas(task: str) -> list[_Idea]:
    text = vocabulary.with_shapes_named(task)
    # Product names such as GitHub are one word, though they are written like two.
    said = [*words(text.lower()), *vocabulary.japanese_in(text)]
    by_term = {stem(it): it for it in said if it not in STOP_WORDS and not it.isdigit()}
    return [
        _Idea(
            word,
            {**dict.fromkeys(vocabulary.related(term), _RELATED), term: 1},
            term in vocabulary.actions(),
        )
        for term, word in by_term.items()
    ]


def _areas(tools: Sequence[ToolOutcome]) -> Iterator[_Area]:
    by_server: dict[str, list[_Entry]] = {}
    for tool in tools:
        by_server.setdefault(tool.server, []).append(_Entry(tool))
    for server, entries in by_server.items():
        by_prefix: dict[str, list[_Entry]] = {}
        for entry in entries:
            by_prefix.setdefault("".join(entry.name[:1]), []).append(entry)
        are_products = all(
            len(group) >= 5 and prefix not in vocabulary.actions()
            for prefix, group in by_prefix.items()
        )
        yield from (_Area(server, it) for it in (by_prefix.values() if are_products else [entries]))


def _chosen_areas(ideas: list[_Idea], areas: list[_Area]) -> Iterator[tuple[_Area, float]]:
    """Picks the area that explains most, then the one that explains most of what is left."""
    fit = {
        idea: {
            area: max(weight * area.strength(term) for term, weight in idea.forms.items())
            for area in areas
        }
        for idea in ideas
    }
    best = {idea: max(fits.values(), default=0) for idea, fits in fit.items()}
    # An idea that fits many areas tells little about any of them.
    left = {
        idea: (0.35 if idea.is_action else 1)
        / sum((it / best[idea]) ** 2 for it in fits.values()) ** 0.4
        for idea, fits in fit.items()
        if best[idea]
    }
    for _ in range(_MOST_AREAS):
        evidence = {
            area: sum(weight * fit[idea][area] ** 2 / best[idea] for idea, weight in left.items())
            + sum(weight for idea, weight in left.items() if stem(idea.word) in area.names)
            for area in areas
        }
        if (top := max(evidence.values(), default=0)) < _LEAST_EVIDENCE:
            return
        # Twins, such as two issue trackers, are both kept when the task names neither.
        for area in [area for area in areas if evidence[area] >= 0.8 * top]:
            yield area, min(1, evidence[area]) ** 0.7
            areas.remove(area)
            for idea in left:
                left[idea] *= 1 - 0.8 * (fit[idea][area] / best[idea]) ** 2


def _ranked_within(area: _Area, ideas: list[_Idea]) -> list[tuple[float, Ranked]]:
    size = len(area.entries)
    matches: dict[_Entry, dict[str, float]] = {entry: {} for entry in area.entries}
    for idea in (it for it in ideas if stem(it.word) not in area.names):
        forms = {
            term: weight * math.log(1.5 + size / (1 + area.in_names[term] + area.in_text[term] / 3))
            for term, weight in idea.forms.items()
        }
        for entry in area.entries:
            if score := max(weight * entry.strength(term) for term, weight in forms.items()):
                matches[entry][idea.word] = score
    asked = {term for idea in ideas for term in idea.forms}
    scores = {
        entry: sum(found.values()) * _focus(entry, area, asked) for entry, found in matches.items()
    }
    top = max(scores.values()) or 1
    ranked = []
    for entry, found in matches.items():
        own, support = scores[entry] / top, _support(entry, area, asked)
        relevance = own + support * (1 - own)
        if set(entry.name) & vocabulary.DESTROYING_VERBS - asked:
            relevance *= 0.1
        why = "matches " + ", ".join(sorted(found, key=lambda word: -found[word])[:3])
        if relevance >= _LEAST_RELEVANCE:
            why = why if own > support / 2 else "a basic step on a server that the task needs"
            ranked.append((relevance, Ranked(entry.tool, why)))
    return sorted(ranked, key=lambda it: -it[0])


def _focus(entry: _Entry, area: _Area, asked: set[str]) -> float:
    """Each word of a name that the task does not ask for makes it a more special tool."""
    extra = set(entry.name) - asked - area.names - _GENERIC_NAMES
    return math.prod(
        0.9 if term in vocabulary.actions() else 0.7 + 0.25 * area.subjects[term] for term in extra
    )


def _support(entry: _Entry, area: _Area, asked: set[str]) -> float:
    """A task names its goal, but first the thing has to be found and read."""
    name = set(entry.name)
    base = (
        0.75 if name & vocabulary.FINDING_VERBS else 0.6 if name & vocabulary.READING_VERBS else 0.3
    )
    in_a_small_area = min(1, (12 / len(area.entries)) ** 0.25)
    nouns = name - asked - vocabulary.FINDING_VERBS
    return base * in_a_small_area * math.prod(0.5 + 0.5 * area.subjects.get(it, 1) for it in nouns)
