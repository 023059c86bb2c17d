"""Finds tools by the words of their names and descriptions."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from mcpbudget.core.values import grouped
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.tools.terms import STOP_WORDS, stem, words

_NAME_WEIGHT = 3.0
_SERVER_WEIGHT = 2.0
_FIRST_SENTENCE_WEIGHT = 1.5
_DESCRIPTION_WEIGHT = 0.7
_HALF_TYPED_SHARE = 0.6
_SHORT_FORM_SHARE = 0.9
_NEAR_MISS_SHARE = 0.35
_MOST_NEAR_MISSES = 10
_LONGEST_READ = 2000
# What people type for things that tools call otherwise.
_SHORT_FORMS = {
    "pr": "pull",
    "prs": "pull",
    "mr": "merge",
    "ticket": "issue",
    "db": "database",
    "folder": "directory",
}

# For a word, how much it says about each tool that has it, by the tool's position.
ToolScores = dict[int, float]


class ToolSearch:
    def __init__(self, tools: Sequence[ToolOutcome]) -> None:
        self._tools = tools
        self._by_word: dict[str, ToolScores] = {}
        for position, tool in enumerate(tools):
            self._add(position, tool)
        self._sorted_words = sorted(self._by_word)
        self._spellings = grouped((stem(word), word) for word in self._sorted_words)

    def find(self, text: str, *, near_misses: bool = False) -> list[ToolOutcome]:
        """The tools that match the most words of the text, best first.

        With `near_misses`, those follow that match fewer words, but match them well.
        """
        typed = words(text)
        meaningful = [word for word in typed if word not in STOP_WORDS]
        scores: ToolScores = {}
        matches: dict[int, int] = {}
        for word in dict.fromkeys(meaningful or typed):
            weights = self._weights(word)
            rarity = math.log(1 + len(self._tools) / (1 + len(weights)))
            for position, weight in weights.items():
                scores[position] = scores.get(position, 0) + weight * rarity
                matches[position] = matches.get(position, 0) + 1
        most = max(matches.values(), default=0)
        best = [position for position in scores if matches[position] == most]
        found = self._best_first(best, scores)
        if near_misses and best:
            least_score = _NEAR_MISS_SHARE * max(scores[position] for position in best)
            others = [position for position in scores if matches[position] < most]
            near = [position for position in others if scores[position] >= least_score]
            found += self._best_first(near, scores)[:_MOST_NEAR_MISSES]
        return found

    def _best_first(self, positions: list[int], scores: ToolScores) -> list[ToolOutcome]:
        # Of equal matches, the shorter name has less in it that was not asked for.
        positions.sort(key=lambda position: (-scores[position], len(self._tools[position].name)))
        return [self._tools[position] for position in positions]

    def _add(self, position: int, tool: ToolOutcome) -> None:
        description = tool.description[:_LONGEST_READ]
        first_sentence, _, rest = description.strip().replace("\n", ". ").partition(". ")
        parts = (
            (rest, _DESCRIPTION_WEIGHT),
            (first_sentence, _FIRST_SENTENCE_WEIGHT),
            (tool.server, _SERVER_WEIGHT),
            (tool.name, _NAME_WEIGHT),
        )
        for text, weight in parts:  # the weightiest comes last, and so counts
            for word in words(text):
                self._by_word.setdefault(word, {})[position] = weight

    def _weights(self, typed: str) -> ToolScores:
        """A word matches its inflections, and less well the words that it begins."""
        first = bisect_left(self._sorted_words, typed)
        last = bisect_left(self._sorted_words, typed + chr(0x10FFFF))
        shares = dict.fromkeys(self._sorted_words[first:last], _HALF_TYPED_SHARE)
        meaning = _SHORT_FORMS.get(stem(typed))
        if meaning:
            shares |= dict.fromkeys(self._spellings.get(stem(meaning), ()), _SHORT_FORM_SHARE)
        shares |= dict.fromkeys(self._spellings.get(stem(typed), ()), 1)
        weights: ToolScores = {}
        for word, share in shares.items():
            for position, weight in self._by_word[word].items():
                weights[position] = max(weights.get(position, 0), weight * share)
        return weights
