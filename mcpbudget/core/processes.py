"""Child processes that do not outlive us, however we end."""

import os
import re
import shutil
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

_STDERR_KEPT = 16_384
_GRACE_SECONDS = 0.5
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SIGNALS = [getattr(signal, it) for it in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, it)]
_PR_SET_CHILD_SUBREAPER = 36


class Child:
    """A process in a group of its own, whose last words on stderr are kept."""

    def __init__(self, command: Sequence[str], cwd: str | Path, env: Mapping[str, str]) -> None:
        # Windows finds `npx.cmd` only by its full name.
        found = shutil.which(command[0], path=env.get("PATH")) if sys.platform == "win32" else None
        self.process = subprocess.Popen(
            [found or command[0], *command[1:]],
            cwd=cwd,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._stderr = b""
        self._drainer = threading.Thread(target=self._drain, daemon=True)
        self._drainer.start()

    def read(self) -> bytes:
        assert self.process.stdout
        return self.process.stdout.read(2**16) or b""

    def write(self, data: bytes) -> None:
        """A process that has closed its input shows that by ending its output."""
        assert self.process.stdin
        with suppress(OSError, ValueError):
            self.process.stdin.write(data)

    def close_input(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def ending(self, patience: float = 0.5) -> str | None:
        """How the process ended, or None if it is still running."""
        try:
            status = self.process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        self._drainer.join(patience)
        return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"

    def stderr(self) -> str:
        kept = self._stderr
        if len(kept) == _STDERR_KEPT:
            kept = kept.partition(b"\n")[2]  # the cut may have gone through a secret
        return _TERMINAL_CODE.sub("", kept.decode("utf-8", "replace"))

    def signal_group(self, number: int) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, number)

    def _drain(self) -> None:
        assert self.process.stderr
        while chunk := self.process.stderr.read(2**16):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]


class Supervisor:
    """On leaving, ends every process that was started inside, and their descendants.

    A signal is only noted, so whoever waits inside calls `exit_if_signalled` often. An exception
    raised by the handler could land in an import or a finaliser, and be wrapped or dropped there.
    """

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._undo = ExitStack()
        self._signal: int | None = None

    def __enter__(self) -> "Supervisor":
        self._strangers = set(psutil.Process().children(recursive=True))
        _adopt_orphans(True)
        self._undo.callback(_adopt_orphans, False)
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                self._undo.callback(signal.signal, number, signal.signal(number, self._on_signal))
        return self

    def start(self, command: Sequence[str], cwd: str | Path, env: Mapping[str, str]) -> Child:
        self.exit_if_signalled()
        self._children.append(Child(command, cwd, env))
        return self._children[-1]

    def __exit__(self, *_: object) -> None:
        with self._undo:
            self._end_all()
        self.exit_if_signalled()

    def exit_if_signalled(self) -> None:
        if self._signal:
            raise SystemExit(128 + self._signal)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        self._signal = self._signal or number

    def _end_all(self) -> None:
        # Listed first: where orphans are not adopted, they cannot be found afterwards.
        family = self._descendants()
        for child in self._children:
            child.close_input()
            child.signal_group(signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and any(
            it.process.poll() is None for it in self._children
        ):
            time.sleep(0.01)
        for child in self._children:
            child.signal_group(getattr(signal, "SIGKILL", signal.SIGTERM))
        for _ in range(5):  # a process may fork while it is being killed
            if not (family := family | self._descendants()):
                break
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            family = set(psutil.wait_procs(family, timeout=0.3)[1])

    def _descendants(self) -> set[psutil.Process]:
        return set(psutil.Process().children(recursive=True)) - self._strangers


def _adopt_orphans(adopt: bool) -> None:
    """On Linux, a daemon that a server leaves behind becomes our child instead of init's."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)
