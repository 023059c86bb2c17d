"""The terms by which a task can find one tool."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from mcpbudget.core.values import as_object
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.tools.terms import stem, terms

# How much a term counts, by where the tool has it.
_STRENGTH_IN_NAME = 1
_STRENGTH_IN_OPENING = 0.45
_STRENGTH_IN_TEXT = 0.2

_OPENING_CHARS = 160
_DESCRIPTION_CHARS_READ = 1500
_ARGUMENT_CHARS_READ = 120
_ENUM_CHARS_READ = 300


def phrases(words: Iterable[str]) -> list[str]:
    """Each two neighbouring words, since "merge request" says more than its words do apart."""
    return [" ".join(pair) for pair in pairwise(words)]


class ToolTerms:
    """A tool's terms: in its name, in the opening of its description, and in all its text."""

    def __init__(self, outcome: ToolOutcome) -> None:
        description = outcome.description
        opening_terms = terms(description[:_OPENING_CHARS])
        texts = [description[:_DESCRIPTION_CHARS_READ], *_argument_texts(outcome)]

        self.outcome = outcome
        self.name = terms(outcome.name)
        self.name_phrases = phrases(self.name)
        self.opening = {*opening_terms, *phrases(opening_terms)}
        self.text = set(terms(" ".join(texts)))
        # For BM25. The name is in it twice, as it says more than a word of the description.
        self.counts = Counter(terms(f"{outcome.server} {texts[0]}") + 2 * self.name)
        self.is_deprecated = stem("deprecated") in self.opening

    def strength(self, term: str) -> float:
        """How much the tool is about this term, from 0 to 1."""
        if term in self.name or term in self.name_phrases:
            return _STRENGTH_IN_NAME
        if term in self.opening:
            return _STRENGTH_IN_OPENING
        if term in self.text:
            return _STRENGTH_IN_TEXT
        return 0


def _argument_texts(outcome: ToolOutcome) -> list[str]:
    """The name, the description and the allowed values of each argument."""
    input_schema = as_object(as_object(outcome.definition).get("inputSchema"))
    texts = []
    for name, value in as_object(input_schema.get("properties")).items():
        schema = as_object(value)
        texts.append(name)
        texts.append(str(schema.get("description", ""))[:_ARGUMENT_CHARS_READ])
        texts.append(str(schema.get("enum", ""))[:_ENUM_CHARS_READ])
    return texts
