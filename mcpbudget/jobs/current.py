"""A project's profiles, the one that is active, and the settings without it."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.project import Project

if TYPE_CHECKING:
    from mcpbudget.profiles.load import Profile


def named_profile(project: Project, name: str) -> "Profile":
    from mcpbudget.profiles.load import load_profile

    return load_profile(project.files, project.config.profile_folders, name)


def profile_names(project: Project) -> list[str]:
    from mcpbudget.profiles.load import profile_paths

    return list(profile_paths(project.files, project.config.profile_folders))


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
    return replace(snapshot, replaced=None)


def active_switch(project: Project) -> Switch | None:
    return current_snapshot(project).switch


def switched_project(project: Project) -> Project | None:
    """The project, or the nearest one above it, whose settings hold a profile."""
    candidates = [project]
    for folder in project.folders[1:]:
        candidates.append(
            Project(folder, project.launch, env=project.env, allows_write=project.allows_write)
        )
    for candidate in candidates:
        # `use --off` and `check` report a record that cannot be read.
        with suppress(UserError):
            if active_switch(candidate):
                return candidate
    return None


def own_data(project: Project) -> bytes | None:
    """The project's settings without the active profile."""
    path = project.places.project_settings
    snapshot = current_snapshot(project)
    if snapshot.switch is None:
        return project.files.read(path)
    from mcpbudget.profiles.undo import own_settings

    return own_settings(path, snapshot).data


def own_setup(project: Project) -> Setup:
    """The setup without the active profile. It is refused if no server could start in it."""
    setup = project.load({project.places.project_settings: own_data(project)})
    setup.require_start()
    setup.require_trust()
    return setup
