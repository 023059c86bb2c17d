"""Finds the project that a folder belongs to.

A shell prompt runs this, so it imports nothing but `os`, and paths are strings.
"""

import os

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
