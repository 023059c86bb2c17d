"""Which profile is active in a folder: the nearest that was chosen or written, or a default.

A shell prompt runs this, so it imports as little as it can, and paths are strings.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from mcpbudget.core.folders import CONFIG_NAME, config_path, main_checkout, state_path
from mcpbudget.gemini import keys

TYPE_CHECKING = False  # importing it from typing would slow a shell prompt down
if TYPE_CHECKING:
    from typing import Any, Literal

CHOICE_VERSION = 2
EVERYWHERE = ""  # in the place of a folder, for the user's default
NAME_PATTERN = r"\w[\w.+-]{0,99}"  # of a profile; no shell expands any of these characters
LEGACY_RECORD = ".mcpbudget/settings.state.json"  # beside the settings

Read = Callable[[str], bytes | None]


class Active:
    """A profile that holds in a folder and below it, with the record of its choice or switch."""

    def __init__(
        self,
        via: "Literal['launch', 'settings']",
        folder: str,
        record: "dict[str, Any]",
        source: "Literal['project', 'repository', 'team', 'user']" = "project",
    ):
        self.via = via
        self.folder = folder
        self.record = record
        self.source = source
        self.name: str = record["profile"]


def read_file(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()


def find_active(
    folders: Sequence[str], env: Mapping[str, str], read: Read = read_file
) -> Active | None:
    """`folders` go upwards. Raises UserError if the record of a choice cannot be read."""
    found = _nearest(folders, env, read) or inherited(folders, env, read)
    return found if found and found.name else None  # no name: none was chosen, over a default


def _nearest(folders: Sequence[str], env: Mapping[str, str], read: Read) -> Active | None:
    choices = choice_files(folders, env, read)
    for folder in folders:
        if folder in choices:
            return Active("launch", folder, _choice(choices[folder], read))
        record = written_record(folder, env, read)
        if record:
            return Active("settings", folder, record)
    return None


def inherited(folders: Sequence[str], env: Mapping[str, str], read: Read) -> Active | None:
    """What holds without a choice. It is applied at launch, where it can only take tools away."""
    top = folders[-1]
    main = main_checkout(top)
    found = main and _nearest([main + folder[len(top) :] for folder in folders], env, read)
    if found:
        return Active("launch", top, found.record, "repository")
    found = team_default(folders, read)
    if found:
        return found
    path = choice_file(EVERYWHERE, env)
    record = _choice(path, read) if read(path) is not None else _default(config_path(env), read)
    return Active("launch", top, record, "user") if record else None


def team_default(folders: Sequence[str], read: Read) -> Active | None:
    for folder in folders:
        if read(os.path.join(folder, CONFIG_NAME)) is not None:
            record = _default(folder, read)
            return Active("launch", folder, record, "team") if record else None
    return None


def _default(folder: str, read: Read) -> "dict[str, Any] | None":
    path = os.path.join(folder, CONFIG_NAME)
    data = read(path) or b""
    # A fault in a file that sets no default must not stop a launch. UTF-16 has the NULs.
    if not re.search(rb"default\W*=", data.replace(b"\0", b"")):
        return None

    from pathlib import Path

    from mcpbudget.core.files import source_of
    from mcpbudget.syntax.toml import TomlFile

    file = TomlFile(source_of(Path(path), data))
    file.validate("config")
    return {"profile": file.values["default"]} if "default" in file.values else None


def choice_file(folder: str, env: Mapping[str, str]) -> str:
    return os.path.join(state_path(env), "choices", f"{_hash(os.fsencode(folder))}.json")


def choice_files(folders: Sequence[str], env: Mapping[str, str], read: Read) -> dict[str, str]:
    """The record of each of these folders that has a choice, also from before it was moved."""
    found = {}
    for folder in folders:
        if read(choice_file(folder, env)) is not None:
            found[folder] = choice_file(folder, env)
    records = os.path.dirname(choice_file("", env))
    if folders[0] in found or not os.path.isdir(records):
        return found
    for name in os.listdir(records):
        path = os.path.join(records, name)
        # A damaged record is reported in its own folder.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(read_file(path) or b"")
            landmarks = record["landmarks"]
            if has_landmarks(record["folder"], landmarks, any):
                continue
            for folder in folders:
                if has_landmarks(folder, landmarks, any):
                    found.setdefault(folder, path)
    return found


def has_landmarks(
    folder: str, landmarks: Mapping[str, int], how_many: Callable[[Iterable[bool]], bool]
) -> bool:
    """A folder is known by the times of its oldest entries, which a move keeps."""
    return how_many(_time(os.path.join(folder, name)) == time for name, time in landmarks.items())


def landmarks_of(folder: str) -> dict[str, int]:
    times = {name: _time(os.path.join(folder, name)) for name in os.listdir(folder)}
    # Archives and images give whole seconds, which other folders have too.
    telling = [name for name in times if times[name] % 10**9] or list(times)
    return {name: times[name] for name in sorted(telling, key=times.__getitem__)[:8]}


def written_record(folder: str, env: Mapping[str, str], read: Read) -> "dict[str, Any] | None":
    """The record of the switch that the folder's settings hold."""
    settings = os.path.join(folder, keys.FOLDER, keys.SETTINGS_FILE)
    # `check` reports settings, or a record, that cannot be read.
    with suppress(Exception):  # UserError is slow to import
        data = read(settings) or b""
        legacy = os.path.join(folder, keys.FOLDER, LEGACY_RECORD)
        if b".mcpbudget" not in data and not os.path.exists(legacy):
            return None
        # Settings that are as the latest switch wrote them need no parsing.
        state = state_path(env)
        latest = read(
            os.path.join(state, "settings", _hash(json.dumps(settings).encode()), "latest")
        )
        stored = latest and read(os.path.join(state, "switches", latest.decode()))
        record = stored and json.loads(stored)["active"]
        if record and record["applied"].encode("utf-8", "surrogateescape") == data:
            return dict(record)

        from pathlib import Path

        from mcpbudget.profiles.store import Store

        switch = Store(Path(settings), env).read().switch
        return switch._asdict() if switch else None
    return None


def _choice(path: str, read: Read) -> "dict[str, Any]":
    record = {}
    with suppress(ValueError, RecursionError, TypeError):
        record = dict(json.loads(read(path) or b""))
    name = record.get("profile")
    is_known = record.get("version") in range(1, CHOICE_VERSION + 1)
    if is_known and isinstance(name, str) and re.fullmatch(f"{NAME_PATTERN}|", name):
        return record

    from pathlib import Path

    from mcpbudget.core.errors import NewerFormatError, UserError
    from mcpbudget.core.source import whole_file

    if "version" in record and not is_known:
        raise NewerFormatError("the record of the chosen profile", whole_file(Path(path)))
    fix = "choose again with `mcpbudget use NAME`, or drop it with `mcpbudget use --off`"
    raise UserError("the record of the chosen profile is damaged", fix, whole_file(Path(path)))


def _time(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return -1


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
