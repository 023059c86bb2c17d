"""Which servers Gemini CLI does not start, and why."""

import os
import re
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.values import as_object
from mcpbudget.gemini.connection import Connection, connection_of
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import SYSTEM_ORIGINS, Settings, as_flag, read_object
from mcpbudget.gemini.places import Places, only_root_can_write
from mcpbudget.gemini.problems import Problem, Reason
from mcpbudget.gemini.servers import Server, allowed_servers, comparable_name

_INTERPRETER = r"(?:ba|z|da|k|fi|t?c)?sh|node(?:js)?|py(?:thon[\d.]*)?|ruby|perl|php|lua|deno|bun"
# After one of these flags, an interpreter takes code or a module's name instead of a script.
_NO_SCRIPT_FLAGS = {"-c", "-e", "-m", "--eval"}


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
        allowed = allowed_servers(settings)
        not_allowed = Reason("mcp.allowed", "not in mcp.allowed", settings.where("mcp", "allowed"))
        for name, place in settings.union("mcp", "excluded").items():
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
            disabled[name] = Reason("disabled", "gemini mcp disable", document.locate((name,)))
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
    programs = []
    if os.path.dirname(connection.command):  # a command that is found on PATH is not examined
        programs.append(connection.command)
    script = _script_of(connection)
    if script:
        programs.append(script)
    return not all(only_root_can_write(Path(connection.cwd, program)) for program in programs)


def _script_of(connection: Connection) -> str | None:
    """The file that the command runs, if the command is an interpreter."""
    if not re.fullmatch(_INTERPRETER, Path(connection.command).name.lower()):
        return None
    if _NO_SCRIPT_FLAGS.intersection(connection.args[:2]):
        return None
    for arg in connection.args:
        if not arg.startswith("-") and arg != "run":
            return arg
    return None
