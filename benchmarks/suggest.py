"""How often a 20-tool draft holds every tool that a task needs, against flat BM25.

python benchmarks/suggest.py CATALOG_FOLDER [--tasks FILE...] [--misses]

The folder holds one SERVER.json per server, each a tools/list. The tasks are model-labelled.
Tune on tasks/tune.json only, and do not read the misses of the other sets.
"""

import argparse
import json
import math
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean

from mcpbudget.core.terms import terms
from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest.ranking import rank

BUDGET = 20
TASKS = Path(__file__).parent / "tasks"
HELD_OUT = [TASKS / "held-out.json", TASKS / "held-out-2.json", TASKS / "held-out-3.json"]


def read_tools(folder):
    tools = []
    for path in sorted(folder.glob("*.json")):
        server = path.stem
        for definition in json.loads(path.read_bytes())["tools"]:
            tool = ToolOutcome(
                server=server,
                name=definition["name"],
                gemini_name=sent_name(server, definition["name"]),
                offered=tool_from(definition),
            )
            tools.append(tool)
    return tools


def label(tool):
    """The name by which a task's "needs" refer to the tool."""
    return f"{tool.server}/{tool.name}"


class FlatBM25:
    """The baseline: BM25 over server name, tool name and description, with our own tokeniser."""

    K1 = 1.5
    B = 0.75

    def __init__(self, tools):
        self.tools = tools
        self.term_counts = {}
        self.tools_with_term = Counter()
        for tool in tools:
            counts = Counter(terms(f"{tool.server} {tool.name} {tool.offered.description}"))
            self.term_counts[tool] = counts
            self.tools_with_term.update(counts.keys())
        self.average_length = mean(counts.total() for counts in self.term_counts.values())

    def rank(self, text):
        query = terms(text)
        return sorted(self.tools, key=lambda tool: self.score(query, tool), reverse=True)

    def score(self, query, tool):
        counts = self.term_counts[tool]
        damping = self.K1 * (1 - self.B + self.B * counts.total() / self.average_length)
        score = 0
        for term in query:
            tools_with = self.tools_with_term[term]
            tools_without = len(self.tools) - tools_with
            rarity = math.log(1 + (tools_without + 0.5) / (tools_with + 0.5))
            frequency = counts[term] * (self.K1 + 1) / (counts[term] + damping)
            score += rarity * frequency
        return score


def suggested_tools(text, tools):
    return [ranked.tool for ranked in rank(text, tools)]


def measure(title, ranker, tasks, show_misses):
    """Prints how many drafts are complete. `ranker` takes a task's text and returns tools."""
    complete = 0
    sizes = []
    for task in tasks:
        ranking = ranker(task["task"])
        drafted = [label(tool) for tool in ranking[:BUDGET]]
        sizes.append(len(drafted))
        missing = set(task["needs"]) - set(drafted)
        if not missing:
            complete += 1
        elif show_misses:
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
    baseline = FlatBM25(tools)
    for path in args.tasks:
        tasks = json.loads(path.read_bytes())
        print(f"{path.name}, over {len(tools)} tools")
        measure("suggest", partial(suggested_tools, tools=tools), tasks, show_misses=args.misses)
        measure("flat BM25", baseline.rank, tasks, show_misses=False)


if __name__ == "__main__":
    main()
