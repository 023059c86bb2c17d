"""What is wrong with a set of tools. Each cause is reported once, not on every tool."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcpbudget.core.source import Location
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.catalog import CHARS_PER_TOKEN, malformation
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.lint.repetition import repeated_definitions
from mcpbudget.lint.scoring import Score
from mcpbudget.lint.similarity import Pair
from mcpbudget.lint.subject import Places, Subject
from mcpbudget.rules.finding import Finding

MOST_TOOLS = 20  # the Gemini API's guide advises 10 to 20
_PAIRS_SHOWN = 10


def about_server(
    tools: Sequence[Subject],
    notes: Counter[str],
    scores: Sequence[Score],
    min_score: int | None,
    place: Location | None,
) -> Iterator[Finding]:
    for finding in _about_server(tools, notes, scores, min_score) if tools else ():
        severity = finding.severity or "warning"
        yield replace(finding, location=place, server=tools[0].server, severity=severity)


def _about_server(
    tools: Sequence[Subject], notes: Counter[str], scores: Sequence[Score], min_score: int | None
) -> Iterator[Finding]:
    server = tools[0].server
    if low := [it for it in scores if it.total < (min_score or 0)]:
        names = listing(f"{it.tool.name} ({it.total})" for it in low)
        message = f"{server} has {count(len(low), 'tool')} below {min_score}: {names}"
        yield Finding(
            message,
            "--verbose gives a remedy for each lost point",
            severity="error",
            rule="low-score",
        )
    if flaws := [f"{it.name} {flaw}" for it in tools if (flaw := malformation(it.definition))]:
        message = f"Gemini CLI would load no tool of {server}: {listing(flaws, 2)}"
        yield Finding(message, "correct the definition", rule="malformed-tool")
    if twice := [name for name, seen in Counter(it.name for it in tools).items() if seen > 1]:
        message = f"{server} lists {listing(twice)} more than once, and only the last is sent"
        yield Finding(message, "give each tool its own name", rule="duplicate-name")
    if len(tools) > MOST_TOOLS:
        message = f"{server} has {len(tools):,} tools, and a model chooses best among {MOST_TOOLS}"
        yield Finding(
            message, "keep what a task needs in includeTools or a profile", rule="too-many-tools"
        )
    if notes:
        wasted = sum((len(note) + 1) * (times - 1) for note, times in notes.items())
        yield Finding(
            f"{server} repeats a note on {max(notes.values())} of {len(tools)} tools, "
            f"which wastes {about(wasted // CHARS_PER_TOKEN)} tokens",
            "say it once, in the server's instructions",
            details=(f'"{" ".join(notes)[:200]}"',),
            rule="repeated-note",
        )
    if definitions := repeated_definitions(tools):
        taken = sum(size * times for (_, size), times in definitions.items())
        wasted = taken - sum(size for _, size in definitions)
        whole = sum(stringified_length(it.definition) for it in tools)
        yield Finding(
            f"{server} repeats $defs on {max(definitions.values())} of {len(tools)} tools: "
            f"{taken / whole:.0%} of its catalog, "
            f"wasting {about(wasted // CHARS_PER_TOKEN)} tokens",
            "give each tool only the definitions that it refers to",
            details=(listing(name for name, _ in definitions),),
            rule="repeated-defs",
        )


def about_pairs(pairs: Sequence[Pair], places: Places) -> Iterator[Finding]:
    """One finding for each server, or for each two, closest first."""
    groups: dict[tuple[bool, str, str], list[Pair]] = {}
    for pair in pairs:
        groups.setdefault((pair.identical, pair.first.server, pair.second.server), []).append(pair)
    for (identical, one, other), group in groups.items():
        details = [
            f"{it.first.name} and {it.second.name}" + f" ({it.similarity:.2f})" * (not identical)
            for it in group[:_PAIRS_SHOWN]
        ]
        details += [f"and {len(group) - _PAIRS_SHOWN:,} more"] * (len(group) > _PAIRS_SHOWN)
        owners = f"{one} has" if one == other else f"{one} and {other} have"
        likeness = "with identical descriptions" if identical else "that read almost the same"
        dropped = dict.fromkeys(it.second.name for it in (group[:1] if one == other else group))
        line = f'"excludeTools": {json.dumps(list(dropped), ensure_ascii=False)}'
        yield Finding(
            f"{owners} {count(len(group), 'pair')} of tools {likeness}",
            f"say when to use which, or drop one in the entry of {other}: {line}",
            places.get(other),
            other,
            tuple(details),
            severity="warning",
            rule="identical-descriptions" if identical else "similar-tools",
        )
