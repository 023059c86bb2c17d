"""Builds the commands."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from mcpbudget import __version__
from mcpbudget.cli import COMMANDS
from mcpbudget.cli.groups import with_groups
from mcpbudget.cli.overview import Overview
from mcpbudget.gemini import MODELLED_RELEASE


def run_app() -> None:
    app = _build_app(sys.argv[1:])
    try:
        app(prog_name="mcpbudget", windows_expand_args=False)
    finally:
        sys.stdout.flush()  # a report that cannot be written is an error


def _build_app(args: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=Overview,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = COMMANDS
    if args and args[0] in COMMANDS:
        names = [args[0]]  # building every command would take longer than a check does
    for name in names:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"mcpbudget.cli.{identifier}"), identifier)
        app.command(name)(with_groups(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mcpbudget {__version__}, modelling Gemini CLI {MODELLED_RELEASE}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Know exactly which MCP tools Gemini CLI will send, and keep them within a budget.

    \b
    Examples:
      mcpbudget check --probe    count the tools, and find what is wrong
      mcpbudget tools '*issue*'  see why a tool is missing
      mcpbudget use review       carry only what a task needs
      mcpbudget shell-init bash  have `gemini` follow the profile you choose

    Exit status: 0 fine, 1 errors found or a switch refused, 2 could not do the job.
    """
