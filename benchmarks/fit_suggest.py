"""Fits mcpbudget/suggest/weights.json to the tuning tasks. Needs NumPy and SciPy.

python benchmarks/fit_suggest.py CATALOG_FOLDER [--tasks FILE]

Run it after any change to the signals, the vocabulary or the tasks.
"""

import argparse
import json
import random
from collections import Counter
from functools import cache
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
from mcpbudget.suggest.weights import ALWAYS

# Chosen on a part of the tuning tasks that was left out of the fit.
AREA_PENALTY, TOOL_PENALTY = 1 / 3, 1
WITHOUT_WORDS = 0.2  # how much it counts that the signals alone do well, as on a new server
LEAST_WEIGHT = 0.3
LEAST_TASKS_FOR_A_WORD = 2


def examples(tasks, areas):
    """For areas and for tools: rows of signals, the task's words, a name, and if it is needed."""
    parsed = [Task(it["task"]) for it in tasks]
    seen = Counter(word for task in parsed for word in task.terms)
    for_areas, for_tools, chooser = [], [], random.Random(0)
    for task, labelled in zip(parsed, tasks, strict=True):
        words = [word for word in task.terms if seen[word] >= LEAST_TASKS_FOR_A_WORD]
        needed = [it for it in areas if any(label(e.tool) in labelled["needs"] for e in it.entries)]
        # People have a few servers, and not always the one that a task needs.
        for setup in (areas, chooser.sample(areas, chooser.randint(1, 6))):
            for area, signals in area_signals(task, setup).items():
                # Without ALWAYS: a server is not more likely for being common in the tasks.
                for_areas.append((signals, words, area.names, area in needed))
        for area in needed:
            for entry, signals in tool_signals(task, area).items():
                is_needed = label(entry.tool) in labelled["needs"]
                for_tools.append((signals, [ALWAYS, *words], area.own_name(entry), is_needed))
    return for_areas, for_tools


def pair_matrix(rows):
    """A column for each word and term that meet in something needed."""
    met = {(word, it) for _, words, name, needed in rows if needed for word in words for it in name}
    columns = {pair: number for number, pair in enumerate(sorted(met))}
    cells = [
        (len(name) ** -0.5, row, columns[word, term])
        for row, (_, words, name, _) in enumerate(rows)
        for word in words
        for term in name
        if (word, term) in columns
    ]
    values, *places = zip(*cells, strict=True)
    return list(columns), csr_matrix((values, places), shape=(len(rows), len(columns)))


def fit(rows, penalty):
    names = list(rows[0][0])
    signals = np.array([list(row[0].values()) for row in rows], dtype=float)
    needed = np.array([row[3] for row in rows])
    pairs, met = pair_matrix(rows)

    def log_loss(odds):
        return (np.logaddexp(0, odds) - needed * odds).sum(), expit(odds) - needed

    def loss_and_slope(guess):
        odds = signals @ guess[: len(names)]
        alone, alone_error = log_loss(odds)
        loss, error = log_loss(odds + met @ guess[len(names) :])
        slope = np.concatenate([signals.T @ (error + WITHOUT_WORDS * alone_error), met.T @ error])
        return loss + WITHOUT_WORDS * alone + penalty * guess @ guess / 2, slope + penalty * guess

    start = np.zeros(len(names) + len(pairs))
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B").x.tolist()
    words = {}
    for (word, term), weight in zip(pairs, found[len(names) :], strict=True):
        if abs(weight) >= LEAST_WEIGHT:
            words.setdefault(word, {})[term] = round(weight, 1)
    return {
        "signals": {name: round(it, 2) for name, it in zip(names, found, strict=False)},
        "words": words,
    }


def as_text(value, depth=3):
    """One line per word, so that a refit gives a readable diff."""
    if not depth or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    lines = (f"{as_text(key)}: {as_text(it, depth - 1)}" for key, it in value.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("--tasks", type=Path, default=TASKS / "tune.json")
    args = parser.parse_args()
    areas = list(areas_of(read_tools(args.catalogs)))
    for area in areas:
        area.strength, area.rarity = cache(area.strength), cache(area.rarity)
    for_areas, for_tools = examples(json.loads(args.tasks.read_bytes()), areas)
    fitted = {"areas": fit(for_areas, AREA_PENALTY), "tools": fit(for_tools, TOOL_PENALTY)}
    Path(weights.__file__).with_suffix(".json").write_bytes(f"{as_text(fitted)}\n".encode())


if __name__ == "__main__":
    main()
