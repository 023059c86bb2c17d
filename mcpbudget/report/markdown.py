"""Markdown for a job summary or a pull request."""

import re
from collections.abc import Iterable, Sequence

from mcpbudget.core.source import display_place
from mcpbudget.report.style import harmless
from mcpbudget.report.summary import server_cells, verdict
from mcpbudget.rules.finding import Finding, Result

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word is no markup. The last three would become links or mentions.
_MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")


def render(result: Result, profiles: Sequence[Result] = ()) -> str:
    rows = [server_cells(server) for server in result.prediction.heaviest_first()]
    blocks = [
        "## MCP tools",
        *(escape(verdict(it)) for it in (result, *profiles)),
        table(("Server", "From", "Tools", "Tokens"), rows),
        findings(finding for it in (result, *profiles) for finding in it.findings),
    ]
    return "\n\n".join(filter(None, blocks))


def findings(found: Iterable[Finding]) -> str:
    rows = [
        (
            str(it.severity),
            it.rule,
            "; ".join((it.message, *it.details)),
            display_place(it.location) if it.location else "",
            it.fix,
        )
        for it in found
    ]
    return table(("Severity", "Rule", "Finding", "Place", "Fix"), rows)


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *([escape(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", harmless(text))
    return re.sub("[&<>]", lambda match: _ENTITIES[match[0]], text)
