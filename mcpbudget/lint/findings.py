"""What is wrong with a set of tools. Each cause is reported once, not on every tool."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbudget.core.values import grouped
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.catalog import CHARS_PER_TOKEN
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.lint.scoring import Score
from mcpbudget.lint.similarity import Pair, repeated_definitions
from mcpbudget.lint.subject import LintedTool, ServerLocations
from mcpbudget.probe.replies import malformation
from mcpbudget.rules.finding import Finding, Rule

MOST_TOOLS = 20  # the Gemini API's guide advises 10 to 20
_PAIRS_SHOWN = 10
_NOTE_CHARS_SHOWN = 200


def about_server(
    server: str,
    tools: Sequence[LintedTool],
    notes: Counter[str],
    scores: Sequence[Score],
    min_score: int | None,
) -> Iterator[Finding]:
    """The findings about one server's tools. The caller fills in their server and location."""
    if min_score is not None:
        yield from _low_scores(server, scores, min_score)
    yield from _malformed_tools(server, tools)
    yield from _duplicate_names(server, tools)
    yield from _too_many_tools(server, tools)
    yield from _repeated_note(server, tools, notes)
    yield from _repeated_defs(server, tools)


def _low_scores(server: str, scores: Sequence[Score], min_score: int) -> Iterator[Finding]:
    low_tools = [
        f"{score.tool.name} ({score.total})" for score in scores if score.total < min_score
    ]
    if low_tools:
        how_many = count(len(low_tools), "tool")
        yield Finding(
            rule=LOW_SCORE.id,
            message=f"{server} has {how_many} below {min_score}: {listing(low_tools)}",
            fix="--verbose gives a remedy for each lost point",
        )


def _malformed_tools(server: str, tools: Sequence[LintedTool]) -> Iterator[Finding]:
    flaws = [f"{tool.name} ({flaw})" for tool in tools if (flaw := malformation(tool.definition))]
    if flaws:
        yield Finding(
            rule=MALFORMED_TOOL.id,
            message=f"Gemini CLI would load no tool of {server}: {listing(flaws, 2)}",
            fix="correct the definition",
        )


def _duplicate_names(server: str, tools: Sequence[LintedTool]) -> Iterator[Finding]:
    times_listed = Counter(tool.name for tool in tools)
    names = [name for name, times in times_listed.items() if times > 1]
    if names:
        yield Finding(
            rule=DUPLICATE_NAME.id,
            message=f"{server} lists {listing(names)} more than once, and only the last is sent",
            fix="give each tool its own name",
        )


def _too_many_tools(server: str, tools: Sequence[LintedTool]) -> Iterator[Finding]:
    if len(tools) <= MOST_TOOLS:
        return
    yield Finding(
        rule=TOO_MANY_TOOLS.id,
        message=(
            f"{server} has {len(tools):,} tools, "
            f"and a model chooses best among {MOST_TOOLS} or fewer"
        ),
        fix="keep what a task needs in includeTools or a profile",
    )


def _repeated_note(
    server: str, tools: Sequence[LintedTool], notes: Counter[str]
) -> Iterator[Finding]:
    if not notes:
        return
    wasted_chars = sum(len(f" {note}") * (copies - 1) for note, copies in notes.items())
    excerpt = " ".join(notes)[:_NOTE_CHARS_SHOWN]
    yield Finding(
        rule=REPEATED_NOTE.id,
        message=(
            f"{server} repeats a note on {max(notes.values())} of {len(tools)} tools, "
            f"which wastes {about(wasted_chars // CHARS_PER_TOKEN)} tokens"
        ),
        fix="say it once, in the server's instructions",
        details=(f'"{excerpt}"',),
    )


def _repeated_defs(server: str, tools: Sequence[LintedTool]) -> Iterator[Finding]:
    definitions = repeated_definitions(tools)
    if not definitions:
        return
    used_chars = sum(definition.size * definition.copies for definition in definitions)
    wasted_chars = used_chars - sum(definition.size for definition in definitions)
    most_copies = max(definition.copies for definition in definitions)
    catalog_chars = sum(stringified_length(tool.definition) for tool in tools)
    yield Finding(
        rule=REPEATED_DEFS.id,
        message=(
            f"{server} repeats $defs on {most_copies} of {len(tools)} tools: "
            f"{used_chars / catalog_chars:.0%} of its catalog, "
            f"wasting {about(wasted_chars // CHARS_PER_TOKEN)} tokens"
        ),
        fix="give each tool only the definitions that it refers to",
        details=(listing(definition.name for definition in definitions),),
    )


