"""The words and the fixes for the faults that `gemini.command_faults` finds."""

import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.words import listing
from mcpbudget.gemini.command_faults import TILDE, CommandFault
from mcpbudget.gemini.servers import Entry, Server
from mcpbudget.jsonc.edit import Editor
from mcpbudget.rules.finding import Autofix, Context, Finding

_SHELL_SYNTAX = r"[|&;<>`*\\]|\$\(|^\s*\w+="


def command_findings(context: Context) -> Iterator[Finding]:
    """One finding for each kind of fault that a server has. None of them quotes a value."""
    groups: dict[tuple[str, str], list[CommandFault]] = {}
    for fault in context.setup.command_faults:
        has_worked = context.prediction.by_name[fault.server].knowledge.catalog is not None
        if fault.is_fatal or not has_worked:
            groups.setdefault((fault.server, fault.kind), []).append(fault)

    for (name, kind), faults in groups.items():
        server = context.prediction.by_name[name].configured
        pointers = [fault.pointer for fault in faults]
        entry = _entry_with(server, pointers[0])
        if kind == "url":
            finding = _url_as_command(server, entry)
        elif kind == "arguments":
            finding = _arguments_in_command(server, entry)
            if faults[0].program_has_space:
                finding = replace(finding, autofix=None)
        elif kind == "tilde":
            finding = _tilde(server, entry, pointers)
        else:
            finding = _extension_path(server, kind, pointers)
        finding = replace(finding, location=entry.locate(*pointers[0]), server=name)
        if any(fault.is_fatal for fault in faults):
            yield replace(finding, stops_server="surely")
        elif all(fault.may_cope for fault in faults):
            message = f"{finding.message}; that works only if the server expands it itself"
            yield replace(finding, message=message, stops_server="maybe", severity="note")
        else:
            yield replace(finding, stops_server="maybe", severity="warning")


def _entry_with(server: Server, pointer: Pointer) -> Entry:
    for entry in server.entries:
        if pointer[0] in entry.values:
            return entry
    return server.entries[0]


def _written(entry: Entry, *pointer: str | int) -> Any:
    node = entry.layer.document.find((*entry.pointer, *pointer))
    if node is None:
        return None
    return node.value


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
    command = str(_written(entry, "command"))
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
        written = _written(entry, *pointer)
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
