"""Which servers exist once the layers and the extensions are merged, and which do not start."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.values import as_list, as_object, strings
from mcpbudget.gemini.connection import Connection, connection_of
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import Places, only_root_can_write
from mcpbudget.gemini.problems import Problem, Reason, fatal
from mcpbudget.gemini.servers import Entry, Server, allowed_servers, comparable_name
from mcpbudget.gemini.settings import SYSTEM_ORIGINS, Layer, Settings, as_flag, read_object

_INTERPRETER = r"(?:ba|z|da|k|fi|t?c)?sh|node(?:js)?|py(?:thon[\d.]*)?|ruby|perl|php|lua|deno|bun"
# After one of these flags, an interpreter takes code or a module's name instead of a script.
_NO_SCRIPT_FLAGS = {"-c", "-e", "-m", "--eval"}


def merge_servers(
    settings: Settings, extensions: tuple[Extension, ...], folder: Path, problems: list[Problem]
) -> list[Server]:
    """Every server that a file defines, on or off. Faults are added to `problems`."""
    servers = _servers_in_settings(settings)
    problems += [
        fatal(f"{server.name} is null", "remove the entry", server.location)
        for server in servers.values()
        if server.entries[0].written is None
    ]

    command = _server_command(settings)
    if command:
        servers["mcp"] = Server(name="mcp", config=command.values, entries=(command,))

    # Active extensions go first, so that an inactive one does not take a name from them.
    for extension in sorted(extensions, key=lambda extension: extension.off is not None):
        _add_extension(servers, extension, problems)

    return [
        server._replace(connection=connection_of(server.config, folder))
        for server in servers.values()
    ]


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
    for key, values in (dict(enumerate(as_list(written))) or as_object(written)).items():
        yield str(key), Entry(layer, ("mcpServers", key), as_object(values))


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


def switch_off(
    servers: list[Server],
    files: Files,
    places: Places,
    launch: Launch,
    settings: Settings,
    problems: list[Problem],
) -> tuple[Server, ...]:
    """The same servers, each with the first reason why it does not start, if there is one."""
    insecure = _insecure(servers, places.folder)
    blocked = _blocked_by_lists(servers, settings, launch)
    disabled = _disabled(servers, files, places, problems)
    switched = []
    for server in servers:
        name = comparable_name(server.name)
        off = (
            server.off
            or insecure.get(name)
            or blocked.get(server.name)
            or disabled.get(name)
            or _why_unusable(server)
        )
        switched.append(server._replace(off=off))
    return tuple(switched)


def _blocked_by_lists(
    servers: list[Server], settings: Settings, launch: Launch
) -> dict[str, Reason]:
    """The servers that `mcp.allowed`, `mcp.excluded` or the flag keeps off, by exact name."""
    blocked = {}
    if launch.allowed_servers:  # the flag replaces both settings
        allowed = list(launch.allowed_servers)
        not_allowed = Reason("mcp.allowed", "not in --allowed-mcp-server-names")
    else:
        allowed = allowed_servers(settings, launch)
        not_allowed = Reason("mcp.allowed", "not in mcp.allowed", settings.where("mcp", "allowed"))
        read = settings.union if launch.joins_lists else settings.items
        for name, place in read("mcp", "excluded").items():
            blocked[name] = Reason("mcp.excluded", "mcp.excluded", place)
    for server in servers:
        if allowed and server.name not in allowed:
            blocked[server.name] = not_allowed
    return blocked


def _disabled(
    servers: list[Server], files: Files, places: Places, problems: list[Problem]
) -> dict[str, Reason]:
    """The servers that `gemini mcp disable` switched off, by comparable name."""
    if places.isolated:
        return {}
    path = places.user_folder / "mcp-server-enablement.json"
    try:
        document = read_object(files, path, comments=False)
    except UserError as error:
        problems.append(Problem.of("ignored", error, "every server is off"))
        broken = Reason("disabled", "enablement file broken", error.location)
        return {comparable_name(server.name): broken for server in servers}
    if document is None:
        return {}

    disabled = {}
    for name, state in document.root.value.items():
        if not as_flag(as_object(state).get("enabled"), default=True):
            disabled[name] = Reason(
                "disabled", "gemini mcp disable; /mcp enable undoes it", document.locate((name,))
            )
    return disabled


def _why_unusable(server: Server) -> Reason | None:
    """Finds the values that pass as settings, but with which no connection can be made."""
    if not server.connection:
        return Reason("no-transport", "starts nothing", server.location)

    key = "env" if server.connection.command else "headers"
    for name, value in as_object(server.config.get(key)).items():
        if isinstance(value, str) or not truthy(value):
            continue
        for entry in server.entries:
            if name in as_object(entry.values.get(key)):
                text = f"{key}.{name} is not text in quotes"
                return Reason("unusable", text, entry.locate(key, name))

    if server.timeout_ms is not None and server.timeout_ms <= 0:
        return Reason("unusable", "timeout is not above 0", server.locate("timeout"))
    return None


def _insecure(servers: list[Server], folder: Path) -> dict[str, Reason]:
    """The system servers whose program others could replace, by comparable name.

    Such a name is blocked in every layer, even where another entry replaces the system's.
    """
    insecure = {}
    for server in servers:
        for entry in (*server.entries, *server.shadowed):
            if entry.layer.origin not in SYSTEM_ORIGINS:
                continue
            connection = connection_of(entry.values, folder)
            if connection and connection.command and _others_can_change(connection):
                text = "the program can be changed by users other than root"
                reason = Reason("insecure", text, entry.locate("command"))
                insecure[comparable_name(server.name)] = reason
    return insecure


def _others_can_change(connection: Connection) -> bool:
    """Whether users other than root can write the command, or the script that it runs."""
    command, args = connection.command, connection.args
    programs = [command] if os.path.dirname(command) else []  # PATH is not examined
    is_interpreter = re.fullmatch(_INTERPRETER, Path(command).name.lower())
    if is_interpreter and _NO_SCRIPT_FLAGS.isdisjoint(args[:2]):
        programs += [arg for arg in args if not arg.startswith("-") and arg != "run"][:1]
    return not all(only_root_can_write(Path(connection.cwd, name)) for name in programs if name)
