"""BM25: how well the task's own words match. It needs no fit, so it holds for any server."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

_Document = TypeVar("_Document")

_SATURATION = 1.5  # BM25's k1
_LENGTH_DISCOUNT = 0.75  # BM25's b


def relative_scores(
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