def about_pairs(pairs: Sequence[Pair], locations: ServerLocations) -> Iterator[Finding]:
    """One finding for all the pairs of one kind within a server, or between two servers."""
    groups = grouped(
        ((pair.identical, pair.first.server, pair.second.server), pair) for pair in pairs
    )
    for group in groups.values():
        yield _about_group(group, locations)


def _about_group(pairs: list[Pair], locations: ServerLocations) -> Finding:
    closest = pairs[0]
    first_server = closest.first.server
    second_server = closest.second.server

    if first_server == second_server:
        servers_have = f"{first_server} has"
        names_to_drop = [closest.second.name]
    else:
        servers_have = f"{first_server} and {second_server} have"
        names_to_drop = list(dict.fromkeys(pair.second.name for pair in pairs))

    if closest.identical:
        rule = IDENTICAL_DESCRIPTIONS.id
        likeness = "with identical descriptions"
    else:
        rule = SIMILAR_TOOLS.id
        likeness = "that read almost the same"

    setting = f'"excludeTools": {json.dumps(names_to_drop, ensure_ascii=False)}'
    return Finding(
        rule=rule,
        message=f"{servers_have} {count(len(pairs), 'pair')} of tools {likeness}",
        fix=f"say when to use which, or drop one in the entry of {second_server}: {setting}",
        location=locations.get(second_server),
        server=second_server,
        details=_pair_lines(pairs),
    )


def _pair_lines(pairs: list[Pair]) -> tuple[str, ...]:
    lines = []
    for pair in pairs[:_PAIRS_SHOWN]:
        line = f"{pair.first.name} and {pair.second.name}"
        if not pair.identical:
            line += f" ({pair.similarity:.2f})"
        lines.append(line)
    if len(pairs) > _PAIRS_SHOWN:
        lines.append(f"and {len(pairs) - _PAIRS_SHOWN:,} more")
    return tuple(lines)


TOO_MANY_TOOLS = Rule(
    id="too-many-tools",
    severity="warning",
    summary=f"A server has more than {MOST_TOOLS} tools",
    explanation="The Gemini API's guide advises 10 to 20 active tools.",
)
IDENTICAL_DESCRIPTIONS = Rule(
    id="identical-descriptions",
    severity="warning",
    summary="Two tools have the same description",
    explanation="A model cannot tell them apart, whether they are on one server or on two.",
)
SIMILAR_TOOLS = Rule(
    id="similar-tools",
    severity="warning",
    summary="Two tools read almost the same",
    explanation=(
        "Their words have a cosine similarity of 0.8 or more, where those of the name count "
        "three times. Each tool is paired with at most five that are listed before it."
    ),
)
REPEATED_NOTE = Rule(
    id="repeated-note",
    severity="warning",
    summary="Most tools of a server share a sentence",
    explanation=(
        "It costs tokens on every tool. The sentence is ignored when tools are scored and compared."
    ),
)
REPEATED_DEFS = Rule(
    id="repeated-defs",
    severity="warning",
    summary="Three or more tools carry the same $defs",
    explanation="Each tool is sent with its whole schema, so every copy costs tokens.",
)
MALFORMED_TOOL = Rule(
    id="malformed-tool",
    severity="warning",
    summary="Gemini CLI would reject a definition",
    explanation="It would then load no tool of that server.",
)
DUPLICATE_NAME = Rule(
    id="duplicate-name",
    severity="warning",
    summary="A server lists one name twice",
    explanation="Only the last of the two tools is sent.",
)
LOW_SCORE = Rule(
    id="low-score",
    severity="error",
    summary="A tool scores less than --min-score",
    explanation="`lint --verbose` gives a remedy for each lost point.",
)
LINT_RULES = {
    rule.id: rule
    for rule in (
        TOO_MANY_TOOLS,
        IDENTICAL_DESCRIPTIONS,
        SIMILAR_TOOLS,
        REPEATED_NOTE,
        REPEATED_DEFS,
        MALFORMED_TOOL,
        DUPLICATE_NAME,
        LOW_SCORE,
    )
}
