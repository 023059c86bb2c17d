"""The JSON report, mapped one by one: its fields are a contract (`schemas/report.schema.json`)."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import Location, display_path
from mcpbudget.core.words import escape_commands
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.report.summary import all_findings
from mcpbudget.rules.finding import Finding, Result

if TYPE_CHECKING:
    from mcpbudget.gemini.outcome import AgentOutcome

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


def _agent(outcome: "AgentOutcome") -> dict[str, Any]:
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
    is_exact = outcome.status not in ("bounded", "unknown")
    fields: dict[str, Any] = {
        "name": outcome.name,
        "origin": outcome.configured.origin,
        "status": outcome.status,
        "exact": is_exact,
        "tool_count": None,
        "offered": None,
        "estimated_tokens": None,
        "instruction_tokens": None,
        "reason": None,
        "source": None,
    }
    if outcome.status == "bounded":
        fields["status"] = "loaded"  # the report tells the two apart by "exact"
    if outcome.status != "unknown":
        fields["tool_count"] = len(outcome.loaded)
    if is_exact:
        fields["estimated_tokens"] = outcome.tokens
    if outcome.knowledge.catalog or outcome.status in ("off", "failed"):
        fields["instruction_tokens"] = outcome.instruction_tokens
    if outcome.knowledge.catalog:
        fields["offered"] = len(outcome.tools)
        fields["source"] = outcome.knowledge.catalog.source
    if outcome.configured.off:
        fields["reason"] = outcome.configured.off.text
    elif outcome.knowledge.failure:
        fields["reason"] = outcome.knowledge.failure.cause
    return fields


def tool(outcome: ToolOutcome) -> dict[str, Any]:
    """A tool's fields. What is not known stays null."""
    fields: dict[str, Any] = {
        "server": outcome.server,
        "name": outcome.name,
        "gemini_name": outcome.gemini_name,
        "loaded": outcome.loaded,
        "reason": None,
        "reason_code": None,
        **_place(None),
        "declaration_chars": None,
        "estimated_tokens": None,
        "read_only": None,
    }
    if outcome.reason:
        fields["reason"] = outcome.reason.text
        fields["reason_code"] = outcome.reason.code
        fields.update(_place(outcome.reason.location))
    if outcome.offered:
        fields["declaration_chars"] = outcome.chars
        fields["estimated_tokens"] = outcome.tokens
        fields["read_only"] = outcome.offered.read_only
    return fields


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
