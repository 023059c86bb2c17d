"""`$VAR` in settings, and the one `.env` file that Gemini CLI loads."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.gemini.places import Places

VARIABLE = re.compile(r"\$(\w+)|\$\{([^}]{1,500}?)(?::-([^}]{0,5000}))?\}", re.ASCII)

_ASSIGNMENT = (
    r"(?m)^[ \t\ufeff]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*"
    r"""(?:(['"`])((?:\\\2|(?!\2)[\s\S])*)\2[ \t]*(?:#.*)?$|([^#\n]*))"""
)
_NOT_FROM_PLAIN_DOTENV = (
    *("DEBUG", "DEBUG_MODE"),
    *("GEMINI_CLI_IDE_SERVER_STDIO_COMMAND", "GEMINI_CLI_IDE_SERVER_STDIO_ARGS"),
)


def expand(value: Any, env: Mapping[str, str], *, blank_unset: bool = False) -> Any:
    """Expands every string in a JSON value. An unset variable stays as written."""

    def substitute(match: re.Match[str]) -> str:
        found, default = env.get(match[1] or match[2]), match[3]
        if default is not None:
            return found or default
        return found if found is not None else "" if blank_unset else match[0]

    if isinstance(value, dict):
        return {key: expand(item, env, blank_unset=blank_unset) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, env, blank_unset=blank_unset) for item in value]
    return VARIABLE.sub(substitute, value) if isinstance(value, str) and "$" in value else value


def read_dotenv(files: Files, path: Path) -> dict[str, str]:
    try:
        text = (files.read(path) or b"").decode("utf-8", "replace")
    except UserError:
        return {}  # Gemini CLI ignores it too; `.env` is often a virtualenv's folder
    values = {}
    for match in re.finditer(_ASSIGNMENT, re.sub("\r\n?", "\n", text)):
        name, quote, quoted, bare = match.groups()
        value = quoted if quote else bare.strip()
        values[name] = value.replace("\\n", "\n").replace("\\r", "\r") if quote == '"' else value
    return values


def from_dotenv(
    files: Files, places: Places, *, ignore_local: bool, excluded: list[str]
) -> dict[str, str]:
    """The variables of the first `.env` found going up from the project."""
    folders = [places.folder]
    if not places.isolated:
        folders += [*places.folder.parents, places.home]
    for folder in folders:
        if files.exists(path := folder / ".gemini" / ".env"):
            return read_dotenv(files, path)
        if (folder == places.home or not ignore_local) and files.exists(folder / ".env"):
            skipped = {*_NOT_FROM_PLAIN_DOTENV, *excluded}
            values = read_dotenv(files, folder / ".env")
            return {name: value for name, value in values.items() if name not in skipped}
    return {}
