"""The command line. Each command is the file of its name, and `main` builds them."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from mcpbudget.core import streams

# Imports and parsing make many objects and little garbage, so Python's default of 700 is wasteful.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_mcpbudget() -> None:
    """`mcpbudget`."""
    _run(_dispatch)


def run_gemini(program: str | None = None) -> None:
    """`mcpbudget-gemini`. The shell hook names the `gemini` that the shell has found."""
    _run(lambda: _start_gemini(program))


def _run(command: Callable[[], None]) -> None:
    # An empty or relative entry of PYTHONPATH would have us import a cloned folder's files.
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    with suppress(OSError):  # the folder may have been deleted
        unsafe = {os.path.abspath(entry) for entry in entries if not os.path.isabs(entry)}
        sys.path[:] = [entry for entry in sys.path if entry not in unsafe]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    streams.replace_closed()
    try:
        command()
    finally:
        streams.drop_unwritable()
        gc.freeze()  # the process is ending, so a last collection would only delay that


def _start_gemini(program: str | None) -> None:
    from mcpbudget.core.programs import find_program, hand_over, starts_us
    from mcpbudget.gemini.launch import starts_chat

    args = sys.argv[1:]
    if program is None or starts_us(program):
        program = find_program("gemini", os.environ)
    if program and not starts_chat(args):
        try:
            hand_over([program, *args])
        except Exception:
            from mcpbudget.commands.console import reporting_errors

            with reporting_errors():
                raise

    from mcpbudget.commands.console import reporting_errors
    from mcpbudget.commands.hook import start

    with reporting_errors():
        start(program, args)


def _dispatch() -> None:
    # A shell runs this before every prompt, so it cannot wait for the option parser to load.
    if sys.argv[1:] == ["status", "--prompt"]:
        from mcpbudget.commands.prompt import print_profile_name

        print_profile_name()
        return
    from mcpbudget.commands.console import reporting_errors
    from mcpbudget.commands.main import run_app

    with reporting_errors():
        run_app()
