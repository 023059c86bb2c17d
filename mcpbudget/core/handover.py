"""Hands the process over to another program."""

import errno
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from mcpbudget.core import streams
from mcpbudget.core.signals import catching, numbers_of


def hand_over(command: Sequence[str]) -> NoReturn:
    """The program gets our descriptors and signals, and its exit status is the one that counts."""
    streams.drop_unwritable()
    if sys.platform == "win32":
        import subprocess

        # Windows cannot replace a process. Keys such as Ctrl-C reach the child by themselves.
        with catching(lambda *_: None):
            sys.exit(subprocess.call(command, close_fds=False))

    # Python ignores these signals, and sets this variable where there is no locale.
    for number in numbers_of("SIGPIPE", "SIGXFSZ"):
        signal.signal(number, signal.SIG_DFL)
    is_locale_made_up = sys.flags.utf8_mode and "PYTHONUTF8" not in os.environ
    if is_locale_made_up and os.environ.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del os.environ["LC_CTYPE"]
    try:
        os.execv(command[0], list(command))
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    os.execv("/bin/sh", ["sh", *command])  # as a shell runs a script without a #! line
