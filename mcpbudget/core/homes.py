"""The user's own folders. A shell prompt needs them and pathlib loads slowly, so they are strings.

Other code takes them as paths from `storage`.
"""

import os
import sys
from collections.abc import Mapping


def home(env: Mapping[str, str]) -> str:
    variable = "USERPROFILE" if sys.platform == "win32" else "HOME"
    return env.get(variable) or os.path.expanduser("~")


def config(env: Mapping[str, str]) -> str:
    return _user_folder(env, xdg="XDG_CONFIG_HOME", windows="APPDATA", default=".config")


def cache(env: Mapping[str, str]) -> str:
    return _user_folder(env, xdg="XDG_CACHE_HOME", windows="LOCALAPPDATA", default=".cache")


def state(env: Mapping[str, str]) -> str:
    folder = _user_folder(env, xdg="XDG_STATE_HOME", windows="LOCALAPPDATA", default=".local/state")
    if os.path.normpath(folder) == os.path.normpath(cache(env)):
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
        base = os.path.join(home(env), default)
    return os.path.join(base, "mcpbudget")
