"""Ranks tools for a task: first the servers that it is about, then the tools within them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mcpbudget.core.terms import STOP_WORDS, stem, terms, words
from mcpbudget.gemini.javascript import as_object
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary

P = dict(decay=.2,cut=.06,rel_a=.7,sharp=2,bestpow=1,action=.3,spread=.4,areas=5,named=1,least=.25,floor=.15,cap=1,wpow=.7,away_n=.9,away=.5,rel_t=.6,own=.9,each=.7,fverb=.9,fnoun=.7,find=.6,read=.5,other=.25,snoun=.5,smooth=4,nbase=.45,text=.5,rare=.25,open=.45,body=.2)
_GENERIC_NAMES = frozenset(map(stem, "mcp server tool api".split()))


@dataclass(frozen=True)
class Ranked:
    tool: ToolOutcome
    why: str


@dataclass(frozen=True, eq=False)
class _Idea:
    """A word of the task, with the terms that may stand for it."""

    word: str
    term: str
    related: set[str]
    is_action: bool

    def fit(self, strength: Callable[[str], float], weight: float) -> float:
        related = _either(weight * strength(term) for term in sorted(self.related))
        return max(strength(self.term), related)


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
            1 if term in self.name else P["open"] if term in self.opening else P["body"] * (term in self.text)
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
        in_names, in_text = (it[term] / (len(self.entries) + P["smooth"]) for it in (self.in_names, self.in_text))
        return max(P["nbase"] + (0.95 - P["nbase"]) * in_names**0.5 if in_names else 0, P["text"] * in_text**0.5)

    def rarity(self, term: str) -> float:
        """How well the term tells this area's tools apart, from 0 to 1."""
        return (term not in self.names) / max(1, self.in_names[term] + self.in_text[term] / 3) ** P["rare"]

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
        (weight * relevance / (1 + P["decay"] * place), ranked)
        for area, weight in _chosen_areas(ideas, list(_areas(tools)))
        for place, (relevance, ranked) in enumerate(_ranked_within(area, ideas))
    ]
    merged.sort(key=lambda it: -it[0])
    return [ranked for priority, ranked in merged if priority >= P["cut"] * merged[0][0]]


def _ideas(task: str) -> list[_Idea]:
    text, kinds = vocabulary.shapes_in(task)
    # Product names such as GitHub are one word, though they are written like two.
    said = [*words(text.lower()), *vocabulary.japanese_in(text)]
    by_term = {stem(it): it for it in said if it not in STOP_WORDS and not it.isdigit()}
    by_term |= {stem(kind): example for kind, example in kinds.items()}
    return [
        _Idea(word, term, vocabulary.related(term) - {term}, term in vocabulary.actions())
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
    fit = {idea: {area: idea.fit(area.strength, P["rel_a"]) for area in areas} for idea in ideas}
    best = {idea: max(fits.values(), default=0) for idea, fits in fit.items()}
    share = {idea: {area: (it / best[idea]) ** P["sharp"] for area, it in fit[idea].items()} for idea in ideas if best[idea]}
    # An idea that fits many areas tells little about any of them.
    left = {
        idea: best[idea] ** P["bestpow"] * (P["action"] if idea.is_action else 1) / sum(shares.values()) ** P["spread"]
        for idea, shares in share.items()
    }
    named = {area for area in areas if any(it.term in area.names for it in ideas)}
    first = 0.0
    for _ in range(min(P["areas"], len(areas))):
        evidence = {
            area: sum(weight * share[idea][area] * (1 + P["named"] * (idea.term in area.names)) for idea, weight in left.items())
            for area in areas
        }
        area = max(areas, key=evidence.__getitem__)
        first = first or evidence[area]
        if evidence[area] < P["least"] * min(1, first) or first < P["floor"]:
            return
        yield area, min(1, evidence[area] / min(P["cap"], first)) ** P["wpow"]
        areas.remove(area)
        # A guess leaves room for its twin: "an issue" may be in either of two trackers.
        for idea in left:
            left[idea] *= 1 - (P["away_n"] if area in named else P["away"]) * share[idea][area]


def _ranked_within(area: _Area, ideas: list[_Idea]) -> list[tuple[float, Ranked]]:
    asked = {term for idea in ideas for term in (idea.term, *idea.related)}
    focus = {entry: _focus(entry, area, asked) for entry in area.entries}
    matches: dict[_Entry, dict[str, float]] = {entry: {} for entry in area.entries}
    best_for_an_idea = dict.fromkeys(area.entries, 0.0)
    for idea in ideas:
        fits = {
            entry: idea.fit(lambda term: entry.strength(term) * area.rarity(term), P["rel_t"]) * focus[entry]
            for entry in area.entries
        }
        top = max(fits.values())
        for entry, fit in fits.items():
            if fit:
                matches[entry][idea.word] = fit
                best_for_an_idea[entry] = max(best_for_an_idea[entry], fit * (fit / top) ** 2)
    top = max(sum(found.values()) for found in matches.values()) or 1
    ranked = []
    for entry, found in matches.items():
        own = _either([P["own"] * sum(found.values()) / top, P["each"] * best_for_an_idea[entry]])
        support = _support(entry, area, asked)
        relevance = _either([own, support])
        if set(entry.name) & vocabulary.DESTROYING_VERBS - asked or "deprec" in entry.opening:
            relevance *= 0.1
        why = "matches " + ", ".join(sorted(found, key=lambda word: -found[word])[:3])
        why = why if own > support / 2 else "a basic step on a server that the task needs"
        ranked.append((relevance, Ranked(entry.tool, why)))
    return sorted(ranked, key=lambda it: -it[0])


def _focus(entry: _Entry, area: _Area, asked: set[str]) -> float:
    """Each word of a name that the task does not ask for makes it a more special tool."""
    extra = set(entry.name) - asked - area.names - _GENERIC_NAMES
    return math.prod(P["fverb"] if term in vocabulary.actions() else P["fnoun"] + (0.97 - P["fnoun"]) * area.subjects[term] for term in extra)


def _support(entry: _Entry, area: _Area, asked: set[str]) -> float:
    """A task names its goal, but first the thing has to be found and read."""
    name = set(entry.name)
    base = P["find"] if name & vocabulary.FINDING_VERBS else P["read"] if name & vocabulary.READING_VERBS else P["other"]
    nouns = name - asked - vocabulary.FINDING_VERBS
    return base * math.prod(P["snoun"] + (1 - P["snoun"]) * area.subjects.get(it, 1) for it in nouns)


def _either(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)
