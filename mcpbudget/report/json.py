"""The JSON report, mapped one by one: its fields are a contract (`schemas/report.schema.json`)."""

import json
from collections.abc import Sequence
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import Location, display_path
from mcpbudget.core.words import escape_commands
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.outcome import AgentOutcome, Prediction, ServerOutcome, ToolOutcome
from mcpbudget.report.summary import all_findings
from mcpbudget.rules.finding import Finding, Result

SCHEMA_VERSION = 1


def dumps(fields: dict[str, Any], *, one_line: bool = False) -> str:
    """The fields as a JSON document that starts with the schema version."""
    document = {"schema_version": SCHEMA_VERSION, **fields}
    if one_line:
        return escape_commands(json.dumps(document))
    members = [f'  "{key}": {_dump_member(value)}' for key, value in document.items()]
    return escape_commands("{\n" + ",\n".join(members) + "\n}")


def _dump_member(value: Any) -> str:
    """A list of objects gets a line for each, which keeps a report easy to read and to grep."""
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return json.dumps(value)
    lines = [f"    {json.dumps(item)}" for item in value]
    return "[\n" + ",\n".join(lines) + "\n  ]"


def report(result: Result, profiles: Sequence[Result] = ()) -> dict[str, Any]:
    """The fields of a check, with a nested report for each profile that was checked too."""
    prediction = result.prediction
    fields = {
        "schema_version": SCHEMA_VERSION,
        "ok": result.ok and all(profile.ok for profile in profiles),
        "gemini_cli": MODELLED_RELEASE,
        "release": prediction.setup.launch.release,
        "profile": result.profile,
        "budget": {"tools": result.budget.tools, "tokens": result.budget.tokens},
        "totals": {**totals(prediction), "exact": result.exact},
        "servers": [server(outcome) for outcome in prediction.heaviest_first()],
        "tools": [tool(outcome) for outcome in prediction.tools],
        "builtin_tools": prediction.builtins,
        "agents": [_agent(outcome) for outcome in prediction.agents],
        "findings": [finding(found) for found in all_findings(result)],
    }
    if result.step:
        fields["step"] = result.step
    if result.steps:
        fields["steps"] = [report(step) for step in result.steps]
    if profiles:
        fields["profiles"] = [report(profile) for profile in profiles]
    return fields


def _agent(outcome: AgentOutcome) -> dict[str, Any]:
    return {
        "name": outcome.agent.name,
        "origin": outcome.agent.origin,
        "file": display_path(outcome.agent.location.path),
        "exact": outcome.exact,
        "tools": [tool.gemini_name for tool in outcome.tools],
        "estimated_tokens": outcome.tokens,
        "servers": [server(own) for own in outcome.servers],
    }


def totals(prediction: Prediction) -> dict[str, Any]:
    setup = prediction.setup
    return {
        "mcp_tools": len(prediction.loaded),
        "exact": prediction.exact and setup.starts and not setup.discovers_tools,
        "declaration_chars": sum(outcome.chars for outcome in prediction.loaded),
        "estimated_tokens": prediction.tokens,
        "instruction_tokens": prediction.instruction_tokens,
    }


def server(outcome: ServerOutcome) -> dict[str, Any]:
    """A server's fields. What is not known stays null."""
    status, off = outcome.status, outcome.configured.off
    catalog, failure = outcome.knowledge.catalog, outcome.knowledge.failure
    is_exact = status not in ("bounded", "unknown")
    has_instructions = catalog or status in ("off", "failed")
    return {
        "name": outcome.name,
        "origin": outcome.configured.origin,
        "status": "loaded" if status == "bounded" else status,  # "exact" tells the two apart
        "exact": is_exact,
        "tool_count": None if status == "unknown" else len(outcome.loaded),
        "offered": len(outcome.tools) if catalog else None,
        "estimated_tokens": outcome.tokens if is_exact else None,
        "instruction_tokens": outcome.instruction_tokens if has_instructions else None,
        "reason": off.text if off else failure and failure.cause,
        "source": catalog and catalog.source,
    }


def tool(outcome: ToolOutcome) -> dict[str, Any]:
    """A tool's fields. What is not known stays null."""
    reason, offered = outcome.reason, outcome.offered
    return {
        "server": outcome.server,
        "name": outcome.name,
        "gemini_name": outcome.gemini_name,
        "loaded": outcome.loaded,
        "reason": reason and reason.text,
        "reason_code": reason and reason.code,
        **_place(reason.location if reason else None),
        "declaration_chars": offered and outcome.chars,
        "estimated_tokens": offered and outcome.tokens,
        "read_only": offered and offered.read_only,
    }


def finding(found: Finding) -> dict[str, Any]:
    fixable = None
    if found.autofix:
        fixable = "safe" if found.autofix.safe else "unsafe"
    return {
        "rule": found.rule,
        "severity": found.severity,
        "message": found.message,
        "fix": found.fix,
        **_place(found.location),
        "server": found.server,
        "fixable": fixable,
        "details": list(found.details),
    }


def error(failure: UserError) -> dict[str, Any]:
    return {
        "message": hide_tokens(failure.message),
        "fix": hide_tokens(failure.fix),
        **_place(failure.location),
    }


def _place(location: Location | None) -> dict[str, Any]:
    if location is None:
        return {"file": None, "line": None, "column": None}
    return {"file": display_path(location.path), "line": location.line, "column": location.column}
