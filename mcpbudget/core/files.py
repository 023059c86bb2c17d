"""Reading files, with a record of every path that was read or looked for."""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.core.errors import LimitError, UserError, cause_and_fix
from mcpbudget.core.source import Source, whole_file

MAX_FILE_BYTES = 4 * 2**20


@dataclass
class DiskRecord:
    """The first answer that the disk gave to each question, kept to notice later changes."""

    present: dict[Path, bool] = field(default_factory=dict)
    # The hash of what was read, by path and size limit. It is None if the read failed.
    contents: dict[tuple[Path, int], int | None] = field(default_factory=dict)
    listings: dict[Path, list[Path]] = field(default_factory=dict)

    @property
    def paths(self) -> set[Path]:
        return {*self.present, *self.listings}

    def is_outdated(self) -> bool:
        """Whether the disk now gives a different answer to any of the same questions."""
        current = Files()
        for path in self.present:
            current.exists(path)
        for path, limit in self.contents:
            with suppress(UserError):
                current.read(path, limit)
        for folder in self.listings:
            current.children(folder)
        return current.record != self


class Files:
    """The disk as it would be after the edits in `overlay`, where `None` deletes a file."""

    def __init__(
        self, overlay: Mapping[Path, bytes | None] | None = None, record: DiskRecord | None = None
    ) -> None:
        self.overlay = dict(overlay or {})
        self.record = record or DiskRecord()

    def under(self, overlay: Mapping[Path, bytes | None]) -> "Files":
        """A view with more edits, which adds to the same record."""
        return Files({**self.overlay, **overlay}, self.record)

    def exists(self, path: Path) -> bool:
        if path in self.overlay:
            return self.overlay[path] is not None
        present = os.path.exists(path)
        self.record.present.setdefault(path, present)
        return present

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        if not self.exists(path):
            return None
        data = self.overlay[path] if path in self.overlay else self._read_and_record(path, limit)
        if data is not None and len(data) > limit:
            raise LimitError(
                f"the file is larger than {limit // 2**20} MB, the most that mcpbudget reads",
                "check that this is the right file, and move bulky values out of it",
                whole_file(path),
            )
        return data

    def source(self, path: Path, limit: int = MAX_FILE_BYTES) -> Source | None:
        """The file's text, or None if there is no such file."""
        data = self.read(path, limit)
        if data is None:
            return None
        return source_of(path, data)

    def children(self, folder: Path) -> list[Path]:
        """The sorted entries of a folder. A folder that cannot be listed has none."""
        try:
            entries = sorted(folder.iterdir())
        except (OSError, ValueError):
            entries = []
        # Editors' swap and backup files come and go without changing anything.
        children = [entry for entry in entries if not entry.name.endswith((".swp", "~"))]
        self.record.listings.setdefault(folder, children)
        return children

    def _read_and_record(self, path: Path, limit: int) -> bytes | None:
        data = None
        try:
            # One byte more than the limit is enough to tell that the file is too large.
            data = _read_regular_file(path, limit + 1)
        finally:
            self.record.contents.setdefault((path, limit), None if data is None else hash(data))
        return data


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to the same place, even if no file is there yet."""
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))


def _read_regular_file(path: Path, size: int) -> bytes | None:
    try:
        # Opening a named pipe would block for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise UserError(
                "this is not a regular file", "use a file in its place", whole_file(path)
            )
        with path.open("rb") as file:
            return file.read(size)
    except FileNotFoundError:
        return None
    except OSError as error:
        cause, fix = cause_and_fix(error, "check its permissions")
        raise UserError(f"the file cannot be read: {cause}", fix, whole_file(path)) from error


def source_of(path: Path, data: bytes) -> Source:
    """Reads UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    encoding = json.detect_encoding(data)
    try:
        return Source(path, data.decode(encoding, "surrogateescape"), encoding)
    except UnicodeDecodeError as error:
        message = f"the file is saved as {encoding[:6].upper()}, and is cut off or damaged"
        raise UserError(
            message, "open it in an editor, and save it as UTF-8", whole_file(path)
        ) from error
