"""Annotations for GitHub Actions."""

from collections.abc import Iterable

from mcpbudget.core.source import display_path
from mcpbudget.report.style import harmless
from mcpbudget.report.summary import as_one, by_cause
from mcpbudget.rules.finding import Finding


def render(findings: Iterable[Finding], closing: Iterable[str]) -> str:
    """A workflow command for each cause, then the closing lines as plain log output."""
    lines = [_annotation(as_one(group)) for group in by_cause(findings)]
    for line in closing:
        lines.append(harmless(line))
    return "\n".join(lines)


def _annotation(finding: Finding) -> str:
    level = "notice" if finding.severity == "note" else finding.severity
    properties = []
    if finding.location:
        properties.append(f"file={_escape_property(display_path(finding.location.path))}")
        properties.append(f"line={finding.location.line}")
        properties.append(f"col={finding.location.column}")
    properties.append(f"title={_escape_property(finding.rule)}")
    lines = [finding.message, *finding.details, f"fix: {finding.fix}"]
    message = "%0A".join(_escape(line) for line in lines)
    return f"::{level} {','.join(properties)}::{message}"


def _escape(text: str) -> str:
    return harmless(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
