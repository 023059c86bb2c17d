"""The command line: a thin module per command."""

import sys

from mcpbudget.cli import streams

COMMANDS = """
    check tools probe use status run shell-init watch profiles init suggest edit lint trial verify
    rules explain
""".split()


def main() -> None:
    streams.replace_closed()
    try:
        _dispatch()
    finally:
        streams.drop_unwritable()


def _dispatch() -> None:
    # A shell runs this before every prompt, so it cannot wait for the option parser to load.
    if sys.argv[1:] == ["status", "--prompt"]:
        from mcpbudget.cli.prompt import print_profile_name

        print_profile_name()
        return
    from mcpbudget.cli.app import run_command

    run_command()
