"""Where mcpbudget keeps things, and how it writes files without leaving them half written."""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mcpbudget.core.folders import cache_path, config_path, home_path, state_path

PRIVATE = 0o600


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(config_path(env))


def cache_folder(env: Mapping[str, str]) -> Path:
    return Path(cache_path(env))


def state_folder(env: Mapping[str, str]) -> Path:
    """For what must outlive a cleaned cache, and does not belong in a project."""
    return Path(state_path(env))


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(home_path(env))


def digest(value: object) -> str:
    """A short, stable hash of bytes or of a JSON value."""
    if not isinstance(value, bytes):
        value = json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(value).hexdigest()[:24]


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replaces the file in one step. A symlink stays a symlink, and a file keeps its mode."""
    target = Path(os.path.realpath(path))
    staged = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        stage(staged, data, like=target, mode=mode)
        os.replace(staged, target)
    finally:
        with suppress(OSError):
            staged.unlink()


def write_new(path: Path, data: bytes) -> bool:
    """Creates a file. If the path is already taken, writes nothing and returns False."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    try:
        write_atomically(path, data)
    except OSError:
        path.unlink()
        raise
    return True


def stage(staged: Path, data: bytes, *, like: Path, mode: int = 0o666) -> None:
    """Writes the file that is to replace `like`, with the same owner and mode.

    If `like` does not exist, the new file gets `mode`.
    """
    staged.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    if not like.exists():
        _create(staged, data, mode)
        return
    original = like.stat()
    _create(staged, data, PRIVATE)  # until it has the original's owner
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(staged, original.st_uid, original.st_gid)
    os.chmod(staged, stat.S_IMODE(original.st_mode))


def _create(path: Path, data: bytes, mode: int) -> None:
    """Writes a new file that has `mode` from the start, and waits until it is on the disk."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
