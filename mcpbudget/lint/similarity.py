"""Tools that read almost the same, and text that a server repeats on most of its tools."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nlargest

from mcpbudget.core.values import as_object
from mcpbudget.lint.subject import LintedTool
from mcpbudget.lint.wording import sentences
from mcpbudget.tools.terms import terms

THRESHOLD = 0.8  # the least cosine at which two tools are reported
_NAME_WEIGHT = 3
_DESCRIPTION_CHARS_READ = 1200
_MOST_PAIRS_PER_TOOL = 5  # or a thousand copies of one tool would make half a million pairs
_ROUNDING_ERROR = 1e-9
_FEWEST_COPIES = 3
_SHORTEST_NOTE = 20  # a heading such as "Returns:" is structure, not waste


@dataclass(frozen=True)
class Pair:
    """Two tools that a model may confuse, in the order in which they are listed."""

    first: LintedTool
    second: LintedTool
    similarity: float
    identical: bool = False  # their descriptions differ at most in case and spacing


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class _Vector:
    """A tool's features, in a form that is quick to compare."""

    tool: LintedTool
    position: int  # in the list of tools
    bits: int  # one bit for each feature that another tool has too
    length: float
    rarest_features: list[str]


def similar_pairs(tools: Sequence[LintedTool]) -> list[Pair]:
    """Pairs each tool with the earlier tools that read like it. The closest pairs come first."""
    earlier_by_description: defaultdict[str, list[_Vector]] = defaultdict(list)
    earlier_by_feature: defaultdict[str, list[_Vector]] = defaultdict(list)
    copies: Counter[tuple[str, int, float]] = Counter()
    pairs = []
    for vector in _vectors(tools):
        description = " ".join(vector.tool.description.lower().split())
        identical = earlier_by_description[description]
        pairs += [
            Pair(earlier.tool, vector.tool, similarity=1.0, identical=True)
            for earlier in identical[:_MOST_PAIRS_PER_TOOL]
        ]

        # Two similar tools always share one of their rarest features, so the rest can be skipped.
        candidates: set[_Vector] = set()
        for feature in vector.rarest_features:
            candidates.update(earlier_by_feature[feature])
        candidates.difference_update(identical)
        pairs += _closest_pairs(vector, candidates)

        # Earlier tools win ties, so a later copy of one could never be among a tool's pairs.
        likeness = (description, vector.bits, vector.length)
        copies[likeness] += 1
        if copies[likeness] > _MOST_PAIRS_PER_TOOL:
            continue
        if description:
            earlier_by_description[description].append(vector)
        for feature in vector.rarest_features:
            earlier_by_feature[feature].append(vector)
    return sorted(pairs, key=lambda pair: pair.similarity, reverse=True)


def _closest_pairs(vector: _Vector, candidates: set[_Vector]) -> list[Pair]:
    matches = []
    for candidate in candidates:
        shared_features = (vector.bits & candidate.bits).bit_count()
        cosine = shared_features / candidate.length / vector.length
        if cosine >= THRESHOLD - _ROUNDING_ERROR:
            # The negated position makes the earlier tool win a tie.
            matches.append((cosine, -candidate.position, candidate.tool))

    pairs = []
    for cosine, _, tool in nlargest(_MOST_PAIRS_PER_TOOL, matches):
        pairs.append(Pair(tool, vector.tool, similarity=round(cosine, 2)))
    return pairs


def _vectors(tools: Sequence[LintedTool]) -> list[_Vector]:
    features_by_tool = [features_of(tool) for tool in tools]
    frequency = Counter(feature for features in features_by_tool for feature in features)
    # Common features get the low bits, which keeps most of the integers small.
    commonest_first = sorted(frequency, key=lambda feature: (-frequency[feature], feature))
    bit_numbers = {feature: number for number, feature in enumerate(commonest_first)}

    vectors = []
    for position, features in enumerate(features_by_tool):
        bits = sum(1 << bit_numbers[feature] for feature in features if frequency[feature] > 1)
        # A similar tool shares at least this many features, so it shares one beyond the
        # commonest `fewest_shared - 1`.
        fewest_shared = math.ceil(THRESHOLD**2 * len(features) - _ROUNDING_ERROR)
        rarest_last = sorted(features, key=lambda feature: bit_numbers[feature])
        vector = _Vector(
            tool=tools[position],
            position=position,
            bits=bits,
            length=math.sqrt(len(features)),
            rarest_features=rarest_last[fewest_shared - 1 :],
        )
        vectors.append(vector)
    return vectors


def features_of(tool: LintedTool) -> set[str]:
    """The terms of a tool's name and description.

    The server's name is left out, so that the same tool on two servers still reads the same.
    """
    server_terms = set(terms(tool.server))
    name_terms = set(terms(tool.name)) - server_terms
    description = tool.description[:_DESCRIPTION_CHARS_READ].lower()
    description_terms = set(terms(description)) - server_terms

    # A set has no weights, so numbered copies make a term of the name count several times.
    copies = {f"{term} {copy}" for term in name_terms for copy in range(1, _NAME_WEIGHT)}
    return name_terms | description_terms | copies


@dataclass(frozen=True, kw_only=True)
class RepeatedDefinition:
    """An entry of $defs that several tools carry."""

    name: str
    size: int  # in characters
    copies: int


def repeated_notes(tools: Sequence[LintedTool]) -> Counter[str]:
    """The sentences that most tools have, each with the number of tools that have it."""
    by_tool = [dict.fromkeys(sentences(tool.description)).keys() for tool in tools]
    counts = Counter(sentence for own in by_tool for sentence in own)
    fewest = max(_FEWEST_COPIES, len(tools) // 2 + 1)
    notes = Counter({sentence: copies for sentence, copies in counts.items() if copies >= fewest})
    # If the tools say nothing else, their descriptions are identical, which is another finding.
    saying_more = [own for own in by_tool if own & notes.keys() and not own <= notes.keys()]
    if len("".join(notes)) < _SHORTEST_NOTE or len(saying_more) <= len(tools) / 2:
        return Counter()
    return notes


def without_notes(tool: LintedTool, notes: Counter[str]) -> LintedTool:
    """The tool with the repeated sentences taken out of its description."""
    if not notes:
        return tool
    kept = [sentence for sentence in sentences(tool.description) if sentence not in notes]
    return replace(tool, description="\n".join(kept))


def repeated_definitions(tools: Sequence[LintedTool]) -> list[RepeatedDefinition]:
    copies_by_definition: Counter[tuple[str, str]] = Counter()
    for tool in tools:
        for key in ("$defs", "definitions"):
            for name, schema in as_object(tool.schema.get(key)).items():
                text = json.dumps({name: schema}, separators=(",", ":"), ensure_ascii=False)
                copies_by_definition[name, text] += 1

    repeated = []
    for (name, text), copies in copies_by_definition.items():
        if copies >= _FEWEST_COPIES:
            size = len(text) - 1  # inside $defs, one comma takes the place of the two braces
            repeated.append(RepeatedDefinition(name=name, size=size, copies=copies))
    return repeated
