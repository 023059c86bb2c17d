"""`suggest`: drafts a profile that fits the budget."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.commands.console import can_ask, confirm, show, style, tell
from mcpbudget.commands.edit import pick, require_terminal, warn_if_hidden
from mcpbudget.commands.model_options import ModelOptions
from mcpbudget.commands.options import (
    Ask,
    Format,
    LimitOptions,
    ProbeFirst,
    Scope,
    With,
    WriteConsent,
    complete_server,
    complete_tool,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.core.programs import find_program
from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.models import Model
from mcpbudget.profiles.current import own_prediction
from mcpbudget.profiles.load import Profile, recorded_profile, tables_of
from mcpbudget.project import Limits, Project
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.suggest.asking import OwnGemini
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
    ask: Ask = None,
    added: With = None,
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
      mcpbudget suggest fix --task "fix the bug in issue 7" --ask --with git_commit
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
        taken=added or (),
        accepts=accepts if task and format == "text" and not edit else None,
        model=model_for(project, ask, models) if task else None,
        max_output_tokens=models.max_output_tokens,
        everywhere=everywhere,
    )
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
        warn_if_hidden(project, path)
    if format == "json":
        show(_as_json(suggestion, path))
    elif path:
        show(_saved_as(suggestion, path, style()))
    else:
        print(suggestion.toml, end="", flush=True)
        tell("", f"{_size(suggestion)}. Add --write to save it.")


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
        "offered": [tool.label for tool in draft.offered],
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


def _size(suggestion: Suggestion) -> str:
    tools = suggestion.draft.reasons
    tokens = sum(tool.tokens for tool in tools)
    return f"{count(len(tools), 'tool')}, {about(tokens)} tokens"


def model_for(project: Project, ask: bool | None, models: ModelOptions) -> Model | OwnGemini | None:
    """Without --ask, nothing is sent unless a person is there."""
    what = "the task, and your tools' names and short descriptions"
    if ask is None and can_ask() and project.config.ask != "never":
        ask = bool(find_program("gemini", project.env))
        if ask and project.config.ask == "ask":
            tell(f"Your Gemini can choose the tools, in one request with {what}.")
            ask = confirm("Send it?")
    if not ask:
        return None
    model: Model | OwnGemini
    if models.api or models.base_url:
        model = models.connect()
    else:
        model = OwnGemini(project.env, models.model or "flash")  # `auto` makes two requests
    tell(f"Sending {what} to {model.name}, through {model.address}.")
    return model


def accepts(tool: ToolOutcome, danger: str) -> bool:
    if can_ask():
        tell(f"The task may need {tool.server}/{tool.name}, which {danger}.")
    return confirm("Add it?")


def profile_for_task(
    project: Project,
    task: str,
    ask: bool | None,
    added: list[str] | None,
    removed: list[str] | None,
    limits: Limits,
    prober: Prober,
) -> Profile:
    """For `run --task`, which writes nothing."""
    # The check that follows says which of the tools a headless run drops.
    project = project.changed(launch=project.launch._replace(headless=False))
    base = own_prediction(project, None)
    prober.if_allowed(project, base.setup, [server.configured for server in base.having("unknown")])
    model = model_for(project, ask, ModelOptions())
    options = DraftOptions(
        task=task, taken=added or (), without=removed or (), accepts=accepts, model=model
    )
    suggestion = draft_profile(project, "task", options, limits, None)
    chosen = suggestion.draft.by_server
    tell(*(f"{server}: {listing(tools, len(tools))}" for server, tools in chosen.items()))
    tell(
        *suggestion.draft.notes, "`mcpbudget suggest NAME --task TEXT --write` keeps such a draft."
    )
    tables = tables_of({server: list(tools) for server, tools in chosen.items()})
    return recorded_profile(Path("task.toml"), {"servers": tables})
