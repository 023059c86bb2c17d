"""`run`: hands the terminal to Gemini CLI."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from types import FrameType

from mcpbudget.core.errors import UserError

_FROM_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def find_gemini(env: Mapping[str, str]) -> str:
    if found := shutil.which("gemini", path=env.get("PATH")):
        return os.path.abspath(found)
    fix = "install it with `npm install -g @google/gemini-cli`, or add its folder to PATH"
    raise UserError("there is no gemini command on PATH", fix)


def hand_over(command: Sequence[str]) -> int:
    """Runs the command to its end, and gives its exit status as a shell would."""
    early: list[int] = []
    process = None

    def pass_on(number: int, _: FrameType | None) -> None:
        if process is None:
            early.append(number)
        # A key press reaches the child by itself, and twice would mean "quit" to Gemini CLI.
        elif not (signal.Signals(number).name in _FROM_KEYBOARD and _has_keyboard()):
            process.send_signal(number)

    with ExitStack() as undo:
        for number in (getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)):
            if signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, pass_on))
        process = subprocess.Popen(command)
        for number in early:
            process.send_signal(number)
        status = process.wait()
    return status if status >= 0 else 128 - status


def _has_keyboard() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
