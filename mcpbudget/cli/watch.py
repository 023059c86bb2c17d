from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.cli.options import AsProfile, Format, LimitOptions, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs import watching
from mcpbudget.report import watches as report
from mcpbudget.rules.finding import Result


def watch(
    path: Annotated[
        Path | None, Argument(metavar="[PATH]", help="A project folder or a settings file.")
    ] = None,
    *,
    probe: Annotated[
        bool, Option("--probe", help="Probe each server that is new or starts differently.")
    ] = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check again whenever a file that matters changes.

    \b
    Examples:
      mcpbudget watch
      mcpbudget watch --probe
      mcpbudget watch --format json
    """
    if str(path) == "-":
        raise BadParameter("stdin cannot be watched; name a file")
    outcomes = watching.checks(scope.project(path), profile, limits, prober.when(probe))
    previous = None
    for number, outcome in enumerate(outcomes):
        if format == "json":
            show(report.as_json(outcome, previous))
        else:
            show(report.as_text(outcome, previous, style()))
        if isinstance(outcome, Result):
            previous = outcome
        if number == 0:
            tell("Watching for changes. Ctrl-C stops.")
