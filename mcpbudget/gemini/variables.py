"""`$VAR` in settings, and the one `.env` file that Gemini CLI loads."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.gemini.places import Places

# `$NAME`, `${NAME}` or `${NAME:-default}`. The groups are the two forms of name, and the default.
VARIABLE = re.compile(r"\$(\w+)|\$\{([^}]{1,500}?)(?::-([^}]{0,5000}))?\}", re.ASCII)

_ASSIGNMENT = (
    r"(?m)^[ \t\ufeff]*(?:export[ \t]+)?"
    r"(?P<name>[\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*"
    # A quoted value may span lines, and only a comment may follow it.
    r"""(?:(?P<quote>['"`])(?P<quoted>(?:\\(?P=quote)|(?!(?P=quote))[\s\S])*)(?P=quote)"""
    r"[ \t]*(?:#.*)?$"
    # Any other value ends at a comment or at the end of the line.
    r"|(?P<bare>[^#\n]*))"
)
# Gemini CLI takes these from `.gemini/.env`, but not from a plain `.env`.
_NOT_FROM_PLAIN_DOTENV = (
    "DEBUG",
    "DEBUG_MODE",
    "GEMINI_CLI_IDE_SERVER_STDIO_COMMAND",
    "GEMINI_CLI_IDE_SERVER_STDIO_ARGS",
)


class Expanded(str):
    """A setting with a variable's value in it. It decides as that value, but is shown as typed."""

    typed: str
    variables: dict[str, str]  # those that were filled in


def variable_key(name: str) -> str:
    """Windows ignores the case of a name, and Python keeps it in capitals there."""
    return name.upper() if sys.platform == "win32" else name


def variable_in(env: Mapping[str, str], name: str) -> str | None:
    return env.get(name, env.get(variable_key(name)))


def as_typed(text: str) -> str:
    if isinstance(text, Expanded):
        return text.typed
    return text


def part_of(setting: str, part: str) -> str:
    """A part of a setting, such as a name without its arguments. It is shown as the setting is."""
    if not isinstance(setting, Expanded):
        return part
    return _expanded(part, setting.typed, setting.variables)


def expanded_in(value: Any) -> Iterator[Expanded]:
    """The strings of a JSON value that hold a variable's value."""
    if isinstance(value, Expanded):
        yield value
    elif isinstance(value, dict):
        yield from expanded_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from expanded_in(item)


def _expanded(text: str, typed: str, variables: dict[str, str]) -> Expanded:
    expanded = Expanded(text)
    expanded.typed = typed
    expanded.variables = variables
    return expanded


def expand(value: Any, env: Mapping[str, str], *, braced: Mapping[str, str] | None = None) -> Any:
    """Expands the variables in every string of a JSON value. An unset one stays as written.

    The variables of `braced` count only in the form `${NAME}`.
    """
    if isinstance(value, dict):
        return {key: expand(item, env, braced=braced) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, env, braced=braced) for item in value]
    if isinstance(value, str) and "$" in value:
        return _expand_text(value, env, braced or {})
    return value


def _expand_text(text: str, env: Mapping[str, str], braced: Mapping[str, str]) -> str:
    used: dict[str, str] = {}

    def substitute(match: re.Match[str]) -> str:
        plain_name, braced_name, default = match.groups()
        name = plain_name or braced_name
        value = variable_in(env, name)
        if braced_name in braced and default is None:
            value = braced[braced_name]
        if value:
            used[name] = value
        if default is not None:
            return value or default
        return match[0] if value is None else value

    result = VARIABLE.sub(substitute, text)
    if not used:
        return result
    return _expanded(result, as_typed(text), used)


def read_dotenv(files: Files, path: Path) -> dict[str, str]:
    """The variables of one `.env` file. A missing or unreadable file has none."""
    try:
        data = files.read(path)
    except LimitError:
        raise  # Gemini CLI reads it, so without it the prediction could be wrong
    except UserError:
        return {}  # Gemini CLI ignores it too; `.env` is often a virtualenv's folder.
    if data is None:
        return {}
    text = re.sub("\r\n?", "\n", data.decode("utf-8", "replace"))
    variables = {}
    for assignment in re.finditer(_ASSIGNMENT, text):
        variables[assignment["name"]] = _assigned_value(assignment)
    return variables


def _assigned_value(assignment: re.Match[str]) -> str:
    if assignment["quote"] is None:
        return assignment["bare"].strip()
    if assignment["quote"] == '"':
        return assignment["quoted"].replace("\\n", "\n").replace("\\r", "\r")
    return assignment["quoted"]


def from_dotenv(
    files: Files, places: Places, *, ignore_local: bool, excluded: list[str]
) -> dict[str, str]:
    """The variables of the first `.env` found going up from the project.

    `ignore_local` skips a plain `.env` outside the home folder, and the `excluded` variables are
    never taken from a plain `.env`. Neither applies to `.gemini/.env`.
    """
    folders = [places.folder]
    if not places.isolated:
        folders += [*places.folder.parents, places.home]
    for folder in folders:
        gemini_dotenv = folder / ".gemini" / ".env"
        if files.exists(gemini_dotenv):
            return _exported(files, gemini_dotenv)
        if ignore_local and folder != places.home:
            continue
        plain_dotenv = folder / ".env"
        if files.exists(plain_dotenv):
            variables = _exported(files, plain_dotenv)
            if ".gemini" in str(plain_dotenv):  # Gemini CLI tells the two kinds apart by this.
                return variables
            for name in (*_NOT_FROM_PLAIN_DOTENV, *excluded):
                variables.pop(variable_key(name), None)
            return variables
    return {}


def _exported(files: Files, path: Path) -> dict[str, str]:
    return {variable_key(name): value for name, value in read_dotenv(files, path).items()}
