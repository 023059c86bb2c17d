"""Finding a program that the user has installed."""

import os
import shutil
import sys
from collections.abc import Mapping


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Searches PATH, but never the current folder, as Windows or a relative entry would."""
    for folder in map(os.path.expanduser, os.get_exec_path(env)):
        if not os.path.isabs(folder):
            continue
        # Only Python 3.12 and later try these endings on a name that has a folder.
        endings = env.get("PATHEXT", "").split(os.pathsep) if os.name == "nt" else [""]
        for ending in endings:
            path = shutil.which(os.path.join(folder, name + ending))
            # `gemini` may be a link to `mcpbudget-gemini`, which must not start itself.
            if path and os.path.realpath(path) != os.path.realpath(sys.argv[0]):
                return path
    return None
