"""Starts the real Gemini CLI, and returns the declarations of its first request."""

import json
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.secrets import Redactor
from mcpbudget.core.values import as_object, json_object
from mcpbudget.real.fake_api import FakeApi
from mcpbudget.real.installed import timeout_error

_PROMPT = "hello"
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.2  # for a request that was sent just before Gemini CLI stopped
_ERROR_OUTPUT_SHOWN = 300  # characters, from the end

# The ids of the three ACP requests that lead to a prompt, in order.
_INITIALIZE_ID = 1
_NEW_SESSION_ID = 2
_PROMPT_ID = 3


def first_request(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    headless: bool = False,
    seconds: float = 60,
    secrets: Sequence[str] = (),
) -> list[dict[str, Any]]:
    """Runs Gemini CLI until it sends a prompt to the fake API, and returns the tools in it.

    Without `headless`, it is driven as an editor does (ACP), which needs no terminal.
    `secrets` are masked if its error output has to be quoted.
    """
    mode_flags = ["-p", _PROMPT] if headless else ["--acp"]
    acp_errors: list[str] = []
    with FakeApi() as api, Supervisor() as supervisor:
        child = supervisor.start([*command, *mode_flags], cwd, _environment(env, api))
        if headless:
            child.close_input()
        threading.Thread(target=_drive_session, args=(child, cwd, acp_errors), daemon=True).start()

        deadline = time.monotonic() + seconds
        while not api.heard.wait(_POLL_SECONDS):
            supervisor.exit_if_signalled()
            ending = child.ending(0)
            if acp_errors:
                ending = "refused"
            if ending and not api.heard.wait(_GRACE_SECONDS):
                raise _early_end_error(ending, child, acp_errors, secrets)
            if time.monotonic() > deadline:
                raise timeout_error("a request", seconds)
        return api.declarations


def _environment(env: Mapping[str, str], api: FakeApi) -> dict[str, str]:
    """Points Gemini CLI at the fake API, and past any proxy on the way there."""
    no_proxy = ",".join(filter(None, [env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1"]))
    return {**env, **api.env, "NO_PROXY": no_proxy, "no_proxy": no_proxy}


def _drive_session(child: Child, cwd: Path, errors: list[str]) -> None:
    """Opens an ACP session and sends the prompt. Error replies are added to `errors`.

    The input of a headless run is closed, so there this only drains the output.
    """
    _send(child, _INITIALIZE_ID, "initialize", protocolVersion=1, clientCapabilities={})
    for reply in json_lines(child):
        if "error" in reply:
            errors.append(str(as_object(reply["error"]).get("message")))
        elif "result" in reply and reply.get("id") == _INITIALIZE_ID:
            _send(child, _NEW_SESSION_ID, "session/new", cwd=str(cwd), mcpServers=[])
        elif "result" in reply and reply.get("id") == _NEW_SESSION_ID:
            session_id = as_object(reply["result"]).get("sessionId")
            prompt = [{"type": "text", "text": _PROMPT}]
            _send(child, _PROMPT_ID, "session/prompt", sessionId=session_id, prompt=prompt)


def _send(child: Child, request_id: int, method: str, **params: Any) -> None:
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    child.write(json.dumps(request).encode() + b"\n")


def json_lines(child: Child) -> Iterator[dict[str, Any]]:
    """What the child prints, until its output ends. A line that is not JSON is empty."""
    unfinished_line = b""
    for chunk in iter(child.read, b""):
        *lines, unfinished_line = (unfinished_line + chunk).split(b"\n")
        yield from map(json_object, lines)


def _early_end_error(
    ending: str, child: Child, acp_errors: list[str], secrets: Sequence[str]
) -> UserError:
    output = acp_errors[0] if acp_errors else child.stderr()
    masked = Redactor(secrets).text(output)
    one_line = " ".join(masked.split())
    message = f"Gemini CLI {ending} before it sent a request"
    if one_line:
        message += f": {one_line[-_ERROR_OUTPUT_SHOWN:]}"
    return UserError(message, "start gemini here yourself to see why")
