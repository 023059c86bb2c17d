"""Reads the version 1 record of a switch, which lies inside the project.

Anyone can put such a file in a repository or an archive, and undoing it writes its text into the
settings. So it is believed only if git does not track it, and a profile could have produced it.
"""

import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcpbudget.core import git
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, source_of
from mcpbudget.core.source import encode
from mcpbudget.core.storage import digest
from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.records import Record, marks_in, policy_name, policy_paths, read_state
from mcpbudget.syntax.jsonc import Document, parse, parse_text
from mcpbudget.syntax.schema import Pointer

_OPEN_TO_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def believed_record(
    files: Files, path: Path, settings: Path, data: bytes | None, env: Mapping[str, str]
) -> Record | None:
    with suppress(git.NoAnswerError):
        if git.is_tracked(path, env):
            return None
    state = read_state(files, path, path.parent / "backups")
    record: Record | None = state.get("active")
    pending = state.get("pending")
    if pending and _was_committed(pending, path.parent, settings, data):
        record = pending["active"]
    if record is None or not _could_be_a_profiles_work(record):
        return None
    # What a JSON profile replaced can be any command. mcpbudget wrote its records for their owner
    # alone, which a checkout or a downloaded zip file does not reproduce.
    if record.get("stands_in") and not _is_private(path):
        return None
    return record


def is_applied(record: Record, settings: Path, data: bytes | None) -> bool:
    """Whether the settings still hold the switch, rather than having been replaced."""
    if data is None:
        return False
    if record.get("policy"):
        return record["policy"] in marks_in(settings, data)
    if data == encode(record["applied"]):
        return True
    try:
        current = parse(source_of(settings, data), any_encoding=True)
    except UserError:
        return True  # a half-written edit does not end a switch
    base = parse_text(record["base"] or "{}").root.value
    applied = parse_text(record["applied"]).root.value
    for pointer, before, after in _differences(base, applied, ()):
        if _keeps_change(current, pointer, before, after):
            return True
    return False


def _was_committed(
    pending: dict[str, Any], folder: Path, settings: Path, data: bytes | None
) -> bool:
    """Whether an interrupted write got as far as renaming its staged file over the settings."""
    if pending["deletes"]:
        return data is None
    target = settings.resolve()
    if settings.is_symlink():
        folder = target.parent
    staged = folder / f".{target.name}.staged"
    return not staged.exists() and digest(data) != pending["before"]


def _could_be_a_profiles_work(record: Record) -> bool:
    try:
        base = parse_text(record["base"] or "{}")
        applied = parse_text(record["applied"])
    except UserError:
        return False
    for pointer, _, _ in _differences(base.root.value, applied.root.value, ()):
        if record.get("stands_in"):
            is_expected = len(pointer) > 0 and pointer[0] in narrowing.REPLACED_KEYS
        elif pointer == (keys.POLICY_PATHS,):
            is_expected = _foreign_policies(base) == _foreign_policies(applied)
        else:
            is_filter = narrowing.is_include_list(pointer) and pointer[:-2] == (keys.SERVERS,)
            is_expected = is_filter or pointer == keys.EXCLUDED_SERVERS
        if not is_expected:
            return False
    return True


def _differences(
    before: object, after: object, pointer: Pointer
) -> Iterator[tuple[Pointer, object, object]]:
    """The innermost places at which two values differ. None stands for a missing value."""
    if digest(before) == digest(after):
        return
    members = as_object(before) | as_object(after)
    if members and isinstance(before, dict | None) and isinstance(after, dict | None):
        for key in members:
            old, new = as_object(before).get(key), as_object(after).get(key)
            yield from _differences(old, new, (*pointer, key))
    else:
        yield pointer, before, after


def _keeps_change(current: Document, pointer: Pointer, before: object, after: object) -> bool:
    node = current.find(pointer)
    if node is None:
        return after is None
    if pointer != keys.EXCLUDED_SERVERS:
        return bool(node.value == after)
    added = [item for item in as_list(after) if item not in as_list(before)]
    return any(item in as_list(node.value) for item in added)


def _foreign_policies(document: Document) -> list[object]:
    """The policy paths that no profile adds."""
    paths = policy_paths(document)
    return [path for path in paths if path != USER_POLICIES and not policy_name(path)]


def _is_private(path: Path) -> bool:
    return sys.platform == "win32" or not path.stat().st_mode & _OPEN_TO_OTHERS


def may_be_a_strangers(path: Path, env: Mapping[str, str]) -> bool:
    with suppress(git.NoAnswerError):
        if git.is_tracked(path, env):
            return True
    return path.is_symlink() or not _is_private(path)
