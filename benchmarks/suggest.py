"""How often a 20-tool draft holds every tool that a task needs, against flat BM25.

python benchmarks/suggest.py CATALOG_FOLDER [--tasks FILE...] [--misses]

The folder holds one SERVER.json per server, each a tools/list. The tasks are model-labelled.
Tune on tasks/tune.json only, and do not read the misses of the other sets.
"""

import argparse
import json
import math
from collections import Counter
from pathlib import Path
from statistics import mean

from mcpbudget.core.terms import terms
from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest.ranking import rank

BUDGET = 20
TASKS = Path(__file__).parent / "tasks"
HELD_OUT = [TASKS / f"held-out{it}.json" for it in ("", "-2", "-3")]


def read_tools(folder):
    return [
        ToolOutcome(path.stem, it["name"], sent_name(path.stem, it["name"]), tool_from(it))
        for path in sorted(folder.glob("*.json"))
        for it in json.loads(path.read_bytes())["tools"]
    ]


def label(tool):
    return f"{tool.server}/{tool.name}"


def flat_bm25(tools, k1=1.5, b=0.75):
    """Over server name, tool name and description, with the product's own tokeniser."""
    texts = {it: Counter(terms(f"{it.server} {it.name} {it.offered.description}")) for it in tools}
    holding = Counter(term for text in texts.values() for term in text)
    average = mean(text.total() for text in texts.values())

    def score(query, text):
        damping = k1 * (1 - b + b * text.total() / average)
        return sum(
            math.log(1 + (len(tools) - holding[term] + 0.5) / (holding[term] + 0.5))
            * (text[term] * (k1 + 1) / (text[term] + damping))
            for term in query
        )

    return lambda task: sorted(tools, key=lambda it: -score(terms(task), texts[it]))


def measure(title, ranker, tasks, show_misses):
    complete, sizes = 0, []
    for task in tasks:
        drafted = [label(it) for it in ranker(task["task"])[:BUDGET]]
        missing = set(task["needs"]) - set(drafted)
        complete += not missing
        sizes.append(len(drafted))
        if missing and show_misses:
            print(f"{task['task']}\n  lacks {sorted(missing)}\n  has {' '.join(drafted)}")
    share = f"{complete} of {len(tasks)} tasks complete ({complete / len(tasks):.1%})"
    print(f"{title}: {share}, {mean(sizes):.1f} tools on average")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("--tasks", type=Path, nargs="+", default=HELD_OUT)
    parser.add_argument("--misses", action="store_true", help="print what each draft lacks")
    args = parser.parse_args()
    tools = read_tools(args.catalogs)
    for path in args.tasks:
        tasks = json.loads(path.read_bytes())
        print(f"{path.name}, over {len(tools)} tools")
        measure("suggest", lambda task: [it.tool for it in rank(task, tools)], tasks, args.misses)
        measure("flat BM25", flat_bm25(tools), tasks, show_misses=False)


if __name__ == "__main__":
    main()
