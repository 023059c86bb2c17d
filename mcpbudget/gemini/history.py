"""Counts the tool calls in a project's chats. Nothing but names and counts is kept."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.files import Files, same_file
from mcpbudget.core.source import display_path
from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.settings import read_if_valid

_MOST_RECORD_BYTES = 128 * 2**20

_UNIQUE_ID_LENGTH = 16  # longer ids hold a time stamp; shorter ones may recur in another chat
_REMEMBERED_CALLS = 150_000


class Usage(NamedTuple):
    """How often each MCP tool was called."""

    calls: Counter[str]  # by sent name
    damaged: Sequence[Path] = ()  # the chats that could be read only in part


def chat_files(places: Places) -> list[Path]:
    """The files in which Gemini CLI keeps this project's chats."""
    paths = []
    # The second is used in the sandbox of macOS.
    for store in (places.user_folder, places.home / ".cache" / ".gemini"):
        for slug in _project_slugs(places, store):
            paths += [
                path
                for path in (store / "tmp" / slug / "chats").rglob("*.json*")
                if path.suffix in (".json", ".jsonl") and path.is_file()
            ]
    return sorted(paths)


def chat_that_shows(places: Places, text: str, since: float) -> str | None:
    """The session of the chat in which `text` has been recorded since that time."""
    for path in chat_files(places):
        with suppress(OSError):
            if path.parent.name == "chats" and path.stat().st_mtime >= since:
                data = path.read_bytes()
                sessions = re.findall(rb'(?m)^\{(?:"\$set":\{)?\s*"sessionId": ?"([\w-]+)"', data)
                if sessions and text.encode() in data:
                    return str(sessions[-1].decode())
    return None


def _project_slugs(places: Places, store: Path) -> set[str]:
    """The names that the project's folder of chats may have."""
    # Older releases named the folder by a hash of the project's path.
    slugs = {hashlib.sha256(os.fsencode(places.folder)).hexdigest()}
    document = read_if_valid(Files(), store / "projects.json")
    for folder, slug in as_object(document and document.value(("projects",))).items():
        if isinstance(slug, str) and same_file(Path(folder), places.folder):
            slugs.add(Path(slug).name)
    return slugs


def read_usage(paths: list[Path]) -> Usage:
    damaged: list[Path] = []
    return Usage(Counter(str(call["name"]) for call in distinct_calls(paths, damaged)), damaged)


def damage_warning(damaged: Sequence[Path]) -> str:
    names = listing((display_path(path) for path in dict.fromkeys(damaged)), 2)
    return f"warning: some calls may be missing, since {names} has damaged or huge records."


def distinct_calls(
    paths: list[Path], damaged: list[Path], status: str | None = None
) -> Iterator[dict[str, Any]]:
    """Each call of an MCP tool once, although it is written again whenever its status changes.

    With `status`, only the calls that have reached it. Damaged chats are added to `damaged`.
    """
    # A call is written again soon after, so only the latest ones need to be remembered.
    recent: set[int] = set()
    older: set[int] = set()
    for path in paths:
        for call in _calls_in_file(path, damaged):
            name = str(call.get("name"))
            if not name.startswith("mcp_") or (status and call.get("status") != status):
                continue
            call_id = str(call.get("id", ""))
            fingerprint = hash((name, call_id, len(call_id) >= _UNIQUE_ID_LENGTH or path.stem))
            if call_id and (fingerprint in recent or fingerprint in older):
                continue
            yield call
            recent.add(fingerprint)
            if len(recent) > _REMEMBERED_CALLS:
                older = recent
                recent = set()


def _calls_in_file(path: Path, damaged: list[Path]) -> Iterator[dict[str, Any]]:
    with suppress(OSError), path.open("rb") as file:
        # Older releases wrote a whole chat as one object.
        read = file.read if path.suffix == ".json" else file.readline
        for record in iter(lambda: read(_MOST_RECORD_BYTES), b""):
            if b'"toolCalls"' not in record:
                continue
            try:
                yield from _calls_in(as_object(json.loads(record.decode("utf-8-sig", "replace"))))
            except (ValueError, RecursionError):
                damaged.append(path)


def _calls_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A record holds one message, or a list of messages that may be under `$set`."""
    chat = as_object(record.get("$set", record))
    for message in (record, *as_list(chat.get("messages"))):
        if as_object(message).get("type") == "gemini":
            yield from map(as_object, as_list(message.get("toolCalls")))
