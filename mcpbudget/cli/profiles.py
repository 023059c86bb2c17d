from typing import Annotated

from typer import Argument, Exit

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs.profile_checks import check_profile, summarize_profiles
from mcpbudget.profiles.current import active, named_profile
from mcpbudget.project import Project, probe_everything
from mcpbudget.report import profiles as report


def profiles(
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="Show this one.", autocompletion=complete_profile),
    ] = None,
    *,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List the profiles with their counts, or show one.

    \b
    Examples:
      mcpbudget profiles
      mcpbudget profiles review
    """
    project = scope.project()
    probe_everything(project, prober.when(probe))
    if name:
        _show_one(project, name, limits, format)
        return
    found = active(project)
    name = found.name if found else None
    summaries = summarize_profiles(project, limits)
    if format == "json":
        show(report.list_as_json(summaries, name))
    else:
        show(report.list_as_text(summaries, name, style()))


def _show_one(project: Project, name: str, limits: LimitOptions, format: str) -> None:
    profile = named_profile(project, name)
    result = check_profile(project, profile, limits)
    if format == "json":
        show(report.one_as_json(profile, result))
    else:
        show(report.one_as_text(profile, result, style()))
    if not result.ok:
        raise Exit(1)
