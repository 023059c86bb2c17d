"""The profile that the user chose for each launch, with their own additions."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import display_place, whole_file
from mcpbudget.core.storage import PRIVATE, digest, state_folder, write_atomically
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.active import (
    CHOICE_VERSION,
    EVERYWHERE,
    Active,
    choice_file,
    choice_files,
    has_landmarks,
    landmarks_of,
    read_file,
)
from mcpbudget.profiles.current import active, named_profile, one_at_a_time, profile_names
from mcpbudget.profiles.load import Profile, escape_glob, recorded_profile, tables_of
from mcpbudget.profiles.plan import Plan, plan_launch, probed, written_policies
from mcpbudget.profiles.selection import Match
from mcpbudget.project import Probe, Project
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import PROFILE_DRIFT

if TYPE_CHECKING:
    from mcpbudget.profiles.selector import Changes


def active_profile(project: Project, found: Active) -> tuple[Profile, list[Finding]]:
    """Its file, or else the version that was last applied, and what to say about that."""
    name = found.name
    is_global = found.source == "user"
    if name not in profile_names(project, is_global=is_global):
        fix = "choose another with `mcpbudget use NAME`, or none with `mcpbudget use --off`"
        message = f"the file of profile {name} is not here"
        return last_applied(project, found, UserError(message, fix))
    profile = named_profile(project, name, is_global=is_global)
    if "changes" in found.record:
        from mcpbudget.profiles.selector import Changes

        return with_changes(project, profile, Changes.stored(found.record)), []
    if found.via == "launch" or profile.digest == found.record["digest"]:
        return profile, []
    message = f"profile {name} was edited after it was applied"
    fix = f"run `mcpbudget use {name}`"
    return profile, [Finding(message, fix, whole_file(profile.path), rule=PROFILE_DRIFT.id)]


def last_applied(
    project: Project, found: Active, cause: UserError
) -> tuple[Profile, list[Finding]]:
    values = found.record.get("applied")
    if "tools" in found.record:  # the record of a written profile
        values = {key: found.record.get(key) for key in ("budget", "max_tokens")}
        values["servers"] = tables_of(found.record["tools"])
    if not isinstance(values, dict):
        raise cause
    path = project.config.profile_folders[0] / f"{found.name}.toml"
    message = f"{cause.message}, so the version that was last applied holds"
    if cause.location:
        message = f"{display_place(cause.location)}: {message}"
    return recorded_profile(path, values), [
        Finding(message, cause.fix, cause.location, rule=PROFILE_DRIFT.id)
    ]


def changes_meant(
    project: Project, profile: Profile, added: Sequence[str], dropped: Sequence[str], probe: Probe
) -> "Changes":
    """What --with and --without name."""
    from mcpbudget.profiles.selector import changes_for, servers_meant

    profile, base = _editable(project, profile, probe)
    base.setup.require_start()
    unknown = servers_meant(profile, base, added, dropped)
    if unknown:
        probe(project, base.setup, unknown)
        base = project.predict(base.setup)
    try:
        return changes_for(profile, base, added, dropped, flags=("--with", "--without"))
    except UserError as error:
        raise Refusal(error.message, error.fix, error.location) from error


def with_changes(project: Project, profile: Profile, changes: "Changes") -> Profile:
    """The profile as `edit --add` and `--drop` would leave it."""
    from mcpbudget.profiles.selector import changed_tables

    if not changes.servers:
        return profile
    profile, base = _editable(project, profile, None)
    tables = changed_tables(profile, base, changes, optional=changes.servers)
    # Where a server's tools are not known now, a dropped one has to stay out all the same.
    for server, name in changes.dropped_tools:
        outcome = base.by_name.get(server)
        if server in tables and outcome and not outcome.has_whole_catalog:
            exclude = [*tables[server].exclude, escape_glob(name)]
            tables[server] = replace(tables[server], exclude=exclude)
    return replace(profile, servers=tables)


def _editable(
    project: Project, profile: Profile, probe: Probe | None
) -> tuple[Profile, Prediction]:
    if profile.is_json:
        match = probed(project, partial(plan_launch, project, profile), probe).match
        for fault in match.faults[:1]:
            raise fault.refusal
        profile = profile.keeping(match.chosen)
    return profile, project.changed(dict.fromkeys(written_policies(project), b"")).predict()


def keep_choice_current(project: Project, found: Active, plan: Plan) -> None:
    """Notes the version that was applied, and where the folder is now."""
    record = found.record
    is_doubtful = plan.profile.is_json and (plan.match.faults or plan.match.notes)
    if (found.via, found.source) != ("launch", "project") or is_doubtful:
        return
    is_in_place = record.get("folder") == found.folder
    is_known = is_in_place and has_landmarks(found.folder, record.get("landmarks", {}), all)
    if is_known and record.get("applied") == as_applied(plan.match):
        return
    # The launch depends on none of this, and waits for no other command.
    with suppress(UserError, OSError), one_at_a_time(project, wait=False):
        latest = active(project)
        if latest and latest.record == record:
            remember(project, found.folder, {**record, "applied": as_applied(plan.match)})


def as_applied(match: Match) -> dict[str, Any]:
    """The profile's values, for a branch that lacks its file."""
    profile = match.profile
    if profile.is_json:
        profile = profile.keeping(match.chosen)
    return profile.values


def remember(project: Project, folder: str, choice: dict[str, Any]) -> None:
    """For one of the project's folders, or EVERYWHERE. Call this inside `one_at_a_time`."""
    record = {**choice, "version": CHOICE_VERSION}
    others = []
    if folder != EVERYWHERE:
        record |= {"folder": folder, "landmarks": landmarks_of(folder)}
        # A nearer choice would hide the new one, and one from before a move is replaced.
        others = choices_in(project, project.folders[: project.folders.index(Path(folder)) + 1])
    path = Path(choice_file(folder, project.env))
    write_atomically(path, json.dumps(record).encode(), PRIVATE)
    for other in others:
        if other != path:
            other.unlink(missing_ok=True)


def choices_in(project: Project, folders: list[Path]) -> list[Path]:
    names = [str(folder) for folder in folders]
    return [Path(path) for path in choice_files(names, project.env, read_file).values()]


def note_previous(project: Project, found: Active | None) -> None:
    """For `use -`. No profile at all stands for following a default."""
    record = found.record if found else {"profile": ""}
    if found and found.source != "project":
        record = {}
    kept = {key: record[key] for key in ("profile", "changes", "force") if key in record}
    with suppress(OSError):
        write_atomically(_previous_path(project), json.dumps(kept).encode(), PRIVATE)


def previous(project: Project) -> dict[str, Any]:
    try:
        return dict(json.loads(_previous_path(project).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise Refusal("there is no previous choice here", "run `mcpbudget use NAME`") from error


def _previous_path(project: Project) -> Path:
    return state_folder(project.env) / "previous" / digest(str(project.root))
