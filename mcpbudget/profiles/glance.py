"""The name of the active profile, for a shell prompt: nothing is checked, and little imported."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from mcpbudget.core.folders import folders_upwards
from mcpbudget.core.storage import home_folder, state_folder
from mcpbudget.gemini import keys
from mcpbudget.profiles.remembered import choice_path, parse_choice

# What `marks` finds by parsing, and where `store` kept its record in the first release.
_MARK = rb'\.mcpbudget/(policy-[0-9a-f]{12})\.toml"'
_LEGACY_RECORD = ".mcpbudget/settings.state.json"


class UnclearError(Exception):
    """Only `Store` can tell which profile the settings hold."""


def active_name(folder: Path, env: Mapping[str, str]) -> str | None:
    for candidate in folders_upwards(str(folder), str(home_folder(env))):
        path = choice_path(Path(candidate), env)
        if path.is_file():
            name, _ = parse_choice(path.read_bytes())
            return name
    return _switched_name(folder / keys.PROJECT_SETTINGS, env)


def _switched_name(settings: Path, env: Mapping[str, str]) -> str | None:
    if not settings.is_file():
        return None
    names = set()
    for mark in _marks(settings):
        for path in (state_folder(env) / "switches").glob(f"{mark}-*.json"):
            names.add(json.loads(path.read_bytes())["active"]["profile"])
    if len(names) == 1:
        return str(names.pop())
    if names or (settings.parent / _LEGACY_RECORD).exists():
        raise UnclearError
    return None


def _marks(settings: Path) -> list[str]:
    marks = []
    for line in settings.read_bytes().splitlines():
        match = re.search(_MARK, line)
        if match and not line.lstrip().startswith(b"//"):
            marks.append(match[1].decode())
    return marks
