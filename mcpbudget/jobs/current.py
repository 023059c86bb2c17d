"""A project's profiles, the one that is active, and the settings without it."""

from typing import TYPE_CHECKING

from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.store import Store, Switch
from mcpbudget.project import Project

if TYPE_CHECKING:
    from mcpbudget.profiles.load import Profile


def named_profile(project: Project, name: str) -> "Profile":
    from mcpbudget.profiles.load import load_profile

    return load_profile(project.files, project.config.profile_folders, name)


def profile_names(project: Project) -> list[str]:
    from mcpbudget.profiles.load import profile_paths

    return list(profile_paths(project.files, project.config.profile_folders))


def active_switch(project: Project) -> Switch | None:
    store = Store(project.places.project_settings)
    if not project.has_own_settings or not project.files.exists(store.state_path):
        return None
    project.files.read(store.state_path, store.MAX_STATE_BYTES)  # so that `watch` follows it
    return store.read().switch


def own_data(project: Project) -> bytes | None:
    """The project's settings without the active profile."""
    path = project.places.project_settings
    switch = active_switch(project)
    data = project.files.read(path)
    if switch is None:
        return data
    from mcpbudget.profiles.undo import own_settings

    # Read again as a pair, since a switch may have come between the two.
    return own_settings(path, Store(path).read()).data


def own_setup(project: Project) -> Setup:
    """The setup without the active profile. It is refused if no server could start in it."""
    setup = project.load({project.places.project_settings: own_data(project)})
    setup.require_start()
    setup.require_trust()
    return setup
