"""Finds server entries in a settings file that are not directly under its `mcpServers`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.core.values import as_object
from mcpbudget.gemini.foreign_keys import TRANSPORT_KEYS

_SERVER_MAP = r"(?i)(?:.*\.)?(?:mcp[_-]?servers?|context_servers|servers)|mcp"
# People park the servers that they do not want under such keys.
_PARKED = r"(?i)^[_$/#]|disabled|inactive|unused|backup|example|comment"
# These hold commands, URLs or servers for another purpose.
_OTHER_SECTIONS = ("admin", "agents", "hooks", "telemetry", "experimental")
_OBJECTS_OF_AN_ENTRY = ("env", "environment", "headers", "oauth", "extension", "transport")


@dataclass(frozen=True)
class Misplaced:
    """Entries that lie together in the wrong place."""

    pointer: Pointer  # of the object that holds them, or of a single entry
    entries: dict[str, Pointer]  # by the server's name


def misplaced_servers(settings: dict[str, Any]) -> Iterator[Misplaced]:
    for key, value in settings.items():
        if key == "mcpServers":
            for name, entry in as_object(value).items():
                yield from _inside_entry(("mcpServers", name), as_object(entry))
        elif key in _OTHER_SECTIONS or re.search(_PARKED, key):
            continue
        elif _is_entry(value) and value.keys() & {"args", "httpUrl", "url", "serverUrl"}:
            yield Misplaced((key,), {key: (key,)})
        else:
            yield from _server_maps((key,), value)


def is_lone_entry(settings: dict[str, Any]) -> bool:
    """Whether the keys of a server's entry were pasted at the top level."""
    if "version" in settings:  # an extension's manifest, whose url may be its home page
        return False
    return any(isinstance(settings.get(key), str) for key in TRANSPORT_KEYS)


def _is_entry(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("type") == "command":  # a hook or a status line
        return False
    return any(value.get(key) for key in TRANSPORT_KEYS)


def _server_maps(pointer: Pointer, value: Any) -> Iterator[Misplaced]:
    members = as_object(value)
    entries: dict[str, Pointer] = {}
    if re.fullmatch(_SERVER_MAP, str(pointer[-1])):
        entries = {name: (*pointer, name) for name in members if _is_entry(members[name])}
    if entries:
        yield Misplaced(pointer, entries)
    for key, member in members.items():
        if key not in entries and not re.search(_PARKED, key):
            yield from _server_maps((*pointer, key), member)


def _inside_entry(pointer: Pointer, entry: dict[str, Any]) -> Iterator[Misplaced]:
    """A pasted snippet brings its own wrapper, and a misplaced brace swallows the next server."""
    inner: dict[str, Pointer] = {}
    for key, value in entry.items():
        if key in _OBJECTS_OF_AN_ENTRY or re.search(_PARKED, key):
            continue
        if _is_entry(value):
            inner[key] = (*pointer, key)
        else:
            yield from _server_maps((*pointer, key), value)
    if inner and not _is_entry(entry):
        yield Misplaced(pointer, inner)
        return
    for name, place in inner.items():
        yield Misplaced(place, {name: place})
