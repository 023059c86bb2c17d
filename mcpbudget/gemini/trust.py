"""Whether Gemini CLI trusts the project's folder."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location
from mcpbudget.gemini.layers import Settings, read_object
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem, fatal

_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")
_TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"


@dataclass(frozen=True)
class Trust:
    """Whether the folder is trusted, and what decided that."""

    state: Literal["trusted", "untrusted", "undecided"]
    location: Location | None = None  # the rule in trustedFolders.json that decided
    variable: str | None = None  # the environment variable that decided


def folder_trust(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    settings: Settings,
    problems: list[Problem],
) -> Trust:
    """The folder's trust. What is wrong with trustedFolders.json is added to `problems`.

    `env` must be the shell's environment without any `.env` file, since a project must not be
    able to declare itself trusted.
    """
    if env.get("GEMINI_RESTRICTED_MODE") == "true":
        return Trust("untrusted", variable="GEMINI_RESTRICTED_MODE")
    if env.get(_TRUST_VARIABLE) == "true":
        return Trust("trusted", variable=_TRUST_VARIABLE)
    if env.get(_TRUST_VARIABLE) == "false":
        return Trust("untrusted", variable=_TRUST_VARIABLE)
    if not settings.without_project().flag("security", "folderTrust", "enabled", default=True):
        return Trust("trusted")
    try:
        document = read_object(files, places.trusted_folders)
    except UserError as error:
        problems.append(Problem.of("fatal", error, "Gemini CLI will not start"))
        return Trust("undecided")
    if document is None:
        return Trust("undecided")
    return _trust_from_rules(document, places.folder, problems)


def _trust_from_rules(document: jsonc.Document, folder: Path, problems: list[Problem]) -> Trust:
    """Of the rules that cover the folder, the one with the longest path decides."""
    levels = document.root.value
    real_folder = _comparable(folder)
    covering_rules = []
    for rule, level in levels.items():
        if level not in _LEVELS:
            fix = f"use one of {', '.join(_LEVELS)}"
            problems.append(fatal("unknown trust level", fix, document.locate((rule,))))
            continue
        covered = folder / rule.replace("\0", "")
        if level == "TRUST_PARENT":
            covered = covered.parent
        if real_folder.is_relative_to(_comparable(covered)):
            covering_rules.append(rule)
    if not covering_rules:
        return Trust("undecided")
    deciding_rule = max(covering_rules, key=len)
    place = document.locate((deciding_rule,))
    if levels[deciding_rule] == "DO_NOT_TRUST":
        return Trust("untrusted", place)
    return Trust("trusted", place)


def _comparable(path: Path) -> Path:
    """The path without links, and in lower case on systems that ignore case."""
    real = os.path.realpath(path)
    if sys.platform in ("darwin", "win32"):
        real = real.lower()
    return Path(real)
