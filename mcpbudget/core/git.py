"""Questions about git's index. Asking runs none of the commands that a repository configures."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mcpbudget.core.programs import find_program, spawnable

_SECONDS = 30
_SYMLINK_MODE = b"120000 "


class NoAnswerError(Exception):
    """The file is in no repository, or git is missing or refuses to read the repository."""


def is_tracked(path: Path, env: Mapping[str, str]) -> bool:
    """Whether the index has the file, under any spelling of its name's case."""
    return bool(_index_entry(Path(os.path.realpath(path)), env))


def is_tracked_link(link: Path, env: Mapping[str, str]) -> bool:
    """Whether the index has a symlink in this place."""
    entry = _index_entry(Path(os.path.realpath(link.parent), link.name), env)
    return any(line.startswith(_SYMLINK_MODE) for line in entry.splitlines())


def _index_entry(path: Path, env: Mapping[str, str]) -> bytes:
    # Inside a git hook, these variables would point at the hook's repository.
    plain_env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
    root, name = _split_at_repository(path)
    return _git(root, plain_env, "ls-files", "--stage", "--", f":(icase,literal){name}")


def staged_data(path: Path, env: Mapping[str, str]) -> bytes | None:
    """The file as the next commit would have it, or None if that would not have the file."""
    root, name = _split_at_repository(Path(os.path.realpath(path)))
    if not _git(root, env, "ls-files", "--", f":(literal){name}"):
        return None
    return _git(root, env, "cat-file", "blob", f":0:{name}")


def _split_at_repository(path: Path) -> tuple[Path, str]:
    # The root is found here, since git would also take a cloned folder that imitates a repository.
    for folder in path.parents:
        if os.path.exists(folder / ".git"):
            return folder, path.relative_to(folder).as_posix()
    raise NoAnswerError


def _git(root: Path, env: Mapping[str, str], *args: str) -> bytes:
    program = find_program("git", env)
    if program is None:
        raise NoAnswerError
    try:
        done = subprocess.run(
            spawnable([program, "-c", "core.fsmonitor=", *args], env),
            cwd=root,
            env={**env, "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise NoAnswerError from error
    return done.stdout
