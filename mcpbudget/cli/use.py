from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs.current import named_profile
from mcpbudget.jobs.probing import probe_everything
from mcpbudget.jobs.switching import Switcher
from mcpbudget.report import switches as report


def use(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A profile.", autocompletion=complete_profile)
    ] = None,
    *,
    off: Annotated[bool, Option("--off", help="Give back your own settings.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the diff, and write nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Switch even if over budget.")] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Switch the project to a profile, or back.

    \b
    Examples:
      mcpbudget use review
      mcpbudget use triage --dry-run
      mcpbudget use --off
    """
    if off == bool(name):
        raise BadParameter("give a profile's NAME or --off; `mcpbudget profiles` lists them")
    if scope.isolated:
        raise BadParameter("a switch has to see every layer, so it cannot be --isolated")
    project = scope.project()
    profile = named_profile(project, name) if name else None
    probe_everything(project, prober.when(probe))
    change = Switcher(project, profile, limits, force).run(prober.if_allowed, dry_run=dry_run)
    if format == "json":
        show(report.as_json(change, name, dry_run=dry_run))
    else:
        show(report.as_text(change, name, style(), dry_run=dry_run))
    if change.objections:
        raise Exit(1)
