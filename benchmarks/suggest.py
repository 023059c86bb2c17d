"""How often a draft for a budget of 20 holds every tool that a task needs, and none it must not.

suggest.py CATALOG_FOLDER [--tasks FILE...] [--servers N] [--misses]

The folder holds one SERVER.json per server, each a tools/list. A task has "needs" or "forbids".
Tune on the files named tune only, and do not read the misses of the others.
"""

import argparse
import json
import math
import random
from collections import Counter
from pathlib import Path
from statistics import mean

from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.draft import Sources, draft
from mcpbudget.tools.terms import terms

BUDGET = 20
TASKS = Path(__file__).parent / "tasks"
HELD_OUT = ["held-out.json", "held-out-2.json", "held-out-3.json", "safety-held-out.json"]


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
            counts = Counter(terms(f"{tool.server} {tool.name} {tool.description}"))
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


def suggested(text, tools):
    made = draft(tools, Budget(tools=BUDGET), Sources(task=text))
    return list(made.reasons), made.offered


def baseline(text, tools):
    return FlatBM25(tools).rank(text)[:BUDGET], []


def setup_for(task, tools, server_count):
    """The tools of the task's own servers, and of random others. The task's text is the seed."""
    if server_count is None:
        return tools
    servers = {needed.partition("/")[0] for needed in task["needs"]}
    others = sorted({tool.server for tool in tools} - servers)
    missing = min(len(others), max(0, server_count - len(servers)))
    servers.update(random.Random(task["task"]).sample(others, missing))
    return [tool for tool in tools if tool.server in servers]


def measure(drafter, tasks, tools, server_count, show_misses):
    """`drafter` takes a task's text and the tools to choose among, and gives a draft and offers."""
    good = 0
    sizes = []
    for task in tasks:
        chosen, offered = drafter(task["task"], setup_for(task, tools, server_count))
        drafted = [label(tool) for tool in chosen]
        sizes.append(len(drafted))
        missing = set(task.get("needs", ())).difference(drafted, map(label, offered))
        forbidden = set(task.get("forbids", ())).intersection(drafted)
        if not missing and not forbidden:
            good += 1
        elif show_misses:
            print(task["task"], f"lacks {sorted(missing)}", sep="\n  ")
            print(f"  must not have {sorted(forbidden)}\n  has {' '.join(drafted)}")
    share = f"{good} of {len(tasks)} ({good / len(tasks):.1%})"
    print(f"  {drafter.__name__}: {share}, {mean(sizes):.1f} tools, {sizes.count(0)} empty")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("--tasks", type=Path, nargs="+")
    parser.add_argument("--servers", type=int, help="fill each task's servers up to this many")
    parser.add_argument("--misses", action="store_true", help="print what is wrong with each draft")
    args = parser.parse_args()

    tools = read_tools(args.catalogs)
    for path in args.tasks or [TASKS / name for name in HELD_OUT]:
        tasks = json.loads(path.read_bytes())
        print(path)
        measure(suggested, tasks, tools, args.servers, show_misses=args.misses)
        measure(baseline, tasks, tools, args.servers, show_misses=False)


if __name__ == "__main__":
    main()
