"""A project's profiles, the one that is active, and the settings without it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import digest, state_folder
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.active import (
    Active,
    Read,
    find_active,
    inherited,
    team_default,
    written_record,
)
from mcpbudget.profiles.records import MAX_STATE_BYTES
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.project import Probe, Project, open_project

if TYPE_CHECKING:
    from mcpbudget.profiles.load import Profile, ProfileFolders

Via = Literal["settings", "launch"]

_LOCK_SECONDS = 120


def profiles_of(project: Project, *, is_global: bool = False) -> "ProfileFolders":
    """A cloned folder has no say in what the user's default is."""
    from mcpbudget.profiles.load import ProfileFolders

    folders = (project.personal_profiles,) if is_global else project.config.profile_folders
    return ProfileFolders(project.files, folders, project.server_names)


def named_profile(project: Project, name: str, *, is_global: bool = False) -> "Profile":
    return profiles_of(project, is_global=is_global).load(name)


def profile_names(project: Project, *, is_global: bool = False) -> list[str]:
    return list(profiles_of(project, is_global=is_global).paths)


def active(project: Project) -> Active | None:
    """The profile that a launch from the project's folder has."""
    if not project.has_own_settings:
        return None
    if project.places.isolated:
        return committed(project)
    return find_active([*map(str, project.folders)], project.env, _reader(project))


def committed(project: Project) -> Active | None:
    """The profile that the project's files give, whatever the user has chosen."""
    switch = active_switch(project)
    if switch:
        return Active("settings", str(project.folder), switch._asdict())
    return team_default([*map(str, project.folders)], _reader(project))


def fallback(project: Project) -> Active | None:
    """The profile that would hold if the project had no choice."""
    found = inherited([*map(str, project.folders)], project.env, _reader(project))
    return found if found and found.name else None


def applied_at_launch(project: Project, *, for_commit: bool = False) -> Active | None:
    """The active profile, unless the settings that Gemini CLI reads here hold it already."""
    found = committed(project) if for_commit and project.has_own_settings else active(project)
    if found and found.via == "settings" and found.folder == str(project.folder):
        return None
    return found


def readable_active(project: Project) -> Active | None:
    """A damaged choice must not stand in the way of the next one."""
    with suppress(UserError):
        return active(project)
    return None


def default_via(project: Project) -> Via:
    """How `use` applies a profile. An editor depends on a written one, so that stays written."""
    value = project.env.get("MCPBUDGET_VIA", "")
    if value not in ("launch", "settings", ""):
        raise UserError(f'MCPBUDGET_VIA is "{value}"', "set it to settings or launch, or unset it")
    if value != "launch" or project.places.isolated or not project.has_own_settings:
        return "settings"
    found = readable_active(project)
    return found.via if found else "launch"


def switched_project(project: Project) -> Project | None:
    """The project, or the nearest one above it, whose settings hold a profile."""
    for folder in project.folders:
        if written_record(str(folder), project.env, _reader(project)):
            return project_at(project, folder)
    return None


def project_at(project: Project, folder: Path) -> Project:
    if folder == project.folder:
        return project
    return open_project(folder, project.launch, env=project.env, allows_write=project.allows_write)


def _reader(project: Project) -> Read:
    """Reads the disk itself, in such a way that `watch` follows what is read."""
    disk = Files(record=project.files.record)
    return lambda path: disk.read(Path(path), MAX_STATE_BYTES)


@contextmanager
def one_at_a_time(
    project: Project, path: Path | None = None, *, wait: bool = True
) -> Iterator[None]:
    """Keeps our other commands from changing the repository's profiles, or else the one file."""
    from filelock import FileLock, Timeout

    name = digest(os.path.realpath(path or project.folders[-1]))
    lock = FileLock(state_folder(project.env) / "locks" / name, is_singleton=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(_LOCK_SECONDS if wait else 0))
        except Timeout as error:
            message = "another mcpbudget is still changing this project's profiles"
            raise UserError(message, "wait for it to end, or answer its question") from error
        except OSError:
            pass  # profiles can be edited where the home folder is read-only
        yield


def settings_store(project: Project) -> Store:
    return Store(project.places.project_settings, project.env)


def current_snapshot(project: Project) -> Snapshot:
    """The project's settings on disk, with the switch that they hold or have lost."""
    if not project.has_own_settings:
        return Snapshot(None, None)
    store = settings_store(project)
    disk = Files(record=project.files.record)  # so that `watch` follows what is read
    snapshot = store.read(disk)
    if not project.places.isolated:
        return snapshot
    # An isolated check says the same in a clone on this machine as in a clone on any other. No
    # clone has the policy, since git ignores it.
    switch = snapshot.switch
    if switch and switch.policy and not disk.exists(store.folder / switch.policy):
        return Snapshot(snapshot.data, None, foreign=(*snapshot.foreign, switch.policy))
    return snapshot._replace(replaced=None)


def active_switch(project: Project) -> Switch | None:
    return current_snapshot(project).switch


def unswitched(project: Project) -> Project:
    """The project with its own settings in the place of a written profile."""
    snapshot = current_snapshot(project)
    if snapshot.switch is None:
        return project
    from mcpbudget.profiles.undo import own_settings

    path = project.places.project_settings
    return project.changed({path: own_settings(path, snapshot).data})


def own_prediction(project: Project, probe: Probe | None) -> Prediction:
    """Without the active profile. It is refused if no server could start."""
    setup = unswitched(project).setup
    setup.require_start()
    setup.require_trust()
    if probe:
        probe(project, setup, setup.active)
    return project.predict(setup)
