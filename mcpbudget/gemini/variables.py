"""`$VAR` in settings, and the one `.env` file that Gemini CLI loads."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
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


def expand(value: Any, env: Mapping[str, str], *, blank_unset: bool = False) -> Any:
    """Expands the variables in every string of a JSON value.

    An unset variable stays as written, or becomes empty with `blank_unset`.
    """
    if isinstance(value, dict):
        return {key: expand(item, env, blank_unset=blank_unset) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, env, blank_unset=blank_unset) for item in value]
    if isinstance(value, str) and "$" in value:
        return _expand_text(value, env, blank_unset)
    return value


def _expand_text(text: str, env: Mapping[str, str], blank_unset: bool) -> str:
    def substitute(match: re.Match[str]) -> str:
        plain_name, braced_name, default = match.groups()
        value = env.get(plain_name or braced_name)
        if default is not None:
            return value or default
        if value is not None:
            return value
        if blank_unset:
            return ""
        return match[0]

    return VARIABLE.sub(substitute, text)


def read_dotenv(files: Files, path: Path) -> dict[str, str]:
    """The variables of one `.env` file. A missing or unreadable file has none."""
    try:
        data = files.read(path)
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
            return read_dotenv(files, gemini_dotenv)
        if ignore_local and folder != places.home:
            continue
        plain_dotenv = folder / ".env"
        if files.exists(plain_dotenv):
            variables = read_dotenv(files, plain_dotenv)
            for name in (*_NOT_FROM_PLAIN_DOTENV, *excluded):
                variables.pop(name, None)
            return variables
    return {}
