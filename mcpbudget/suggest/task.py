"""What a person's text asks for."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mcpbudget.core.terms import STOP_WORDS, stem, words
from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import phrases
from mcpbudget.suggest.japanese import english_in

_RELATED = 0.7  # against 1 for the person's own word


@dataclass(frozen=True, eq=False)
class Idea:
    """A word of the task, with the terms that may stand for it."""

    word: str
    term: str
    related: list[str]

    def fit(self, strength: Callable[[str], float]) -> float:
        related = _either(_RELATED * strength(term) for term in self.related)
        return max(strength(self.term), related)


class Task:
    def __init__(self, text: str) -> None:
        text, kinds = vocabulary.shapes_in(text)
        # In lower case, since a name such as GitHub is one word though it is written like two.
        said = [it for it in words(text.lower()) if it not in STOP_WORDS and not it.isdigit()]
        by_term = {stem(vocabulary.NICKNAMES.get(it, it)): it for it in said}
        by_term |= zip(phrases(map(stem, said)), phrases(said), strict=True)
        by_term |= {stem(meant): it for meant, it in (kinds | english_in(text)).items()}
        self.ideas = [
            Idea(word, term, sorted(vocabulary.related(term) - {term}))
            for term, word in by_term.items()
        ]
        self.single_words = [idea for idea in self.ideas if " " not in idea.term]
        self.terms = [idea.term for idea in self.single_words]
        self.said = {it for term in by_term for it in (term, *vocabulary.implied(term))}
        self.meant = self.said.union(*(idea.related for idea in self.ideas))


def _either(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)
