"""The JSON report, mapped by hand: its fields are a contract (`schemas/report.schema.json`)."""

import json
from collections.abc import Sequence
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import Location, display_path
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.rules.finding import Finding, Result

SCHEMA_VERSION = 1


def dumps(fields: dict[str, Any], *, one_line: bool = False) -> str:
    """A line for each item of a list, which keeps a report easy to read and to grep."""
    fields = {"schema_version": SCHEMA_VERSION, **fields}
    if one_line:
        return json.dumps(fields)

    def member(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'  "{key}": {member(it)}' for key, it in fields.items()) + "\n}"


def report(result: Result, profiles: Sequence[Result] = ()) -> dict[str, Any]:
    prediction = result.prediction
    return {
        "schema_version": SCHEMA_VERSION,
        "ok": all(it.ok for it in (result, *profiles)),
        "gemini_cli": MODELLED_RELEASE,
        "profile": result.profile,
        "budget": {"tools": result.budget.tools, "tokens": result.budget.tokens},
        "totals": totals(prediction),
        "servers": [server(it) for it in prediction.heaviest_first()],
        "tools": [tool(it) for it in prediction.tools],
        "builtin_tools": prediction.builtins,
        "findings": [finding(it) for it in result.findings],
        **({"profiles": [report(it) for it in profiles]} if profiles else {}),
    }


def totals(prediction: Prediction) -> dict[str, Any]:
    return {
        "mcp_tools": len(prediction.loaded),
        "exact": prediction.exact and prediction.setup.starts,
        "declaration_chars": sum(it.chars for it in prediction.loaded),
        "estimated_tokens": prediction.tokens,
    }


def server(it: ServerOutcome) -> dict[str, Any]:
    exact = it.status not in ("bounded", "unknown")
    catalog, failure, off = it.knowledge.catalog, it.knowledge.failure, it.configured.off
    return {
        "name": it.name,
        "origin": it.configured.origin,
        "status": "loaded" if it.status == "bounded" else it.status,
        "exact": exact,
        "tool_count": None if it.status == "unknown" else len(it.loaded),
        "offered": len(it.tools) if catalog else None,
        "estimated_tokens": it.tokens if exact else None,
        "reason": off.text if off else failure.cause if failure else None,
        "source": catalog.source if catalog else None,
    }


def tool(it: ToolOutcome) -> dict[str, Any]:
    return {
        "server": it.server,
        "name": it.name,
        "gemini_name": it.gemini_name,
        "loaded": it.loaded,
        "reason": it.reason and it.reason.text,
        "reason_code": it.reason and it.reason.code,
        **place(it.reason.location if it.reason else None),
        "declaration_chars": it.chars if it.offered else None,
        "estimated_tokens": it.tokens if it.offered else None,
        "read_only": it.offered and it.offered.read_only,
    }


def finding(it: Finding) -> dict[str, Any]:
    return {
        "rule": it.rule,
        "severity": it.severity,
        "message": it.message,
        "fix": it.fix,
        **place(it.location),
        "server": it.server,
        "fixable": it.autofix and ("safe" if it.autofix.safe else "unsafe"),
        "details": list(it.details),
    }


def error(it: UserError) -> dict[str, Any]:
    return {"message": hide_tokens(it.message), "fix": hide_tokens(it.fix), **place(it.location)}


def place(location: Location | None) -> dict[str, Any]:
    if location is None:
        return {"file": None, "line": None, "column": None}
    return {"file": display_path(location.path), "line": location.line, "column": location.column}
