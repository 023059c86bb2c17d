"""Reports for CI: annotations for GitHub Actions, Markdown for a summary, and SARIF 2.1.0."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcpbudget.core import __version__
from mcpbudget.core.source import Location, display_path, display_place, whole_file
from mcpbudget.core.words import escape_commands, listing
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.report.style import harmless, paragraphs
from mcpbudget.report.summary import (
    all_findings,
    as_one,
    by_cause,
    instructions_cell,
    server_cells,
    verdict,
)
from mcpbudget.rules import RULES
from mcpbudget.rules.finding import Finding, Result, Rule

_MARKUP = re.compile(
    r"[\\`*\[\]|~$#!]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore, unless it is inside a word
    r"|:(?=//)|(?<=www)\."  # what would make a link of an address
    r"|@"  # a mention
)
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def as_github(findings: Iterable[Finding], closing: Iterable[str]) -> str:
    """A workflow command for each cause, then the closing lines as plain log output."""
    lines = [_annotation(as_one(group)) for group in by_cause(findings)]
    lines += [harmless(line) for line in closing]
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


def as_markdown(result: Result, profiles: Sequence[Result] = ()) -> str:
    blocks = ["## MCP tools"]
    blocks += [escape(verdict(checked)) for checked in (*result.parts, *profiles)]
    for part in result.parts:
        if part.step and part.prediction.servers:
            blocks.append(f"### {escape(part.step)}")
        blocks.append(_servers(part.prediction))
    return paragraphs(*blocks, findings(all_findings(result, profiles)))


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
    lines += [_table_line(escape(cell) for cell in row) for row in rows]
    return "\n".join(lines)


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def escape(text: str) -> str:
    """Untrusted text in a form that is rendered as it is, never as markup or HTML."""
    text = _MARKUP.sub(r"\\\g<0>", harmless(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_sarif(findings: Iterable[Finding], settings: Path) -> str:
    """A finding without a place is put on `settings`, since viewers drop it otherwise."""
    rules = [_rule(rule) for rule in RULES.values()]
    run = {
        "tool": {"driver": {"name": "mcpbudget", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, settings) for finding in findings],
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return escape_commands(json.dumps(log, indent=2))


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": _escape_braces(rule.summary)},
        "fullDescription": {"text": _escape_braces(rule.explanation)},
        "help": {"text": _help(rule)},
        "defaultConfiguration": {"level": rule.severity},
    }


def _help(rule: Rule) -> str:
    lines = [rule.explanation]
    if rule.before:
        lines += ["", "Before:", rule.before, "", "After:", rule.after]
    return _escape_braces("\n".join(lines))


def _result(finding: Finding, settings: Path) -> dict[str, Any]:
    location = finding.location or whole_file(settings)
    message = "\n".join((finding.message, *finding.details, f"fix: {finding.fix}"))
    physical_location = {
        "artifactLocation": {"uri": _uri(location.path)},
        "region": _region(location),
    }
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": {"text": _escape_sarif(message)},
        "locations": [{"physicalLocation": physical_location}],
    }


def _region(location: Location) -> dict[str, int]:
    """The end is the position after the last character, so an empty place ends at its start."""
    place = location.in_file
    end = place.source.at(min(place.end, len(place.source.text)))
    return {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": end.line,
        "endColumn": end.column,
    }


def _escape_sarif(text: str) -> str:
    """In a SARIF message, brackets would make a link, and braces a placeholder."""
    return _escape_braces(re.sub(r"[\\\[\]]", r"\\\g<0>", text))


def _escape_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _uri(path: Path) -> str:
    """A relative reference for a file below the working folder, and a file URI otherwise."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    if path.is_absolute():
        return path.as_uri()
    return quote(path.as_posix(), errors="surrogateescape")
