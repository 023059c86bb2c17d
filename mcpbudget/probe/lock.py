"""`mcpbudget.lock`: enough about each project server to count its tools without starting it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import digest
from mcpbudget.core.tomlfile import TomlFile, toml_key, toml_value
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import HINTS, Catalog, Tool
from mcpbudget.gemini.identity import public_launch_settings
from mcpbudget.gemini.servers import Server

LOCK_NAME = "mcpbudget.lock"
VERSION = 1

_MOST_NAMES_LISTED = 50


@dataclass(frozen=True)
class Locked:
    """One server in the lock: the hash of what starts it, and its tools without descriptions."""

    launch: str
    catalog: Catalog

    @classmethod
    def of(cls, server: Server, catalog: Catalog) -> "Locked":
        tools_by_name = {}
        for tool in catalog.tools:
            tools_by_name[tool.name] = Tool(
                name=tool.name,
                size=tool.size,
                annotations=_hints(tool.annotations),
                risks=tool.risks,
            )
        tools = tuple(tools_by_name[name] for name in sorted(tools_by_name))
        locked_catalog = Catalog(
            tools=tools, source="lock", resources=catalog.resources, paged=catalog.paged
        )
        return cls(launch_hash(server), locked_catalog)


def launch_hash(server: Server) -> str:
    """Changes when what starts the server changes. No credential can be guessed from it."""
    return digest(public_launch_settings(server))[:16]


def read_lock(files: Files, path: Path) -> dict[str, Locked]:
    """The locked servers by name. A missing file has none."""
    source = files.source(path)
    if source is None:
        return {}
    try:
        file = TomlFile(source)
        if file.values.get("version", VERSION) != VERSION:
            raise NewerFormatError("the lock", file.locate(("version",)))
        file.validate("lock")
    except NewerFormatError:
        raise
    except UserError as error:
        error.fix += ", or write the lock again with `mcpbudget probe --lock`"
        raise
    entries = file.values.get("servers", {})
    return {name: _read_server(entry) for name, entry in entries.items()}


def render_lock(servers: Mapping[str, Locked]) -> bytes:
    """The lock file. It has one line per tool, so that a review shows which tools came and went."""
    lines = ["# Written by `mcpbudget probe --lock`. Commit it.", f"version = {VERSION}"]
    for name in sorted(servers):
        lines += _server_lines(name, servers[name])
    text = "\n".join(lines) + "\n"
    return text.encode("utf-8", "replace")


def differences(old: Mapping[str, Locked], new: Mapping[str, Locked]) -> Iterator[str]:
    """Lines that name each server's added (+), removed (-) and changed (~) tools."""
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        before = _tools_by_name(old.get(name))
        after = _tools_by_name(new.get(name))
        if before == after:
            yield f"~ {name}: same tools, other launch settings or capabilities"
            continue
        added = after.keys() - before.keys()
        removed = before.keys() - after.keys()
        kept = before.keys() & after.keys()
        changed = {tool_name for tool_name in kept if before[tool_name] != after[tool_name]}
        for sign, tool_names in (("+", added), ("-", removed), ("~", changed)):
            if tool_names:
                yield f"{sign} {name}: {listing(sorted(tool_names), _MOST_NAMES_LISTED)}"


def _tools_by_name(locked: Locked | None) -> dict[str, Tool]:
    if locked is None:
        return {}
    return {tool.name: tool for tool in locked.catalog.tools}


def _hints(annotations: Mapping[str, Any]) -> dict[str, Any]:
    return {hint: annotations[hint] for hint in HINTS if hint in annotations}


def _read_server(entry: dict[str, Any]) -> Locked:
    tools = []
    for name, fields in sorted(entry.get("tools", {}).items()):
        tool = Tool(
            name=name,
            size=int(fields["size"]),
            annotations=_hints(fields),
            risks=tuple(fields.get("risks", ())),
        )
        tools.append(tool)
    catalog = Catalog(
        tools=tuple(tools),
        source="lock",
        resources=entry.get("resources", False),
        paged=entry.get("paged", False),
    )
    return Locked(entry["launch"], catalog)


def _server_lines(name: str, locked: Locked) -> list[str]:
    table = f"servers.{toml_key(name)}"
    lines = ["", f"[{table}]", f"launch = {toml_value(locked.launch)}"]
    if locked.catalog.resources:
        lines.append("resources = true")
    if locked.catalog.paged:
        lines.append("paged = true")
    lines += ["", f"[{table}.tools]"]
    for tool in locked.catalog.tools:
        lines.append(_tool_line(tool))
    return lines


def _tool_line(tool: Tool) -> str:
    fields = {"size": tool.size, **tool.annotations}
    if tool.risks:
        fields["risks"] = list(tool.risks)
    pairs = ", ".join(f"{key} = {toml_value(value)}" for key, value in fields.items())
    return f"{toml_key(tool.name)} = {{ {pairs} }}"
