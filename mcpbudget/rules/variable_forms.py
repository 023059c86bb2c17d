"""Findings for other clients' variables, and for a dollar sign that is no variable."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.servers import Entry
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import Expanded
from mcpbudget.jsonc.edit import Editor
from mcpbudget.rules.commands import FLAGS_FOR_A_FOLDER, is_shell
from mcpbudget.rules.finding import Autofix, Finding

# In each form, the only group is the name of an environment variable.
_FORMS = (
    r"\$\{(?:env[:.]|localEnv:|process\.env\.)([A-Za-z_]\w*)\}",
    r"(?<![$\w{])\{env:([A-Za-z_]\w*)\}",
    r"@\{([A-Z_][A-Z0-9_]+)\}",
    r"(?<!\$)\{\{ ?(?:env\.)?([A-Z_][A-Z0-9_]+) ?\}\}",
    r"\$env:([A-Z_][A-Z0-9_]+)",
)
_WINDOWS_FORM = r"(?<![\w%])%([A-Z]+(?:_[A-Z0-9]+)+)%"
_PROJECT_FOLDER = r"^\$\{workspace(?:Folder|Root)\}"
# What the second expansion, of env and headers only, takes for a variable.
_EXPANDED_AGAIN = r"(?<!\\)\$([A-Za-z_]\w*)"


def foreign_variables(
    setup: Setup, server: str, entry: Entry, strings: dict[Pointer, str]
) -> tuple[Finding | None, list[Pointer]]:
    """The finding for variables that have a form in Gemini CLI too, and where they are."""
    forms = _forms_for(setup, entry)
    has_shell = is_shell(str(entry.values.get("command")))
    replacements: dict[str, str] = {}
    values = {}
    for pointer, written in strings.items():
        if has_shell and pointer[:1] == ("args",) and "${" not in written:
            continue  # The shell may know the form.
        value = written
        for pattern, template in forms.items():
            for match in re.finditer(pattern, value):
                replacements[match[0]] = match.expand(template)
            value = re.sub(pattern, template, value)
        if value != written:
            values[pointer] = value
    if not values:
        return None, []

    values_in_file = {(*entry.pointer, *pointer): value for pointer, value in values.items()}
    new_forms = listing(f'"{form}"' for form in dict.fromkeys(replacements.values()))
    finding = Finding(
        message=f"{server} uses {listing(replacements)}, which Gemini CLI does not fill in",
        fix=f"write {new_forms}; Gemini CLI expands only $NAME and ${{NAME}}",
        location=entry.locate(*next(iter(values))),
        server=server,
        autofix=Autofix(
            summary=f"write {new_forms} in {server}",
            edit=partial(Editor.set_values, values=values_in_file),
        ),
        stops_server="maybe",
    )
    return finding, list(values)


def _forms_for(setup: Setup, entry: Entry) -> dict[str, str]:
    """The patterns that apply to an entry, each with its replacement."""
    forms = dict.fromkeys(_FORMS, r"${\1}")
    forms[r"\$\{userHome\}"] = "${USERPROFILE}" if sys.platform == "win32" else "${HOME}"
    # An isolated check may be of a file that is meant for Windows.
    if sys.platform != "win32" and not setup.places.isolated:
        forms[_WINDOWS_FORM] = r"${\1}"
    if entry.layer.origin == "extension":
        forms[_PROJECT_FOLDER] = "${workspacePath}"
    elif _runs_in_the_project(entry):
        forms[_PROJECT_FOLDER] = "."
    return forms


def _runs_in_the_project(entry: Entry) -> bool:
    written = as_object(entry.written)
    for flag, folder in pairwise([*as_list(written.get("args")), ""]):
        if str(flag).startswith(FLAGS_FOR_A_FOLDER) and folder != "${workspaceFolder}":
            return False
    return written.get("cwd", ".") in (".", "${workspaceFolder}")


def values_cut_short(
    setup: Setup, server: str, entry: Entry, strings: dict[Pointer, str]
) -> Iterator[Finding]:
    """What follows the dollar sign may be part of a password, so it is never quoted."""
    for pointer, written in strings.items():
        value = entry.layer.get((*entry.pointer, *pointer))
        if pointer[:1] not in (("env",), ("headers",)) or not _loses_text(value, setup):
            continue
        message = f"a $ cuts {dotted(pointer)} of {server} short: it is read as an unset variable"
        fix = r"if the $ belongs to the value, write \\$; otherwise set the variable"
        if isinstance(value, Expanded) and not _loses_text(written, setup):
            fix = r"write \$ for each $ in the value of the variable that it uses"
        yield Finding(
            message=message,
            fix=fix,
            location=entry.locate(*pointer),
            server=server,
            stops_server="maybe",
        )


def _loses_text(value: str, setup: Setup) -> bool:
    return any(name not in setup.env for name in re.findall(_EXPANDED_AGAIN, value, re.ASCII))
