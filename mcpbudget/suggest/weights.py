"""Turns signals and words into a chance. `benchmarks/fit_suggest.py` writes weights.json."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from mcpbudget.suggest.signals import Signals

ALWAYS = ""  # stands for any task, among the words


@dataclass(frozen=True)
class Weights:
    """A logistic model. The signals hold for any server; the words add what is known of some."""

    signals: dict[str, float]
    words: dict[str, dict[str, float]]  # a word of a task, then a term in a server's or tool's name

    def chance(self, signals: Signals, said: Iterable[str], name: set[str]) -> float:
        odds = sum(self.signals[signal] * value for signal, value in signals.items())
        odds += sum(self.pull(word, name) for word in (ALWAYS, *said))
        return (1 + math.tanh(odds / 2)) / 2  # the logistic curve, in a form that cannot overflow

    def pull(self, word: str, name: set[str]) -> float:
        known = self.words.get(word, {})
        return math.fsum(known.get(term, 0) for term in name) / math.sqrt(len(name) or 1)


@cache
def fitted() -> tuple[Weights, Weights]:
    """For areas, and for the tools within one."""
    data = json.loads((files("mcpbudget.suggest") / "weights.json").read_bytes())
    return Weights(**data["areas"]), Weights(**data["tools"])
