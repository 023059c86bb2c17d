"""Mistakes in a local server's command, args and cwd that show without starting it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

from mcpbudget.core.files import Files
from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing
from mcpbudget.gemini.connection import Connection
from mcpbudget.gemini.servers import Entry, Server
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.schema import Pointer, dotted

FLAGS_FOR_A_FOLDER = ("--directory", "--prefix", "--cwd", "-C")
SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".php", ".jar", ".dll")

_INTERPRETERS = ("node", "python", "py", "ruby", "php", "java", "dotnet", "bash", "sh", "zsh")
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh", "wsl", "ssh")
_FLAGS_FOR_CODE = ("-c", "-lc", "-ic", "-e", "-m", "-p", "--eval")
Kind = Literal["url", "transport", "arguments", "tilde", "missing", "relative"]

TILDE = r"^((?:--?[\w-]+=)?)~(?=[/\\]|$)"
_TRANSPORTS = ("stdio", "http", "sse", "streamable-http", "streamablehttp", "streamable_http")
_CONTAINER_PROGRAMS = ("docker", "podman")
_MOST_WORDS_IN_A_PATH = 10
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".com")
_SHELL_SYNTAX = r"[|&;<>`*\\]|\$\(|^\s*\w+="


def _program_name(command: str) -> str:
    """`/usr/bin/python3.12` and `python.exe` both become `python`."""
    name = PureWindowsPath(command).name.lower()  # It splits at both kinds of slash.
    return name.removesuffix(".exe").rstrip("0123456789.")


def is_shell(command: str) -> bool:
    """Whether the program expands `~` and variables in its arguments by itself."""
    return _program_name(command) in _SHELLS


def _script_index(command: str, args: Sequence[str]) -> int | None:
    """Which argument is the file that an interpreter runs, if one clearly is."""
    if _program_name(command) in _INTERPRETERS:
        for index, arg in enumerate(args):
            if arg in _FLAGS_FOR_CODE or not arg.startswith("-"):
                return index if arg.endswith(SCRIPT_SUFFIXES) else None
    return None


class CommandFault(NamedTuple):
    """One value in a server's entry that does not mean what its author thinks."""

    kind: Kind
    pointer: Pointer  # inside the entry
    is_fatal: bool  # whether the server is sure not to start
    may_cope: bool = False  # many programs expand a ~ in their own options
    program_has_space: bool = False  # so the command cannot simply be split at its spaces


def _command_faults(server: Server, files: Files, env: Mapping[str, str]) -> list[CommandFault]:
    connection = server.connection
    assert connection
    has_list_of_args = isinstance(server.config.get("args") or [], list)
    if not isinstance(server.config["command"], str) or not has_list_of_args:
        return []  # The rule ignored-setting reports a value of the wrong type.
    if re.match(r"(?i)\s*(?:https?|wss?)://", connection.command):
        return [CommandFault("url", ("command",), is_fatal=True)]
    if connection.command.lower() in _TRANSPORTS:
        # HTTPie's program is called http, too.
        return [CommandFault("transport", ("command",), connection.command != "http")]
    if _holds_arguments(connection, files, env):
        # On Windows, cmd.exe gets such a command and may still make sense of it.
        is_fatal = sys.platform != "win32"
        has_space = _program_has_space(connection, files)
        return [CommandFault("arguments", ("command",), is_fatal, program_has_space=has_space)]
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
    starts = (" ".join(words[:length]) for length in range(2, len(words) + 1))
    return any(_is_program(Path(connection.cwd, start), files) for start in starts)


def _is_program(path: Path, files: Files) -> bool:
    suffixes = _WINDOWS_SUFFIXES if sys.platform == "win32" else ()
    return any(files.exists(Path(f"{path}{suffix}")) for suffix in ("", *suffixes))


def _tildes(server: Server, connection: Connection) -> Iterator[CommandFault]:
    for key in ("command", "cwd"):
        if re.match(TILDE, str(server.config.get(key))):
            yield CommandFault("tilde", (key,), is_fatal=True)

    script = _script_index(connection.command, connection.args)
    # The reference filesystem server expands the folders that it is given.
    is_filesystem = "server-filesystem" in " ".join((connection.command, *connection.args))
    expands = is_filesystem or is_shell(connection.command)
    is_container = _program_name(connection.command) in _CONTAINER_PROGRAMS
    for index, arg in enumerate(connection.args):
        is_script = index == script
        if not re.match(TILDE, arg) or (expands and not is_script):
            continue
        follows_folder_flag = index > 0 and connection.args[index - 1] in FLAGS_FOR_A_FOLDER
        is_for_launcher = is_container or follows_folder_flag
        may_cope = not is_for_launcher and not arg.endswith(SCRIPT_SUFFIXES)
        pointer = ("args", index)
        yield CommandFault("tilde", pointer, is_fatal=is_script, may_cope=may_cope)


