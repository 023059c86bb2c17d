"""The one check before a path that the project controls is written.

A cloned folder chooses where its links and its `profiles_dir` lead. So a write that would land
somewhere else than it seems to needs the user's agreement to the real path.
"""

import os
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.git import NoAnswerError, is_tracked_link
from mcpbudget.core.source import whole_file
from mcpbudget.project import Project


def require_writable(project: Project, path: Path) -> None:
    """For a path outside the project, that is the user's own choice, and needs no check."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(_boundary(project)):
        _require_harmless_target(project, path)


def require_writable_profile(project: Project, path: Path) -> None:
    """The project's configuration can put profiles anywhere, which is not the user's choice."""
    if project.config.path:
        _require_harmless_target(project, path)
    else:
        require_writable(project, path)


def require_writable_settings(project: Project) -> None:
    """The settings and our folder beside them, which the user may have linked to dotfiles."""
    settings = project.places.project_settings
    links = [path for path in (settings, settings.parent) if path.is_symlink()]
    if not all(_is_users_link(project, link) for link in links):
        require_writable(project, settings)


def _require_harmless_target(project: Project, path: Path) -> None:
    target = Path(os.path.realpath(path))
    boundary = _boundary(project)
    if not target.is_relative_to(boundary):
        what = "outside the project"
    elif ".git" in [part.lower() for part in target.relative_to(boundary).parts]:
        what = "into git's own files"
    elif target.name != path.name:
        what = "to a file of another name"
    else:
        return
    if not project.allows_write(target):
        message = f"nothing was written, since this path leads {what}: {target}"
        fix = "remove the link or profiles_dir that leads there, or add --allow-write PATH"
        raise UserError(message, fix, whole_file(path))


def _boundary(project: Project) -> Path:
    top = project.folders[-1]
    if os.path.lexists(top / ".git"):
        return top
    return project.root


def _is_users_link(project: Project, link: Path) -> bool:
    """A link that git does not track did not come with the clone. Without git, trust decides."""
    try:
        return not is_tracked_link(link, project.env)
    except NoAnswerError:
        return project.trust_in_source(project.load()) == {"trusted"}
