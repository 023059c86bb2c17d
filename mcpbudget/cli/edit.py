from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.cli.completion import complete_tool
from mcpbudget.cli.editing import conclude, pick, require_terminal
from mcpbudget.cli.first_run import offer_probe
from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.core.errors import Refusal
from mcpbudget.profiles import editing
from mcpbudget.profiles.current import one_at_a_time
from mcpbudget.profiles.selector import changes_for


def edit(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="A profile, or a new one.", autocompletion=complete_profile),
    ],
    *,
    add: Annotated[
        list[str] | None,
        Option(
            metavar="SERVER/TOOL",
            help="Add a tool, or a whole SERVER.",
            autocompletion=complete_tool,
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(
            metavar="SERVER/TOOL",
            help="Drop a tool, or a whole SERVER.",
            autocompletion=complete_tool,
        ),
    ] = None,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Choose a profile's tools in a picker, or with --add and --drop.

    TOOL may be a glob, and needs no SERVER/ if only one server has it.

    \b
    Examples:
      mcpbudget edit review
      mcpbudget edit review --add github/get_issue --drop merge_pull_request
      mcpbudget edit review --add 'git/git_diff*' --drop playwright
    """
    project = scope.project(writes=writes)
    if add or drop:
        with one_at_a_time(project):
            opened = editing.open_profile(project, name, prober.when(probe), may_create=bool(add))
            changes = changes_for(opened.profile, opened.base, add or [], drop or [])
            edited = editing.save(project, opened, changes, limits)
            conclude(project, edited, limits, prober, format)
        return
    if format == "json":
        raise BadParameter("--format json needs --add or --drop")
    require_terminal(f"use `mcpbudget edit {name} --add SERVER/TOOL`, or --drop")
    opened = editing.open_profile(project, name, prober.when(probe), may_create=True)
    if not opened.base.servers and not opened.profile.servers:
        raise Refusal("there are no MCP servers to choose from", "add one with `gemini mcp add`")
    if not probe and offer_probe(project, opened.base, prober.timeout):
        opened = editing.open_profile(project, name, None, may_create=True)
    pick(project, opened, limits, prober)
