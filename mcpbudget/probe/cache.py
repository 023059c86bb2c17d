"""Catalogs in the user's cache folder, filed by what starts the server."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.schema import load_schema, plainly_valid
from mcpbudget.core.storage import PRIVATE, cache_folder, digest, write_atomically
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge, Tool
from mcpbudget.gemini.identity import filters_digest
from mcpbudget.gemini.servers import Server

VERSION = 1
_MAX_BYTES = 64 * 2**20


class Cache:
    """One file per connection, with its last catalog and its last failure."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.folder = cache_folder(env) / "catalogs"

    def path(self, server: Server) -> Path:
        connection_fields = None
        if server.connection:
            connection_fields = vars(server.connection)
        return self.folder / f"{digest(connection_fields)}.json"

    def read(self, files: Files, server: Server) -> Knowledge:
        """What is stored and still applies. A damaged entry counts as none."""
        try:
            stored = json.loads(files.read(self.path(server), _MAX_BYTES) or b"null")
        except (UserError, ValueError, RecursionError):
            return Knowledge()
        if not plainly_valid(stored, load_schema("cache")):
            return Knowledge()
        return Knowledge(
            catalog=_stored_catalog(stored, server), failure=_stored_failure(stored, server)
        )

    def store(self, server: Server, knowledge: Knowledge) -> None:
        stored: dict[str, Any] = {"version": VERSION, "filters": filters_digest(server)}
        if knowledge.catalog:
            tools = [_fields_with_values(tool) for tool in knowledge.catalog.tools]
            stored["catalog"] = {**_fields_with_values(knowledge.catalog), "tools": tools}
        if knowledge.failure:
            stored["failure"] = _fields_with_values(knowledge.failure)
        write_atomically(self.path(server), json.dumps(stored).encode(), PRIVATE)


def _fields_with_values(record: object) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}


def _stored_catalog(stored: dict[str, Any], server: Server) -> Catalog | None:
    if "catalog" not in stored:
        return None
    fields = dict(stored["catalog"])
    if fields.get("source") == "verify" and stored.get("filters") != filters_digest(server):
        return None  # Gemini CLI showed only the tools that passed the filters of that time
    fields["tools"] = tuple(_stored_tool(tool) for tool in fields["tools"])
    fields["past_first_page"] = tuple(fields["past_first_page"])
    return Catalog(**fields)


def _stored_tool(stored: dict[str, Any]) -> Tool:
    fields = {**stored, "risks": tuple(stored["risks"])}
    return Tool(**fields)


def _stored_failure(stored: dict[str, Any], server: Server) -> Failure | None:
    if not stored.get("failure"):
        return None
    fields = dict(stored["failure"])
    if fields.get("timeout_ms") not in (None, server.timeout_ms):
        return None  # the timeout that caused the failure has been changed
    fields["stderr"] = tuple(fields["stderr"])
    return Failure(**fields)
