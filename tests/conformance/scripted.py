"""Has the real Gemini CLI call every MCP tool that it sends, and reports what became of each call.

The servers must be stubs that were started with `--calls LOG`.
"""

import json
import os
import select
import signal
import subprocess
import threading
import time
from contextlib import suppress

import psutil

from mcpbudget.real.fake_api import FakeApi

TIMEOUT_SECONDS = 180
MODEL = ("--model", "gemini-2.5-flash")  # naming one saves the request that picks a model


def call_every_tool(command, cwd, env, log, *, headless, words=("safe",), **editor):
    """By sent name, "runs", "asks" or "fails" for each of `words`, which the call has as its id.

    Without `headless` it is driven as an editor does (ACP), with the options of `converse`.
    """
    log.write_text("")
    with FakeApi() as api:
        api.turns = _turns(api, words)
        flags = ["-p", "hello"] if headless else ["--acp"]
        asked = converse([*command, *MODEL, *flags], cwd, {**env, **api.env}, **editor)
        assert api.heard.is_set(), "Gemini CLI sent no request"
        assert next(api.turns, None) is None, "Gemini CLI stopped before the last call"
    ran = [json.loads(line)["id"] for line in log.read_text().splitlines()]
    outcomes = {}
    for name in _mcp_names(api):
        outcomes[name] = [_outcome(f"{word} {name}", asked, ran) for word in words]
    return outcomes


def converse(command, cwd, env, answer="proceed_once", start_in=None, meanwhile=None):
    """Runs one prompt to its end, and returns the ids of the calls that asked for permission.

    An editor may `start_in` another folder, and something may happen before it opens the chat.
    """
    process = subprocess.Popen(
        command,
        cwd=start_in or cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    watchdog = threading.Timer(TIMEOUT_SECONDS, _kill, [process])
    watchdog.start()
    with process:
        try:
            if "--acp" in command:
                return _act_as_editor(process, cwd, answer, meanwhile)
            process.communicate()
            return []
        finally:
            watchdog.cancel()
            _kill(process)


def on_terminal(command, cwd, env, is_done, seconds=TIMEOUT_SECONDS):
    """Runs the command until it ends or `is_done(screen)`. Gives what was on the screen."""
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = {**env, "TERM": "xterm-256color"}
    process = subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **streams)
    seen = ""
    deadline = time.monotonic() + seconds
    try:
        while process.poll() is None and not is_done(seen) and time.monotonic() < deadline:
            if select.select([screen], [], [], 0.02)[0]:
                seen += os.read(screen, 65536).decode(errors="replace")
    finally:
        _kill(process)
        process.wait()
        os.close(screen)
        os.close(terminal)
    return seen


def _kill(process):
    if os.name == "nt":
        with suppress(psutil.Error):
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.Error):
                    member.kill()
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _mcp_names(api):
    return sorted(tool["name"] for tool in api.declarations if tool["name"].startswith("mcp_"))


def _turns(api, words):
    for name in _mcp_names(api):
        for word in words:
            call_id = f"{word} {name}"
            yield {"functionCall": {"id": call_id, "name": name, "args": {"id": call_id}}}
    yield {"text": "Done."}


def _outcome(call_id, asked, ran):
    if call_id not in ran:
        return "fails"
    # Gemini CLI may put the tool's name before the id.
    if any(question.endswith(call_id) for question in asked):
        return "asks"
    return "runs"


def _act_as_editor(process, cwd, answer, meanwhile):
    def send(**message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        process.stdin.flush()

    asked = []
    send(id="start", method="initialize", params={"protocolVersion": 1, "clientCapabilities": {}})
    for line in process.stdout:
        if not line.startswith(b"{"):
            continue
        message = json.loads(line)
        assert "error" not in message, message
        if message.get("method") == "session/request_permission":
            asked.append(message["params"]["toolCall"]["toolCallId"])
            send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": answer}})
        elif message.get("id") == "start":
            if meanwhile:
                meanwhile()
            send(id="session", method="session/new", params={"cwd": str(cwd), "mcpServers": []})
        elif message.get("id") == "session":
            prompt = [{"type": "text", "text": "hello"}]
            params = {"sessionId": message["result"]["sessionId"], "prompt": prompt}
            send(id="prompt", method="session/prompt", params=params)
        elif message.get("id") == "prompt":
            break
    return asked
