"""Hands the terminal to another program, and passes signals on to it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from types import FrameType

from mcpbudget.core.signals import catching, numbers_of

_FROM_KEYBOARD = numbers_of("SIGINT", "SIGQUIT", "SIGBREAK")


def hand_over(command: Sequence[str]) -> int:
    """Runs the command to its end, and gives its exit status as a shell would."""
    early_signals: list[int] = []
    process = None

    def pass_on(number: int, _: FrameType | None) -> None:
        if process is None:
            early_signals.append(number)
            return
        # A key press reaches the child by itself, and twice would mean "quit" to Gemini CLI.
        is_key_press = number in _FROM_KEYBOARD and _has_keyboard()
        if not is_key_press:
            process.send_signal(number)

    with catching(pass_on):
        process = subprocess.Popen(command)
        for number in early_signals:
            process.send_signal(number)
        status = process.wait()
    if status < 0:
        return 128 - status
    return status


def _has_keyboard() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
