"""The profile that was chosen for launches from a folder, kept outside the project.

Each folder has a file of its own, so two choices never wait for each other. A shell prompt reads
these files, so this module imports as little as it can.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from mcpbudget.core.storage import PRIVATE, digest, state_folder, write_atomically

VERSION = 1
NAME_PATTERN = r"\w[\w.+-]{0,99}"  # of a profile; no shell expands any of these characters


class NewerChoiceError(ValueError):
    """A later release of mcpbudget wrote the file."""


def choice_path(folder: Path, env: Mapping[str, str]) -> Path:
    return state_folder(env) / "choices" / f"{digest(str(folder))}.json"


def write_choice(folder: Path, name: str, env: Mapping[str, str], *, force: bool) -> None:
    record = {"version": VERSION, "folder": str(folder), "profile": name, "force": force}
    write_atomically(choice_path(folder, env), json.dumps(record).encode(), PRIVATE)


def parse_choice(data: bytes) -> tuple[str, bool]:
    """The profile's name, and whether it was forced. Raises ValueError for a damaged file."""
    record = json.loads(data)
    if not isinstance(record, dict) or "version" not in record:
        raise ValueError("no version")
    if record["version"] != VERSION:
        raise NewerChoiceError
    name = record.get("profile")
    if not isinstance(name, str) or not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("no profile")
    return name, record.get("force") is True
