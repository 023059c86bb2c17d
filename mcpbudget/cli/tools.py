from typing import Annotated

from typer import Argument, Exit, Option

from mcpbudget.cli.completion import complete_pattern
from mcpbudget.cli.options import AsProfile, Format, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs.finding_tools import find_tools, searched
from mcpbudget.report import found_tools as report


def tools(
    pattern: Annotated[
        str,
        Argument(
            metavar="[PATTERN]",
            help="Part of a tool's or server's name, or a glob.",
            autocompletion=complete_pattern,
        ),
    ] = "",
    *,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Find tools by name and description, best first.")
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show descriptions and arguments.")
    ] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List every tool with its risk, and why any is not sent.

    \b
    Examples:
      mcpbudget tools
      mcpbudget tools 'get_*'
      mcpbudget tools --search "comment on an issue" --verbose
      mcpbudget tools github --profile review
    """
    found = find_tools(scope.project(), pattern, profile, limits, prober.when(probe))
    if search is not None:
        found = searched(found, search)
    if format == "json":
        show(report.as_json(found))
    else:
        show(report.as_text(found, style(), verbose=verbose))
    if found.errors:
        raise Exit(1)
