"""`init` and `suggest`: write profiles from what loads today."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.config import CONFIG_NAME, PROFILES_FOLDER, render_config
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import config_folder, write_atomically, write_new
from mcpbudget.core.words import listing
from mcpbudget.gates import require_writable_profile
from mcpbudget.gemini.history import Usage, damage_warning
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.parent_servers import servers_only_above
from mcpbudget.models import Model
from mcpbudget.profiles.current import own_setup
from mcpbudget.profiles.editing import Opened, open_text
from mcpbudget.profiles.load import check_name, profile_paths
from mcpbudget.profiles.write import current_setup, personal_servers, render_profile
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.asking import ModelRanker
from mcpbudget.suggest.draft import Draft, Sources, draft
from mcpbudget.suggest.notes import notes_on
from mcpbudget.suggest.pool import pool


@dataclass(frozen=True, kw_only=True)
class Initialized:
    name: str
    written: dict[Path, bool]  # False for a file that was there already
    prediction: Prediction
    only_above: list[str]  # the servers of a parent folder, which the profile leaves out


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What a draft is made from."""

    used: bool = False
    task: str | None = None
    read_only: bool = False
    guess: bool = False  # with `read_only`, a tool that only seems to read counts too
    servers: Sequence[str] = ()  # none means all
    without: Sequence[str] = ()  # servers and tools, as names or globs
    model: Model | None = None  # it ranks the tools for the task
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


def initialize(project: Project, name: str, limits: Limits, probe: Probe | None) -> Initialized:
    check_name(name)
    prediction = _without_profile(project, probe)
    budget = limits.budget_for(project)
    folder = project.config.profile_folders[0]
    profile_path = profile_paths(project.files, [folder]).get(name, folder / f"{name}.toml")
    config_path = project.config.path or project.root / CONFIG_NAME
    contents = {
        config_path: render_config(project.config, budget.tools, budget.tokens),
        profile_path: current_setup(prediction, _budget_after_init(project, budget)).encode(),
    }
    if not os.path.lexists(profile_path):
        require_writable_profile(project, profile_path)
    written = {}
    for path, data in contents.items():
        written[path] = write_new(path, data)
    return Initialized(
        name=name,
        written=written,
        prediction=prediction,
        only_above=list(servers_only_above(prediction.setup)),
    )


def suggest(
    project: Project, name: str, wishes: Wishes, limits: Limits, probe: Probe | None
) -> Suggestion:
    check_name(name)
    prediction = _without_profile(project, probe)
    history = project.usage() if wishes.used or wishes.task else None
    usage = history if wishes.used else None
    lacks_chats = wishes.used and usage is None
    if lacks_chats and not wishes.task:
        raise Refusal("Gemini CLI has no chats of this project", "describe a --task instead")
    budget = limits.budget_for(project)
    ranker = None
    if wishes.model:
        ranker = ModelRanker(wishes.model, budget.tools, wishes.max_output_tokens)
    sources = Sources(
        ranker=ranker,
        task=wishes.task,
        usage=usage,
        read_only=wishes.read_only,
        guess=wishes.guess,
        servers=wishes.servers,
        used_servers=_used_servers(prediction, history),
    )
    chosen = draft(pool(prediction, wishes.servers, wishes.without), budget, sources)
    chosen.notes = notes_on(chosen, prediction, sources)
    if usage and usage.damaged:
        chosen.notes.append(damage_warning(usage.damaged))
    if ranker:
        chosen.notes += ranker.notes
    if not chosen.reasons:
        raise _nothing_matches(wishes, chosen, has_chats=usage is not None)
    fields = {
        "version": 1,
        "description": _description(wishes),
        "budget": limits.budget,
        "max_tokens": limits.max_tokens,
    }
    folder = project.config.profile_folders[0]
    optional = personal_servers(prediction)
    if wishes.everywhere:
        folder = config_folder(project.env) / PROFILES_FOLDER
        optional = set(chosen.by_server)
    toml = render_profile(fields, chosen.by_server, chosen.notes, optional)
    return Suggestion(
        name=name,
        draft=chosen,
        toml=toml,
        folder=folder,
        is_global=wishes.everywhere,
        lacks_chats=lacks_chats,
    )


def save(project: Project, suggestion: Suggestion, *, force: bool) -> Path:
    path = path_to_save(project, suggestion, force=force)
    data = suggestion.toml.encode()
    if not suggestion.is_global:
        require_writable_profile(project, path)
    if force:
        write_atomically(path, data)
    elif not write_new(path, data):
        raise _profile_exists(path)
    return path


def path_to_save(project: Project, suggestion: Suggestion, *, force: bool) -> Path:
    """Only with `force` may a draft replace the profile that has its name."""
    existing = profile_paths(project.files, [suggestion.folder]).get(suggestion.name)
    if existing and not force:
        raise _profile_exists(existing)
    return suggestion.folder / f"{suggestion.name}.toml"


def _profile_exists(path: Path) -> UserError:
    fix = "choose another name, or add --force to replace it"
    return UserError(f"the profile {path.stem} exists", fix, whole_file(path))


def hidden_by(project: Project, saved: Path) -> Path | None:
    """The project's profile that has the same name as one saved for the user, and wins here."""
    found = profile_paths(Files(), project.config.profile_folders).get(saved.stem)
    if found == saved:
        return None
    return found


def _budget_after_init(project: Project, asked: Budget) -> Budget:
    """A configuration that exists is kept, whatever the flags ask for."""
    if project.config.path:
        return Limits().budget_for(project)
    return asked


def _without_profile(project: Project, probe: Probe | None) -> Prediction:
    setup = own_setup(project)
    if probe:
        probe(project, setup, setup.active)
    return project.predict(setup)


def _used_servers(prediction: Prediction, history: Usage | None) -> set[str]:
    if history is None:
        return set()
    return {tool.server for tool in prediction.loaded if history.calls[tool.gemini_name]}


def _description(wishes: Wishes) -> str:
    if wishes.task:
        return wishes.task
    if wishes.used:
        return "The tools that chats called"
    if wishes.read_only:
        return "Tools that only read"
    return f"The tools of {listing(wishes.servers)}"


def _nothing_matches(wishes: Wishes, chosen: Draft, *, has_chats: bool) -> Refusal:
    sources = []
    if wishes.task:
        sources.append("the task")
    if has_chats:
        sources.append("your chats")
    if wishes.read_only:
        sources.append("--read-only")
    if wishes.servers:
        sources.append("--server")
    message = f"nothing matches {listing(sources)}"
    if chosen.over_budget:
        message += " within the budget"
    if chosen.notes:
        message += ". " + " ".join(chosen.notes)
    return Refusal(message, "`mcpbudget tools` lists what there is to choose from")


def open_draft(project: Project, suggestion: Suggestion, *, force: bool) -> Opened:
    path = path_to_save(project, suggestion, force=force)
    on_disk = project.files.read(path)
    data = suggestion.toml.encode()
    return open_text(project, path, data, on_disk, None, is_global=suggestion.is_global)
