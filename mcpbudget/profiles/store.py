"""The one writer of settings files, and the record of the active profile.

The settings and the state are two files, so a write is journalled: the new settings are staged,
the state notes them as pending, and one rename commits both. Whoever finds a pending note can
tell from the staged file whether that rename happened.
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

VERSION = 1
BACKUPS_KEPT = 5
_LOCK_SECONDS = 30


@dataclass(frozen=True)
class Switch:
    profile: str
    digest: str
    tools: dict[str, list[str] | None]
    base: str | None  # the user's own settings; None if there was no file
    applied: str
    stands_in: bool = False  # a JSON profile, which replaced whole keys
    budget: int | None = None
    max_tokens: int | None = None
    policy: str | None = None  # its file's name


@dataclass(frozen=True)
class Snapshot:
    data: bytes | None
    switch: Switch | None


class ChangedMeanwhileError(UserError):
    def __init__(self, path: Path) -> None:
        message = "the file changed while mcpbudget worked on it, so nothing was written"
        super().__init__(message, "run the command again", whole_file(path))


class Store:
    MAX_STATE_BYTES = 128 * 2**20

    def __init__(self, settings: Path) -> None:
        self.settings = settings
        self.folder = settings.parent / ".mcpbudget"
        self.state_path = self.folder / f"{settings.stem}.state.json"
        self.backups = self.folder / "backups"

    def policy_path(self, policy: bytes) -> Path:
        """Named by its content, so that the settings in force never see it change."""
        return self.folder / f"policy-{digest(policy)[:12]}.toml"

    def read(self) -> Snapshot:
        while True:
            state = self._state()
            data = Files().read(self.settings)
            pending = state.get("pending")
            committed = pending and self._is_committed(pending, data)
            if state == self._state():  # otherwise a writer got in between
                active = (pending if pending and committed else state).get("active")
                return Snapshot(data, Switch(**active) if active else None)

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            if not (self.folder / ".gitignore").exists():
                write_atomically(self.folder / ".gitignore", b"*\n")
            with FileLock(self.folder / "lock", timeout=_LOCK_SECONDS):
                if "pending" in self._state():
                    self._save(self.read().switch)
                self._staged.unlink(missing_ok=True)
                yield
        except Timeout as error:
            message = "another mcpbudget is still writing these settings"
            raise UserError(message, "wait for it to end", whole_file(self.settings)) from error
        except OSError as error:
            message = f"the settings are unchanged, since writing failed: {error.strerror}"
            fix = "make room on the disk, or make the folder writable"
            raise UserError(message, fix, whole_file(self.settings)) from error

    def commit(self, old: Snapshot, new: Snapshot, policy: bytes | None = None) -> None:
        """Call it inside `locked`."""
        if policy:
            write_atomically(self.policy_path(policy), policy)
        if new.data == old.data:
            self._save(new.switch)
        else:
            self._replace(old, new)
        with suppress(OSError):  # the change is made, and the next one tidies up too
            self._save(new.switch)
            self._prune(new.switch)

    def keep_copy(self, data: bytes) -> Path:
        """A copy that is never rotated away."""
        path = self.folder / f"edited-{time.strftime('%Y%m%d')}-{digest(data)[:8]}.json"
        write_atomically(path, data, PRIVATE)
        return path

    def _replace(self, old: Snapshot, new: Snapshot) -> None:
        target = Path(os.path.realpath(self.settings))
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise UserError("the file is read-only", "make it writable", whole_file(self.settings))
        if old.data is not None and not (old.switch and encode(old.switch.applied) == old.data):
            name = f"{self.settings.stem}-{time.time_ns()}.json"
            write_atomically(self.backups / name, old.data, PRIVATE)
        try:
            if new.data is not None:
                stage(self._staged, new.data, like=target)
            pending = {"active": _fields(new.switch), "before": digest(old.data)}
            self._save(old.switch, {**pending, "deletes": new.data is None})
            if Files().read(self.settings) != old.data:
                raise ChangedMeanwhileError(self.settings)
            if new.data is None:
                target.unlink()
            else:
                os.replace(self._staged, target)
        except (OSError, UserError):
            with suppress(OSError):  # in this order: a note without its staged file means "done"
                self._save(old.switch)
                self._staged.unlink()
            raise

    @property
    def _staged(self) -> Path:
        """On the file system of the real file, so that a rename can replace it."""
        target = Path(os.path.realpath(self.settings))
        folder = target.parent if self.settings.is_symlink() else self.folder
        return folder / f".{target.name}.staged"

    def _is_committed(self, pending: dict[str, Any], data: bytes | None) -> bool:
        if pending["deletes"]:
            return data is None
        return not self._staged.exists() and digest(data) != pending["before"]

    def _state(self) -> dict[str, Any]:
        if (data := Files().read(self.state_path, self.MAX_STATE_BYTES)) is None:
            return {}
        state = None
        with suppress(ValueError, RecursionError):
            state = json.loads(data)
        if isinstance(state, dict) and state.get("version", VERSION) != VERSION:
            raise NewerFormatError("the record of the active profile", whole_file(self.state_path))
        if not isinstance(state, dict) or not plainly_valid(state, load_schema("state")):
            fix = f"restore your settings from {display_path(self.backups)}, and delete this file"
            message = "the record of the active profile is damaged"
            raise UserError(message, fix, whole_file(self.state_path))
        return state

    def _save(self, switch: Switch | None, pending: dict[str, Any] | None = None) -> None:
        if switch or pending:
            state = {"version": VERSION, "active": _fields(switch)}
            state |= {"pending": pending} if pending else {}
            write_atomically(self.state_path, json.dumps(state).encode(), PRIVATE)
        else:
            self.state_path.unlink(missing_ok=True)

    def _prune(self, switch: Switch | None) -> None:
        old = sorted(self.backups.glob(f"{self.settings.stem}-*.json"))[:-BACKUPS_KEPT]
        old += [it for it in self.folder.rglob(".*.tmp") if ".gitignore" not in it.name]
        if self.settings.name == "settings.json":
            policies = self.folder.glob("policy-*.toml")
            old += [it for it in policies if not (switch and it.name == switch.policy)]
        for path in old:
            path.unlink()


def _fields(switch: Switch | None) -> dict[str, Any] | None:
    return vars(switch) if switch else None
