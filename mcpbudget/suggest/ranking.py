"""Ranks tools for a task: first the servers that it is about, then the tools within them.

The fitted model knows some servers well. The less it knows of one, the more BM25 counts there.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary, weights
from mcpbudget.suggest.areas import Area
from mcpbudget.suggest.refusals import actions_in, refusals_in
from mcpbudget.suggest.safety import danger, only_looks
from mcpbudget.suggest.signals import area_signals, tool_fits, tool_signals
from mcpbudget.suggest.task import Idea, Task
from mcpbudget.suggest.tool_terms import ToolTerms
from mcpbudget.tools.terms import stem, words

# These are chosen, not fitted; docs/benchmarks.md says on which tasks.
_BM25_WEIGHT_OF_AREA = 0.3
_BM25_WEIGHT_OF_TOOL = 0.7
_TOOLS_NEEDED_WITHOUT_A_SIGN = 1.5  # in each area, so a small server is taken whole
_DISCOUNT_OF_NOVEL_AREA = 0.7  # its tools' scores are sums, and would outbid the others' chances
_LEAST_SCORE_OF_IMPLIED_AREA = 0.05  # as "next Friday" implies a server called time

# Whatever scores lower is left out.
_LEAST_CHANCE_OF_ANY_AREA = 0.1
_LEAST_SCORE_OF_AREA = 0.01
_LEAST_SCORE_OF_TOOL = 0.001
_LEAST_SCORE_OF_DEPRECATED_TOOL = 0.1
# A tool that scores lower only fills spare room.
_LEAST_SCORE_OF_MATCH = 0.005
_LEAST_SCORE_OF_WRITING_MATCH = 0.015
_LEAST_SCORE_OF_UNASKED_OFFER = 0.1  # no word of the task is one for what the tool does

_TOOLS_EXPECTED_PER_AREA = 2
_CREATING_STEMS = vocabulary.stems("create add")
_Document = TypeVar("_Document")

_SATURATION = 1.5  # BM25's k1
_LENGTH_DISCOUNT = 0.75  # BM25's b
_MOST_WORDS_NAMED = 3


@dataclass(frozen=True)
class Ranked:
    """A tool for a draft, with the reason that the draft gives for it."""

    tool: ToolOutcome
    why: str
    is_filler: bool = False  # its server fits the task, but little speaks for the tool itself


def rank(task: Task, areas: list[Area], wanted_servers: Collection[str] = ()) -> list[Ranked]:
    """The plausible tools, best first. A wanted server counts as plausible for any task."""
    tool_texts = {tool: tool.counts for area in areas for tool in area.tools}
    bm25 = _relative_scores(task.terms, tool_texts)

    named_actions = actions_in(refusals_in(task.text).wanted)
    scores = {}
    for area, area_score in _area_scores(task, areas, wanted_servers).items():
        novelty = 1 - area.familiarity
        base = novelty * _TOOLS_NEEDED_WITHOUT_A_SIGN / len(area.tools)
        for tool, chance in _tool_chances(task, area).items():
            evidence = chance + novelty * _BM25_WEIGHT_OF_TOOL * bm25[tool]
            score = area_score * (evidence + base) * (1 - novelty * _DISCOUNT_OF_NOVEL_AREA)
            least = _LEAST_SCORE_OF_DEPRECATED_TOOL if tool.is_deprecated else _LEAST_SCORE_OF_TOOL
            if score < least:
                continue
            is_filler = min(1, area_score) * evidence < _least_score_of_match(tool, named_actions)
            if novelty > area.familiarity and not _is_spoken_of(task, area, tool):
                is_filler = True
            scores[Ranked(tool.outcome, _reason(task, area, tool), is_filler)] = score
    return sorted(scores, key=lambda ranked: scores[ranked], reverse=True)


def _is_spoken_of(task: Task, area: Area, tool: ToolTerms) -> bool:
    """That "write" can mean "create" is too little for a tool such as create_payout."""
    makes_something = not _CREATING_STEMS.isdisjoint(tool.name)
    for idea, fit in tool_fits(task, area, tool).items():
        is_vague = makes_something and idea.term in vocabulary.actions()
        if fit and not is_vague:
            return True
    return False


def _least_score_of_match(tool: ToolTerms, named_actions: set[str]) -> float:
    if danger(tool.outcome) not in (None, *named_actions):
        return _LEAST_SCORE_OF_UNASKED_OFFER
    return _LEAST_SCORE_OF_MATCH if only_looks(tool.outcome) else _LEAST_SCORE_OF_WRITING_MATCH


def _area_scores(task: Task, areas: list[Area], wanted: Collection[str]) -> dict[Area, float]:
    """The areas that the task may need. A score is a chance, with BM25's evidence on top."""
    model = weights.for_areas()
    chances = {}
    for area, signals in area_signals(task, areas).items():
        chances[area] = model.chance(signals, task.terms, area.names)

    total = sum(chances.values())
    is_unlikely = total < _LEAST_CHANCE_OF_ANY_AREA and not wanted
    if is_unlikely and not any(_plainly_matches(task, area) for area in areas):
        return {}

    bm25 = _relative_scores(task.terms, {area: area.counts for area in areas})
    scores = {}
    for area, chance in chances.items():
        # At least one area is needed, even if similar ones split the evidence, as two issue
        # trackers do. So chances that add up to less than 1 are scaled up.
        score = chance / min(1, total or 1)
        score += (1 - area.familiarity) * _BM25_WEIGHT_OF_AREA * bm25[area] ** 2
        if area.share_named(task.meant) == 1:
            score = max(score, _LEAST_SCORE_OF_IMPLIED_AREA)
        if area.server in wanted:
            score += 1
        if score >= _LEAST_SCORE_OF_AREA:
            scores[area] = score
    return scores


