"""SARIF 2.1.0, for code scanning."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcpbudget import __version__
from mcpbudget.core.source import whole_file
from mcpbudget.rules import RULES
from mcpbudget.rules.finding import Finding


def render(findings: Iterable[Finding], settings: Path) -> str:
    """A finding without a place is put on `settings`, since viewers drop it otherwise."""
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.explanation},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in RULES.values()
    ]
    run = {
        "tool": {"driver": {"name": "mcpbudget", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, settings) for finding in findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, settings: Path) -> dict[str, Any]:
    place = finding.location or whole_file(settings)
    text = "\n".join((finding.message, *finding.details, f"fix: {finding.fix}"))
    # Brackets would make a link, and braces a placeholder.
    text = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))
    physical = {
        "artifactLocation": {"uri": _uri(place.path)},
        "region": {"startLine": place.line, "startColumn": place.column},
    }
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": physical}],
    }


def _uri(path: Path) -> str:
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
