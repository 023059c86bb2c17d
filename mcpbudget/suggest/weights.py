"""Turns signals and words into a chance. `benchmarks/fit_suggest.py` writes weights.json."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

Signals = dict[str, float]  # by the names that weights.json uses

ANY_TASK = ""  # a word that every task is taken to have


@dataclass(frozen=True)
class Weights:
    """A logistic model of whether a task needs an area or a tool.

    The weights of signals apply to any server. The weights of words add what the tuning tasks
    showed about the servers that they cover.
    """

    signals: dict[str, float]
    words: dict[str, dict[str, float]]  # by a task's term, then a term of an area's or tool's name

    def chance(
        self, signals: Signals, task_terms: Iterable[str], name: set[str], trust: float = 1
    ) -> float:
        """The chance that the task needs the area or tool that has these signals and this name.

        `trust`, from 0 to 1, is how far the weights of words count.
        """
        log_odds = sum(self.signals[signal] * value for signal, value in signals.items())
        log_odds += trust * sum(self.association(term, name) for term in (ANY_TASK, *task_terms))
        # This is the logistic curve, in a form that cannot overflow.
        return (1 + math.tanh(log_odds / 2)) / 2

    def association(self, task_term: str, name: set[str]) -> float:
        """How much one term of a task speaks for a name. It is negative if it speaks against."""
        if task_term not in self.words or not name:
            return 0
        weights = self.words[task_term]
        total = math.fsum(weights.get(name_term, 0) for name_term in name)
        return total / math.sqrt(len(name))


def for_areas() -> Weights:
    return Weights(**_fitted()["areas"])


def for_tools() -> Weights:
    """The weights for choosing among the tools of one area."""
    return Weights(**_fitted()["tools"])


@cache
def fitted_tools() -> frozenset[str]:
    """The names of the tools that the tuning tasks are about."""
    return frozenset(_fitted()["tool names"].split())


@cache
def _fitted() -> Any:
    path = files("mcpbudget.suggest") / "weights.json"
    return json.loads(path.read_bytes())
