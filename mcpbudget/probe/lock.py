"""`mcpbudget.lock`: enough about each project server to count its tools without starting it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import digest
from mcpbudget.gemini.catalog import HINTS, Catalog, Tool
from mcpbudget.gemini.servers import Server
from mcpbudget.probe.cache import public_launch_settings
from mcpbudget.probe.changes import changed_instructions, changed_tools, tool_digests
from mcpbudget.syntax.toml import TomlFile, toml_key, toml_value

LOCK_NAME = "mcpbudget.lock"
VERSION = 2
_READABLE_VERSIONS = (1, 2)

_FACTS = ("resources", "paged", "instructions", "instructions_digest")  # of a catalog


class Locked(NamedTuple):
    """One server in the lock: the hash of what starts it, and its tools without descriptions."""

    launch: str
    catalog: Catalog
    digests: Mapping[str, str] = {}  # by tool; format 1 has none

    @classmethod
    def of(cls, server: Server, catalog: Catalog) -> "Locked":
        by_name = {tool.name: tool for tool in catalog.tools}
        tools = tuple(
            tool._replace(annotations=_hints(tool.annotations), definition=None)
            for _, tool in sorted(by_name.items())
        )
        locked = catalog._replace(tools=tools, source="lock", taken_at=None, past_first_page=())
        return cls(launch_hash(server), locked, tool_digests(catalog))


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
        if file.values.get("version", VERSION) not in _READABLE_VERSIONS:
            raise NewerFormatError("the lock", file.locate(("version",)))
        file.validate("lock")
    except NewerFormatError:
        raise
    except UserError as error:
        error.fix += ", or delete the lock and write it again with `mcpbudget probe --lock`"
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
    nothing = Locked("", Catalog(()))
    for name in sorted(old.keys() | new.keys()):
        before = old.get(name, nothing)
        after = new.get(name, nothing)
        lines = changed_tools(name, before.catalog, after.catalog, before.digests, after.digests)
        yield from lines
        if not lines and name not in old:
            yield f"+ {name}: it offers no tool; does it lack a variable?"
        elif not lines and _capabilities(before) != _capabilities(after):
            yield f"~ {name}: same tools, other launch settings or capabilities"
        # Format 1 has neither digests nor the length of the instructions.
        if before.digests and after.digests:
            yield from changed_instructions(name, before.catalog, after.catalog)


def _capabilities(locked: Locked) -> tuple[str, bool, bool]:
    return locked.launch, locked.catalog.resources, locked.catalog.paged


def _hints(annotations: Mapping[str, Any]) -> dict[str, Any]:
    return {hint: annotations[hint] for hint in HINTS if hint in annotations}


def _read_server(entry: dict[str, Any]) -> Locked:
    tables = sorted(entry.get("tools", {}).items())
    tools = tuple(
        Tool(name, int(fields["size"]), _hints(fields), tuple(fields.get("risks", ())))
        for name, fields in tables
    )
    catalog = Catalog(tools, "lock", **{key: entry[key] for key in _FACTS if key in entry})
    digests = {name: fields["digest"] for name, fields in tables if "digest" in fields}
    return Locked(
        entry["launch"], catalog._replace(instructions=int(catalog.instructions)), digests
    )


def _server_lines(name: str, locked: Locked) -> list[str]:
    table = f"servers.{toml_key(name)}"
    lines = ["", f"[{table}]", f"launch = {toml_value(locked.launch)}"]
    facts = locked.catalog._asdict()
    lines += [f"{key} = {toml_value(facts[key])}" for key in _FACTS if facts[key]]
    tools = [_tool_line(tool, locked.digests.get(tool.name)) for tool in locked.catalog.tools]
    return [*lines, "", f"[{table}.tools]", *tools]


def _tool_line(tool: Tool, tool_digest: str | None) -> str:
    fields = {"size": tool.size, **tool.annotations}
    if tool.risks:
        fields["risks"] = list(tool.risks)
    if tool_digest:
        fields["digest"] = tool_digest
    pairs = ", ".join(f"{key} = {toml_value(value)}" for key, value in fields.items())
    return f"{toml_key(tool.name)} = {{ {pairs} }}"
