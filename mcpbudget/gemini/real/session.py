"""Starts the real Gemini CLI, and returns the declarations of its first request."""

import json
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.secrets import Redactor
from mcpbudget.core.values import as_object
from mcpbudget.gemini.real.fake_api import FakeApi

_PROMPT = "hello"


def version_of(gemini: str, cwd: Path, env: Mapping[str, str], seconds: float) -> str:
    with Supervisor() as supervisor:
        child = supervisor.start([gemini, "--version"], cwd, env)
        deadline = time.monotonic() + seconds
        while child.ending(0.05) is None:
            supervisor.exit_if_signalled()
            if time.monotonic() > deadline:
                raise _too_slow("its version", seconds)
    if version := re.search(rb"(?m)^\d+\.\d+\.\d+[\w.+-]*", child.read()):
        return version[0].decode()
    fix = "run `gemini --version` to see why; Gemini CLI needs Node.js 20 or newer"
    raise UserError(f"{gemini} does not report a version of Gemini CLI", fix)


def first_request(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    headless: bool = False,
    seconds: float = 60,
    secrets: Sequence[str] = (),
) -> list[dict[str, Any]]:
    """Without `headless` it is an editor's session (ACP), which needs no terminal."""
    refusals: list[str] = []
    with FakeApi() as api, Supervisor() as supervisor:
        opening = ["-p", _PROMPT] if headless else ["--acp"]
        no_proxy = ",".join(filter(None, (env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1")))
        env = {**env, **api.env, "NO_PROXY": no_proxy, "no_proxy": no_proxy}
        child = supervisor.start([*command, *opening], cwd, env)
        if headless:
            child.close_input()
        threading.Thread(target=_converse, args=(child, cwd, refusals), daemon=True).start()
        deadline = time.monotonic() + seconds
        while not api.heard.wait(0.05):
            supervisor.exit_if_signalled()
            ending = "refused" if refusals else child.ending(0)
            if ending and not api.heard.wait(0.2):
                said = Redactor(secrets).text(refusals[0] if refusals else child.stderr())
                last = " ".join(said.split())[-300:]
                message = f"Gemini CLI {ending} before it sent a request" + (last and f": {last}")
                raise UserError(message, "start gemini here yourself to see why")
            if time.monotonic() > deadline:
                raise _too_slow("a request", seconds)
        return api.declarations


def _converse(child: Child, cwd: Path, refusals: list[str]) -> None:
    """Each answer is met with the next request. A headless run only has its output drained."""

    def send(number: int, method: str, **params: Any) -> None:
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        child.write(json.dumps(request).encode() + b"\n")

    send(1, "initialize", protocolVersion=1, clientCapabilities={})
    pending = b""
    while chunk := child.read():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            with suppress(ValueError):
                reply = as_object(json.loads(line))
                if "error" in reply:
                    refusals.append(str(as_object(reply["error"]).get("message")))
                elif "result" in reply and reply.get("id") == 1:
                    send(2, "session/new", cwd=str(cwd), mcpServers=[])
                elif "result" in reply and reply.get("id") == 2:
                    session = as_object(reply["result"]).get("sessionId")
                    prompt = [{"type": "text", "text": _PROMPT}]
                    send(3, "session/prompt", sessionId=session, prompt=prompt)


def _too_slow(what: str, seconds: float) -> UserError:
    message = f"timed out: Gemini CLI did not send {what} within {seconds:g} s"
    return UserError(message, "allow more time with --timeout; a server may be slow to start")
