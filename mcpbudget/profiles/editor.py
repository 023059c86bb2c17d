"""Stands between an editor and Gemini CLI (ACP), and gives each chat its folder's profile.

An editor may start Gemini CLI anywhere, and names the project only as it opens a chat, maybe days
later. Gemini CLI reads its policies again at that moment. So `--policy` names a folder of ours,
which is filled anew just before: with the policies in force there, and then the profile's.
"""

import json
import queue
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import spawnable
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.signals import catching
from mcpbudget.core.values import as_object, json_object
from mcpbudget.gemini.launch import split_commas
from mcpbudget.gemini.policy_files import files_in_force, paths_in_force
from mcpbudget.profiles.closure import DENY_ALL
from mcpbudget.profiles.launch import make_launch_folder
from mcpbudget.profiles.plan import launch_folder, trusted_setup, written_policies
from mcpbudget.project import Project, open_project

# Gives the policy for a chat in this project, or None if it has no profile.
PolicyFor = Callable[[Project], bytes | None]

_INTERNAL_ERROR = -32603  # in JSON-RPC


def relay(gemini: str, args: Sequence[str], project: Project, policy_for: PolicyFor) -> int:
    """Runs Gemini CLI to its end, and gives its exit status."""
    in_sandbox = project.setup.may_use_sandbox
    parent = None
    if in_sandbox:
        parent = launch_folder(project, in_sandbox=True)
        make_launch_folder(project, parent)
    folder = Path(mkdtemp(prefix="mcpbudget-", dir=parent))
    path = folder.relative_to(project.folder).as_posix() if in_sandbox else str(folder)

    def prepare(params: dict[str, Any]) -> None:
        has_servers = bool(params.get("mcpServers"))
        launch = project.launch._replace(sandbox=in_sandbox, has_editor_servers=has_servers)
        chat = open_project(Path(params["cwd"]), launch, env=project.env)
        _fill(folder, chat, policy_for(chat))

    try:
        if split_commas([path]) != (path,):
            raise UserError(f"{path} cannot be passed to Gemini CLI", "take the comma out of it")
        # Until a chat names its folder, nothing is sent.
        _fill(folder, project, DENY_ALL)
        return _Relay([gemini, f"--policy={path}", *args], prepare).run()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _fill(folder: Path, project: Project, policy: bytes | None) -> None:
    setup = trusted_setup(project)
    paths = paths_in_force(setup.settings, setup.launch)
    replaced = written_policies(project) if policy else []
    own = files_in_force(project.files, project.places, paths)
    contents = [project.files.read(path) for path in own if path not in replaced]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    for number, data in enumerate([*contents, policy]):
        if data:
            (folder / f"{number:05}.toml").write_bytes(data)


class _Relay:
    """Passes every line on as it is. Only one chat is opened at a time, after `prepare`."""

    def __init__(self, command: list[str], prepare: Callable[[dict[str, Any]], None]) -> None:
        self._prepare = prepare
        self._process = subprocess.Popen(
            spawnable(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, close_fds=False
        )
        self._openings: queue.Queue[bytes | None] = queue.Queue()
        self._awaited: object = None  # the id of the request that is opening a chat
        self._answered = threading.Event()
        self._has_ended = False
        self._editor = open(1, "wb", closefd=False)  # noqa: SIM115

    def run(self) -> int:
        threading.Thread(target=self._from_editor, daemon=True).start()
        replies = threading.Thread(target=self._from_gemini, daemon=True)
        replies.start()
        with catching(self._pass_signal):
            for line in iter(self._openings.get, None):
                self._open_chat(line)
            with suppress(OSError):
                self._gemini.close()
            replies.join()
            status = self._process.wait()
        return status if status >= 0 else 128 - status

    def _pass_signal(self, number: int, _: object) -> None:
        if sys.platform != "win32":  # there, keys such as Ctrl-C reach the child by themselves
            self._process.send_signal(number)

    @property
    def _gemini(self) -> IO[bytes]:
        assert self._process.stdin
        return self._process.stdin

    def _open_chat(self, line: bytes) -> None:
        request = json_object(line)
        try:
            self._prepare(request["params"])
        except Exception as error:  # the chat must not open with another folder's policies
            cause = error.message if isinstance(error, UserError) else type(error).__name__
            refusal = {"code": _INTERNAL_ERROR, "message": f"mcpbudget: {hide_tokens(cause)}"}
            reply = {"jsonrpc": "2.0", "id": request["id"], "error": refusal}
            _send(self._editor, json.dumps(reply).encode() + b"\n")
            return
        self._awaited = request["id"]
        self._answered.clear()
        _send(self._gemini, line)
        if not self._has_ended:
            self._answered.wait()

    def _from_editor(self) -> None:
        with suppress(OSError), open(0, "rb", closefd=False) as lines:
            for line in lines:
                message = json_object(line)
                has_folder = isinstance(as_object(message.get("params")).get("cwd"), str)
                if has_folder and "id" in message and message.get("method") != "session/list":
                    self._openings.put(line)
                else:
                    _send(self._gemini, line)
        self._openings.put(None)

    def _from_gemini(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            _send(self._editor, line)
            if not self._answered.is_set():
                message = json_object(line)
                if "method" not in message and message.get("id") == self._awaited:
                    self._answered.set()
        self._has_ended = True
        self._answered.set()
        self._openings.put(None)


def _send(stream: IO[bytes], line: bytes) -> None:
    with suppress(OSError, ValueError):  # the other side has left
        stream.write(line)
        stream.flush()
