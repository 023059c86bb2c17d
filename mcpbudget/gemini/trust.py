"""Whether Gemini CLI trusts the project's folder."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location
from mcpbudget.gemini.layers import Settings, read_object
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem, fatal

_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")


@dataclass(frozen=True)
class Trust:
    state: Literal["trusted", "untrusted", "undecided"]
    location: Location | None = None
    variable: str | None = None  # the environment variable that decided


def folder_trust(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    settings: Settings,
    problems: list[Problem],
) -> Trust:
    """Takes the shell's environment: a project must not be able to vouch for itself."""
    if env.get("GEMINI_RESTRICTED_MODE") == "true":
        return Trust("untrusted", variable="GEMINI_RESTRICTED_MODE")
    if (wish := env.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return Trust(
            "trusted" if wish == "true" else "untrusted", variable="GEMINI_CLI_TRUST_WORKSPACE"
        )
    if not settings.without_project().flag("security", "folderTrust", "enabled", default=True):
        return Trust("trusted")
    try:
        document = read_object(files, places.trusted_folders)
    except UserError as error:
        problems.append(Problem.of("fatal", error, "Gemini CLI will not start"))
        document = None
    if document is None:
        return Trust("undecided")
    trust, longest = Trust("undecided"), -1
    folder = _comparable(places.folder)
    for rule, level in document.root.value.items():
        place = document.locate((rule,))
        if level not in _LEVELS:
            problems.append(fatal("unknown trust level", f"use one of {', '.join(_LEVELS)}", place))
            continue
        path = places.folder / rule.replace("\0", "")
        covered = _comparable(path.parent if level == "TRUST_PARENT" else path)
        if folder.is_relative_to(covered) and len(rule) > longest:
            trust = Trust("untrusted" if level == "DO_NOT_TRUST" else "trusted", place)
            longest = len(rule)
    return trust


def _comparable(path: Path) -> Path:
    real = os.path.realpath(path)
    return Path(real.lower() if sys.platform in ("darwin", "win32") else real)
