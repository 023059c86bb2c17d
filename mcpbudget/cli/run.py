import os
import sys
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli import hooked
from mcpbudget.cli.completion import complete_tool
from mcpbudget.cli.options import LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show
from mcpbudget.cli.probing import Prober
from mcpbudget.core.handover import hand_over
from mcpbudget.gemini.launch import from_arguments, starts_chat, subcommand
from mcpbudget.gemini.program import find_gemini
from mcpbudget.jobs.launching import checked_launch
from mcpbudget.jobs.probing import probe_everything
from mcpbudget.jobs.remembering import chosen_name
from mcpbudget.profiles.adjustments import Adjustments
from mcpbudget.project import Project
from mcpbudget.report import launches as report
from mcpbudget.report.hooks import ShellName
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
    added: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="SERVER/TOOL",
            help="Add a tool to the profile for this launch.",
            autocompletion=complete_tool,
        ),
    ] = None,
    removed: Annotated[
        list[str] | None,
        Option(
            "--without",
            metavar="SERVER/TOOL",
            help="Leave a tool out of this launch.",
            autocompletion=complete_tool,
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Start even if the check fails.")] = False,
    hook: Annotated[ShellName | None, Option(hidden=True)] = None,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check, then start gemini. No settings file changes.

    Without a NAME, the profile is the one that `use` chose.

    \b
    Examples:
      mcpbudget run
      mcpbudget run review
      mcpbudget run review --with github/merge_pull_request
      mcpbudget run triage -- --approval-mode plan
    """
    name, args = _name_and_arguments(words or [])
    if scope.isolated or scope.headless:
        raise BadParameter("--isolated and --headless do not apply; gemini's arguments decide")
    if name is None and not starts_chat(args):
        raise Exit(hand_over([find_gemini(os.environ), *args]))
    args = [*scope.launch().arguments(), *args]
    flags = from_arguments(args, os.environ, terminal=os.isatty(0) and os.isatty(1))
    if hook:
        raise Exit(hooked.start(args, flags, hook, prober))
    project = Project(launch=flags)
    name = name or chosen_name(project)
    adjustments = Adjustments(added=added or [], removed=removed or [])
    probe_everything(project, prober.when(probe))
    with checked_launch(
        project, name, args, limits, prober.if_allowed, force=force, adjustments=adjustments
    ) as launch:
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
    if subcommand(args):
        raise BadParameter(f"a profile holds for a chat, not for `gemini {subcommand(args)}`")
    return names[0], args
