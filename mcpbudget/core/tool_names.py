"""Which tool a wrong name stands for.

Tools that do opposite things have names that look alike, so likeness alone proposes nothing.
A proposal is another spelling, or it differs in one word, which is a typo or a synonym.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcpbudget.core import verbs
from mcpbudget.core.values import grouped
from mcpbudget.core.verbs import SYNONYMS
from mcpbudget.core.words import split_humps

Words = tuple[str, ...]

_LONGEST_COMPARED = 200
_SHORTEST_WITH_A_WRONG_LETTER = 7  # shorter words often differ by one: role and rule
# Words that are one slip of the finger from another, and are meant as they are written.
_LOOK_ALIKES = """
    alert alter bank blank board broad cart chart chat code contact contract file
    form from host line plan plane port post rate ready sale scale sign stage state store
    resend star stat story tab table tag thread threat trail trial unit until use user
"""


class ToolNames:
    """The names of a server's tools, indexed so that a look-up does not read them all."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        # Under the words before and after a gap: the word in the gap, and the whole name.
        self._by_gap: dict[tuple[Words, Words], list[tuple[str, str]]] = defaultdict(list)
        # For each gap that has been searched: its positions in that list, by their near forms.
        self._near_forms: dict[tuple[Words, Words], dict[str, list[int]]] = {}
        self._real_words = {*verbs.ALL, *_LOOK_ALIKES.split()}
        for name in dict.fromkeys(names):
            words = _words(name)
            self._by_letters["".join(words)].append(name)
            self._real_words.update(words)
            for before, word, after in _gaps(words):
                self._by_gap[before, after].append((word, name))

    def misspelt_as(self, name: str) -> list[str]:
        """The tools of which `name` is another spelling or a typo."""
        words = _words(name)
        if not words:
            return []
        respelt = self._by_letters.get("".join(words))
        if respelt:
            return respelt
        found = []
        for before, typed, after in _gaps(words):
            for word, candidate in self._near(before, typed, after):
                if typed == f"{word}s" or word == f"{typed}s":
                    # get_user is not get_users, but a list is of many either way.
                    is_meant = words[0] in ("list", "search")
                else:
                    is_meant = typed not in self._real_words and _is_typo(typed, word)
                if is_meant:
                    found.append(candidate)
        return found

    def meant_by(self, name: str) -> list[str]:
        """The tools that `name` misspells, or else those that do the same in other words."""
        return self.misspelt_as(name) or self._reworded(_words(name))

    def advice(self, name: str, otherwise: str) -> str:
        """A fix that proposes those tools, or `otherwise` if there are none."""
        quoted = [f'"{tool}"' for tool in self.meant_by(name)[:3]]
        if not quoted:
            return otherwise
        return f"did you mean {' or '.join(quoted)}?"

    def _near(self, before: Words, typed: str, after: Words) -> list[tuple[str, str]]:
        """What fills this gap, and may be one slip of the finger from `typed`."""
        gap = (before, after)
        fillings = self._by_gap.get(gap, [])
        if gap not in self._near_forms:
            self._near_forms[gap] = grouped(
                (form, at) for at, (word, _) in enumerate(fillings) for form in _near_forms(word)
            )
        positions = {
            at for form in _near_forms(typed) for at in self._near_forms[gap].get(form, ())
        }
        return [fillings[position] for position in sorted(positions)]

    def _reworded(self, words: Words) -> list[str]:
        """The tools with a synonym as their verb, the verb at the other end, or else both."""
        if len(words) < 2:
            return []

        def with_synonym(before: Words, after: Words) -> list[str]:
            groups = [group for group in SYNONYMS if words[0] in group]
            fillings = self._by_gap.get((before, after), ())
            return [name for verb, name in fillings if any(verb in group for group in groups)]

        found = with_synonym((), words[1:])
        if words[0] in verbs.ALL and words[-1] not in verbs.ALL:
            found += self._by_letters.get("".join((*words[1:], words[0])), ())
        if words[-1] in verbs.ALL and words[0] not in verbs.ALL:
            found += self._by_letters.get("".join((words[-1], *words[:-1])), ())
        return found or with_synonym(words[1:], ())


def _words(name: str) -> Words:
    if len(name) > _LONGEST_COMPARED:
        return ()
    return tuple(re.findall(r"[^\W_]+", split_humps(name).lower()))


def _gaps(words: Words) -> Iterator[tuple[Words, str, Words]]:
    for index, word in enumerate(words):
        yield words[:index], word, words[index + 1 :]


def _near_forms(word: str) -> set[str]:
    """The word, whole and less any one letter. A word and its typo always share one of these."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


def _is_typo(typed: str, word: str) -> bool:
    """Whether two letters are swapped, or one after the first is missing, added or wrong."""
    letters = typed + word
    if len(word) < 3 or not (letters.isascii() and letters.isalpha()):
        return False
    same = 0
    while same < len(word) and typed.startswith(word[same], same):
        same += 1
    typed_rest = typed[same:]
    word_rest = word[same:]
    if typed_rest == word_rest[1:2] + word_rest[:1] + word_rest[2:]:
        return True
    if same == 0:
        return False  # sync and async
    if typed_rest == word_rest[1:] or typed_rest[1:] == word_rest:
        return True
    is_inside = len(word_rest) > 1  # an ending makes another word: reviewer and reviewed
    is_long = len(word) >= _SHORTEST_WITH_A_WRONG_LETTER
    return is_inside and is_long and typed_rest[1:] == word_rest[1:]
