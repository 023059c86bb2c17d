"""The description of the argument that Gemini CLI adds to every tool.

The sentence is Gemini CLI's own, so it is read from the installed program.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mcpbudget.core.programs import find_program
from mcpbudget.core.storage import cache_folder, digest, write_atomically
from mcpbudget.gemini.catalog import ADDED_ARGUMENT
from mcpbudget.gemini.program import installed_package

# As long as the real one, so that a request has the same size.
SUBSTITUTE_DESCRIPTION = (
    "Whether this call has to come after the calls that were made before it in the same reply. "
    "Choose true if it needs a result from one of them. Otherwise leave it out, and all of them "
    "could run side by side."
)

_IN_BUNDLE = (
    ADDED_ARGUMENT.encode()
    + rb':\s*\{\s*type:\s*"boolean",\s*description:\s*("(?:[^"\\\n]|\\.){1,2000}")\s*,?\s*\}'
)


def installed_description(env: Mapping[str, str]) -> str | None:
    """None if Gemini CLI is not installed from npm, or words this differently. Nothing is run."""
    gemini = find_program("gemini", env)
    if gemini is None:
        return None
    package = installed_package(gemini)
    if package is None:
        return None
    folder, release = package
    cached = cache_folder(env) / "added-argument" / f"{digest([str(folder), release])}.txt"
    with suppress(OSError, ValueError):
        return cached.read_text(encoding="utf-8")
    description = _search_bundle(folder / "bundle")
    if description:
        with suppress(OSError, ValueError):
            write_atomically(cached, description.encode())
    return description


def _search_bundle(folder: Path) -> str | None:
    for script in sorted(folder.glob("*.js")):
        with suppress(OSError, ValueError):
            match = re.search(_IN_BUNDLE, script.read_bytes())
            if match:
                return str(json.loads(match[1]))
    return None
