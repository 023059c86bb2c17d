"""What each tool, and each server, is about."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from mcpbudget.core.terms import stem, terms
from mcpbudget.core.values import as_object
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary

_GENERIC = frozenset(map(stem, ("mcp", "server", "tool", "api")))

_IN_OPENING, _IN_TEXT = 0.45, 0.2  # the strength of a term there, against 1 in a tool's name
_RANGES = ((0.2, 0.95), (0.15, 0.6), (0, 0.35))  # for an area: in names, openings and other text
_SMOOTHING = 3  # or a server with one long description would be about everything
_SMALLEST_PRODUCT = 5


def phrases(run: Iterable[str]) -> list[str]:
    """Neighbours, since "merge request" says more than its two words."""
    return [" ".join(pair) for pair in pairwise(run)]


class Entry:
    def __init__(self, tool: ToolOutcome) -> None:
        self.tool = tool
        definition = (tool.offered.definition if tool.offered else None) or {}
        description = tool.offered.description if tool.offered else ""
        schema = as_object(definition.get("inputSchema"))
        arguments = as_object(schema.get("properties"))
        self.name = terms(tool.name)
        self._name_phrases = set(phrases(self.name))
        opening = terms(description[:160])
        self.opening = {*opening, *phrases(opening)}
        self.text = set(terms(" ".join([description[:1500], *_about_arguments(arguments)])))
        self.is_deprecated = stem("deprecated") in self.opening

    def strength(self, term: str) -> float:
        if term in self.name or term in self._name_phrases:
            return 1
        return _IN_OPENING if term in self.opening else _IN_TEXT * (term in self.text)


class Area:
    """A server, or one product of a server that serves several."""

    def __init__(self, server: str, entries: list[Entry]) -> None:
        self.entries = entries
        self._in_names = Counter(term for it in entries for term in set(it.name))
        name_words = dict(self._in_names)
        self._in_names.update(phrase for it in entries for phrase in phrases(it.name))
        self._in_text = Counter(term for it in entries for term in it.text)
        self._in_openings = Counter(term for it in entries for term in it.opening)
        self._server = set(terms(server.lower())) - _GENERIC
        self._prefixes = {it for it, n in name_words.items() if n == len(entries) > 2} - _GENERIC
        self.names = self._server | self._prefixes
        common = vocabulary.actions() | self.names | _GENERIC
        nouns = {term: seen for term, seen in name_words.items() if term not in common}
        most = max(nouns.values(), default=1)
        # The nouns that its tools are named after, by how common they are.
        self.subjects = {term: seen / most for term, seen in nouns.items()}

    def own_name(self, entry: Entry) -> set[str]:
        """The terms of a tool's name, without those that all of them share."""
        return set(entry.name) - self.names - _GENERIC or set(entry.name)

    def naming(self, said: set[str], meant: Iterable[str] = ()) -> float:
        """From 0 to 1: `docs` names half of aws-docs, and `aws` with `guide` all of it."""
        heard = {name for name in self.names if any(_stands_for(it, name) for it in said)}
        if heard & self._prefixes:
            return 1
        return len(self._server & heard.union(meant)) / len(self._server) if heard else 0

    def strength(self, term: str) -> float:
        """How much the area is about this term, from 0 to 1."""
        if (naming := self.naming({term})) == 1:
            return 1
        counts = (self._in_names, self._in_openings, self._in_text)
        shares = (it[term] / (len(self.entries) + _SMOOTHING) for it in counts)
        strengths = (
            least + (most - least) * math.sqrt(share)
            for share, (least, most) in zip(shares, _RANGES, strict=True)
            if share
        )
        return max([*strengths, naming])

    def rarity(self, term: str) -> float:
        """How well the term tells this area's tools apart, from 0 to 1."""
        seen = max(1, self._in_names[term] + self._in_text[term] / 3)
        return 0 if term in self.names else float(seen**-0.4)


def _about_arguments(arguments: dict[str, Any]) -> Iterator[str]:
    for name, schema in arguments.items():
        yield name
        yield str(as_object(schema).get("description", ""))[:120]
        yield str(as_object(schema).get("enum", ""))[:300]


def _stands_for(term: str, name: str) -> bool:
    """People say mongo for mongodb."""
    return name.startswith(term) and (term == name or len(term) >= max(4, len(name) - 3))


def areas_of(tools: Sequence[ToolOutcome]) -> Iterator[Area]:
    by_server: dict[str, list[Entry]] = {}
    for tool in tools:
        by_server.setdefault(tool.server, []).append(Entry(tool))
    for server, entries in by_server.items():
        by_prefix: dict[str, list[Entry]] = {}
        for entry in entries:
            by_prefix.setdefault("".join(entry.name[:1]), []).append(entry)
        are_products = all(
            len(group) >= _SMALLEST_PRODUCT and prefix not in vocabulary.actions()
            for prefix, group in by_prefix.items()
        )
        yield from (Area(server, it) for it in (by_prefix.values() if are_products else [entries]))
