"""SARIF 2.1.0, for code scanning."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcpbudget import __version__
from mcpbudget.core.build_logs import escape_commands
from mcpbudget.core.source import Location, whole_file
from mcpbudget.rules import RULES
from mcpbudget.rules.finding import Finding, Rule

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def render(findings: Iterable[Finding], settings: Path) -> str:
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
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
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
        "message": {"text": _escape(message)},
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


def _escape(text: str) -> str:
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
