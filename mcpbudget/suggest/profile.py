"""Turns a draft into a profile, and saves it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import write_atomically, write_new
from mcpbudget.core.words import listing
from mcpbudget.gates import require_writable_profile
from mcpbudget.gemini.history import damage_warning
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.models import Model
from mcpbudget.profiles.current import own_prediction
from mcpbudget.profiles.editing import Opened, open_text
from mcpbudget.profiles.load import check_name, profile_paths
from mcpbudget.profiles.write import personal_servers, render_profile
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.suggest.asking import ModelRanker, OwnGemini
from mcpbudget.suggest.draft import Draft, Sources, draft, named_tools, notes_on, pool


@dataclass(frozen=True, kw_only=True)
class DraftOptions:
    """What a draft is made from."""

    used: bool = False
    task: str | None = None
    read_only: bool = False
    guess: bool = False  # with `read_only`, a tool that only seems to read counts too
    servers: Sequence[str] = ()  # none means all
    without: Sequence[str] = ()  # servers and tools, as names or globs
    taken: Sequence[str] = ()  # tools that are wanted, also if they are dangerous
    accepts: Callable[[ToolOutcome, str], bool] | None = None
    model: Model | OwnGemini | None = None  # it ranks the tools for the task
    max_output_tokens: int | None = None
    everywhere: bool = False  # the profile is the user's, for every project


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    name: str
    draft: Draft
    toml: str
    folder: Path  # where it is saved
    is_global: bool  # the folder is the user's
    lacks_chats: bool  # they were asked for, so only the task counted


def draft_profile(
    project: Project, name: str, options: DraftOptions, limits: Limits, probe: Probe | None
) -> Suggestion:
    check_name(name)
    prediction = own_prediction(project, probe)
    history = project.usage() if options.used or options.task else None
    usage = history if options.used else None
    lacks_chats = options.used and usage is None
    if lacks_chats and not options.task:
        raise Refusal("Gemini CLI has no chats of this project", "describe a --task instead")
    calls = history.calls if history else {}
    budget = limits.budget_for(project)
    ranker = None
    if options.model:
        ranker = ModelRanker(options.model, budget.tools, options.max_output_tokens)
    sources = Sources(
        ranker=ranker,
        taken=named_tools(prediction, options.taken),
        accepts=options.accepts,
        task=options.task,
        usage=usage,
        read_only=options.read_only,
        guess=options.guess,
        servers=options.servers,
        used_servers={tool.server for tool in prediction.loaded if tool.gemini_name in calls},
    )
    chosen = draft(pool(prediction, options.servers, options.without), budget, sources)
    chosen.notes = notes_on(chosen, prediction, sources)
    if usage and usage.damaged:
        chosen.notes.append(damage_warning(usage.damaged))
    if ranker:
        chosen.notes += ranker.notes
    if not chosen.reasons:
        raise _nothing_matches(options, chosen, has_chats=usage is not None)
    fields = {
        "version": 1,
        "description": _description(options),
        "budget": limits.budget,
        "max_tokens": limits.max_tokens,
    }
    folder = project.config.profile_folders[0]
    optional = personal_servers(prediction)
    if options.everywhere:
        folder = project.personal_profiles
        optional = set(chosen.by_server)
    toml = render_profile(fields, chosen.by_server, chosen.notes, optional)
    return Suggestion(
        name=name,
        draft=chosen,
        toml=toml,
        folder=folder,
        is_global=options.everywhere,
        lacks_chats=lacks_chats,
    )


def save(project: Project, suggestion: Suggestion, *, force: bool) -> Path:
    path = _path_to_save(project, suggestion, force=force)
    data = suggestion.toml.encode()
    if not suggestion.is_global:
        require_writable_profile(project, path)
    if force:
        write_atomically(path, data)
    elif not write_new(path, data):
        raise _profile_exists(path)
    return path


def _path_to_save(project: Project, suggestion: Suggestion, *, force: bool) -> Path:
    """Only with `force` may a draft replace the profile that has its name."""
    existing = profile_paths(project.files, [suggestion.folder]).get(suggestion.name)
    if existing and not force:
        raise _profile_exists(existing)
    return suggestion.folder / f"{suggestion.name}.toml"


def _profile_exists(path: Path) -> UserError:
    fix = "choose another name, or add --force to replace it"
    return UserError(f"the profile {path.stem} exists", fix, whole_file(path))


def _description(options: DraftOptions) -> str:
    if options.task:
        return options.task
    if options.used:
        return "The tools that chats called"
    if options.read_only:
        return "Tools that only read"
    return f"The tools of {listing(options.servers)}"


def _nothing_matches(options: DraftOptions, chosen: Draft, *, has_chats: bool) -> Refusal:
    sources = {"the task": options.task, "your chats": has_chats}
    sources |= {"--read-only": options.read_only, "--server": bool(options.servers)}
    message = f"nothing matches {listing(name for name in sources if sources[name])}"
    if chosen.over_budget:
        message += " within the budget"
    if chosen.notes:
        message += ". " + " ".join(chosen.notes)
    return Refusal(message, "`mcpbudget tools` lists what there is to choose from")


def open_draft(project: Project, suggestion: Suggestion, *, force: bool) -> Opened:
    path = _path_to_save(project, suggestion, force=force)
    on_disk = project.files.read(path)
    data = suggestion.toml.encode()
    return open_text(project, path, data, on_disk, None, is_global=suggestion.is_global)
