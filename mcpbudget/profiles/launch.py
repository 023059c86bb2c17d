"""Prepares one launch of Gemini CLI under a profile, and keeps the choice that it follows."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.storage import PRIVATE, write_atomically
from mcpbudget.gemini.catalog import Failure
from mcpbudget.profiles.active import (
    CHOICE_VERSION,
    Active,
    choice_file,
    choice_files,
    has_landmarks,
    landmarks_of,
    read_file,
)
from mcpbudget.profiles.current import active, active_profile, one_at_a_time, settings_store
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan, plan_launch, probed, written_policies
from mcpbudget.profiles.records import KEPT_SECONDS
from mcpbudget.profiles.selection import Match
from mcpbudget.profiles.store import write_own_file
from mcpbudget.project import Probe, Project

_SECONDS_TO_ANSWER = 3


def plan_active(
    project: Project,
    found: Active,
    probe: Probe | None = None,
    *,
    refresh: bool = False,
) -> Plan:
    """What a launch makes of the active profile."""
    profile, notes = active_profile(project, found)
    plan = probed(project, partial(plan_launch, project, profile), probe, refresh=refresh)
    plan.match.notes += notes
    return plan


def plan_what_is_left(project: Project, profile: Profile) -> Plan:
    """For the hook. It asks the servers that seem to lack something, and waits only briefly."""
    plan = plan_launch(project, profile)
    setup = plan.prediction.setup
    doubted = {gap.server for gap in plan.match.gaps}
    doubted.update(server.name for server in plan.uncatalogued)
    servers = [server for server in setup.active if server.name in doubted]
    if not servers or project.trust_in_source(setup) != {"trusted"}:
        return plan

    from mcpbudget.probe.runner import MAX_AT_ONCE, probe_all
    from mcpbudget.probe.target import Target

    servers = servers[:MAX_AT_ONCE]
    targets = [Target.of(server, setup) for server in servers]
    answers = probe_all(targets, _SECONDS_TO_ANSWER, lambda _: None)
    for server in servers:
        answer = answers[server.name]
        is_slow = isinstance(answer, Failure) and answer.kind == "gave-up"
        if isinstance(answer, Failure) and is_slow:
            answer = answer._replace(fix="run `mcpbudget probe`, which waits longer")
        with suppress(OSError):
            project.learn(server, answer, is_lasting=not is_slow)
    return plan_launch(project, profile)


def adjusted(
    project: Project, profile: Profile, added: Sequence[str], dropped: Sequence[str], probe: Probe
) -> Profile:
    """The profile as `edit --add` and `--drop` would leave it."""
    from mcpbudget.profiles.selector import changed_tables, changes_for, servers_meant

    if profile.is_json:
        match = probed(project, partial(plan_launch, project, profile), probe).match
        for fault in match.faults[:1]:
            raise Refusal(fault.message, fault.fix, fault.location)
        profile = profile.keeping(match.chosen)
    project = project.changed(dict.fromkeys(written_policies(project), b""))
    base = project.predict()
    base.setup.require_start()
    unknown = servers_meant(profile, base, added, dropped)
    if unknown:
        probe(project, base.setup, unknown)
        base = project.predict(base.setup)
    try:
        changes = changes_for(profile, base, added, dropped, flags=("--with", "--without"))
    except UserError as error:
        raise Refusal(error.message, error.fix, error.location) from error
    return replace(profile, servers=changed_tables(profile, base, changes, optional=()))


def write_policy(project: Project, plan: Plan) -> None:
    """It stays long after the launch, since Gemini CLI reads it again whenever it restarts."""
    if plan.policy is None or plan.policy_path is None:
        return
    folder = plan.policy_path.parent
    make_launch_folder(project, folder)
    write_own_file(plan.policy_path, plan.policy)
    os.utime(plan.policy_path)
    with suppress(OSError):
        for path in folder.glob("launch-*.toml"):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def make_launch_folder(project: Project, folder: Path) -> None:
    store = settings_store(project)
    if folder == store.folder:
        from mcpbudget.gates import require_writable_settings

        require_writable_settings(project)
        store.make_folder()
    folder.mkdir(parents=True, exist_ok=True)


def keep_choice_current(project: Project, found: Active, plan: Plan) -> None:
    """Notes the version that was applied, and where the folder is now."""
    record = found.record
    if found.via != "launch" or (plan.profile.is_json and (plan.match.faults or plan.match.notes)):
        return
    is_in_place = record.get("folder") == found.folder
    is_known = is_in_place and has_landmarks(found.folder, record.get("landmarks", {}), all)
    if is_known and record.get("applied") == _as_applied(plan.match):
        return
    # The launch depends on none of this, and waits for no other command.
    with suppress(UserError, OSError), one_at_a_time(project, wait=False):
        latest = active(project)
        if latest and latest.record == record:
            remember(project, Path(found.folder), plan.match, force=record.get("force") is True)


def _as_applied(match: Match) -> dict[str, Any]:
    """The profile's values, for a branch that lacks its file."""
    profile = match.profile
    if profile.is_json:
        profile = profile.keeping(match.chosen)
    return profile.values


def remember(project: Project, folder: Path, match: Match, *, force: bool) -> None:
    """Chooses the profile for one of the project's folders. Call this inside `one_at_a_time`."""
    record = {
        "version": CHOICE_VERSION,
        "folder": str(folder),
        "landmarks": landmarks_of(str(folder)),
        "profile": match.profile.name,
        "force": force,
        "applied": _as_applied(match),
    }
    # A nearer choice would hide the new one, and one from before a move is replaced.
    others = choices_in(project, project.folders[: project.folders.index(folder) + 1])
    path = Path(choice_file(str(folder), project.env))
    write_atomically(path, json.dumps(record).encode(), PRIVATE)
    for other in others:
        if other != path:
            other.unlink(missing_ok=True)


def choices_in(project: Project, folders: list[Path]) -> list[Path]:
    names = [str(folder) for folder in folders]
    return [Path(path) for path in choice_files(names, project.env, read_file).values()]
