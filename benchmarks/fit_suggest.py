"""Fits mcpbudget/suggest/weights.json to the tuning tasks. Needs NumPy and SciPy.

fit_suggest.py CATALOG_FOLDER [--tasks FILE] [--output FILE]

Run it, as `make refit`, after any change to the signals, the vocabulary or the tasks.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit
from suggest import TASKS, label, read_tools

from mcpbudget.suggest import weights
from mcpbudget.suggest.areas import areas_of
from mcpbudget.suggest.signals import area_signals, tool_signals
from mcpbudget.suggest.task import Task
from mcpbudget.suggest.weights import ANY_TASK

# These were chosen on a part of the tuning tasks that was left out of the fit.
AREA_PENALTY = 1 / 3
TOOL_PENALTY = 1
SIGNALS_ALONE_WEIGHT = 0.2  # how much it counts that the signals do well alone, as on a new server
LEAST_WEIGHT = 0.3
LEAST_TASKS_FOR_A_WORD = 2


@dataclass(frozen=True)
class Example:
    """One area or tool as a candidate for one task, and whether the task needs it."""

    signals: dict[str, float]
    words: list[str]  # the task's terms
    name: set[str]  # the terms of the area's or the tool's name
    is_needed: bool


def make_examples(labelled_tasks, areas):
    """Returns the examples for choosing areas, and those for choosing tools within an area."""
    tasks = [Task(labelled["task"]) for labelled in labelled_tasks]
    tasks_with_word = Counter()
    for task in tasks:
        tasks_with_word.update(task.terms)

    area_examples = []
    tool_examples = []
    chooser = random.Random(0)
    for task, labelled in zip(tasks, labelled_tasks, strict=True):
        words = [word for word in task.terms if tasks_with_word[word] >= LEAST_TASKS_FOR_A_WORD]
        needed_areas = areas_holding(labelled["needs"], areas)

        # People have a few servers, and not always the one that a task needs.
        few_areas = chooser.sample(areas, chooser.randint(1, 6))
        for setup in (areas, few_areas):
            for area, signals in area_signals(task, setup).items():
                # ANY_TASK is left out: a server is not more likely for being common in the tasks.
                is_needed = area in needed_areas
                area_examples.append(Example(signals, words, area.names, is_needed))

        for area in needed_areas:
            for tool, signals in tool_signals(task, area).items():
                name = area.distinctive_name(tool)
                is_needed = label(tool.outcome) in labelled["needs"]
                tool_examples.append(Example(signals, [ANY_TASK, *words], name, is_needed))
    return area_examples, tool_examples


def areas_holding(labels, areas):
    return [area for area in areas if any(label(tool.outcome) in labels for tool in area.tools)]


def word_pairs(examples):
    """Each pair of a task's word and a name's term that occurs in an example that is needed."""
    pairs = set()
    for example in examples:
        if example.is_needed:
            pairs.update(product(example.words, example.name))
    return sorted(pairs)


def pair_matrix(examples, pairs):
    """A row for each example and a column for each pair, scaled as in `Weights.association`."""
    column_of_pair = {pair: column for column, pair in enumerate(pairs)}
    values = []
    rows = []
    columns = []
    for row, example in enumerate(examples):
        for pair in product(example.words, example.name):
            if pair in column_of_pair:
                values.append(len(example.name) ** -0.5)
                rows.append(row)
                columns.append(column_of_pair[pair])
    return csr_matrix((values, (rows, columns)), shape=(len(examples), len(pairs)))


def log_loss(log_odds, is_needed):
    """The total logistic loss, and its gradient with respect to each example's log odds."""
    losses = np.logaddexp(0, log_odds) - is_needed * log_odds
    errors = expit(log_odds) - is_needed
    return losses.sum(), errors


def regress(signal_values, pair_values, is_needed, penalty):
    """Logistic regression with an L2 penalty. Returns the weights of signals, and of pairs."""
    signal_count = signal_values.shape[1]
    pair_count = pair_values.shape[1]

    def loss_and_gradient(guess):
        signal_odds = signal_values @ guess[:signal_count]
        pair_odds = pair_values @ guess[signal_count:]
        full_loss, full_errors = log_loss(signal_odds + pair_odds, is_needed)
        alone_loss, alone_errors = log_loss(signal_odds, is_needed)
        loss = full_loss + SIGNALS_ALONE_WEIGHT * alone_loss + penalty * guess @ guess / 2

        signal_gradient = signal_values.T @ (full_errors + SIGNALS_ALONE_WEIGHT * alone_errors)
        pair_gradient = pair_values.T @ full_errors
        gradient = np.concatenate([signal_gradient, pair_gradient]) + penalty * guess
        return loss, gradient

    start = np.zeros(signal_count + pair_count)
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    solution = result.x.tolist()
    return solution[:signal_count], solution[signal_count:]


def fit(examples, penalty):
    """The fields of one `Weights`, rounded, and without the word weights that hardly matter."""
    pairs = word_pairs(examples)
    signal_rows = [list(example.signals.values()) for example in examples]
    signal_weights, pair_weights = regress(
        signal_values=np.array(signal_rows, dtype=float),
        pair_values=pair_matrix(examples, pairs),
        is_needed=np.array([example.is_needed for example in examples]),
        penalty=penalty,
    )

    signals = {}
    for name, weight in zip(examples[0].signals, signal_weights, strict=True):
        signals[name] = round(weight, 2)
    words = {}
    for (word, term), weight in zip(pairs, pair_weights, strict=True):
        if abs(weight) >= LEAST_WEIGHT:
            words.setdefault(word, {})[term] = round(weight, 1)
    return {"signals": signals, "words": words}


def as_text(value, depth=3):
    """JSON with one line per word, so that a refit gives a readable diff."""
    if depth == 0 or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    lines = []
    for key, member in value.items():
        lines.append(f"{as_text(key)}: {as_text(member, depth - 1)}")
    return "{\n" + ",\n".join(lines) + "\n}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("--tasks", type=Path, default=TASKS / "tune.json")
    parser.add_argument("--output", type=Path, default=Path(weights.__file__).with_suffix(".json"))
    args = parser.parse_args()

    tools = read_tools(args.catalogs)
    areas = areas_of(tools)
    for area in areas:
        # Thousands of tasks ask each area about the same terms.
        area.strength = cache(area.strength)
        area.rarity = cache(area.rarity)
    labelled_tasks = json.loads(args.tasks.read_bytes())
    area_examples, tool_examples = make_examples(labelled_tasks, areas)

    fitted = {"areas": fit(area_examples, AREA_PENALTY), "tools": fit(tool_examples, TOOL_PENALTY)}
    names = {tool.name for tool in tools}
    fitted["tool names"] = " ".join(sorted(names))
    args.output.write_bytes(f"{as_text(fitted)}\n".encode())


if __name__ == "__main__":
    main()
