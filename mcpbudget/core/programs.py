"""Finding a program that the user has installed."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Searches PATH, but never the current folder, as Windows or a relative entry would."""
    for folder in map(os.path.expanduser, os.get_exec_path(env)):
        if not os.path.isabs(folder):
            continue
        # Only Python 3.12 and later try these endings on a name that has a folder.
        endings = env.get("PATHEXT", "").split(os.pathsep) if os.name == "nt" else [""]
        for ending in endings:
            path = shutil.which(os.path.join(folder, name + ending))
            if path and not starts_us(path):
                return path
    return None


def starts_us(path: str) -> bool:
    """`gemini` may be a link to `mcpbudget-gemini`, or a script that calls it."""
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(4096)
        return any(
            sign in start for sign in (b"mcpbudget-gemini", b"mcpbudget run", b"from mcpbudget.")
        )
    return False
