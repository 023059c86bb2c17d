"""The reports of `explain`."""

from typing import Any

from mcpbudget.core.words import count, listing
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.failed_calls import FailedCalls
from mcpbudget.gemini.known_errors import KnownError
from mcpbudget.jobs.explaining import Candidate, Declaration, Explanation
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.json import dumps
from mcpbudget.report.style import Style

_MOST_LINES = 20
_UNKNOWN = (
    "This error is unknown to mcpbudget. If requests keep failing, `mcpbudget bisect` finds out "
    "whether a tool is the cause, and which."
)
_TWO_ORDERS = (
    "In a terminal, the order depends on how fast the servers connect: the first tool is right "
    "for servers that take a few seconds. For an error from `gemini -p`, add --headless."
)
_NO_MAPPING = (
    "Check the folder and the flags, and run `mcpbudget probe`. `mcpbudget bisect` finds the tool "
    "without its number."
)


def as_text(explanation: Explanation, style: Style) -> str:
    blocks = [_error_block(error, style) for error in explanation.errors]
    if not blocks:
        blocks.append(style.wrap(_UNKNOWN))
    if explanation.servers:
        blocks.append(style.wrap(f"The error names {listing(explanation.servers)}."))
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
    name = f"{candidate.tool.server}/{candidate.tool.name}"
    if candidate.risks:
        return f"{name} (its schema has {listing(candidate.risks)})"
    return name


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"--format json lists all {len(lines):,}."]


def as_json(explanation: Explanation) -> str:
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
    fields: dict[str, Any] = {"gemini_name": candidate.sent_name, "server": None, "name": None}
    if candidate.tool:
        fields.update(server=candidate.tool.server, name=candidate.tool.name)
    return {**fields, "schema_risks": candidate.risks}


def history_as_text(failures: FailedCalls, style: Style) -> str:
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


def history_as_json(failures: FailedCalls) -> str:
    groups = []
    for (name, cause), calls in failures.groups.most_common():
        groups.append(
            {"gemini_name": name, "cause": cause.id, "calls": calls, "advice": cause.advice}
        )
    return dumps({"failed_calls": failures.total, "failures": groups})
