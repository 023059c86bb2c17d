"""Writes the choice of `use --via launch`, which is kept outside the project."""

import json
from pathlib import Path
from typing import Any

from mcpbudget.core.storage import PRIVATE, write_atomically
from mcpbudget.profiles.active import (
    CHOICE_VERSION,
    choice_file,
    choice_files,
    landmarks_of,
    read_file,
)
from mcpbudget.profiles.selection import Match
from mcpbudget.project import Project


def as_applied(match: Match) -> dict[str, Any]:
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
        "applied": as_applied(match),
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
