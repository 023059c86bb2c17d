"""The one writer of settings files, and the record of the active profile.

The settings and the state are two files that have to change together. So a write has three steps:

1. The new settings are written to a staged file.
2. The state gets a "pending" note, which holds the new record.
3. The staged file is renamed over the settings, which commits both.

After a crash, a pending note counts only if step 3 happened, and then the staged file is gone.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.schema import load_schema, plainly_valid
from mcpbudget.core.source import display_path, encode, whole_file
from mcpbudget.core.storage import PRIVATE, digest, stage, write_atomically
from mcpbudget.gemini import keys

VERSION = 1
BACKUPS_KEPT = 5
EMPTY_SETTINGS = "{}\n"  # what a profile is applied to when the project has no settings file
_LOCK_SECONDS = 30
_ANY_WRITE_PERMISSION = 0o222


@dataclass(frozen=True)
class Switch:
    """The record of the active profile. Its field names are the keys of the state file."""

    profile: str
    digest: str  # of the profile when it was applied
    tools: dict[str, list[str] | None]  # the chosen tools by server; None means "as configured"
    base: str | None  # the user's own settings; None if there was no file
    applied: str  # the settings as the profile wrote them
    stands_in: bool = False  # true for a JSON profile, which replaces whole keys
    budget: int | None = None
    max_tokens: int | None = None
    policy: str | None = None  # the name of the profile's policy file


@dataclass(frozen=True)
class Snapshot:
    """A settings file and the record that goes with it."""

    data: bytes | None  # None if there is no file
    switch: Switch | None  # None if no profile is active


class ChangedMeanwhileError(UserError):
    """Another program saved the settings after they were read."""

    def __init__(self, path: Path) -> None:
        message = "the file changed while mcpbudget worked on it, so nothing was written"
        super().__init__(message, "run the command again", whole_file(path))


class Store:
    """One settings file, and the folder beside it with its state, backups and policy."""

    MAX_STATE_BYTES = 128 * 2**20

    def __init__(self, settings: Path) -> None:
        self.settings = settings
        self.folder = settings.parent / ".mcpbudget"
        self.state_path = self.folder / f"{settings.stem}.state.json"
        self.backups = self.folder / "backups"

    def policy_path(self, policy: bytes) -> Path:
        """A policy is named by its content, so a new one never overwrites the one in force."""
        return self.folder / f"policy-{digest(policy)[:12]}.toml"

    def read(self) -> Snapshot:
        """Read without the lock, and start again if a writer changed the state meanwhile."""
        while True:
            state = self._read_state()
            data = Files().read(self.settings)
            record = state.get("active")
            pending = state.get("pending")
            if pending and self._is_committed(pending, data):
                record = pending.get("active")
            if state == self._read_state():
                break
        if not record:
            return Snapshot(data, None)
        return Snapshot(data, Switch(**record))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, and first clear up after one that was interrupted."""
        from filelock import FileLock, Timeout

        try:
            gitignore = self.folder / ".gitignore"
            if not gitignore.exists():
                write_atomically(gitignore, b"*\n")
            with FileLock(self.folder / "lock", timeout=_LOCK_SECONDS):
                if "pending" in self._read_state():
                    self._write_state(self.read().switch)
                self._staged_path.unlink(missing_ok=True)
                yield
        except Timeout as error:
            message = "another mcpbudget is still writing these settings"
            raise UserError(message, "wait for it to end", whole_file(self.settings)) from error
        except OSError as error:
            message = f"the settings are unchanged, since writing failed: {error.strerror}"
            fix = "make room on the disk, or make the folder writable"
            raise UserError(message, fix, whole_file(self.settings)) from error

    def commit(self, old: Snapshot, new: Snapshot, policy: bytes | None = None) -> None:
        """Replace the old settings and record with the new ones. Call this inside `locked`."""
        if policy:
            write_atomically(self.policy_path(policy), policy)
        if new.data == old.data:
            self._write_state(new.switch)
        else:
            self._replace_settings(old, new)
        # The change is made. If tidying up fails now, the next change does it.
        with suppress(OSError):
            self._write_state(new.switch)
            self._prune(new.switch)

    def keep_copy(self, data: bytes) -> Path:
        """Save a copy of edited settings. Unlike a backup, it is never deleted."""
        path = self.folder / f"edited-{time.strftime('%Y%m%d')}-{digest(data)[:8]}.json"
        write_atomically(path, data, PRIVATE)
        return path

    def _replace_settings(self, old: Snapshot, new: Snapshot) -> None:
        target = self._real_path
        if _is_read_only(target):
            raise UserError("the file is read-only", "make it writable", whole_file(self.settings))
        self._back_up(old)
        pending = {
            "active": _as_record(new.switch),
            "before": digest(old.data),
            "deletes": new.data is None,
        }
        try:
            if new.data is not None:
                stage(self._staged_path, new.data, like=target)
            self._write_state(old.switch, pending)
            if Files().read(self.settings) != old.data:
                raise ChangedMeanwhileError(self.settings)
            if new.data is None:
                target.unlink()
            else:
                os.replace(self._staged_path, target)
        except (OSError, UserError):
            # The note has to go first, since a note without its staged file looks committed.
            with suppress(OSError):
                self._write_state(old.switch)
                self._staged_path.unlink()
            raise

    def _back_up(self, old: Snapshot) -> None:
        """Copy the settings, unless they are exactly what a profile wrote."""
        if old.data is None:
            return
        if old.switch and encode(old.switch.applied) == old.data:
            return
        name = f"{self.settings.stem}-{time.time_ns()}.json"
        write_atomically(self.backups / name, old.data, PRIVATE)

    @property
    def _real_path(self) -> Path:
        return Path(os.path.realpath(self.settings))

    @property
    def _staged_path(self) -> Path:
        """A path on the same file system as the real settings file, so that a rename works."""
        target = self._real_path
        name = f".{target.name}.staged"
        if self.settings.is_symlink():
            return target.parent / name
        return self.folder / name

    def _is_committed(self, pending: dict[str, Any], data: bytes | None) -> bool:
        if pending["deletes"]:
            return data is None
        return not self._staged_path.exists() and digest(data) != pending["before"]

    def _read_state(self) -> dict[str, Any]:
        data = Files().read(self.state_path, self.MAX_STATE_BYTES)
        if data is None:
            return {}
        try:
            state = json.loads(data)
        except (ValueError, RecursionError):
            state = None
        if isinstance(state, dict) and state.get("version", VERSION) != VERSION:
            raise NewerFormatError("the record of the active profile", whole_file(self.state_path))
        if not isinstance(state, dict) or not plainly_valid(state, load_schema("state")):
            message = "the record of the active profile is damaged"
            fix = f"restore your settings from {display_path(self.backups)}, and delete this file"
            raise UserError(message, fix, whole_file(self.state_path))
        return state

    def _write_state(self, switch: Switch | None, pending: dict[str, Any] | None = None) -> None:
        if switch is None and pending is None:
            self.state_path.unlink(missing_ok=True)
            return
        state = {"version": VERSION, "active": _as_record(switch)}
        if pending:
            state["pending"] = pending
        write_atomically(self.state_path, json.dumps(state).encode(), PRIVATE)

    def _prune(self, switch: Switch | None) -> None:
        """Delete old backups, the leftovers of interrupted writes, and unused policies."""
        backups = sorted(self.backups.glob(f"{self.settings.stem}-*.json"))
        obsolete = backups[:-BACKUPS_KEPT]
        for path in self.folder.rglob(".*.tmp"):
            # The .gitignore is written before the lock is taken, so its writer may be at work.
            if ".gitignore" not in path.name:
                obsolete.append(path)
        # Files of other names can share this folder, but the policies belong to the standard one.
        if self.settings.name == keys.SETTINGS_FILE:
            for path in self.folder.glob("policy-*.toml"):
                if switch is None or path.name != switch.policy:
                    obsolete.append(path)
        for path in obsolete:
            path.unlink()


def _is_read_only(path: Path) -> bool:
    if not path.exists():
        return False
    # The mode is checked too, because os.access lets root write to any file.
    if not path.stat().st_mode & _ANY_WRITE_PERMISSION:
        return True
    return not os.access(path, os.W_OK)


def _as_record(switch: Switch | None) -> dict[str, Any] | None:
    if switch is None:
        return None
    return vars(switch)
