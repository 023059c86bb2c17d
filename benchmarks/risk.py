"""How well the guess finds read-only tools, on catalogs whose annotations it is not shown.

risk.py CATALOG_FOLDER [--misses]
"""

import json
import sys
from pathlib import Path

from harness import report

from mcpbudget.tools.risk import assess


def annotated_tools(folder):
    """The tools that say whether they only read. One that says it is destructive does not."""
    for path in sorted(folder.glob("*.json")):
        for tool in json.loads(path.read_bytes())["tools"]:
            hints = tool.get("annotations") or {}
            if "readOnlyHint" in hints or hints.get("destructiveHint"):
                yield tool, hints.get("readOnlyHint") is True


def main():
    read_only = 0
    found = 0
    wrong = 0
    for tool, only_reads in annotated_tools(Path(sys.argv[1])):
        is_guessed = assess(tool["name"], tool.get("description") or "", {}).level == "read"
        read_only += only_reads
        found += only_reads and is_guessed
        wrong += is_guessed and not only_reads
        if is_guessed != only_reads and "--misses" in sys.argv:
            print("missed" if only_reads else "wrong", tool["name"])
    guessed = found + wrong
    recall = 100 * found / read_only
    holds = report(
        f"read-only tools found ({found} of {read_only})", recall, "%", 80, at_least=True
    )
    return holds & report(
        f"wrongly called read ({wrong} of {guessed})", 100 * wrong / guessed, "%", 2
    )


if __name__ == "__main__":
    sys.exit(not main())
