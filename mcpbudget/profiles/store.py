"""The one writer of settings files, and the reader of the switch that they hold.

The settings alone say which switch is active, by the policy that they name. A write saves the
record and the policy first, and then renames a staged file over the settings. So the rename
commits everything, and a crash at any point leaves the old switch or the new one.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.errors import UserError, cause_and_fix
from mcpbudget.core.files import Files
from mcpbudget.core.source import encode, whole_file
from mcpbudget.core.storage import PRIVATE, digest, stage, write_atomically
from mcpbudget.profiles.records import FOLDER, Record, Records, marks_in

BACKUPS_KEPT = 5
EMPTY_SETTINGS = "{}\n"  # what a profile is applied to when the project has no settings file
_LOCK_SECONDS = 30
_STAGED_NAME = r"\..+\.(json|toml)\.[0-9a-f]+\.tmp"
_READABLE = 0o644
_ANY_WRITE_PERMISSION = 0o222


class Switch(NamedTuple):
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


class Snapshot(NamedTuple):
    """A settings file and the record that goes with it."""

    data: bytes | None  # None if there is no file
    switch: Switch | None  # None if no profile is active
    replaced: Switch | None = None  # the latest switch here, if the file no longer holds it
    foreign: tuple[str, ...] = ()  # the file's marks that this machine has no record of


class ChangedMeanwhileError(UserError):
    """Another program saved the settings after they were read."""

    def __init__(self, path: Path) -> None:
        message = "the file changed while mcpbudget worked on it, so nothing was written"
        super().__init__(message, "run the command again", whole_file(path))


class Store:
    """One settings file, the folder beside it with its backups and policy, and its records."""

    def __init__(self, settings: Path, env: Mapping[str, str] = os.environ) -> None:
        self.settings = settings
        self.folder = settings.parent / FOLDER
        self.backups = self.folder / "backups"
        self.legacy_path = self.folder / f"{settings.stem}.state.json"
        self._env = env
        self._records = Records(settings, env, self.backups)

    def policy_path(self, policy: bytes) -> Path:
        """A policy is named by its content, so a new one never overwrites the one in force."""
        return self.folder / f"policy-{digest(policy)[:12]}.toml"

    def policy_copies(self, name: str) -> list[Path]:
        """Gemini CLI skips a policy that is not there, so the settings name two copies.

        The first outlasts a move and `git clean`, and is found from any working folder. The
        second, by its relative path, is the one that a sandbox sees.
        """
        return [self._records.switches / name, self.folder / name]

    def own_backup(self, snapshot: Snapshot) -> Path | None:
        """The backup of the settings from before a switch whose record is lost."""
        for mark in snapshot.foreign:
            policy = Files().read(self.folder / mark) or b""
            for path in reversed(self._backups_in(self.backups)):
                if note_on(Files().read(path)).encode() in policy:
                    return path
        return None

    def read(self, files: Files | None = None) -> Snapshot:
        """This needs no lock, since a record is there before the settings refer to it."""
        files = files or Files()
        return self.identify(files, files.read(self.settings))

    def identify(self, files: Files, data: bytes | None) -> Snapshot:
        """Find the switch that this version of the settings holds."""
        active = None
        foreign = []
        for mark in marks_in(self.settings, data):
            record = self._records.find(files, mark, data)
            if record:
                active = record
            else:
                foreign.append(mark)
        if active:
            return Snapshot(data, Switch(**active), foreign=tuple(foreign))
        earlier = self._legacy_record(files, data)
        if earlier:
            from mcpbudget.profiles.legacy import is_applied

            if is_applied(earlier, self.settings, data):
                switch = Switch(**earlier)
                foreign = [mark for mark in foreign if mark != switch.policy]
                return Snapshot(data, switch, foreign=tuple(foreign))
        latest = self._records.latest(files) or earlier
        return Snapshot(data, None, Switch(**latest) if latest else None, tuple(foreign))

    def make_folder(self) -> None:
        for path in (self.folder, self.backups, self.folder / "lock"):
            # A clone could point it at a folder whose files would be overwritten or deleted.
            if path.is_symlink():
                message = "this must not be a symlink"
                raise UserError(message, "delete the symlink", whole_file(path))
        write_own_file(self.folder / ".gitignore", b"*\n", _READABLE)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out."""
        from filelock import FileLock, Timeout

        try:
            self.make_folder()
            with FileLock(self.folder / "lock", timeout=_LOCK_SECONDS):
                yield
        except Timeout as error:
            message = "another mcpbudget is still writing these settings"
            raise UserError(message, "wait for it to end", whole_file(self.settings)) from error
        except OSError as error:
            cause, fix = cause_and_fix(error, "make room on the disk, or make the folder writable")
            message = f"the settings are unchanged, since writing failed: {cause}"
            raise UserError(message, fix, whole_file(self.settings)) from error

    def commit(self, old: Snapshot, new: Snapshot, policy: bytes | None = None) -> None:
        """Replace the old settings and switch with the new ones. Call this inside `locked`."""
        has_legacy_record = self._legacy_record(Files(), old.data) is not None
        if policy:
            for path in self.policy_copies(self.policy_path(policy).name):
                write_own_file(path, policy)
                os.utime(path)
        if new.switch:
            self._records.save(new.switch._asdict())
        else:
            # This comes first, so that a crash cannot make the file look replaced by someone else.
            self._records.forget()
        if new.data != old.data:
            self._replace_settings(old, new)
        # The change is made. If tidying up fails now, the next change does it.
        with suppress(OSError):
            if new.switch:
                self._records.remember(new.switch._asdict())
            if has_legacy_record:
                self.legacy_path.unlink()
            self._prune_policies(new.switch)
            self._prune_copies()
            self._records.prune()

    def edit(self, old: Snapshot, data: bytes) -> None:
        """Replace the settings, and leave the switch as it is. Call this inside `locked`."""
        if data == old.data:
            return
        self._replace_settings(old, Snapshot(data, old.switch))
        with suppress(OSError):
            self._prune_copies()

    def keep_copy(self, data: bytes) -> Path:
        """Save a copy of edited settings. Unlike a backup, it is never deleted."""
        path = self.folder / _copy_name("edited", data)
        write_own_file(path, data)
        return path

    def keep_own_text(self, data: bytes) -> Path:
        """Save the user's settings from before a switch, outside the project and for good."""
        path = self._records.folder / _copy_name("own", data)
        write_own_file(path, data)
        return path

    def _legacy_record(self, files: Files, data: bytes | None) -> Record | None:
        if not files.exists(self.legacy_path):
            return None
        from mcpbudget.profiles.legacy import believed_record

        return believed_record(files, self.legacy_path, self.settings, data, self._env)

    def _replace_settings(self, old: Snapshot, new: Snapshot) -> None:
        target = self._real_path
        if _is_read_only(target):
            raise UserError("the file is read-only", "make it writable", whole_file(self.settings))
        self._back_up(old, new)
        staged = self._staged_path
        try:
            if new.data is not None:
                stage(staged, new.data, like=target)
            if Files().read(self.settings) != old.data:
                raise ChangedMeanwhileError(self.settings)
            if new.data is None:
                target.unlink()
            else:
                os.replace(staged, target)
        except (OSError, UserError):
            with suppress(OSError):
                staged.unlink()
            raise

    def _back_up(self, old: Snapshot, new: Snapshot) -> None:
        """Copy the settings, unless they are exactly what a profile wrote."""
        if old.data is None:
            return
        if old.switch and encode(old.switch.applied) == old.data:
            return
        name = f"{self.settings.stem}-{time.time_ns()}.json"
        write_atomically(self.backups / name, old.data, PRIVATE)
        if new.switch and not old.switch:
            return  # the new record holds this text
        # A fix has to work where the home folder is read-only, as in many containers.
        with suppress(OSError):
            write_atomically(self._records.folder / name, old.data, PRIVATE)

    @property
    def _real_path(self) -> Path:
        return Path(os.path.realpath(self.settings))

    @property
    def _staged_path(self) -> Path:
        """A path on the same file system as the real settings file, so that a rename works."""
        target = self._real_path
        # Projects that share a file do not share a lock, so each has its own name.
        name = f".{target.name}.{digest(str(self.settings))[:8]}.tmp"
        if self.settings.is_symlink():
            return target.parent / name
        return self.folder / name

    def _prune_policies(self, switch: Switch | None) -> None:
        for path in list(self.folder.glob("policy-*.toml")):
            is_in_force = switch is not None and path.name == switch.policy
            if not is_in_force and self._is_policy_of_ours(path):
                path.unlink()

    def _is_policy_of_ours(self, path: Path) -> bool:
        try:
            data = Files().read(path)
        except UserError:
            return False
        return data is not None and self.policy_path(data) == path

    def _prune_copies(self) -> None:
        """Delete old backups, and the leftovers of interrupted writes."""
        obsolete = []
        for folder in (self.backups, self._records.folder):
            obsolete += self._backups_in(folder)[:-BACKUPS_KEPT]
        for folder in (self.folder, self.backups, self._records.folder):
            for path in folder.glob(".*.tmp"):
                # The .gitignore is written before the lock is taken, so its writer may be at work.
                if re.fullmatch(_STAGED_NAME, path.name) and ".gitignore" not in path.name:
                    obsolete.append(path)
        for path in obsolete:
            path.unlink()

    def _backups_in(self, folder: Path) -> list[Path]:
        """Oldest first. One dated in the future is not ours, and must not push ours out."""
        backups = []
        for path in sorted(folder.glob("*.json")):
            stem, _, stamp = path.stem.rpartition("-")
            is_ours = stem == self.settings.stem and re.fullmatch("[0-9]{19}", stamp)
            if is_ours and int(stamp) <= time.time_ns():
                backups.append(path)
        return backups


def note_on(own: bytes | None) -> str:
    """Ties a written policy to the settings that it was made for."""
    return f"for the settings {digest(own)[:12]}."


def write_own_file(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    """Write one of mcpbudget's files. A symlink in its place may come from a clone, and goes."""
    if path.is_symlink():
        path.unlink()
    if Files().read(path) == data:
        return
    with suppress(FileNotFoundError):
        path.chmod(mode)  # the new file takes the mode of the old one
    write_atomically(path, data, mode)


def _copy_name(kind: str, data: bytes) -> str:
    return f"{kind}-{time.strftime('%Y%m%d')}-{digest(data)[:8]}.json"


def _is_read_only(path: Path) -> bool:
    if not path.exists():
        return False
    # The mode is checked too, because os.access lets root write to any file.
    if not path.stat().st_mode & _ANY_WRITE_PERMISSION:
        return True
    return not os.access(path, os.W_OK)
