"""Markdown for a job summary or a pull request."""

import re
from collections.abc import Iterable, Sequence

from mcpbudget.core.source import display_place
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import harmless
from mcpbudget.report.summary import (
    all_findings,
    as_one,
    by_cause,
    instructions_cell,
    server_cells,
    verdict,
)
from mcpbudget.rules.finding import Finding, Result

_MARKUP = re.compile(
    r"[\\`*\[\]|~$#!]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore, unless it is inside a word
    r"|:(?=//)|(?<=www)\."  # what would make a link of an address
    r"|@"  # a mention
)


def render(result: Result, profiles: Sequence[Result] = ()) -> str:
    blocks = ["## MCP tools"]
    for checked in (*result.parts, *profiles):
        blocks.append(escape(verdict(checked)))
    for part in result.parts:
        if part.step and part.prediction.servers:
            blocks.append(f"### {escape(part.step)}")
        blocks.append(_servers(part.prediction))
    found = all_findings(result)
    for profile in profiles:
        found += profile.findings
    blocks.append(findings(found))
    return paragraphs(*blocks)


def _servers(prediction: Prediction) -> str:
    heading = ("Server", "From", "Tools", "Tokens")
    ordered = prediction.heaviest_first()
    if not prediction.instruction_tokens:
        return table(heading, [server_cells(server) for server in ordered])
    rows = [(*server_cells(server), instructions_cell(server)) for server in ordered]
    return table((*heading, "Instructions"), rows)


def findings(found: Iterable[Finding]) -> str:
    rows = []
    for group in by_cause(found):
        finding = as_one(group)
        message = "; ".join((finding.message, *finding.details))
        place = listing(display_place(member.location) for member in group if member.location)
        rows.append((str(finding.severity), finding.rule, message, place, finding.fix))
    return table(("Severity", "Rule", "Finding", "Place", "Fix"), rows)


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table with its cells escaped, or nothing if there are no rows."""
    if not rows:
        return ""
    lines = [_table_line(heading), _table_line(["---"] * len(heading))]
    for row in rows:
        lines.append(_table_line(escape(cell) for cell in row))
    return "\n".join(lines)


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def escape(text: str) -> str:
    """Untrusted text in a form that is rendered as it is, never as markup or HTML."""
    text = _MARKUP.sub(r"\\\g<0>", harmless(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
