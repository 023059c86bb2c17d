"""`explain`: the cause of an error."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.options import AsProfile, Format, GeminiModel, Scope
from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import source_of
from mcpbudget.core.words import count, listing
from mcpbudget.diagnose.explain import (
    Candidate,
    Declaration,
    Explanation,
    explain_error,
    failed_calls,
)
from mcpbudget.diagnose.failed_calls import FailedCalls
from mcpbudget.diagnose.known_errors import KnownError
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.history import damage_warning
from mcpbudget.project import STDIN
from mcpbudget.report.json import dumps, finding
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.report.text import findings

_MOST_BYTES = 2**18
_USAGE = "pass the error in quotes, `-` to read it from stdin, or only --history"
_MOST_LINES = 20
_MOST_FINDINGS = 5
_UNKNOWN = "This error is unknown to mcpbudget. `mcpbudget check --probe` tries every server."
_BISECT = " If requests keep failing, `mcpbudget bisect` finds out whether a tool is the cause."
_TWO_ORDERS = (
    "In a terminal, the order depends on how fast the servers connect: the first tool is right "
    "for servers that take a few seconds. For an error from `gemini -p`, add --headless."
)
_NO_MAPPING = (
    "Check the folder and the flags, and run `mcpbudget probe`. `mcpbudget bisect` finds the tool "
    "without its number."
)


def explain(
    text: Annotated[
        str, Argument(metavar="[TEXT]", help="The error as you copied it, or - for stdin.")
    ] = "",
    *,
    history: Annotated[
        bool, Option("--history", help="Group this project's failed tool calls instead.")
    ] = False,
    format: Format = "text",
    profile: AsProfile = None,
    model: GeminiModel = None,
    scope: Scope,
) -> None:
    """Name the cause of an error from Gemini CLI, and the remedy.

    It works offline and starts nothing. The exit status is 1 for an unknown error.

    \b
    Examples:
      mcpbudget explain 'tools[0].function_declarations[33].name: Invalid function name'
      mcpbudget explain - --headless < error.txt
      mcpbudget explain --history
    """
    if history:
        if text or profile:
            raise UserError("--history takes no error text and no profile", _USAGE)
        damaged: list[Path] = []
        failures = failed_calls(scope.project(), damaged)
        if damaged:
            tell(damage_warning(damaged))
        show(
            _history_as_json(failures) if format == "json" else _history_as_text(failures, style())
        )
        return
    explanation = explain_error(scope.project_with_model(model), _pasted(text), profile)
    if format == "json":
        show(_as_json(explanation))
    else:
        show(_as_text(explanation, style()))
    if not explanation.errors:
        raise Exit(1)


def _pasted(argument: str) -> str:
    data = argument.encode(errors="replace")
    if argument == "-":
        if sys.stdin.isatty():
            tell("Paste the error, then press Ctrl-D (on Windows, Ctrl-Z and Enter).")
        data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        message = f"the text is longer than {_MOST_BYTES // 1024} KiB"
        raise LimitError(message, "pass only the lines around the error")
    if not data.strip():
        raise UserError("there is no error to explain", _USAGE)
    return source_of(STDIN, data).text


def _as_text(explanation: Explanation, style: Style) -> str:
    blocks = [_error_block(error, style) for error in explanation.errors]
    if not blocks:
        blocks.append(style.wrap(_UNKNOWN + (_BISECT if explanation.is_failed_request else "")))
    if explanation.servers:
        blocks.append(style.wrap(f"The error names {listing(explanation.servers)}."))
    if explanation.findings:
        blocks += [
            "`mcpbudget check` finds this here:",
            findings(explanation.findings[:_MOST_FINDINGS], style),
        ]
    if explanation.declarations:
        blocks.append(wrapped(_declaration_lines(explanation), style))
    if explanation.suspects:
        lines = [f"  {_described(suspect)}" for suspect in explanation.suspects]
        heading = "These tools have a schema that fits the error:"
        blocks.append(wrapped([heading, *_shortened(lines)], style))
    return paragraphs(*blocks)


def _error_block(error: KnownError, style: Style) -> str:
    evidence = "not reproduced by us"
    if error.reproduced:
        evidence = f"reproduced with Gemini CLI {MODELLED_RELEASE}"
    lines = [
        style.wrap(error.cause, f"{error.id}: ", colour="bold"),
        style.wrap(error.remedy, "  fix: "),
        style.wrap(f"{error.source} ({evidence})", "  source: "),
    ]
    return "\n".join(lines)


def _declaration_lines(explanation: Explanation) -> list[str]:
    declarations = explanation.declarations
    lines = _shortened([_declaration_line(declaration) for declaration in declarations])
    if any(len(declaration.candidates) > 1 for declaration in declarations):
        lines.append(_TWO_ORDERS)
    if any(declaration.candidates for declaration in declarations):
        lines.append(_assumption(explanation))
    if any(declaration.doubt for declaration in declarations):
        lines.append(_NO_MAPPING)
    return lines


def _declaration_line(declaration: Declaration) -> str:
    if declaration.doubt:
        return f"Declaration {declaration.index} is unknown: {declaration.doubt}."
    tools = " or ".join(_described(candidate) for candidate in declaration.candidates)
    return f"Declaration {declaration.index} is {tools}."


def _assumption(explanation: Explanation) -> str:
    settings = "today's settings"
    if explanation.profile:
        settings += f" and the profile {explanation.profile}"
    return (
        f"This assumes that Gemini CLI {MODELLED_RELEASE} ran in this folder with {settings}, "
        "with the flags that you gave here, --model included, and that the same servers connected."
    )


def _described(candidate: Candidate) -> str:
    if candidate.tool is None:
        return f"the built-in {candidate.sent_name}"
    name = candidate.tool.label
    if candidate.risks:
        return f"{name} (its schema has {listing(candidate.risks)})"
    return name


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"--format json lists all {len(lines):,}."]


def _as_json(explanation: Explanation) -> str:
    declarations = []
    for declaration in explanation.declarations:
        candidates = [_candidate_fields(candidate) for candidate in declaration.candidates]
        declarations.append(
            {"index": declaration.index, "candidates": candidates, "unknown": declaration.doubt}
        )
    assumption = None
    if any(declaration.candidates for declaration in explanation.declarations):
        assumption = _assumption(explanation)
    return dumps(
        {
            "known": bool(explanation.errors),
            "errors": [_error_fields(error) for error in explanation.errors],
            "servers": explanation.servers,
            "findings": [finding(each) for each in explanation.findings],
            "declarations": declarations,
            "assumption": assumption,
            "suspects": [_candidate_fields(suspect) for suspect in explanation.suspects],
            "profile": explanation.profile,
        }
    )


def _error_fields(error: KnownError) -> dict[str, Any]:
    return {
        "id": error.id,
        "cause": error.cause,
        "fix": error.remedy,
        "source": error.source,
        "reproduced": error.reproduced,
    }


def _candidate_fields(candidate: Candidate) -> dict[str, Any]:
    return {
        "gemini_name": candidate.sent_name,
        "server": candidate.tool and candidate.tool.server,
        "name": candidate.tool and candidate.tool.name,
        "schema_risks": candidate.risks,
    }


def _history_as_text(failures: FailedCalls, style: Style) -> str:
    if not failures.total:
        return "No failed call of an MCP tool was found in this project's chats."
    rows = [("Failed", "Cause", "Tool")]
    advice = {}
    for (name, cause), calls in failures.groups.most_common():
        rows.append((f"{calls:,}", cause.id, name))
        advice[cause.id] = f"{cause.id}: {cause.advice}"
    total = f"{count(failures.total, 'call')} of MCP tools failed in this project's chats."
    if failures.total > failures.groups.total():
        total += " There are too many different tools to list them all."
    return paragraphs(style.table(rows, right=[0]), wrapped(advice.values(), style), total)


def _history_as_json(failures: FailedCalls) -> str:
    groups = [
        {"gemini_name": name, "cause": cause.id, "calls": calls, "advice": cause.advice}
        for (name, cause), calls in failures.groups.most_common()
    ]
    return dumps({"failed_calls": failures.total, "failures": groups})
