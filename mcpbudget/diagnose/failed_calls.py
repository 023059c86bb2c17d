"""Counts the failed tool calls in a project's chats, by tool and cause.

An error may quote arguments and replies, so only its kind is kept, and never its text.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini.history import distinct_calls

_LONGEST_NAME = 200
_MOST_GROUPS = 10_000
_SEARCHED_CHARACTERS = 20_000


@dataclass(frozen=True, kw_only=True)
class CallCause:
    id: str
    sign: str  # a regular expression for the start of the error
    advice: str


CALL_CAUSES = (
    CallCause(
        id="bad-arguments",
        sign=r"params\S* must ",
        advice="The model's arguments did not fit the schema. `mcpbudget lint` shows what the "
        "tool's description leaves out.",
    ),
    CallCause(
        id="no-such-tool",
        sign=r'Tool "[^"]*" not found',
        advice="The model called a tool that was not loaded. `mcpbudget tools NAME` says whether "
        "it exists.",
    ),
    CallCause(
        id="denied",
        sign=r'Tool execution (for "[^"]*" )?denied by policy',
        advice="A policy denied the call.",
    ),
    CallCause(
        id="timed-out",
        sign=r".*MCP error -32001",
        advice="The server did not answer in time. Its `timeout` is in milliseconds.",
    ),
    CallCause(
        id="disconnected",
        sign=r".*(MCP error -32000: Connection closed|Not connected(?! \w))",
        advice="The server had stopped. `mcpbudget check --probe` shows whether it starts.",
    ),
    CallCause(
        id="server-error",
        sign=r"MCP tool '[^']*' reported tool error",
        advice="The server answered with an error of its own, which the chat has in full.",
    ),
)
UNKNOWN_CAUSE = CallCause(
    id="unknown", sign="", advice="The error is of no known kind, or too long to read."
)


@dataclass(frozen=True, kw_only=True)
class FailedCalls:
    groups: Counter[tuple[str, CallCause]]  # by sent name and cause
    total: int  # more than the groups hold, if there were too many of them


def read_failures(paths: list[Path], damaged: list[Path]) -> FailedCalls:
    """The failed calls of MCP tools. A call that the user cancelled has not failed."""
    groups: Counter[tuple[str, CallCause]] = Counter()
    total = 0
    for call in distinct_calls(paths, damaged, status="error"):
        total += 1
        group = (str(call["name"])[:_LONGEST_NAME], cause_of(_error_text(call)))
        if group in groups or len(groups) < _MOST_GROUPS:
            groups[group] += 1
    return FailedCalls(groups=groups, total=total)


def cause_of(error: str) -> CallCause:
    for cause in CALL_CAUSES:
        if re.match(cause.sign, error[:_SEARCHED_CHARACTERS]):
            return cause
    return UNKNOWN_CAUSE


def _error_text(call: dict[str, Any]) -> str:
    for part in as_list(call.get("result")):
        reply = as_object(as_object(part).get("functionResponse"))
        error = as_object(reply.get("response")).get("error")
        if isinstance(error, str):
            return error
    return ""
