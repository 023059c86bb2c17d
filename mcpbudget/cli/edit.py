from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.jobs import editing
from mcpbudget.profiles.items import changes_for
from mcpbudget.report import edits as report


def edit(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="A profile, or a new one.", autocompletion=complete_profile),
    ],
    *,
    add: Annotated[
        list[str] | None,
        Option(metavar="SERVER/TOOL", help="Add a tool, or a whole SERVER."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="SERVER/TOOL", help="Drop a tool, or a whole SERVER."),
    ] = None,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Add tools to a profile, or drop them.

    TOOL may be a glob, and needs no SERVER/ if only one server has it.

    \b
    Examples:
      mcpbudget edit review --add github/get_issue --drop merge_pull_request
      mcpbudget edit review --add 'git/git_diff*' --drop playwright
    """
    if not add and not drop:
        raise BadParameter("give --add or --drop")
    project = scope.project(writes=writes)
    opened = editing.open_profile(project, name, prober.when(probe), may_create=bool(add))
    changes = changes_for(opened.profile, opened.base, add or [], drop or [])
    edited = editing.save(project, opened, changes, limits)
    active = editing.active_with(project, edited.after.path)
    applied = None
    if active and edited.is_written:
        applied = editing.apply_again(active, limits, prober.if_allowed)
    if format == "json":
        show(report.as_json(edited, active, applied))
    else:
        show(report.as_text(edited, active, applied, style()))
    if applied and applied.objections:
        raise Exit(1)
