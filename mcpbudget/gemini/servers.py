"""Which servers exist once the layers and extensions are merged, and which are switched off."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Location
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.connection import Connection, connection_of
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import SYSTEM_ORIGINS, Layer, Settings, as_flag, read_object
from mcpbudget.gemini.places import Places, only_root_can_write
from mcpbudget.gemini.problems import Problem, Reason, fatal

_INTERPRETER = r"(?:ba|z|da|k|fi|t?c)?sh|node(?:js)?|py(?:thon[\d.]*)?|ruby|perl|php|lua|deno|bun"


@dataclass(frozen=True)
class Entry:
    """One file's definition of a server."""

    layer: Layer
    pointer: Pointer
    values: dict[str, Any]

    @property
    def written(self) -> Any:
        """The entry before variables are expanded."""
        node = self.layer.document.find(self.pointer)
        return node.value if node else None

    def locate(self, *pointer: str | int) -> Location:
        return self.layer.document.locate((*self.pointer, *pointer))


@dataclass(frozen=True)
class Server:
    name: str
    config: dict[str, Any]
    entries: tuple[Entry, ...]  # those in force: one from settings, one from an extension, or both
    shadowed: tuple[Entry, ...] = ()
    extension: Extension | None = None
    connection: Connection | None = None
    off: Reason | None = None

    @property
    def origin(self) -> str:
        return "extension" if self.extension else self.entries[0].layer.origin

    @property
    def location(self) -> Location:
        return self.entries[0].locate()

    @property
    def trusted(self) -> bool:
        entry = self.entries[0]
        return entry.layer.origin != "extension" and as_flag(entry.values.get("trust"))

    @property
    def timeout_ms(self) -> float | None:
        try:
            return float(self.config["timeout"])
        except (KeyError, TypeError, ValueError, OverflowError):
            return None

    def locate(self, key: str, item: str | None = None) -> Location:
        for entry in self.entries:
            value = entry.values.get(key)
            if isinstance(value, list) and item in value:
                return entry.locate(key, value.index(item))
        return next((it.locate(key) for it in self.entries if key in it.values), self.location)


def merge_servers(
    settings: Settings, extensions: tuple[Extension, ...], folder: Path, problems: list[Problem]
) -> list[Server]:
    servers: dict[str, Server] = {}
    for layer in settings.layers:
        if not isinstance(layer.get(("mcpServers",), {}), dict | list):
            servers.clear()
        for name, entry in _entries(layer):
            weaker = servers.get(name)
            shadowed = (*weaker.entries, *weaker.shadowed) if weaker else ()
            servers[name] = Server(name, entry.values, (entry,), shadowed)
    for server in servers.values():
        if server.entries[0].written is None:
            problems.append(fatal(f"{server.name} is null", "remove the entry", server.location))
    if command := _server_command(settings):
        servers["mcp"] = Server("mcp", command.values, (command,))
    for extension in sorted(extensions, key=lambda extension: extension.off is not None):
        for name, entry in _entries(extension.manifest):
            if name not in servers:
                servers[name] = Server(
                    name, entry.values, (entry,), extension=extension, off=extension.off
                )
            elif not (servers[name].extension or extension.off):
                servers[name] = _with_extension(servers[name], entry, extension, problems)
    return [replace(it, connection=connection_of(it.config, folder)) for it in servers.values()]


def allowed_servers(settings: Settings) -> list[str]:
    """The intersection of every layer's `mcp.allowed`. Empty allows everything."""
    layers = sorted(settings.layers, key=lambda layer: layer.origin != "system")
    lists = [strings(v) for it in layers if isinstance(v := it.get(("mcp", "allowed")), list)]
    others = [{name.strip().lower() for name in names} for names in lists[1:]]
    first = lists[0] if lists else []
    return [name for name in first if all(name.strip().lower() in names for names in others)]


def switch_off(
    servers: list[Server],
    files: Files,
    places: Places,
    launch: Launch,
    settings: Settings,
    problems: list[Problem],
) -> Iterator[Server]:
    allowed = launch.allowed_servers or allowed_servers(settings)
    excluded = {} if launch.allowed_servers else settings.union("mcp", "excluded")
    disabled = {} if places.isolated else _disabled(servers, files, places, problems)
    insecure = dict(_insecure(servers, places.folder))
    for server in servers:
        key = server.name.strip().lower()
        off = server.off or insecure.get(key)
        if not off and allowed and server.name not in allowed:
            off = Reason("mcp.allowed", "not in mcp.allowed", settings.where("mcp", "allowed"))
            if launch.allowed_servers:
                off = Reason("mcp.allowed", "not in --allowed-mcp-server-names")
        if not off and server.name in excluded:
            off = Reason("mcp.excluded", "mcp.excluded", excluded[server.name])
        off = off or disabled.get(key)
        if not off and not server.connection:
            off = Reason("no-transport", "starts nothing", server.location)
        yield replace(server, off=off or _unusable(server))


