"""The Python API. Its types are separate from the internal ones, so that they can stay stable."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from mcpbudget.checks.paths import survey
from mcpbudget.core.errors import UserError
from mcpbudget.project import Limits, open_project
from mcpbudget.report import json

__all__ = ["Finding", "Report", "Server", "Tool", "UserError", "check"]

_Record = TypeVar("_Record", "Server", "Tool", "Finding")


@dataclass(frozen=True)
class Server:
    """An MCP server that is configured in settings or in an extension."""

    name: str
    origin: str
    status: Literal["loaded", "unknown", "failed", "off"]
    tool_count: int | None


@dataclass(frozen=True)
class Tool:
    """A tool of an MCP server. If Gemini CLI does not load it, `reason` says why."""

    server: str
    name: str
    gemini_name: str
    loaded: bool
    reason: str | None
    estimated_tokens: int | None


@dataclass(frozen=True)
class Finding:
    """A problem that a rule found, with its place and its fix."""

    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    fix: str
    file: str | None
    line: int | None
    column: int | None
    server: str | None


@dataclass(frozen=True)
class Report:
    """The result of `check`. `ok` is true where the command would exit with status 0."""

    ok: bool
    mcp_tools: int
    exact: bool
    estimated_tokens: int
    servers: tuple[Server, ...]
    tools: tuple[Tool, ...]
    builtin_tools: tuple[str, ...]
    findings: tuple[Finding, ...]
    json: dict[str, Any] = field(repr=False)  # as `check --format json` prints it


def check(
    path: str | os.PathLike[str] = ".",
    *,
    profile: str | None = None,
    budget: int | None = None,
    max_tokens: int | None = None,
    strict: bool = False,
    isolated: bool = False,
    workflows: bool = False,
) -> Report:
    """Checks a project folder, a settings file, a workflow or an extension's manifest.

    No server is started and nothing is written.
    Raises `UserError` where the command would exit with status 2.
    """
    project = open_project(Path(path), isolated=isolated, may_ask_gemini=False)
    limits = Limits(budget=budget, max_tokens=max_tokens, strict=strict)
    result = survey(project, profile, limits, workflows=workflows)
    report = json.report(result)
    totals = report["totals"]
    return Report(
        ok=report["ok"],
        mcp_tools=totals["mcp_tools"],
        exact=totals["exact"],
        estimated_tokens=totals["estimated_tokens"],
        servers=_records(Server, report["servers"]),
        tools=_records(Tool, report["tools"]),
        builtin_tools=tuple(report["builtin_tools"]),
        findings=_records(Finding, report["findings"]),
        json=report,
    )


def _records(kind: type[_Record], rows: list[dict[str, Any]]) -> tuple[_Record, ...]:
    """Makes a record of each row of the JSON report, from the keys that it has fields for."""
    return tuple(kind(**{field.name: row[field.name] for field in fields(kind)}) for row in rows)
