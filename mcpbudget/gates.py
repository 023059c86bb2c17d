"""Consent before a process starts in a project, or a path that the project controls is written.

Whatever starts gets the folder as its working folder, and the variables of its `.env`. So in a
folder that the user has not trusted, they have to agree first, even to their own servers. A cloned
folder also chooses where its links and its `profiles_dir` lead, so a write that would land
somewhere else than it seems to needs their agreement to the real path.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.git import NoAnswerError, is_tracked_link
from mcpbudget.core.source import display_path, whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.places import is_workflow
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.probe.target import launch_line
from mcpbudget.project import Project

_MOST_NAMED = 1000  # a long list must not push a variable out of sight


def needs_consent(project: Project, setup: Setup) -> bool:
    """Whether to ask before starting anything. In an untrusted folder, nothing may start."""
    states = project.trust_in_source(setup)
    if "untrusted" in states:
        message = "nothing was started, since the folder is marked as untrusted"
        raise Refusal(message, "trust it with /permissions in Gemini CLI")
    return states != {"trusted"}


def what_starts(
    project: Project,
    setup: Setup,
    servers: Sequence[Server],
    gemini: str | None,
    *,
    in_full: bool = True,
) -> list[str]:
    """What the user is asked to agree to, a line for each thing."""
    lines = []
    for server in servers:
        line = f"{server.name}: {launch_line(server, in_full=in_full)}"
        if server.config.get("cwd"):
            line += "  (with its own cwd)"
        lines.append(line)
    if gemini:
        lines.append(f"Gemini CLI, which then trusts {display_path(project.folder)}: {gemini}")
    added_variables = sorted(setup.env.keys() - project.env.keys())
    if added_variables:
        origin = "the workflow or .env" if is_workflow(setup.places.project_settings) else ".env"
        lines.append(f"with these variables from {origin}: {listing(added_variables, _MOST_NAMED)}")
    return lines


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
        return project.trust_in_source(project.setup) == {"trusted"}
