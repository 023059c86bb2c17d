"""Pairs of tools that read almost the same: the cosine of their sets of terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

from mcpbudget.core.terms import terms
from mcpbudget.lint.subject import Subject

THRESHOLD = 0.8
_NAME_WEIGHT = 3
_READ = 1200  # characters of a description
_MOST_PER_TOOL = 5  # or a thousand copies of one tool would make half a million pairs


@dataclass(frozen=True)
class Pair:
    first: Subject
    second: Subject
    similarity: float
    identical: bool = False  # in their descriptions


def similar_pairs(tools: Sequence[Subject]) -> list[Pair]:
    """Closest first."""
    features = [_features(tool) for tool in tools]
    frequency = Counter(feature for own in features for feature in own)
    # Common features get the low bits, which keeps most of the numbers small.
    bit = {it: at for at, it in enumerate(sorted(frequency, key=lambda it: (-frequency[it], it)))}
    masks = [sum(1 << bit[it] for it in own if frequency[it] > 1) for own in features]
    lengths = [math.sqrt(len(own)) for own in features]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    by_text: defaultdict[str, list[int]] = defaultdict(list)
    pairs: list[Pair] = []
    for at, tool in enumerate(tools):
        # Two sets this close must share one of their rarest features.
        rarest = sorted(features[at], key=bit.__getitem__)
        rarest = rarest[math.ceil(THRESHOLD**2 * len(rarest) - 1e-9) - 1 :]
        same = by_text[" ".join(tool.description.lower().split())] if tool.description else []
        candidates = set[int]().union(*(holders[it] for it in rarest)).difference(same)
        mask, least = masks[at], THRESHOLD * lengths[at] - 1e-9
        close = [
            (shared / lengths[at], -other)
            for other in candidates
            if (shared := (mask & masks[other]).bit_count() / lengths[other]) >= least
        ]
        pairs += (Pair(tools[it], tool, 1.0, identical=True) for it in same[:_MOST_PER_TOOL])
        pairs += (
            Pair(tools[-it], tool, round(cosine, 2))
            for cosine, it in nlargest(_MOST_PER_TOOL, close)
        )
        same.append(at)
        for feature in rarest:
            holders[feature].append(at)
    return sorted(pairs, key=lambda pair: -pair.similarity)


def _features(tool: Subject) -> set[str]:
    """The server's own name is left out: it tells twins apart on paper only."""
    own = set(terms(tool.server))
    name = set(terms(tool.name)) - own
    described = set(terms(tool.description[:_READ].lower())) - own
    return described | name | {f"{term} {copy}" for term in name for copy in range(1, _NAME_WEIGHT)}
