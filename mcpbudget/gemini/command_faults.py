"""Mistakes in a local server's command, args and cwd that show without starting it."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcpbudget.core.files import Files
from mcpbudget.core.schema import Pointer
from mcpbudget.gemini import commands
from mcpbudget.gemini.connection import Connection
from mcpbudget.gemini.servers import Server

Kind = Literal["url", "arguments", "tilde", "missing", "relative"]

TILDE = r"^((?:--?[\w-]+=)?)~(?=[/\\]|$)"
_CONTAINER_PROGRAMS = ("docker", "podman")
_MOST_WORDS_IN_A_PATH = 10
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".com")


@dataclass(frozen=True)
class CommandFault:
    """One value in a server's entry that does not mean what its author thinks."""

    server: str
    kind: Kind
    pointer: Pointer  # inside the entry
    is_fatal: bool  # whether the server is sure not to start
    may_cope: bool = False  # many programs expand a ~ in their own options
    program_has_space: bool = False  # so the command cannot simply be split at its spaces


def command_faults(server: Server, files: Files, env: Mapping[str, str]) -> list[CommandFault]:
    connection = server.connection
    assert connection
    has_list_of_args = isinstance(server.config.get("args") or [], list)
    if not isinstance(server.config["command"], str) or not has_list_of_args:
        return []  # The rule ignored-setting reports a value of the wrong type.
    if re.match(r"(?i)\s*(?:https?|wss?)://", connection.command):
        return [CommandFault(server.name, "url", ("command",), is_fatal=True)]
    if _holds_arguments(connection, files, env):
        # On Windows, cmd.exe gets such a command and may still make sense of it.
        is_fatal = sys.platform != "win32"
        fault = CommandFault(
            server=server.name,
            kind="arguments",
            pointer=("command",),
            is_fatal=is_fatal,
            program_has_space=_program_has_space(connection, files),
        )
        return [fault]
    faults = list(_tildes(server, connection))
    if server.extension and not faults:
        faults += _extension_paths(server, connection, server.extension.folder, files)
    return faults


def _holds_arguments(connection: Connection, files: Files, env: Mapping[str, str]) -> bool:
    """Tells a command line from a path that has a space in it."""
    command = connection.command
    words = command.split()
    if len(words) < 2 or "\0" in command:
        return False
    folder = Path(connection.cwd)
    if _is_program(folder / command, files) or shutil.which(command, path=env.get("PATH", "")):
        return False
    if not re.search(r"[/\\$%]", words[0]) or re.search(r"\s(?:--?[A-Za-z]|[/~]\S)", command):
        return True
    return files.exists(folder / words[0]) and os.path.isfile(folder / words[0])


def _program_has_space(connection: Connection, files: Files) -> bool:
    words = connection.command.split(" ")[:_MOST_WORDS_IN_A_PATH]
    for length in range(2, len(words) + 1):
        if _is_program(Path(connection.cwd, " ".join(words[:length])), files):
            return True
    return False


def _is_program(path: Path, files: Files) -> bool:
    if files.exists(path):
        return True
    if sys.platform == "win32":
        return any(files.exists(Path(f"{path}{suffix}")) for suffix in _WINDOWS_SUFFIXES)
    return False


def _tildes(server: Server, connection: Connection) -> Iterator[CommandFault]:
    for key in ("command", "cwd"):
        if re.match(TILDE, str(server.config.get(key))):
            yield CommandFault(server.name, "tilde", (key,), is_fatal=True)

    script = commands.script_index(connection.command, connection.args)
    # The reference filesystem server expands the folders that it is given.
    is_filesystem = "server-filesystem" in " ".join((connection.command, *connection.args))
    expands = is_filesystem or commands.is_shell(connection.command)
    is_container = commands.program_name(connection.command) in _CONTAINER_PROGRAMS
    for index, arg in enumerate(connection.args):
        is_script = index == script
        if not re.match(TILDE, arg) or (expands and not is_script):
            continue
        follows_folder_flag = (
            index > 0 and connection.args[index - 1] in commands.FLAGS_FOR_A_FOLDER
        )
        is_for_launcher = is_container or follows_folder_flag
        may_cope = not is_for_launcher and not arg.endswith(commands.SCRIPT_SUFFIXES)
        pointer = ("args", index)
        yield CommandFault(server.name, "tilde", pointer, is_fatal=is_script, may_cope=may_cope)


def _extension_paths(
    server: Server, connection: Connection, extension: Path, files: Files
) -> Iterator[CommandFault]:
    """The paths that lead nowhere, although they are meant for the extension's own files."""
    cwd = Path(connection.cwd)
    if server.config.get("cwd") and not files.exists(cwd):
        kind = _wrong_path(str(server.config.get("cwd")), cwd, extension, files)
        if kind:
            yield CommandFault(server.name, kind, ("cwd",), is_fatal=True)
        return

    command = connection.command
    if re.search(r"[/\\]", command):
        kind = _wrong_path(command, cwd / command, extension, files)
        if kind:
            yield CommandFault(server.name, kind, ("command",), is_fatal=True)
    if commands.program_name(command) in _CONTAINER_PROGRAMS:
        return  # Its arguments are paths in a container.

    script = commands.script_index(command, connection.args)
    for index, arg in enumerate(connection.args):
        if arg.startswith(commands.FLAGS_FOR_A_FOLDER):
            return  # The program looks for the later paths in another folder.
        if not arg.endswith(commands.SCRIPT_SUFFIXES) or re.search(r"^[-@]|\s-|[;&]|://", arg):
            continue
        kind = _wrong_path(arg, cwd / arg, extension, files)
        # Only an interpreter's argument is surely a file: `chart.js` may be a package.
        if kind == "missing" and index != script and not os.path.isabs(arg):
            continue
        if kind:
            yield CommandFault(server.name, kind, ("args", index), is_fatal=index == script)


def _wrong_path(written: str, path: Path, extension: Path, files: Files) -> Kind | None:
    if "$" in written or _is_program(path, files):
        return None  # The rule unset-variable reports a variable that has no value.
    if Path(os.path.normpath(path)).is_relative_to(extension):
        return "missing"
    if _is_program(extension / written, files):
        return "relative"
    return None
