"""`suggest`: drafts a profile that fits the budget."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.edit import hidden_warning, pick, require_terminal
from mcpbudget.commands.model_options import ModelOptions
from mcpbudget.commands.options import (
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    WriteConsent,
    complete_server,
    complete_tool,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, count, listing
from mcpbudget.models import Model
from mcpbudget.profiles.editing import hidden_by
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.suggest.profile import DraftOptions, Suggestion, draft_profile, open_draft, save

NO_CHATS = "Gemini CLI has no chats of this project, so only the task counts."

_MOST_TOOLS_NAMED = 20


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
    options = DraftOptions(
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
    if options.model:
        tell(_asking(options.model))
    suggestion = draft_profile(project, name, options, limits, prober.when(probe))
    if suggestion.lacks_chats:
        tell(NO_CHATS)
    if edit:
        opened = open_draft(project, suggestion, force=force)
        tell(*suggestion.draft.notes)
        pick(project, opened, limits, prober, is_draft=True)
        return
    path = None
    if write:
        path = save(project, suggestion, force=force)
        winner = hidden_by(project, path)
        if winner:
            tell(hidden_warning(winner))
    if format == "json":
        show(_as_json(suggestion, path))
    elif path:
        show(_saved_as(suggestion, path, style()))
    else:
        print(suggestion.toml, end="", flush=True)
        tell("", _not_saved(suggestion))


def _as_json(suggestion: Suggestion, saved: Path | None) -> str:
    draft = suggestion.draft
    kept_out = []
    for tool, reason in draft.kept_out.items():
        kept_out.append({"server": tool.server, "name": tool.name, "why": reason})
    fields = {
        "name": suggestion.name,
        "file": display_path(saved) if saved else None,
        "tools": [{**json.tool(tool), "why": reason} for tool, reason in draft.reasons.items()],
        "risky": [{"server": tool.server, "name": tool.name} for tool in draft.risky],
        "kept_out": kept_out,
        "notes": draft.notes,
    }
    return json.dumps(fields)


def _saved_as(suggestion: Suggestion, path: Path, style: Style) -> str:
    tool_lists = []
    for server, tools in suggestion.draft.by_server.items():
        tool_lists.append(f"{server}: {listing(tools, _MOST_TOOLS_NAMED)}")
    closing = (
        f"Wrote {display_path(path)}: {_size(suggestion)}. "
        f"`mcpbudget use {suggestion.name}` switches to it."
    )
    return paragraphs(
        wrapped(tool_lists, style), wrapped([*suggestion.draft.notes, closing], style)
    )


def _not_saved(suggestion: Suggestion) -> str:
    return f"{_size(suggestion)}. Add --write to save it."


def _size(suggestion: Suggestion) -> str:
    tools = suggestion.draft.reasons
    tokens = sum(tool.tokens for tool in tools)
    return f"{count(len(tools), 'tool')}, {about(tokens)} tokens"


def _asking(model: Model) -> str:
    return f"Asking {model.name} at {model.address}, with your tools' names and descriptions."
