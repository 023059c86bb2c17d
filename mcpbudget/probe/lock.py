"""`mcpbudget.lock`: enough about each project server to count its tools without starting it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.secrets import credentials_in, flag_secrets, names_a_credential
from mcpbudget.core.storage import digest
from mcpbudget.core.tomlfile import TomlFile, toml_key, toml_value
from mcpbudget.core.values import as_object, strings
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import HINTS, Catalog, Tool
from mcpbudget.gemini.keys import LAUNCH_KEYS
from mcpbudget.gemini.servers import Server

LOCK_NAME = "mcpbudget.lock"
VERSION = 1


@dataclass(frozen=True)
class Locked:
    launch: str
    catalog: Catalog

    @classmethod
    def of(cls, server: Server, catalog: Catalog) -> "Locked":
        tools = {
            it.name: Tool(it.name, it.size, _hints(it.annotations), it.risks)
            for it in catalog.tools
        }
        ordered = tuple(tools[name] for name in sorted(tools))
        return cls(
            launch_hash(server), Catalog(ordered, "lock", None, catalog.resources, catalog.paged)
        )


def launch_hash(server: Server) -> str:
    """From the entry as written, so that machines agree, and without secrets to guess at."""
    written = server.entries[0].written
    entry = written if isinstance(written, dict) else server.config
    launch = {key: entry[key] for key in LAUNCH_KEYS if entry.get(key)}
    secret = {value for _, value in flag_secrets(strings(launch.get("args")), names_a_credential)}
    for key in ("env", "headers"):
        named = as_object(launch.get(key)).items()
        secret.update(str(value) for name, value in named if names_a_credential(name))

    def public(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: public(item) for key, item in value.items()}
        if isinstance(value, list):
            return [public(item) for item in value]
        text = "" if str(value) in secret else str(value)
        for part in list(credentials_in(text)):
            text = text.replace(part, "")
        return text

    return digest(public(launch))[:16]


def read_lock(files: Files, path: Path) -> dict[str, Locked]:
    if (source := files.source(path)) is None:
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
    return {name: _locked(entry) for name, entry in file.values.get("servers", {}).items()}


def render_lock(servers: Mapping[str, Locked]) -> bytes:
    """One line per tool, so that a review shows which tools came and went."""

    def pair(name: str, value: Any) -> str:
        return f"{name} = {toml_value(value)}"

    lines = ["# Written by `mcpbudget probe --lock`. Commit it.", f"version = {VERSION}"]
    for name, locked in sorted(servers.items()):
        catalog = locked.catalog
        lines += ["", f"[servers.{toml_key(name)}]", pair("launch", locked.launch)]
        lines += [pair(flag, True) for flag in ("resources", "paged") if getattr(catalog, flag)]
        lines += ["", f"[servers.{toml_key(name)}.tools]"]
        for tool in catalog.tools:
            fields = {"size": tool.size, **tool.annotations}
            pairs = [pair(*field) for field in fields.items()]
            pairs += [pair("risks", list(tool.risks))] if tool.risks else []
            lines.append(f"{toml_key(tool.name)} = {{ {', '.join(pairs)} }}")
    return "\n".join([*lines, ""]).encode("utf-8", "replace")


def differences(old: Mapping[str, Locked], new: Mapping[str, Locked]) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        before, after = (
            {tool.name: tool for tool in side[name].catalog.tools} if name in side else {}
            for side in (old, new)
        )
        groups = {
            "+": after.keys() - before.keys(),
            "-": before.keys() - after.keys(),
            "~": {tool for tool in before.keys() & after.keys() if before[tool] != after[tool]},
        }
        for sign, tools in groups.items():
            if tools:
                yield f"{sign} {name}: {listing(sorted(tools), 50)}"
        if not any(groups.values()):
            yield f"~ {name}: same tools, other launch settings or capabilities"


def _hints(annotations: Mapping[str, Any]) -> dict[str, Any]:
    return {hint: annotations[hint] for hint in HINTS if hint in annotations}


def _locked(entry: dict[str, Any]) -> Locked:
    tools = tuple(
        Tool(name, int(fields["size"]), _hints(fields), tuple(fields.get("risks", ())))
        for name, fields in sorted(entry.get("tools", {}).items())
    )
    flags = entry.get("resources", False), entry.get("paged", False)
    return Locked(entry["launch"], Catalog(tools, "lock", None, *flags))
