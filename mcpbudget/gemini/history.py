"""Counts the tool calls in a project's chats. Nothing but names and counts is kept."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.values import as_object
from mcpbudget.gemini.layers import read_object
from mcpbudget.gemini.places import Places
from mcpbudget.jsonc.stream import CHUNK, objects_at

_CALLS = (("toolCalls",), ("messages", "toolCalls"), ("$set", "messages", "toolCalls"))
_UNIQUE_ID_LENGTH = 16  # longer ids hold a time stamp; shorter ones may recur in another chat
_REMEMBERED = 150_000


@dataclass(frozen=True)
class Usage:
    calls: Counter[str]  # by sent name


def chat_files(places: Places) -> list[Path]:
    # Older releases named the folder by a hash of the project's path.
    slugs = {hashlib.sha256(os.fsencode(places.folder)).hexdigest()}
    with suppress(UserError):
        if document := read_object(Files(), places.user_folder / "projects.json"):
            for folder, slug in as_object(document.root.value.get("projects")).items():
                if isinstance(slug, str) and same_file(Path(folder), places.folder):
                    slugs.add(Path(slug).name)
    folders = (places.user_folder / "tmp" / slug / "chats" for slug in slugs)
    found = (path for folder in folders for path in folder.rglob("*.json*"))
    return sorted(path for path in found if path.suffix in (".json", ".jsonl") and path.is_file())


def read_usage(paths: list[Path]) -> Usage:
    calls: Counter[str] = Counter()
    # A call is written again soon after, so remembering the latest ones bounds the memory.
    recent: set[int] = set()
    older: set[int] = set()
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            for call in _calls_in(file, by_line=path.suffix == ".jsonl"):
                name, call_id = str(call.get("name")), str(call.get("id", ""))
                key = hash((name, call_id, len(call_id) >= _UNIQUE_ID_LENGTH or path.stem))
                if name.startswith("mcp_") and not (call_id and (key in recent or key in older)):
                    calls[name] += 1
                    recent.add(key)
                if len(recent) > _REMEMBERED:
                    older, recent = recent, set()
    return Usage(calls)


def _calls_in(file: BinaryIO, *, by_line: bool) -> Iterator[dict[str, Any]]:
    if not by_line:
        yield from objects_at(iter(lambda: file.read(CHUNK), b""), _CALLS, ("id", "name"))
    while line := file.readline(CHUNK):
        if len(line) == CHUNK:
            yield from objects_at(_rest_of_line(line, file), _CALLS, ("id", "name"))
        elif b'"toolCalls"' in line:
            with suppress(ValueError, RecursionError):  # a line that was cut
                record = as_object(json.loads(line.decode("utf-8-sig", "replace")))
                batch = _objects(as_object(record.get("$set", record)).get("messages"))
                for message in (record, *batch):
                    if message.get("type") == "gemini":
                        yield from _objects(message.get("toolCalls"))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []


def _rest_of_line(chunk: bytes, file: BinaryIO) -> Iterator[bytes]:
    yield chunk
    while not chunk.endswith(b"\n") and (chunk := file.readline(CHUNK)):
        yield chunk
