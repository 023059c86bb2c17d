"""What a person's text asks for."""

from collections.abc import Callable
from dataclasses import dataclass

from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.japanese import english_in
from mcpbudget.suggest.refusals import refusals_in
from mcpbudget.suggest.tool_terms import phrases
from mcpbudget.tools.terms import STOP_WORDS, stem, words

_RELATED_TERM_WEIGHT = 0.7  # the person's own word has 1


@dataclass(frozen=True, eq=False)
class Idea:
    """A word or a two-word phrase of the task, with the terms that may stand for it."""

    word: str  # as the person wrote it
    term: str  # its stem, as compared with the terms of tools
    related: list[str]

    def fit(self, strength: Callable[[str], float]) -> float:
        """How well it fits a tool or an area, given the strength of each term there."""
        # The related terms combine like independent chances, so several weak ones add up.
        chance_of_none = 1.0
        for term in self.related:
            chance_of_none *= 1 - _RELATED_TERM_WEIGHT * strength(term)
        return max(strength(self.term), 1 - chance_of_none)


class Task:
    """The text of `--task`, as ideas and terms that can be compared with tools."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = _words_by_term(text)
        self.ideas = [
            Idea(found[term], term, sorted(vocabulary.related(term) - {term})) for term in found
        ]
        self.single_words = [idea for idea in self.ideas if " " not in idea.term]
        self.terms = [idea.term for idea in self.single_words]
        self.said = set(found).union(*map(vocabulary.implied_products, found))
        self.meant = self.said.union(*(idea.related for idea in self.ideas))


def _words_by_term(text: str) -> dict[str, str]:
    """Each term of the task, with the words of the text that it came from."""
    prose, examples_by_kind = vocabulary.extract_shapes(text)
    # In "never merge", the verb must not speak for a server with merge requests.
    refused = {stem(action) for action in refusals_in(text).actions}
    # Lower case comes first, or a name such as GitHub would be split into two words.
    content_words = [
        word
        for word in words(prose.lower())
        if word not in STOP_WORDS and stem(word) not in refused and not word.isdigit()
    ]

    words_by_term = {stem(vocabulary.NICKNAMES.get(word, word)): word for word in content_words}

    stems = [stem(word) for word in content_words]
    words_by_term.update(dict(zip(phrases(stems), phrases(content_words), strict=True)))

    originals_by_meaning = examples_by_kind | english_in(prose)
    return words_by_term | {stem(meaning): word for meaning, word in originals_by_meaning.items()}
