"""This machine's records of switches. They are kept outside the project, where git cannot reach.

A record never changes, and is found by the mark in the settings. So it is found again wherever
that text turns up: after `git stash pop`, in a moved folder, or through another project's symlink.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files, source_of
from mcpbudget.core.source import Location, decode, display_path, encode, whole_file
from mcpbudget.core.storage import PRIVATE, digest, state_folder, write_atomically
from mcpbudget.core.values import as_list
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.schema import load_schema, plainly_valid

VERSION = 2
MAX_STATE_BYTES = 128 * 2**20
KEPT_SECONDS = 365 * 24 * 3600  # after a switch ends
_LATEST = "latest"

# The fields of a `Switch`, by name.
Record = dict[str, Any]
FOLDER = ".mcpbudget"
_POLICY_NAME = r"policy-[0-9a-f]{12}\.toml"


class Records:
    """Every record, and what is remembered about one settings file."""

    def __init__(self, settings: Path, env: Mapping[str, str], backups: Path) -> None:
        self.switches = state_folder(env) / "switches"
        self._backups = backups
        self.folder = state_folder(env) / "settings" / digest(str(settings))
        # It names the record of the switch that was last made here, until that is switched off.
        self._latest_path = self.folder / _LATEST

    def latest(self, files: Files) -> Record | None:
        name = files.read(self._latest_path)
        if not name:
            return None
        return self._read(files, self.switches / decode(name))

    def find(self, files: Files, mark: str, data: bytes | None) -> Record | None:
        """The record for a mark. Switches that share one are told apart by what they wrote."""
        latest = self.latest(files)
        candidates = [latest] if latest and latest.get("policy") == mark else []
        if not any(encode(record["applied"]) == data for record in candidates):
            paths = sorted(
                self.switches.glob(f"{Path(mark).stem}-*.json"), key=_modified, reverse=True
            )
            candidates += filter(None, (self._read(files, path) for path in paths))
        return max(candidates, key=lambda record: encode(record["applied"]) == data, default=None)

    def save(self, record: Record) -> None:
        path = self._path(record)
        data = json.dumps({"version": VERSION, "active": record}).encode()
        if Files().read(path, MAX_STATE_BYTES) == data:
            os.utime(path)
        else:
            write_atomically(path, data, PRIVATE)

    def remember(self, record: Record) -> None:
        write_atomically(self._latest_path, encode(self._path(record).name), PRIVATE)

    def forget(self) -> None:
        """End the latest switch. Its record stays, since git may bring the switched text back."""
        name = Files().read(self._latest_path)
        if not name:
            return
        for path in self.switches.glob(f"{decode(name).rpartition('-')[0]}*"):
            os.utime(path)
        self._latest_path.unlink()

    def prune(self) -> None:
        """Delete the old records that are no file's latest, and old leftovers of writes."""
        oldest = time.time() - KEPT_SECONDS
        expired = {path.name for path in self.switches.glob("*") if _modified(path) < oldest}
        if not expired:
            return
        for path in self.folder.parent.glob(f"*/{_LATEST}"):
            latest = decode(path.read_bytes())
            expired -= {latest, f"{latest.rpartition('-')[0]}.toml"}
        for name in expired:
            (self.switches / name).unlink(missing_ok=True)

    def _path(self, record: Record) -> Path:
        return self.switches / f"{Path(record['policy']).stem}-{digest(record)}.json"

    def _read(self, files: Files, path: Path) -> Record | None:
        return read_state(files, path, self._backups).get("active")


def read_state(files: Files, path: Path, backups: Path) -> dict[str, Any]:
    """A file of the state schema, in any version. It is empty if there is no such file."""
    data = files.read(path, MAX_STATE_BYTES)
    if data is None:
        return {}
    try:
        state = json.loads(data)
    except (ValueError, RecursionError):
        state = None
    if isinstance(state, dict) and state.get("version", VERSION) not in range(1, VERSION + 1):
        raise NewerFormatError("the record of the active profile", whole_file(path))
    if not isinstance(state, dict) or not plainly_valid(state, load_schema("state")):
        message = "the record of the active profile is damaged"
        fix = f"restore your settings from {display_path(backups)}, and delete this file"
        raise UserError(message, fix, whole_file(path))
    return state


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # another mcpbudget has just renamed or deleted it
        return time.time()


def marks_in(path: Path, data: bytes | None) -> dict[str, Location]:
    """The file names of our policies that the settings name, in their order, with their places."""
    if FOLDER.encode() not in (data or b"").replace(b"\0", b""):
        return {}
    source = source_of(path, data or b"")
    try:
        document = jsonc.parse(source, any_encoding=True)
    except UserError:
        # A half-written edit does not end a switch.
        matches = re.finditer(rf"\.mcpbudget/({_POLICY_NAME})", source.text)
        return {match[1]: source.at(*match.span()) for match in matches}
    names = enumerate(map(policy_name, policy_paths(document)))
    return {name: document.locate((keys.POLICY_PATHS, index)) for index, name in names if name}


def without_marks(path: Path, data: bytes, names: tuple[str, ...]) -> bytes:
    """The settings without these policies. Nothing else tells a profile's work from a person's."""
    from mcpbudget.syntax.edit import Editor

    document = jsonc.parse(source_of(path, data), any_encoding=True)
    paths = policy_paths(document)
    editor = Editor(document.source.text)
    remaining = [written for written in paths if policy_name(written) not in names]
    if remaining in ([], [USER_POLICIES]):
        editor.remove((keys.POLICY_PATHS,))
        return encode(editor.text)
    # From the end, so that a removal does not shift the items still to come.
    for index, written in reversed(list(enumerate(paths))):
        if policy_name(written) in names:
            editor.remove((keys.POLICY_PATHS, index))
    return encode(editor.text)


def policy_paths(document: jsonc.Document) -> list[object]:
    value = document.value((keys.POLICY_PATHS,))
    return [value] if isinstance(value, str) else as_list(value)


def policy_name(written: object) -> str | None:
    """The file name in a policy path, if it is ours: in the project, or beside the record."""
    folders = rf"{re.escape(keys.FOLDER)}/\.mcpbudget|.*/mcpbudget(?:/state)?/switches"
    match = re.fullmatch(f"(?:{folders})/({_POLICY_NAME})", str(written))
    if match is None:
        return None
    return match[1]