def _unusable(server: Server) -> Reason | None:
    """Values that pass as settings, and then fail the connection."""
    key = "env" if server.connection and server.connection.command else "headers"
    for name, value in as_object(server.config.get(key)).items():
        if truthy(value) and not isinstance(value, str):
            owner = next(it for it in server.entries if name in as_object(it.values.get(key)))
            return Reason(
                "unusable", f"{key}.{name} is not text in quotes", owner.locate(key, name)
            )
    if server.timeout_ms is not None and server.timeout_ms <= 0:
        return Reason("unusable", "timeout is not above 0", server.locate("timeout"))
    return None


def _entries(layer: Layer) -> Iterator[tuple[str, Entry]]:
    value = layer.get(("mcpServers",))
    members = enumerate(value) if isinstance(value, list) else as_object(value).items()
    for key, values in members:
        yield str(key), Entry(layer, ("mcpServers", key), as_object(values))


def _server_command(settings: Settings) -> Entry | None:
    layer, line = settings.strongest("mcp", "serverCommand"), settings.get("mcp", "serverCommand")
    if not layer or not isinstance(line, str) or not line.strip():
        return None
    try:
        command, *args = shlex.split(line)
    except ValueError:
        command, *args = line.split()
    return Entry(layer, ("mcp", "serverCommand"), {"command": command, "args": args})


def _with_extension(
    server: Server, entry: Entry, extension: Extension, problems: list[Problem]
) -> Server:
    base, override = entry.values, server.config
    config = {**base, **override}
    # An entry that can start by itself does, before the merged one. So its filters alone count.
    if alone := connection_of(override, Path()):
        merged = connection_of(config, Path())
        if merged and (merged.url, merged.args) != (alone.url, alone.args):
            message = (
                f"{server.name} also starts as extension {extension.name} defines it, "
                "and those tools are not counted"
            )
            problems.append(Problem("ignored", message, "rename this entry", server.location))
        return replace(server, shadowed=(*server.shadowed, entry))
    theirs, ours = base.get("includeTools"), override.get("includeTools")
    if truthy(theirs) and isinstance(ours, list | str) and truthy(ours):
        config["includeTools"] = [name for name in strings(theirs) if name in ours]
    elif ours is None:
        config["includeTools"] = theirs
    config["excludeTools"] = [n for it in (base, override) for n in strings(it.get("excludeTools"))]
    config["env"] = as_object(base.get("env")) | as_object(override.get("env"))
    return replace(server, config=config, entries=(*server.entries, entry), extension=extension)


def _disabled(
    servers: list[Server], files: Files, places: Places, problems: list[Problem]
) -> dict[str, Reason]:
    try:
        path = places.user_folder / "mcp-server-enablement.json"
        document = read_object(files, path, comments=False)
    except UserError as error:
        problems.append(Problem.of("ignored", error, "every server is off"))
        broken = Reason("disabled", "enablement file broken", error.location)
        return {server.name.strip().lower(): broken for server in servers}
    return {
        name: Reason("disabled", "gemini mcp disable", document.locate((name,)))
        for name, state in (document.root.value.items() if document else ())
        if document and not as_flag(as_object(state).get("enabled"), default=True)
    }


def _insecure(servers: list[Server], folder: Path) -> Iterator[tuple[str, Reason]]:
    """System servers whose program others could replace. Their name is blocked in every layer."""
    for server in servers:
        for entry in (*server.entries, *server.shadowed):
            launch = entry.layer.origin in SYSTEM_ORIGINS and connection_of(entry.values, folder)
            if not launch or not launch.command:
                continue
            targets = [launch.command] if os.path.dirname(launch.command) else []
            if re.fullmatch(_INTERPRETER, Path(launch.command).name.lower()):
                script = next((arg for arg in launch.args if arg[:1] != "-" and arg != "run"), "")
                inline = {"-c", "-e", "-m", "--eval"} & set(launch.args[:2])
                targets += [script] if script and not inline else []
            if not all(only_root_can_write(Path(launch.cwd, target)) for target in targets):
                text = "program not root's alone"
                yield server.name.strip().lower(), Reason("insecure", text, entry.locate("command"))
