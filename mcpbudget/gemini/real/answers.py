"""Starts the real Gemini CLI for one prompt, and reads whether the API accepted the request.

The run is headless, because only then does every call go through the policy. In an editor's
session (ACP), some built-in tools decide for themselves.
"""

import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.values import as_object
from mcpbudget.gemini.real.session import json_lines

_FLAGS = ("--output-format=stream-json", "-p", "Reply with the word OK. Do not call a tool.")
_POLL_SECONDS = 0.05
_LAST_OUTPUT_SECONDS = 2

_RETRY = re.compile(r"(?m)^Attempt \d+ failed(?: with status (\d{3}))?.*\n")
_FINAL_ERROR = "Error when talking to Gemini API"
_STATUS = re.compile(r"(?m)^  (?:status|code): (\d{3})\b")
_INDEX = re.compile(r"function_?declarations\[(\d{1,9})\]", re.IGNORECASE)
# Gemini CLI exits with the HTTP status, of which POSIX keeps the lowest byte.
_EXITS_FOR_400 = (400, 400 % 256)
_EXIT_WITHOUT_LOGIN = 41


@dataclass(frozen=True)
class RequestFailure:
    """Why a request got no answer. The message may still hold secrets."""

    status: int | None  # None if Gemini CLI gave none
    message: str

    @property
    def index(self) -> int | None:
        """The place of the declaration that the message names."""
        match = _INDEX.search(self.message)
        if not match:
            return None
        return int(match[1])


def error_of_request(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float
) -> RequestFailure | None:
    """None as soon as the model begins to answer. Gemini CLI's retries are not waited for."""
    has_answered = threading.Event()
    errors: list[str] = []
    with Supervisor() as supervisor:
        try:
            child = supervisor.start([*command, *_FLAGS], cwd, env)
        except OSError as error:
            fix = "run `gemini --version` to see why"
            raise UserError(f"cannot start {command[0]}: {error.strerror}", fix) from error
        child.close_input()
        reader = threading.Thread(target=_read, args=(child, has_answered, errors), daemon=True)
        reader.start()

        deadline = time.monotonic() + seconds
        while True:
            supervisor.exit_if_signalled()
            ending = child.ending(_POLL_SECONDS)
            if ending:
                child.ending(_LAST_OUTPUT_SECONDS)
                reader.join(_LAST_OUTPUT_SECONDS)
            # This comes first, since a later attempt may be answered by another model.
            retry = _RETRY.search(child.stderr())
            if retry:
                return _retried_error(retry)
            if has_answered.is_set():
                return None
            if ending:
                return _final_error(child, ending, errors)
            if time.monotonic() > deadline:
                return RequestFailure(
                    None, f"no answer within {seconds:g} s; --timeout allows more"
                )


def _read(child: Child, has_answered: threading.Event, errors: list[str]) -> None:
    for event in json_lines(child):
        if _is_from_model(event):
            has_answered.set()
        elif event.get("type") == "result" and "error" in event:
            errors.append(str(as_object(event["error"]).get("message")))
    child.close_output()


def _is_from_model(event: dict[str, Any]) -> bool:
    if event.get("type") == "result":
        # So ends a run whose reply was empty, blocked or all thought. The API did accept it.
        return event.get("status") == "error" and "error" not in event
    return event.get("type") == "tool_use" or event.get("role") == "assistant"


def _retried_error(retry: re.Match[str]) -> RequestFailure:
    if retry[1]:
        return RequestFailure(int(retry[1]), retry[0])
    return RequestFailure(None, retry[0])


def _final_error(child: Child, ending: str, errors: list[str]) -> RequestFailure:
    output = child.stderr()
    if child.process.returncode == _EXIT_WITHOUT_LOGIN and not errors:
        return RequestFailure(None, "Gemini CLI could not log in; start gemini yourself to see why")
    if not errors:
        last_line = output.strip().rpartition("\n")[2]
        return RequestFailure(None, f"Gemini CLI {ending} without an answer. {last_line}")
    if child.process.returncode in _EXITS_FOR_400:
        return RequestFailure(400, errors[0])
    # Earlier lines may be about the request that picks a model.
    _, _, report = output.partition(_FINAL_ERROR)
    status = _STATUS.search(report)
    if status:
        return RequestFailure(int(status[1]), errors[0])
    return RequestFailure(None, errors[0])
