"""Catalogs in the user's cache folder, filed by what starts the server."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.schema import load_schema, plainly_valid
from mcpbudget.core.storage import PRIVATE, cache_folder, digest, write_atomically
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge, Tool
from mcpbudget.gemini.servers import Server

VERSION = 1
_MAX_BYTES = 64 * 2**20


class Cache:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.folder = cache_folder(env) / "catalogs"

    def path(self, server: Server) -> Path:
        return self.folder / f"{digest(server.connection and vars(server.connection))}.json"

    def read(self, files: Files, server: Server) -> Knowledge:
        """What is stored. A damaged entry counts as none."""
        try:
            stored = json.loads(files.read(self.path(server), _MAX_BYTES) or b"null")
        except (UserError, ValueError, RecursionError):
            return Knowledge()
        if not plainly_valid(stored, load_schema("cache")):
            return Knowledge()
        catalog = _catalog(stored["catalog"]) if "catalog" in stored else None
        if catalog and catalog.source == "verify" and stored.get("filters") != _filters(server):
            catalog = None  # Gemini CLI showed us only the tools that passed the filters then
        failure = None
        if fields := stored.get("failure"):
            failure = Failure(**{**fields, "stderr": tuple(fields["stderr"])})
        if failure and failure.timeout_ms not in (None, server.timeout_ms):
            failure = None
        return Knowledge(catalog, failure)

    def store(self, server: Server, knowledge: Knowledge) -> None:
        stored: dict[str, Any] = {"version": VERSION, "filters": _filters(server)}
        if catalog := knowledge.catalog:
            tools = [_present(tool) for tool in catalog.tools]
            stored["catalog"] = {**_present(catalog), "tools": tools}
        if knowledge.failure:
            stored["failure"] = _present(knowledge.failure)
        write_atomically(self.path(server), json.dumps(stored).encode(), PRIVATE)


def _present(record: object) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if value is not None}


def _filters(server: Server) -> str:
    return digest([server.config.get("includeTools"), server.config.get("excludeTools")])


def _catalog(fields: dict[str, Any]) -> Catalog:
    tools = tuple(Tool(**{**tool, "risks": tuple(tool["risks"])}) for tool in fields["tools"])
    return replace(Catalog(**fields), tools=tools, past_first_page=tuple(fields["past_first_page"]))
