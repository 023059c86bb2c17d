"""95% intervals in which the case is the unit, since repeats of one case are not independent."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

MARGIN = 0.15  # a menu is called not worse only if a loss larger than this is ruled out
_Z = 1.96
_TAIL = 0.025

Marks = Mapping[str, Sequence[bool]]  # by request, whether each judged trial was right
ChangeVerdict = Literal["worse", "not_worse", "too_few", "too_many_unjudged"]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class AccuracyChange:
    """How accuracy changes from one menu to another, on the cases that were judged in both."""

    cases: int
    estimate: Estimate | None
    verdict: ChangeVerdict
    changed: int = 0  # the cases whose result differs


def accuracy(marks: Marks) -> Estimate | None:
    """The interval is as wide as if a case's repeats always agreed, which is the worst case."""
    trials = sum(len(repeats) for repeats in marks.values())
    if not trials:
        return None
    right = sum(repeats.count(True) for repeats in marks.values())
    # Kish's effective size. It is the number of cases if all have equally many trials.
    cases = trials**2 / sum(len(repeats) ** 2 for repeats in marks.values())
    return _wilson(right / trials, cases)


def change(before: Marks, after: Marks) -> AccuracyChange:
    differences = [fmean(after[case]) - fmean(before[case]) for case in before if case in after]
    gains = [difference for difference in differences if difference > 0]
    losses = [-difference for difference in differences if difference < 0]
    cases = len(differences)
    if not cases:
        return AccuracyChange(0, None, "too_few")
    estimate = _net(_wilson(sum(gains) / cases, cases), _wilson(sum(losses) / cases, cases))
    verdict: ChangeVerdict = "too_few"
    if estimate.value < 0 and _chance_of(len(losses), len(gains)) <= _TAIL:
        verdict = "worse"
    elif estimate.low >= -MARGIN:
        verdict = "not_worse"
    return AccuracyChange(cases, estimate, verdict, changed=len(gains) + len(losses))


def _wilson(share: float, size: float) -> Estimate:
    weight = _Z**2 / size
    centre = (share + weight / 2) / (1 + weight)
    reach = _Z * math.sqrt(share * (1 - share) / size + weight / (4 * size)) / (1 + weight)
    return Estimate(share, max(0.0, centre - reach), min(1.0, centre + reach))


def _net(gain: Estimate, loss: Estimate) -> Estimate:
    """Gain less loss, with their intervals combined by the square-and-add method (MOVER)."""
    # A case cannot both gain and lose, so the two are negatively correlated.
    correlation = 0.0
    if gain.value and loss.value:
        correlation = math.sqrt(gain.value * loss.value / (1 - gain.value) / (1 - loss.value))

    def combined(one: float, other: float) -> float:
        return math.sqrt(one**2 + other**2 + 2 * correlation * one * other)

    value = gain.value - loss.value
    low = value - combined(gain.value - gain.low, loss.high - loss.value)
    high = value + combined(gain.high - gain.value, loss.value - loss.low)
    return Estimate(value, max(-1.0, low), min(1.0, high))


def _chance_of(losses: int, gains: int) -> float:
    """The exact sign test: how often a fair coin gives at least so many losses."""
    changed = losses + gains
    ways = sum(math.comb(changed, number) for number in range(losses, changed + 1))
    return ways / (1 << changed)
