import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.asking import can_ask, confirm
from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.status import status
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.core.source import display_path
from mcpbudget.profiles.current import Via, named_profile
from mcpbudget.profiles.use import Chooser
from mcpbudget.project import probe_everything
from mcpbudget.report import switches as report


def use(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A profile.", autocompletion=complete_profile)
    ] = None,
    *,
    via: Annotated[
        Via | None,
        Option(
            help="settings writes the profile into the project's settings. launch changes no "
            "file there, and applies it in `run` and the shell hook. "
            "A written profile stays written; otherwise the default is MCPBUDGET_VIA, or settings."
        ),
    ] = None,
    off: Annotated[bool, Option("--off", help="End the profile, however it is applied.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the diff, and write nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Switch even if over budget.")] = False,
    yes: Annotated[
        bool, Option("--yes", help="Agree to what a JSON profile lets run without confirmation.")
    ] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Switch the project to a profile, or back.

    On a terminal, `use` alone shows the current one.

    \b
    Examples:
      mcpbudget use review
      mcpbudget use review --via launch
      mcpbudget use triage --dry-run
      mcpbudget use --off
    """
    if not name and not off and sys.stdout.isatty() and not scope.isolated:
        status(format=format)
        return
    if off == bool(name):
        raise BadParameter("give a profile's NAME or --off; `mcpbudget profiles` lists them")
    if scope.isolated:
        raise BadParameter("a switch has to see every layer, so it cannot be --isolated")
    project = scope.project(writes=writes)
    if name:
        named_profile(project, name)  # a wrong name must not wait for a probe
    probe_everything(project, prober.when(probe))
    chooser = Chooser(
        project=project.reopened(),  # to be read once no other command is at work
        limits=limits,
        probe=prober.if_allowed,
        consent=partial(_agrees, yes=yes),
        restores=None if force or dry_run else cache(_restores),
        force=force,
        dry_run=dry_run,
    )
    outcome = chooser.use(name, via)
    if format == "json":
        show(report.as_json(outcome, dry_run=dry_run))
    else:
        show(report.as_text(outcome, project.env, style(), dry_run=dry_run))
    if outcome.objections:
        raise Exit(1)


def _agrees(approvals: Sequence[str], *, yes: bool) -> bool:
    if yes or not can_ask():
        return yes
    tell(*report.approval_lines(approvals))
    return confirm("Go ahead?")


def _restores(backup: Path) -> bool:
    if not can_ask():
        return False
    tell(
        "The record of this switch is lost. Your settings from before it are in "
        f"{display_path(backup)}, without any edit that you made since."
    )
    return confirm("Go back to them? Today's file is kept among the backups.")
