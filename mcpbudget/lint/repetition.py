"""Text that a server repeats on most of its tools."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mcpbudget.core.values import as_object
from mcpbudget.lint.subject import Subject
from mcpbudget.lint.wording import sentences

_FEWEST_TOOLS = 3
_SHORTEST_NOTE = 20  # a heading such as "Returns:" is structure, not waste


def repeated_notes(tools: Sequence[Subject]) -> Counter[str]:
    """The sentences that most tools have, each with how many have it."""
    split = [dict.fromkeys(sentences(tool.description)) for tool in tools]
    seen = Counter(sentence for parts in split for sentence in parts)
    notes = Counter({it: n for it, n in seen.items() if n >= _FEWEST_TOOLS and 2 * n > len(tools)})
    # Where nothing else is said, the descriptions are identical, which is another finding.
    carriers = sum(
        bool(parts.keys() & notes.keys() and parts.keys() - notes.keys()) for parts in split
    )
    is_note = 2 * carriers > len(tools) and sum(map(len, notes)) >= _SHORTEST_NOTE
    return notes if is_note else Counter()


def without(tool: Subject, notes: Counter[str]) -> Subject:
    if not notes:
        return tool
    kept = (sentence for sentence in sentences(tool.description) if sentence not in notes)
    return replace(tool, description="\n".join(kept))


def repeated_definitions(tools: Sequence[Subject]) -> Counter[tuple[str, int]]:
    """The name and size of each entry of $defs that several tools carry, with how many do."""
    seen = Counter(
        (name, json.dumps({name: schema}, separators=(",", ":"), ensure_ascii=False))
        for tool in tools
        for key in ("$defs", "definitions")
        for name, schema in as_object(tool.schema.get(key)).items()
    )
    return Counter({(name, len(it) - 1): n for (name, it), n in seen.items() if n >= _FEWEST_TOOLS})
