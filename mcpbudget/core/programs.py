"""Finding a program that the user has installed, and handing the process over to it."""

import errno
import os
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn, TypeVar

from mcpbudget.core import streams
from mcpbudget.core.signals import catching, numbers_of

if TYPE_CHECKING:
    from subprocess import Popen

_Started = TypeVar("_Started")


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Searches PATH, but never the current folder, as Windows or a relative entry would."""
    endings = [""]
    if sys.platform == "win32":
        from mcpbudget.core.batch_files import program_endings

        endings = program_endings(env)
    for folder in map(os.path.expanduser, os.get_exec_path(env)):
        if not os.path.isabs(folder):
            continue
        # Only Python 3.12 and later try these endings on a name that has a folder.
        for ending in endings:
            path = shutil.which(os.path.join(folder, name + ending))
            if path and not starts_us(path):
                return path
    return None


def starts_us(path: str) -> bool:
    """`gemini` may be a link to `mcpbudget-gemini`, or a script that calls it."""
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(4096)
        return any(
            sign in start for sign in (b"mcpbudget-gemini", b"mcpbudget run", b"from mcpbudget.")
        )
    return False


def spawnable(
    command: Sequence[str], env: Mapping[str, str] = os.environ, cwd: str | os.PathLike[str] = "."
) -> list[str] | str:
    """What to give `subprocess`, so that the program is found and gets these very arguments."""
    if sys.platform == "win32":
        from mcpbudget.core.batch_files import command_line

        return command_line(command, env, os.fspath(cwd))
    return list(command)


def hand_over(command: Sequence[str]) -> NoReturn:
    """The program gets our descriptors and signals, and its exit status is the one that counts."""
    if sys.platform == "win32":
        # Windows cannot replace a process. Keys such as Ctrl-C reach the child by themselves.
        with catching(lambda *_: None):
            sys.exit(start_beside(command).wait())
    for number in numbers_of("SIGPIPE", "SIGXFSZ"):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    _start(command, lambda words: os.execv(words[0], words))


def start_beside(command: Sequence[str]) -> "Popen[bytes]":
    """As `hand_over`, but we go on."""
    from subprocess import Popen

    return _start(command, lambda words: Popen(spawnable(words), close_fds=False))


def _start(command: Sequence[str], start: Callable[[list[str]], _Started]) -> _Started:
    streams.drop_unwritable()
    # Python sets this variable where there is no locale.
    is_locale_made_up = sys.flags.utf8_mode and "PYTHONUTF8" not in os.environ
    if is_locale_made_up and os.environ.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del os.environ["LC_CTYPE"]
    try:
        return start(list(command))
    except OSError as error:
        if error.errno != errno.ENOEXEC or sys.platform == "win32":
            raise
    return start(["/bin/sh", *command])  # as a shell runs a script without a #! line
