"""Which servers exist once the settings layers and the extensions are merged."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.connection import connection_of
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.layers import Layer, Settings
from mcpbudget.gemini.problems import Problem, fatal
from mcpbudget.gemini.servers import Entry, Server


def merge_servers(
    settings: Settings, extensions: tuple[Extension, ...], folder: Path, problems: list[Problem]
) -> list[Server]:
    """Every server that a file defines, on or off. Faults are added to `problems`."""
    servers = _servers_in_settings(settings)
    for server in servers.values():
        if server.entries[0].written is None:
            problems.append(fatal(f"{server.name} is null", "remove the entry", server.location))

    command = _server_command(settings)
    if command:
        servers["mcp"] = Server(name="mcp", config=command.values, entries=(command,))

    # Active extensions go first, so that an inactive one does not take a name from them.
    for extension in sorted(extensions, key=lambda extension: extension.off is not None):
        _add_extension(servers, extension, problems)

    merged = []
    for server in servers.values():
        merged.append(server._replace(connection=connection_of(server.config, folder)))
    return merged


def _servers_in_settings(settings: Settings) -> dict[str, Server]:
    """A stronger layer's entry replaces the whole weaker entry of the same name."""
    servers: dict[str, Server] = {}
    for layer in settings.layers:
        # A value that cannot be merged, such as null, replaces all that the weaker layers define.
        if not isinstance(layer.get(("mcpServers",), {}), dict | list):
            servers.clear()
        for name, entry in _entries(layer):
            shadowed: tuple[Entry, ...] = ()
            if name in servers:
                shadowed = (*servers[name].entries, *servers[name].shadowed)
            servers[name] = Server(
                name=name, config=entry.values, entries=(entry,), shadowed=shadowed
            )
    return servers


def _entries(layer: Layer) -> Iterator[tuple[str, Entry]]:
    """The servers of one file, by name. In a list, a server's index is its name."""
    written = layer.get(("mcpServers",))
    if isinstance(written, list):
        for index, values in enumerate(written):
            yield str(index), Entry(layer, ("mcpServers", index), as_object(values))
    else:
        for name, values in as_object(written).items():
            yield name, Entry(layer, ("mcpServers", name), as_object(values))


def _server_command(settings: Settings) -> Entry | None:
    """The server that `mcp.serverCommand` defines in one command line."""
    pointer = ("mcp", "serverCommand")
    layer = settings.strongest(*pointer)
    line = settings.get(*pointer)
    if not layer or not isinstance(line, str) or not line.strip():
        return None
    try:
        command, *args = shlex.split(line)
    except ValueError:  # a quote is not closed
        command, *args = line.split()
    return Entry(layer, pointer, {"command": command, "args": args})


def _add_extension(
    servers: dict[str, Server], extension: Extension, problems: list[Problem]
) -> None:
    for name, entry in _entries(extension.manifest):
        existing = servers.get(name)
        if existing is None:
            servers[name] = Server(
                name=name,
                config=entry.values,
                entries=(entry,),
                extension=extension,
                off=extension.off,
            )
        elif not existing.extension and not extension.off:
            servers[name] = _with_extension(existing, entry, extension, problems)


def _with_extension(
    server: Server, entry: Entry, extension: Extension, problems: list[Problem]
) -> Server:
    """A server from the settings, for which an extension has an entry too."""
    config = _merged_config(entry.values, server.config)
    own_connection = connection_of(server.config, Path())
    if own_connection is None:
        return server._replace(config=config, entries=(*server.entries, entry), extension=extension)

    # Settings that can start a server by themselves do so first, and only their filters count.
    merged = connection_of(config, Path())
    if merged and (merged.url != own_connection.url or merged.args != own_connection.args):
        message = (
            f"{server.name} also starts as extension {extension.name} defines it, "
            "and those tools are not counted"
        )
        problems.append(Problem("ignored", message, "rename this entry", server.location))
    return server._replace(shadowed=(*server.shadowed, entry))


def _merged_config(from_extension: dict[str, Any], from_settings: dict[str, Any]) -> dict[str, Any]:
    """The settings win, except that both sides' filters apply and both sides' `env` is kept."""
    config = from_extension | from_settings

    extension_includes = from_extension.get("includeTools")
    settings_includes = from_settings.get("includeTools")
    both_narrow = truthy(extension_includes) and truthy(settings_includes)
    if both_narrow and isinstance(settings_includes, list | str):
        names = strings(extension_includes)
        config["includeTools"] = [name for name in names if name in settings_includes]
    elif settings_includes is None:
        config["includeTools"] = extension_includes

    config["excludeTools"] = [
        *strings(from_extension.get("excludeTools")),
        *strings(from_settings.get("excludeTools")),
    ]
    config["env"] = as_object(from_extension.get("env")) | as_object(from_settings.get("env"))
    return config
