"""The command line: a thin module per command."""

import gc
import sys
from itertools import chain

from mcpbudget.cli import streams

COMMANDS_BY_JOB = {
    "See what is sent": ("check", "tools", "probe", "watch"),
    "Carry only what a task needs": ("use", "status", "run", "shell-init"),
    "Make profiles": ("init", "suggest", "edit", "profiles"),
    "Find the cause of an error": ("explain", "bisect", "verify", "rules"),
    "Judge how well tools are chosen": ("lint", "trial"),
}
COMMANDS = list(chain.from_iterable(COMMANDS_BY_JOB.values()))

# Imports and parsing make many objects and little garbage, so Python's default of 700 is wasteful.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    streams.replace_closed()
    try:
        _dispatch()
    finally:
        streams.drop_unwritable()
        gc.freeze()  # the process is ending, so a last collection would only delay that


def _dispatch() -> None:
    # A shell runs this before every prompt, so it cannot wait for the option parser to load.
    if sys.argv[1:] == ["status", "--prompt"]:
        from mcpbudget.cli.prompt import print_profile_name

        print_profile_name()
        return
    from mcpbudget.cli.app import run_command

    run_command()
