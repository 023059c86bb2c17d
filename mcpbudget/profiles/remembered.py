"""The profile that was chosen for launches from a folder, kept outside the project.

Each folder has a file of its own, so two choices never wait for each other. A shell prompt reads
these files, so this module imports as little as it can.
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping

from mcpbudget.core import homes

VERSION = 1
NAME_PATTERN = r"\w[\w.+-]{0,99}"  # of a profile; no shell expands any of these characters


class NewerChoiceError(ValueError):
    """A later release of mcpbudget wrote the file."""


def choice_file(folder: str, env: Mapping[str, str]) -> str:
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]
    return os.path.join(homes.state(env), "choices", f"{name}.json")


def render_choice(folder: str, name: str, *, force: bool) -> bytes:
    record = {"version": VERSION, "folder": folder, "profile": name, "force": force}
    return json.dumps(record).encode()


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