def _extension_paths(
    server: Server, connection: Connection, extension: Path, files: Files
) -> Iterator[CommandFault]:
    """The paths that lead nowhere, although they are meant for the extension's own files."""
    cwd = Path(connection.cwd)
    if server.config.get("cwd") and not files.exists(cwd):
        kind = _wrong_path(str(server.config.get("cwd")), cwd, extension, files)
        if kind:
            yield CommandFault(kind, ("cwd",), is_fatal=True)
        return

    command = connection.command
    if re.search(r"[/\\]", command):
        kind = _wrong_path(command, cwd / command, extension, files)
        if kind:
            yield CommandFault(kind, ("command",), is_fatal=True)
    if _program_name(command) in _CONTAINER_PROGRAMS:
        return  # Its arguments are paths in a container.

    script = _script_index(command, connection.args)
    for index, arg in enumerate(connection.args):
        if arg.startswith(FLAGS_FOR_A_FOLDER):
            return  # The program looks for the later paths in another folder.
        if not arg.endswith(SCRIPT_SUFFIXES) or re.search(r"^[-@]|\s-|[;&]|://", arg):
            continue
        kind = _wrong_path(arg, cwd / arg, extension, files)
        # Only an interpreter's argument is surely a file: `chart.js` may be a package.
        if kind == "missing" and index != script and not os.path.isabs(arg):
            continue
        if kind:
            yield CommandFault(kind, ("args", index), is_fatal=index == script)


def _wrong_path(written: str, path: Path, extension: Path, files: Files) -> Kind | None:
    if "$" in written or _is_program(path, files):
        return None  # The rule unset-variable reports a variable that has no value.
    if Path(os.path.normpath(path)).is_relative_to(extension):
        return "missing"
    if _is_program(extension / written, files):
        return "relative"
    return None


def _may_have_command_fault(server: Server) -> bool:
    """A cheap test, which spares most servers the others."""
    connection = server.connection
    if server.off or not connection or not connection.command:
        return False
    if server.extension or " " in connection.command or "://" in connection.command:
        return True
    return connection.command.lower() in _TRANSPORTS or "~" in "".join(
        (connection.command, connection.cwd, *connection.args)
    )


def _command_findings(context: Context) -> Iterator[Finding]:
    """One finding for each kind of fault that a server has. None of them quotes a value."""
    for server in context.prediction.servers:
        if not _may_have_command_fault(server.configured):
            continue
        faults = _command_faults(server.configured, context.files, context.setup.env)
        has_worked = server.knowledge.catalog is not None
        by_kind = grouped(
            (fault.kind, fault) for fault in faults if fault.is_fatal or not has_worked
        )
        for group in by_kind.values():
            yield _finding(server.configured, group)


def _finding(server: Server, faults: list[CommandFault]) -> Finding:
    kind = faults[0].kind
    pointers = [fault.pointer for fault in faults]
    entry = next((own for own in server.entries if pointers[0][0] in own.values), server.entries[0])
    if kind == "url":
        finding = _url_as_command(server, entry)
    elif kind == "transport":
        message = f"the command of {server.name} is the name of a transport, and not a program"
        fix = 'write the program as "command", or the address of a remote server as "url"'
        finding = Finding(message, fix)
    elif kind == "arguments":
        finding = _arguments_in_command(server, entry)
        if faults[0].program_has_space:
            finding = finding._replace(autofix=None)
    elif kind == "tilde":
        finding = _tilde(server, entry, pointers)
    else:
        finding = _extension_path(server, kind, pointers)
    finding = finding._replace(location=entry.locate(*pointers[0]), server=server.name)
    if any(fault.is_fatal for fault in faults):
        return finding._replace(stops_server="surely")
    if all(fault.may_cope for fault in faults):
        message = f"{finding.message}; that works only if the server expands it itself"
        return finding._replace(message=message, stops_server="maybe", severity="note")
    return finding._replace(stops_server="maybe", severity="warning")


