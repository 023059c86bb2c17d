"""Child processes that do not outlive us, however we end."""

import math
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType

import psutil

from mcpbudget.core.programs import spawnable
from mcpbudget.core.signals import catching

if sys.platform == "win32":
    from mcpbudget.core import windows

_CHUNK_BYTES = 2**16
_STDERR_BYTES_KEPT = 16_384
_GRACE_SECONDS = 0.5
_KILL_ROUNDS = 5
_KILL_ROUND_SECONDS = 0.3
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PR_SET_CHILD_SUBREAPER = 36


class Child:
    """A process in a group of its own. The end of its error output is kept.

    After `stderr_limit` bytes, the rest of that output is read only once the process is to end.
    """

    def __init__(
        self,
        command: Sequence[str],
        cwd: str | Path,
        env: Mapping[str, str],
        stderr_limit: float = math.inf,
    ) -> None:
        flags = 0
        if sys.platform == "win32":
            env = {name.upper(): value for name, value in env.items()}  # `Path` replaces `PATH`
            flags = windows.CREATE_SUSPENDED  # so that it starts nothing before it is in the job
        self.process = subprocess.Popen(
            spawnable(command, env, cwd),
            cwd=cwd,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            creationflags=flags,
        )
        if sys.platform == "win32":
            self._job = windows.Job(self.process.pid)
            psutil.Process(self.process.pid).resume()
        self._writing = threading.Lock()
        self.is_stderr_full = False
        self._stderr = b""
        self._stderr_room = stderr_limit
        self._is_ending = threading.Event()
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def read(self) -> bytes:
        """Waits for the next piece of output. It is empty when the output has ended."""
        assert self.process.stdout
        return self.process.stdout.read(_CHUNK_BYTES) or b""

    def write(self, data: bytes) -> None:
        """Ignores a closed input: the caller learns that the process is gone from `read`."""
        assert self.process.stdin
        with self._writing, suppress(OSError, ValueError):
            self.process.stdin.write(data)

    def close_input(self) -> None:
        """Leaves it open during a write, which could otherwise reach the next child's pipe."""
        assert self.process.stdin
        self._is_ending.set()
        if self._writing.acquire(blocking=False):
            self.process.stdin.close()
            self._writing.release()

    def close_output(self) -> None:
        """For the thread that reads, once it has finished."""
        assert self.process.stdout
        self.process.stdout.close()

    def ending(self, patience: float = 0.5) -> str | None:
        """How the process ended, or None if it still runs after `patience` seconds."""
        try:
            status = self.process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        self._is_ending.set()
        self._stderr_reader.join(patience)
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}"

    def stderr(self) -> str:
        """The last error output, without terminal codes."""
        kept = self._stderr
        if len(kept) == _STDERR_BYTES_KEPT:
            # The first line is cut, and a part of a secret would not be recognised and masked.
            _, _, kept = kept.partition(b"\n")
        if self.is_stderr_full and not self._is_ending.is_set():
            kept, _, _ = kept.rpartition(b"\n")  # and so is the last
        return _TERMINAL_CODE.sub("", kept.decode("utf-8", "replace"))

    def signal_group(self, number: int) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, number)

    def kill_group(self) -> None:
        if sys.platform == "win32":
            self._job.close()
        else:
            self.signal_group(signal.SIGKILL)

    def _read_stderr(self) -> None:
        assert self.process.stderr
        while chunk := self.process.stderr.read(_CHUNK_BYTES):
            self._stderr = (self._stderr + chunk)[-_STDERR_BYTES_KEPT:]
            self._stderr_room -= len(chunk)
            if self._stderr_room <= 0:
                self.is_stderr_full = True
                self._is_ending.wait()
        self.process.stderr.close()


class Supervisor:
    """On leaving, ends every process that was started inside, and their descendants.

    A signal is only noted, so whoever waits inside calls `exit_if_signalled` often. An exception
    raised by the handler could land in an import or a finaliser, and be wrapped or dropped there.
    """

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._earlier_processes: set[psutil.Process] = set()
        self._undo = ExitStack()
        self._signal: int | None = None

    def __enter__(self) -> "Supervisor":
        self._earlier_processes = _all_descendants()
        _adopt_orphans(True)
        self._undo.callback(_adopt_orphans, False)
        self._undo.enter_context(catching(self._note_signal))
        return self

    def __exit__(self, *_: object) -> None:
        with self._undo:
            self.end(self._children)
        self.exit_if_signalled()

    def start(
        self,
        command: Sequence[str],
        cwd: str | Path,
        env: Mapping[str, str],
        stderr_limit: float = math.inf,
    ) -> Child:
        self.exit_if_signalled()
        child = Child(command, cwd, env, stderr_limit)
        self._children.append(child)
        return child

    def end(self, children: Sequence[Child]) -> None:
        """Ends these children and their descendants, and leaves the other children running."""
        self._children = [child for child in self._children if child not in children]
        # They are listed first, since only Linux lets us find them once their parent has ended.
        survivors = self._leftovers()
        if self._children:  # otherwise every process is a leftover
            for child in children:
                survivors |= _family_of(child)
        _ask_to_end(children)
        for child in children:
            child.kill_group()
        for _ in range(_KILL_ROUNDS):  # a process may fork while it is being killed
            survivors |= self._leftovers()
            if not survivors:
                return
            survivors = _kill(survivors)

    def exit_if_signalled(self) -> None:
        if self._signal is not None:
            raise SystemExit(128 + self._signal)

    def _note_signal(self, number: int, _: FrameType | None) -> None:
        if self._signal is None:
            self._signal = number

    def _leftovers(self) -> set[psutil.Process]:
        """The processes that cannot belong to a running child, since they are older than each.

        Age is all that tells whose a daemon is, once it has left its parent and its group.
        """
        descendants = _all_descendants() - self._earlier_processes
        if not self._children:
            return descendants
        earliest_start = min(_start_time(child) for child in self._children)
        leftovers = set()
        for process in descendants:
            with suppress(psutil.Error):
                if process.create_time() < earliest_start:
                    leftovers.add(process)
        return leftovers


def _ask_to_end(children: Sequence[Child]) -> None:
    for child in children:
        child.close_input()
        child.signal_group(signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))


def _start_time(child: Child) -> float:
    """A child that is already gone counts as older than every process."""
    try:
        return psutil.Process(child.process.pid).create_time()
    except psutil.Error:
        return 0


def _family_of(child: Child) -> set[psutil.Process]:
    if child.process.poll() is not None:
        return set()  # its id may be another process's by now
    try:
        process = psutil.Process(child.process.pid)
        return {process, *process.children(recursive=True)}
    except psutil.Error:
        return set()


def _all_descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _kill(processes: set[psutil.Process]) -> set[psutil.Process]:
    """Kills the processes, and returns those that are still there a moment later."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    _gone, alive = psutil.wait_procs(processes, timeout=_KILL_ROUND_SECONDS)
    return set(alive)


def _adopt_orphans(adopt: bool) -> None:
    """On Linux, a daemon that a server leaves behind becomes our child instead of init's."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)
