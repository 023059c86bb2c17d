from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import lines, show, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import display_path, whole_file
from mcpbudget.core.storage import write_atomically, write_new
from mcpbudget.core.words import about, count, listing
from mcpbudget.jobs import checking
from mcpbudget.profiles.load import check_name, profile_paths
from mcpbudget.profiles.write import render_profile
from mcpbudget.project import Project
from mcpbudget.report import json
from mcpbudget.suggest.draft import draft


def suggest(
    name: Annotated[str, Argument(metavar="NAME", help="The new profile's name.")],
    *,
    used: Annotated[
        bool, Option("--used", help="The tools that this project's chats called.")
    ] = False,
    task: Annotated[
        str | None, Option(metavar="TEXT", help="The tools that this task needs.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Only tools with readOnlyHint.")] = False,
    write: Annotated[bool, Option("--write", help="Save it among the profiles.")] = False,
    force: Annotated[bool, Option("--force", help="With --write, replace that profile.")] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Draft a profile that fits the budget.

    \b
    Examples:
      mcpbudget suggest daily --used --write
      mcpbudget suggest review --task "review a pull request" --budget 15
      mcpbudget suggest look --read-only
    """
    check_name(name)
    if not (used or task or read_only):
        raise BadParameter("choose at least one of --used, --task TEXT and --read-only")
    project = scope.project()
    setup = checking.own_setup(project)
    if probe:
        prober(project, setup, setup.active)
    usage = project.usage() if used else None
    if used and not usage:
        if not task:
            raise Refusal("Gemini CLI has no chats of this project", "describe a --task instead")
        tell("Gemini CLI has no chats of this project, so only the task counts.")
    prediction, budget = project.predict(setup), limits.over(project)
    chosen = draft(prediction, budget, usage=usage, task=task, read_only=read_only)
    if not chosen.reasons:
        tell(*chosen.notes)
        asked = (
            ["the task"] * bool(task) + ["your chats"] * bool(usage) + ["--read-only"] * read_only
        )
        message = f"nothing matches {listing(asked)} within the budget"
        raise Refusal(message, "`mcpbudget tools` lists what there is to choose from")
    description = task or ("The tools that chats called" if used else "Tools that only read")
    fields = {"description": description, "budget": limits.budget, "max_tokens": limits.max_tokens}
    toml = render_profile({"version": 1, **fields}, chosen.by_server, chosen.notes)
    saved = _save(project, name, toml, force=force) if write else None
    tokens = sum(tool.tokens for tool in chosen.reasons)
    size = f"{count(len(chosen.reasons), 'tool')}, {about(tokens)} tokens"
    if format == "json":
        tools = [{**json.tool(tool), "why": why} for tool, why in chosen.reasons.items()]
        show(json.dumps({"name": name, "file": saved, "tools": tools, "notes": chosen.notes}))
    elif saved:
        kept = (f"{server}: {listing(tools, 20)}" for server, tools in chosen.by_server.items())
        closing = f"Wrote {saved}: {size}. `mcpbudget use {name}` switches to it."
        show(lines(kept), lines([*chosen.notes, closing]))
    else:
        print(toml, end="", flush=True)
        tell("", f"{size}. Add --write to save it.")


def _save(project: Project, name: str, toml: str, *, force: bool) -> str:
    folder = project.config.profile_folders[0]
    path, existing = folder / f"{name}.toml", profile_paths(project.files, [folder]).get(name)
    if force:
        write_atomically(path, toml.encode())
    elif existing or not write_new(path, toml.encode()):
        fix = "choose another name, or add --force to replace it"
        raise UserError(f"the profile {name} exists", fix, whole_file(existing or path))
    return display_path(path)