def _url_as_command(server: Server, entry: Entry) -> Finding:
    autofix = None
    if not entry.values.get("args") and not entry.values.get("env") and "url" not in entry.values:
        autofix = Autofix(
            summary=f"turn command of {server.name} into url",
            edit=partial(_turn_into_url, pointer=entry.pointer),
        )
    return Finding(
        message=f"{server.name} cannot start, because its command is a URL",
        fix='write "url" in place of "command"',
        autofix=autofix,
    )


def _turn_into_url(editor: Editor, pointer: Pointer) -> None:
    editor.rename_key((*pointer, "command"), "url")
    if editor.value((*pointer, "type")) == "stdio":
        editor.remove((*pointer, "type"))


def _arguments_in_command(server: Server, entry: Entry) -> Finding:
    message = f"the command of {server.name} holds arguments, but is taken as one program's name"
    command = str(entry.layer.document.value((*entry.pointer, "command")))
    if re.search(_SHELL_SYNTAX, command):
        fix = (
            "keep only the program in command, with its arguments in args, its variables in env "
            "and its folder in cwd; no shell reads this line"
        )
        return Finding(message=message, fix=fix)

    try:
        words = shlex.split(command)
    except ValueError:  # a quote is not closed
        words = []
    autofix = None
    if len(words) > 1 and isinstance(entry.values.get("args", []), list):
        autofix = Autofix(
            summary=f"move the arguments of {server.name} from command to args",
            edit=partial(_split_command, pointer=entry.pointer, words=words),
        )
    fix = "keep only the program in command, and make each argument an item of args"
    return Finding(message=message, fix=fix, autofix=autofix)


def _split_command(editor: Editor, pointer: Pointer, words: list[str]) -> None:
    program, *args = words
    editor.set_value((*pointer, "command"), program)
    args_pointer = (*pointer, "args")
    existing = editor.value(args_pointer) or []
    all_args = [*args, *existing]
    # The items are rewritten where they are, so that comments in the list stay.
    for index in range(len(existing)):
        editor.set_value((*args_pointer, index), all_args[index])
    editor.extend(args_pointer, all_args[len(existing) :])


def _tilde(server: Server, entry: Entry, pointers: list[Pointer]) -> Finding:
    home = "${USERPROFILE}" if sys.platform == "win32" else "${HOME}"
    values = {}
    for pointer in pointers:
        written = entry.layer.document.value((*entry.pointer, *pointer))
        if isinstance(written, str) and re.match(TILDE, written):
            values[(*entry.pointer, *pointer)] = re.sub(TILDE, rf"\1{home}", written)

    places = listing(dotted(pointer) for pointer in pointers)
    message = f"{server.name} has a ~ in {places}, and no shell is there to expand it"
    if not values:
        return Finding(message=message, fix="write the full path in the variable that it uses")
    autofix = Autofix(
        summary=f"replace ~ with {home} in {places} of {server.name}",
        edit=partial(Editor.set_values, values=values),
    )
    return Finding(message=message, fix=f"write {home} in place of ~", autofix=autofix)


def _extension_path(server: Server, kind: str, pointers: list[Pointer]) -> Finding:
    assert server.extension
    extension = server.extension.name
    places = listing(dotted(pointer) for pointer in pointers)
    if kind == "missing":
        return Finding(
            message=f"extension {extension} lacks the file that {server.name} names in {places}",
            fix=(
                f"run `gemini extensions update {extension}` or reinstall it; "
                "if you have its source, build it"
            ),
        )
    return Finding(
        message=(
            f"{server.name} starts in the project's folder, but the path in {places} "
            f"is relative to extension {extension}"
        ),
        fix="put ${extensionPath}${/} in front of the path, or ask the extension's author to",
    )


BROKEN_COMMAND = Rule(
    id="broken-command",
    severity="error",
    check=_command_findings,
    summary="A server's command, args or cwd cannot work as written",
    explanation=(
        "Gemini CLI starts a server without a shell, so the command is one program, not a URL or "
        "a command line, and ~ is not expanded. An extension's server starts in the project's "
        "folder, so paths to its own files need ${extensionPath}, and those files must exist. "
        "Where the server may still start this is a warning, and for ~ in an ordinary "
        "argument it is a note."
    ),
    before='"docs": {"command": "node ~/docs/server.js"}',
    after='"docs": {"command": "node", "args": ["${HOME}/docs/server.js"]}',
)
