"""The choice that `use --via launch` made for a project."""

from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import PRIVATE, write_atomically
from mcpbudget.jobs.current import active_switch, profile_names
from mcpbudget.profiles.remembered import NewerChoiceError, choice_file, parse_choice, render_choice
from mcpbudget.project import Project


class Remembered(NamedTuple):
    profile: str
    folder: Path  # the choice holds here, and in the folders below
    is_forced: bool  # the hook starts it even if it is over budget


def folders_with_choice(project: Project) -> list[Path]:
    """The nearest comes first, and is the one that counts."""
    if project.places.isolated or not project.has_own_settings:
        return []
    folders = []
    for folder in project.folders:
        if project.files.exists(_choice_path(project, folder)):
            folders.append(folder)
    return folders


def remembered_choice(project: Project) -> Remembered | None:
    folders = folders_with_choice(project)
    if not folders:
        return None
    path = _choice_path(project, folders[0])
    try:
        name, is_forced = parse_choice(project.files.read(path) or b"")
    except NewerChoiceError as error:
        raise NewerFormatError("the record of the chosen profile", whole_file(path)) from error
    except (ValueError, RecursionError) as error:
        fix = "choose again with `mcpbudget use NAME`, or drop it with `mcpbudget use --off`"
        message = "the record of the chosen profile is damaged"
        raise UserError(message, fix, whole_file(path)) from error
    return Remembered(profile=name, folder=folders[0], is_forced=is_forced)


def chosen_name(project: Project) -> str | None:
    """The chosen profile, for a command that goes on to apply it."""
    choice = remembered_choice(project)
    if choice is None:
        return None
    require_profile(project, choice)
    return choice.profile


def active_name(project: Project) -> str | None:
    """The profile that `run` would have, in whichever way it is applied."""
    applied = remembered_choice(project) or active_switch(project)
    if applied is None:
        return None
    return applied.profile


def require_profile(project: Project, choice: Remembered) -> None:
    """A profile can go after it was chosen, as when another branch is checked out."""
    if choice.profile not in profile_names(project):
        fix = "choose another with `mcpbudget use NAME`, or none with `mcpbudget use --off`"
        raise UserError(f'the chosen profile "{choice.profile}" no longer exists', fix)


def remember(project: Project, choice: Remembered) -> None:
    data = render_choice(str(choice.folder), choice.profile, force=choice.is_forced)
    write_atomically(_choice_path(project, choice.folder), data, PRIVATE)
    # A nearer choice would hide the new one.
    forget(project, project.folders[: project.folders.index(choice.folder)])


def forget(project: Project, folders: list[Path]) -> None:
    for folder in folders:
        _choice_path(project, folder).unlink(missing_ok=True)


def _choice_path(project: Project, folder: Path) -> Path:
    return Path(choice_file(str(folder), project.env))
