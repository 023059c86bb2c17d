"""Catalogs in the user's cache folder, filed by what starts the server."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.secrets import credentials_in, flag_secrets, names_a_credential
from mcpbudget.core.storage import PRIVATE, cache_folder, digest, write_atomically
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge, Tool
from mcpbudget.gemini.connection import Connection
from mcpbudget.gemini.keys import EXCLUDE_TOOLS, INCLUDE_TOOLS, LAUNCH_KEYS
from mcpbudget.gemini.servers import Server
from mcpbudget.syntax.schema import load_schema, plainly_valid

VERSION = 1
_MAX_BYTES = 64 * 2**20


class Cache:
    """One file per connection, with its last catalog and its last failure.

    A connection includes the folder that the server starts in. For a server that is the same in
    every project, a second file holds the latest catalog from any folder.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self.folder = cache_folder(env) / "catalogs"

    def path(self, server: Server) -> Path:
        return self.folder / f"{digest(server.connection and server.connection._asdict())}.json"

    def shared_path(self, server: Server) -> Path | None:
        """None if what the server offers in one folder says nothing about another."""
        connection = server.connection
        if connection is None or connection.transport != "stdio":
            return None  # the entry of a remote server depends on no folder
        if server.origin == "project" or server.config.get("cwd") or _runs_local_file(connection):
            return None
        in_any_folder = {**connection._asdict(), "cwd": ""}
        return self.folder / f"{digest(in_any_folder)}.json"

    def read(self, files: Files, server: Server, path: Path | None = None) -> Knowledge:
        """What is stored and still applies. A damaged entry counts as none."""
        try:
            stored = json.loads(files.read(path or self.path(server), _MAX_BYTES) or b"null")
        except (UserError, ValueError, RecursionError):
            return Knowledge()
        if not plainly_valid(stored, load_schema("cache")):
            return Knowledge()
        return Knowledge(
            catalog=_stored_catalog(stored, server), failure=_stored_failure(stored, server)
        )

    def store(self, server: Server, knowledge: Knowledge) -> None:
        data = _serialized(server, knowledge)
        write_atomically(self.path(server), data, PRIVATE)
        shared_path = self.shared_path(server)
        if shared_path and _holds_elsewhere(server, knowledge):
            write_atomically(shared_path, data, PRIVATE)

    def last_reported(self, folder: Path, server: Server) -> Catalog | None:
        """What `probe` last showed under this name. It outlasts new arguments and other probes."""
        return self.read(Files(), server, self._reported_path(folder, server)).catalog

    def store_reported(self, folder: Path, server: Server, catalog: Catalog) -> None:
        data = _serialized(server, Knowledge(catalog=catalog))
        write_atomically(self._reported_path(folder, server), data, PRIVATE)

    def _reported_path(self, folder: Path, server: Server) -> Path:
        return self.folder.with_name("reported") / f"{digest([str(folder), server.name])}.json"


def _serialized(server: Server, knowledge: Knowledge) -> bytes:
    stored: dict[str, Any] = {"version": VERSION, "filters": _filters_digest(server)}
    if knowledge.catalog:
        tools = [_fields_with_values(tool) for tool in knowledge.catalog.tools]
        stored["catalog"] = {**_fields_with_values(knowledge.catalog), "tools": tools}
    if knowledge.failure:
        stored["failure"] = _fields_with_values(knowledge.failure)
    return json.dumps(stored).encode()


def _runs_local_file(connection: Connection) -> bool:
    """A command such as `node server.js` is another program in each folder."""
    if os.path.dirname(connection.command) and not os.path.isabs(connection.command):
        return True
    relative = [arg for arg in connection.args if not os.path.isabs(arg)]
    return any(os.path.isfile(os.path.join(connection.cwd, arg)) for arg in relative)


def _holds_elsewhere(server: Server, knowledge: Knowledge) -> bool:
    """A failure does not, nor what `verify` saw through this folder's filters and policies."""
    if knowledge.failure or knowledge.catalog is None or knowledge.catalog.source == "verify":
        return False
    return all(entry.layer.origin != "project" for entry in server.entries)


def _fields_with_values(record: Tool | Catalog | Failure) -> dict[str, Any]:
    return {name: value for name, value in record._asdict().items() if value is not None}


def _stored_catalog(stored: dict[str, Any], server: Server) -> Catalog | None:
    if "catalog" not in stored:
        return None
    fields = dict(stored["catalog"])
    if fields.get("source") == "verify" and stored.get("filters") != _filters_digest(server):
        return None  # Gemini CLI showed only the tools that passed the filters of that time
    fields["tools"] = tuple(
        Tool(**tool | {"risks": tuple(tool["risks"])}) for tool in fields["tools"]
    )
    fields["past_first_page"] = tuple(fields["past_first_page"])
    return Catalog(**fields)


def _stored_failure(stored: dict[str, Any], server: Server) -> Failure | None:
    if not stored.get("failure"):
        return None
    fields = dict(stored["failure"])
    if fields.get("timeout_ms") not in (None, server.timeout_ms):
        return None  # the timeout that caused the failure has been changed
    fields["stderr"] = tuple(fields["stderr"])
    return Failure(**fields)


def _filters_digest(server: Server) -> str:
    return digest([server.config.get(INCLUDE_TOOLS), server.config.get(EXCLUDE_TOOLS)])


def public_launch_settings(server: Server) -> Any:
    """What starts the server, without its credentials.

    Variables stay as they are written, so that the result is the same on every machine.
    """
    entry = server.entries[0].written
    if not isinstance(entry, dict):
        entry = server.config
    launch = {key: entry[key] for key in LAUNCH_KEYS if entry.get(key)}
    return _without_credentials(launch, _named_credentials(launch))


def _named_credentials(launch: dict[str, Any]) -> set[str]:
    """The values of the flags, variables and headers whose names say that they are credentials."""
    in_flags = flag_secrets(strings(launch.get("args")), names_a_credential)
    named = [*as_object(launch.get("env")).items(), *as_object(launch.get("headers")).items()]
    in_settings = {str(value) for name, value in named if names_a_credential(name)}
    return in_settings | {value for _, value in in_flags}


def _without_credentials(value: Any, named: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_credentials(item, named) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_credentials(item, named) for item in value]
    text = str(value)
    if text in named:
        return ""
    for credential in list(credentials_in(text)):
        text = text.replace(credential, "")
    return text
