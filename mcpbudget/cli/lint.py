from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.completion import complete_server
from mcpbudget.cli.options import AsProfile, ProbeFirst, Scope, Strict
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.words import listing
from mcpbudget.jobs import gathering
from mcpbudget.lint import lint as lint_tools
from mcpbudget.report import lint as report


def lint(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A tools/list to score instead; - is stdin.")
    ] = None,
    *,
    server: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this server's tools.", autocompletion=complete_server),
    ] = None,
    profile: AsProfile = None,
    min_score: Annotated[
        int | None, Option(min=0, max=100, metavar="N", help="Fail if a tool scores less.")
    ] = None,
    strict: Strict = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show every lost point.")] = False,
    probe: ProbeFirst = False,
    format: Annotated[
        Literal["text", "json", "github", "markdown"], Option(help="How to report.")
    ] = "text",
    prober: Prober,
    scope: Scope,
) -> None:
    """Score tool descriptions, and find tools that read alike.

    The scores are heuristics, not measured accuracy.

    \b
    Examples:
      mcpbudget lint
      mcpbudget lint --server github --verbose
      mcpbudget lint tools.json --min-score 60
    """
    if file and (server or profile or probe):
        raise BadParameter("FILE does not go with --server, --profile or --probe")
    if file:
        found = gathering.from_file(file)
    else:
        found = gathering.from_project(scope.project(), server or [], profile, prober.when(probe))
    if found.undescribed:
        names = listing(found.undescribed)
        tell(f"Not scored, since their descriptions are not known: {names}. Add --probe.")
    result = lint_tools(found.tools, found.locations, min_score)
    ok = not any(strict or finding.severity == "error" for finding in result.findings)
    if format == "json":
        show(report.as_json(result, ok=ok))
    elif format == "github":
        show(report.as_github(result))
    elif format == "markdown":
        show(report.as_markdown(result, verbose=verbose))
    else:
        show(report.as_text(result, style(), verbose=verbose))
    if not ok:
        raise Exit(1)