def _plainly_matches(task: Task, area: Area) -> bool:
    """Whether a word of the task names the area, or is in a tool's name or opening.

    The model gives low chances for a short task or an unfamiliar server even when one is.
    """
    nouns = set(task.terms) - vocabulary.actions()
    if area.share_named(task.said) > 0 or area.share_named(task.meant) == 1:
        return True
    for tool in area.tools:
        if not nouns.isdisjoint([*tool.name, *tool.opening]):
            return True
        if nouns and nouns <= tool.text:
            return True
    return False


def _tool_chances(task: Task, area: Area) -> dict[ToolTerms, float]:
    """The chance that the task needs each tool, given that it needs the area."""
    model = weights.for_tools()
    chances = {}
    for tool, signals in tool_signals(task, area).items():
        name = area.distinctive_name(tool)
        chances[tool] = model.chance(signals, task.terms, name, trust=area.familiarity)

    # If the area is needed then some of its tools are, even where none of them stands out.
    tools_expected = min(_TOOLS_EXPECTED_PER_AREA, len(chances))
    share_of_expected = sum(chances.values()) / tools_expected
    if 0 < share_of_expected < 1:
        return {tool: chance / share_of_expected for tool, chance in chances.items()}
    return chances


def _relative_scores(
    query: Iterable[str], documents: Mapping[_Document, Counter[str]]
) -> dict[_Document, float]:
    """The score of each document, given as its terms. The best has 1, unless none matches."""
    scores = dict.fromkeys(documents, 0.0)
    lengths = {document: counts.total() for document, counts in documents.items()}
    average_length = max(1, sum(lengths.values())) / max(1, len(lengths))
    for term in query:
        holders = [document for document, counts in documents.items() if term in counts]
        rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
        for document in holders:
            frequency = documents[document][term]
            length = 1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * lengths[document] / average_length
            scores[document] += rarity * frequency / (frequency + _SATURATION * length)
    best = max(scores.values(), default=0) or 1
    return {document: score / best for document, score in scores.items()}


def _reason(task: Task, area: Area, tool: ToolTerms) -> str:
    match = _match(task.single_words, area, tool)
    if match:
        return match
    if only_looks(tool.outcome):
        return f"looks things up on {area.server}, which the task may need"
    return f"a possible step on {area.server}, which the task may need"


def _match(ideas: list[Idea], area: Area, tool: ToolTerms) -> str:
    """A verb such as "tell" is named only if the tool's name has it."""
    name = area.distinctive_name(tool)
    literal = [idea for idea in ideas if stem(idea.word) == idea.term]
    in_name = [idea for idea in literal if idea.term in name]
    if in_name:
        return f"its name has {_quoted(in_name)}"
    nouns = [idea for idea in ideas if idea.term not in vocabulary.actions()]
    implied = _implied(nouns, name, tool)
    if implied:
        return implied
    opening = tool.opening - area.names
    in_opening = [idea for idea in nouns if idea in literal and idea.term in opening]
    if in_opening:
        return f"its description has {_quoted(in_opening)}"
    return ""


def _quoted(ideas: list[Idea]) -> str:
    return listing(f'"{idea.word}"' for idea in ideas[:_MOST_WORDS_NAMED])


def _implied(nouns: list[Idea], name: set[str], tool: ToolTerms) -> str:
    """Such as `"pr" suggests pull request`, for the word that explains most of the name."""
    best: set[str] = set()
    said = ""
    # A word with fewer meanings wins a tie.
    for idea in sorted(nouns, key=lambda idea: len(idea.related)):
        suggested = name.intersection([idea.term, *idea.related])
        if len(suggested) > len(best) and suggested - vocabulary.actions():
            best = suggested
            said = idea.word
    if not best:
        return ""
    spelled = [word for word in words(tool.outcome.name) if stem(word) in best]
    return f'"{said}" suggests {" ".join(spelled)}'
