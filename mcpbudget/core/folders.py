"""The user's own folders, and those of a project.

A shell prompt needs them and pathlib loads slowly, so they are strings.
"""

import os
import sys
from collections.abc import Mapping

CONFIG_NAME = "mcpbudget.toml"
_WORLD_WRITABLE = 0o002
_STICKY = 0o1000


def folders_upwards(start: str, home: str) -> list[str]:
    """`start`, which is a real path, and the folders above it up to the repository's root.

    Outside a repository, they go on for as long as they are the user's own. The home folder and
    a shared folder such as /tmp end the search, and are left out.
    """
    real_home = os.path.normcase(os.path.realpath(home))
    folders = [start]
    while not is_repository(folders[-1]):
        parent = os.path.dirname(folders[-1])
        is_top = parent == os.path.dirname(parent)
        at_home = real_home in (os.path.normcase(folders[-1]), os.path.normcase(parent))
        if is_top or at_home or _is_shared(parent):
            return _own_folders(folders)
        folders.append(parent)
    return folders


def is_repository(folder: str) -> bool:
    """In a worktree or a submodule, .git is a file."""
    return os.path.exists(os.path.join(folder, ".git"))


def main_checkout(folder: str) -> str | None:
    """The repository that a worktree belongs to. Its record must point back to the worktree."""
    link = os.path.join(folder, ".git")
    try:
        record = _linked(link)
        if os.path.samefile(_linked(os.path.join(record, "gitdir")), link):
            return os.path.dirname(_linked(os.path.join(record, "commondir")))
    except (OSError, ValueError):
        pass
    return None


def _linked(path: str) -> str:
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        target = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(path), target))


def _is_shared(folder: str) -> bool:
    try:
        mode = os.stat(folder).st_mode
    except OSError:
        return True
    return bool(mode & _WORLD_WRITABLE and mode & _STICKY)


def _own_folders(folders: list[str]) -> list[str]:
    """The first folder, and those after it that no stranger could have put a file in."""
    own = [folders[0]]
    for folder in folders[1:]:
        status = os.stat(folder)
        is_open = status.st_mode & _WORLD_WRITABLE
        if hasattr(os, "getuid") and (is_open or status.st_uid != os.getuid()):
            break
        own.append(folder)
    return own


def home_path(env: Mapping[str, str]) -> str:
    variable = "USERPROFILE" if sys.platform == "win32" else "HOME"
    return env.get(variable) or os.path.expanduser("~")


def config_path(env: Mapping[str, str]) -> str:
    return _user_folder(env, xdg="XDG_CONFIG_HOME", windows="APPDATA", default=".config")


def cache_path(env: Mapping[str, str]) -> str:
    return _user_folder(env, xdg="XDG_CACHE_HOME", windows="LOCALAPPDATA", default=".cache")


def state_path(env: Mapping[str, str]) -> str:
    folder = _user_folder(env, xdg="XDG_STATE_HOME", windows="LOCALAPPDATA", default=".local/state")
    if os.path.normpath(folder) == os.path.normpath(cache_path(env)):
        return os.path.join(folder, "state")
    return folder


def _user_folder(env: Mapping[str, str], *, xdg: str, windows: str, default: str) -> str:
    """mcpbudget's folder under the first of two variables that is set, or else under home."""
    # A relative path would put our records, which we believe, into whatever folder we are in.
    if os.path.isabs(env.get(xdg, "")):
        base = env[xdg]
    elif sys.platform == "win32" and env.get(windows):
        base = env[windows]
    else:
        base = os.path.join(home_path(env), default)
    return os.path.join(base, "mcpbudget")
