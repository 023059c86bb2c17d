"""Where mcpbudget keeps things, and writing a file so that it is never half there."""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

PRIVATE = 0o600


def config_folder(env: Mapping[str, str]) -> Path:
    return _user_folder(env, "XDG_CONFIG_HOME", "APPDATA", ".config")


def cache_folder(env: Mapping[str, str]) -> Path:
    return _user_folder(env, "XDG_CACHE_HOME", "LOCALAPPDATA", ".cache")


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())


def digest(value: object) -> str:
    """A short, stable hash of bytes or of a JSON value."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:24]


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
    """False if something is there already, which is then left alone."""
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
    """Writes a complete new file with the owner and mode of `like`, or else with `mode`."""
    staged.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    model = like.stat() if like.exists() else None
    with open(
        staged, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE if model else mode)
    ) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if model:
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(staged, model.st_uid, model.st_gid)
        os.chmod(staged, stat.S_IMODE(model.st_mode))


def _user_folder(env: Mapping[str, str], xdg: str, windows: str, fallback: str) -> Path:
    base = env.get(xdg) or (env.get(windows) if sys.platform == "win32" else None)
    return (Path(base) if base else home_folder(env) / fallback) / "mcpbudget"
