"""The name of the active profile, for a shell prompt.

Nothing is checked, and paths are strings, since pathlib loads slowly.
"""

import json
import os
import re
from collections.abc import Mapping

from mcpbudget.core import homes
from mcpbudget.core.folders import folders_upwards
from mcpbudget.gemini import keys
from mcpbudget.profiles.remembered import choice_file, parse_choice

# What `marks` finds by parsing, and where `store` kept its record in the first release.
_MARK = rb'\.mcpbudget/(policy-[0-9a-f]{12})\.toml"'
_LEGACY_RECORD = f"{keys.FOLDER}/.mcpbudget/settings.state.json"


class UnclearError(Exception):
    """Only `Store` can tell which profile the settings hold."""


def active_name(folder: str, env: Mapping[str, str]) -> str | None:
    for candidate in folders_upwards(folder, homes.home(env)):
        data = _read(choice_file(candidate, env))
        if data is not None:
            name, _ = parse_choice(data)
            return name
    return _switched_name(folder, env)


def _switched_name(folder: str, env: Mapping[str, str]) -> str | None:
    marks = _marks(_read(os.path.join(folder, keys.PROJECT_SETTINGS)) or b"")
    records = os.path.join(homes.state(env), "switches")
    names = set()
    if marks and os.path.isdir(records):
        for file_name in os.listdir(records):
            if file_name.startswith(marks):
                record = json.loads(_read(os.path.join(records, file_name)) or b"")
                names.add(record["active"]["profile"])
    if len(names) == 1:
        return str(names.pop())
    if names or os.path.exists(os.path.join(folder, _LEGACY_RECORD)):
        raise UnclearError
    return None


def _marks(settings: bytes) -> tuple[str, ...]:
    marks = []
    for line in settings.splitlines():
        match = re.search(_MARK, line)
        if match and not line.lstrip().startswith(b"//"):
            marks.append(match[1].decode())
    return tuple(marks)


def _read(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()
