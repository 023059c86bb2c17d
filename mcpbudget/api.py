"""The Python API. Its types are apart from the internal ones, so that they can stay stable."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from mcpbudget.core.errors import UserError
from mcpbudget.jobs import checking
from mcpbudget.project import Project
from mcpbudget.report import json

__all__ = ["Finding", "Report", "Server", "Tool", "UserError", "check"]

_Record = TypeVar("_Record", "Server", "Tool", "Finding")


@dataclass(frozen=True)
class Server:
    name: str
    origin: str
    status: Literal["loaded", "unknown", "failed", "off"]
    tool_count: int | None


@dataclass(frozen=True)
class Tool:
    server: str
    name: str
    gemini_name: str
    loaded: bool
    reason: str | None
    estimated_tokens: int | None


@dataclass(frozen=True)
class Finding:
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
) -> Report:
    """Checks a project folder or a settings file. No server is started and nothing is written.

    Raises `UserError` where the command would exit with status 2.
    """
    project = Project(Path(path), isolated=isolated)
    limits = checking.Limits(budget, max_tokens, strict)
    report = json.report(checking.check_as(project, profile, limits))
    return Report(
        report["ok"],
        report["totals"]["mcp_tools"],
        report["totals"]["exact"],
        report["totals"]["estimated_tokens"],
        _records(Server, report["servers"]),
        _records(Tool, report["tools"]),
        tuple(report["builtin_tools"]),
        _records(Finding, report["findings"]),
        report,
    )


def _records(kind: type[_Record], rows: list[dict[str, Any]]) -> tuple[_Record, ...]:
    return tuple(kind(*(row[it.name] for it in fields(kind))) for row in rows)
