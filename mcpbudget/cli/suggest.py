from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.cli.completion import complete_server, complete_tool
from mcpbudget.cli.editing import pick, require_terminal
from mcpbudget.cli.models import ModelOptions
from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.jobs import drafting
from mcpbudget.jobs.drafting import open_draft
from mcpbudget.report import drafts as report


def suggest(
    name: Annotated[str, Argument(metavar="NAME", help="The new profile's name.")],
    *,
    used: Annotated[
        bool, Option("--used", help="The tools that this project's chats called.")
    ] = False,
    task: Annotated[
        str | None, Option(metavar="TEXT", help="The tools that this task needs.")
    ] = None,
    ask: Annotated[
        bool, Option("--ask", help="Let a model choose for the task, in one request.")
    ] = False,
    read_only: Annotated[bool, Option("--read-only", help="Only tools with readOnlyHint.")] = False,
    guess: Annotated[
        bool, Option("--guess", help="With --read-only, also tools that seem only to read.")
    ] = False,
    servers: Annotated[
        list[str] | None,
        Option(
            "--server",
            metavar="NAME",
            help="Only this server; repeatable.",
            autocompletion=complete_server,
        ),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Not this server, tool or SERVER/TOOL; repeatable.",
            autocompletion=complete_tool,
        ),
    ] = None,
    write: Annotated[bool, Option("--write", help="Save it among the profiles.")] = False,
    edit: Annotated[
        bool, Option("--edit", help="Open it in the picker, to save it there.")
    ] = False,
    force: Annotated[bool, Option("--force", help="In saving, replace that profile.")] = False,
    everywhere: Annotated[bool, Option("--global", help="Save it for all your projects.")] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    models: ModelOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Draft a profile that fits the budget.

    \b
    Examples:
      mcpbudget suggest daily --used --write
      mcpbudget suggest review --task "review a pull request" --budget 15
      mcpbudget suggest fix --task "fix the bug in issue 7" --ask
      mcpbudget suggest look --read-only --write --global
    """
    if not (used or task or read_only or servers):
        raise BadParameter("choose at least one of --used, --task TEXT, --read-only and --server")
    if ask and not task:
        raise BadParameter("--ask needs --task TEXT")
    if models != ModelOptions() and not ask:
        raise BadParameter("the options of a model need --ask")
    if guess and not read_only:
        raise BadParameter("--guess needs --read-only")
    if edit and (write or format == "json"):
        raise BadParameter("--edit goes with neither --write nor --format json")
    if edit:
        require_terminal(f"use --write, and then `mcpbudget edit {name} --add SERVER/TOOL`")
    project = scope.project(writes=writes)
    wishes = drafting.Wishes(
        used=used,
        task=task,
        read_only=read_only,
        guess=guess,
        servers=servers or (),
        without=without or (),
        model=models.connect() if ask else None,
        max_output_tokens=models.max_output_tokens,
        everywhere=everywhere,
    )
    if wishes.model:
        tell(report.asking(wishes.model))
    suggestion = drafting.suggest(project, name, wishes, limits, prober.when(probe))
    if suggestion.lacks_chats:
        tell(report.NO_CHATS)
    if edit:
        opened = open_draft(project, suggestion, force=force)
        tell(*suggestion.draft.notes)
        pick(project, opened, limits, prober, is_draft=True)
        return
    path = None
    if write:
        path = drafting.save(project, suggestion, force=force)
        winner = drafting.hidden_by(project, path)
        if winner:
            tell(report.hidden(winner))
    if format == "json":
        show(report.as_json(suggestion, path))
    elif path:
        show(report.saved_as(suggestion, path, style()))
    else:
        print(suggestion.toml, end="", flush=True)
        tell("", report.not_saved(suggestion))
