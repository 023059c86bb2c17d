"""Text that a server repeats on most of its tools."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcpbudget.core.values import as_object
from mcpbudget.lint.subject import LintedTool
from mcpbudget.lint.wording import sentences

_FEWEST_COPIES = 3
_SHORTEST_NOTE = 20  # a heading such as "Returns:" is structure, not waste


@dataclass(frozen=True, kw_only=True)
class RepeatedDefinition:
    """An entry of $defs that several tools carry."""

    name: str
    size: int  # in characters
    copies: int


def repeated_notes(tools: Sequence[LintedTool]) -> Counter[str]:
    """The sentences that most tools have, each with the number of tools that have it."""
    sentences_by_tool = []
    copies_by_sentence: Counter[str] = Counter()
    for tool in tools:
        distinct_sentences = list(dict.fromkeys(sentences(tool.description)))
        sentences_by_tool.append(set(distinct_sentences))
        copies_by_sentence.update(distinct_sentences)

    half_of_tools = len(tools) / 2
    notes: Counter[str] = Counter()
    for sentence, copies in copies_by_sentence.items():
        if copies >= _FEWEST_COPIES and copies > half_of_tools:
            notes[sentence] = copies
    if len("".join(notes)) < _SHORTEST_NOTE:
        return Counter()

    # If the tools say nothing else, their descriptions are identical, which is another finding.
    note_sentences = set(notes)
    tools_that_say_more = 0
    for tool_sentences in sentences_by_tool:
        if tool_sentences & note_sentences and tool_sentences - note_sentences:
            tools_that_say_more += 1
    if tools_that_say_more <= half_of_tools:
        return Counter()
    return notes


def without_notes(tool: LintedTool, notes: Counter[str]) -> LintedTool:
    """The tool with the repeated sentences taken out of its description."""
    if not notes:
        return tool
    kept = [sentence for sentence in sentences(tool.description) if sentence not in notes]
    return replace(tool, description="\n".join(kept))


def repeated_definitions(tools: Sequence[LintedTool]) -> list[RepeatedDefinition]:
    copies_by_definition: Counter[tuple[str, str]] = Counter()
    for tool in tools:
        for key in ("$defs", "definitions"):
            for name, schema in as_object(tool.schema.get(key)).items():
                text = json.dumps({name: schema}, separators=(",", ":"), ensure_ascii=False)
                copies_by_definition[name, text] += 1

    repeated = []
    for (name, text), copies in copies_by_definition.items():
        if copies >= _FEWEST_COPIES:
            size = len(text) - 1  # inside $defs, one comma takes the place of the two braces
            repeated.append(RepeatedDefinition(name=name, size=size, copies=copies))
    return repeated
