"""Annotations for GitHub Actions."""

from collections.abc import Iterable

from mcpbudget.report.json import place
from mcpbudget.report.style import harmless
from mcpbudget.rules.finding import Finding


def render(findings: Iterable[Finding], closing: Iterable[str]) -> str:
    return "\n".join([*map(_annotation, findings), *map(harmless, closing)])


def _annotation(finding: Finding) -> str:
    where = place(finding.location)
    fields = {"file": where["file"], "line": where["line"], "col": where["column"]}
    properties = ",".join(
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in {**fields, "title": finding.rule}.items()
        if value is not None
    )
    lines = (finding.message, *finding.details, f"fix: {finding.fix}")
    level = "notice" if finding.severity == "note" else finding.severity
    return f"::{level} {properties}::{'%0A'.join(map(_escape, lines))}"


def _escape(text: str) -> str:
    return harmless(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
