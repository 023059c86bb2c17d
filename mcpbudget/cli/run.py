import os
import sys
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show
from mcpbudget.cli.probing import Prober
from mcpbudget.core.handover import hand_over
from mcpbudget.gemini.launch import SUBCOMMANDS, from_arguments
from mcpbudget.jobs.launching import checked_launch
from mcpbudget.jobs.probing import probe_everything
from mcpbudget.project import Project
from mcpbudget.report import launches as report
from mcpbudget.report.style import Style


def run(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME] [-- ARGS]",
            help="A profile for this launch alone, and gemini's arguments.",
            autocompletion=complete_profile,
        ),
    ] = None,
    *,
    force: Annotated[bool, Option("--force", help="Start even if the check fails.")] = False,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check, then start gemini. No settings file changes.

    \b
    Examples:
      mcpbudget run
      mcpbudget run review
      mcpbudget run triage -- --approval-mode plan
    """
    name, args = _name_and_arguments(words or [])
    if scope.isolated or scope.headless:
        raise BadParameter("--isolated and --headless do not apply; gemini's arguments decide")
    args = [*scope.launch().arguments(), *args]
    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    project = Project(launch=from_arguments(args, os.environ, terminal=has_terminal))
    probe_everything(project, prober.when(probe))
    with checked_launch(project, name, args, limits, prober.if_allowed, force=force) as launch:
        # On stderr, since stdout is Gemini CLI's.
        show(report.as_text(launch, Style.of(sys.stderr)), to=sys.stderr)
        if not launch.may_start:
            raise Exit(1)
        raise Exit(hand_over(launch.command))


def _name_and_arguments(words: list[str]) -> tuple[str | None, list[str]]:
    """Typer drops the `--` that separates the profile's name from gemini's arguments."""
    args = []
    if "--" in sys.argv:
        args = sys.argv[sys.argv.index("--") + 1 :]
    names = words[: len(words) - len(args)]
    if not names:
        return None, args
    if len(names) > 1:
        raise BadParameter("give one profile, and put gemini's arguments after --")
    if args and args[0] in SUBCOMMANDS:
        raise BadParameter(f"a profile holds for a chat, not for `gemini {args[0]}`")
    return names[0], args
