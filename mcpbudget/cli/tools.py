from typing import Annotated

from typer import Argument, Exit

from mcpbudget.cli.options import AsProfile, Format, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs.finding_tools import find_tools
from mcpbudget.report import found_tools as report


def tools(
    pattern: Annotated[
        str, Argument(metavar="[PATTERN]", help="Part of a tool's or server's name, or a glob.")
    ] = "",
    *,
    probe: ProbeFirst = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List every tool, and why any is not sent.

    \b
    Examples:
      mcpbudget tools
      mcpbudget tools 'get_*'
      mcpbudget tools github --profile review
    """
    found = find_tools(scope.project(), pattern, profile, limits, prober.when(probe))
    if format == "json":
        show(report.as_json(found))
    else:
        show(report.as_text(found, style()))
    if found.errors:
        raise Exit(1)
