"""Groups tools into areas, and works out what each area is about."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from mcpbudget.core.values import grouped
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary, weights
from mcpbudget.suggest.tool_terms import ToolTerms
from mcpbudget.tools.terms import terms

_GENERIC_TERMS = vocabulary.stems("mcp server tool api")

# A term's strength runs from the first number, if few tools have it, to the second, if all do.
_STRENGTH_IN_NAMES = (0.2, 0.95)
_STRENGTH_IN_OPENINGS = (0.15, 0.6)
_STRENGTH_IN_TEXTS = (0, 0.35)
# Added to the number of tools, or a server with one long description would be about everything.
_SMOOTHING = 3

_FEWEST_TOOLS_FOR_SHARED_TERM = 3
_FEWEST_TOOLS_FOR_PRODUCT = 5


class Area:
    """A server, or one product of a server that serves several, such as Atlassian's Jira."""

    def __init__(self, server: str, tools: list[ToolTerms]) -> None:
        self.server = server
        self.tools = tools
        self.counts: Counter[str] = Counter()  # for BM25

        # How many of the tools have each term, by where they have it.
        self._in_names: Counter[str] = Counter()
        self._in_openings: Counter[str] = Counter()
        self._in_texts: Counter[str] = Counter()
        for tool in tools:
            self._in_names.update(set(tool.name))
            self._in_names.update(tool.name_phrases)
            self._in_openings.update(tool.opening)
            self._in_texts.update(tool.text)
            self.counts.update(tool.counts)

        self._server_terms = set(terms(server.lower())) - _GENERIC_TERMS
        self._shared_terms = _terms_in_every_name(tools) - _GENERIC_TERMS
        # The terms by which a person may call the area.
        self.names = self._server_terms | self._shared_terms
        # The nouns that its tools are named after. The commonest has 1, and rarer ones less.
        self.subjects = _subjects(tools, self.names)

    @cached_property
    def familiarity(self) -> float:
        """The share of its tools that the weights were fitted on."""
        known = [tool for tool in self.tools if tool.outcome.name in weights.fitted_tools()]
        return len(known) / len(self.tools)

    @cached_property
    def about(self) -> str:
        """Its names and descriptions, in which the name of its product is to be expected."""
        texts = [self.server, vocabulary.NICKNAMES.get(self.server, "")]
        for tool in self.tools:
            texts += [tool.outcome.name, tool.outcome.description[:300]]
        return " ".join(texts).lower()

    @cached_property
    def tool_names(self) -> set[frozenset[str]]:
        """Its tools' names, in a form that can be compared with another area's."""
        return {frozenset(self.distinctive_name(tool)) for tool in self.tools}

    def distinctive_name(self, tool: ToolTerms) -> set[str]:
        """The terms of a tool's name without the area's own, or all if that would leave none."""
        name = set(tool.name)
        distinctive = name - self.names - _GENERIC_TERMS
        return distinctive or name

    def share_named(self, said: set[str], meant: Iterable[str] = ()) -> float:
        """How much of the area's name the terms give, from 0 to 1.

        "docs" gives half of aws-docs. Terms that are only meant can complete a name that was
        partly said, so "aws" with "guide" gives all of it.
        """
        names_said = {name for name in self.names if any(_stands_for(term, name) for term in said)}
        if not names_said:
            return 0
        if names_said & self._shared_terms:
            return 1
        server_terms_given = self._server_terms & names_said.union(meant)
        return len(server_terms_given) / len(self._server_terms)

    def strength(self, term: str) -> float:
        """How much the area is about this term, from 0 to 1."""
        return max(
            self.share_named({term}),
            self._strength_within(_STRENGTH_IN_NAMES, self._in_names[term]),
            self._strength_within(_STRENGTH_IN_OPENINGS, self._in_openings[term]),
            self._strength_within(_STRENGTH_IN_TEXTS, self._in_texts[term]),
        )

    def _strength_within(self, bounds: tuple[float, float], tools_with_term: int) -> float:
        if tools_with_term == 0:
            return 0
        weakest, strongest = bounds
        share = tools_with_term / (len(self.tools) + _SMOOTHING)
        return weakest + (strongest - weakest) * math.sqrt(share)

    def rarity(self, term: str) -> float:
        """How well the term tells this area's tools apart, from 0 to 1."""
        if term in self.names:
            return 0
        frequency = self._in_names[term] + self._in_texts[term] / 3
        return math.pow(max(1, frequency), -0.4)


def _terms_in_every_name(tools: list[ToolTerms]) -> set[str]:
    if len(tools) < _FEWEST_TOOLS_FOR_SHARED_TERM:
        return set()
    return set.intersection(*(set(tool.name) for tool in tools))


def _subjects(tools: list[ToolTerms], area_names: set[str]) -> dict[str, float]:
    ignored = vocabulary.actions() | area_names | _GENERIC_TERMS
    tools_by_noun = Counter(noun for tool in tools for noun in set(tool.name) - ignored)
    highest = max(tools_by_noun.values(), default=1)
    return {noun: number / highest for noun, number in tools_by_noun.items()}


def _stands_for(term: str, name: str) -> bool:
    """Whether the term is the name or most of its beginning, as people say mongo for mongodb."""
    if not name.startswith(term):
        return False
    letters_dropped = len(name) - len(term)
    return letters_dropped == 0 or (letters_dropped <= 3 and len(term) >= 4)


def areas_of(outcomes: Sequence[ToolOutcome]) -> list[Area]:
    tools_by_server = grouped((outcome.server, ToolTerms(outcome)) for outcome in outcomes)

    return [
        Area(server, product_tools)
        for server, tools in tools_by_server.items()
        for product_tools in _split_by_product(tools)
    ]


def _split_by_product(tools: list[ToolTerms]) -> list[list[ToolTerms]]:
    """Splits a server's tools if every name begins with a product, as jira_ and confluence_ do."""
    tools_by_prefix = grouped(("".join(tool.name[:1]), tool) for tool in tools)

    for prefix, group in tools_by_prefix.items():
        if len(group) < _FEWEST_TOOLS_FOR_PRODUCT or prefix in vocabulary.actions():
            return [tools]
    return list(tools_by_prefix.values())
