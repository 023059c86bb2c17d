"""Whether Gemini CLI trusts the project's folder."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem, fatal
from mcpbudget.gemini.settings import Settings, read_object
from mcpbudget.syntax import jsonc

_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")
TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"


class Trust(NamedTuple):
    """Whether the folder is trusted, and what decided that."""

    state: Literal["trusted", "untrusted", "undecided"]
    location: Location | None = None  # the rule in trustedFolders.json that decided
    variable: str | None = None  # the environment variable that decided
    from_dotenv: bool = False  # a `.env` file set that variable

    @property
    def remedy(self) -> str:
        """How to make the folder trusted."""
        if self.from_dotenv:
            return f"remove {self.variable} from the .env file that sets it"
        if self.variable:
            return f"unset {self.variable}"
        if self.state == "undecided":
            return "start Gemini CLI here and trust the folder"
        return "trust it with /permissions in Gemini CLI"


def folder_trust(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    settings: Settings,
    problems: list[Problem],
) -> Trust:
    """The folder's trust as the settings are read. Faults are added to `problems`.

    `env` must be the shell's environment without any `.env` file, since a project must not be
    able to declare itself trusted.
    """
    return _trust(files, places, env, settings.without_project(), problems)


def session_trust(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    settings: Settings,
    launch: Launch,
    *,
    shell: Mapping[str, str],
    first: Trust,
    problems: list[Problem],
) -> Trust:
    """Gemini CLI asks again once it has read its settings, `.env` and flags.

    The flag can grant trust now. The project's files can only take it away, since they are not
    read before the folder is trusted.
    """
    if launch.skip_trust:
        env = {**env, TRUST_VARIABLE: "true"}
    faults: list[Problem] = []
    second = _trust(files, places, env, settings, faults)
    problems += [fault for fault in faults if fault not in problems]
    if second.state == "trusted" and not launch.skip_trust:
        return first
    if second.variable and second.variable not in shell and second.state == "untrusted":
        return second._replace(from_dotenv=True)
    return second


def headless_refusal(trust: Trust, settings: Settings) -> Problem | None:
    """A headless run cannot ask whether to trust the folder, so it stops."""
    if trust.state == "trusted" or not _checks_trust(settings):
        return None
    fix = trust.remedy
    if not trust.variable:
        fix += f", or set {TRUST_VARIABLE}=true for the run if you trust the folder's files"
    message = "Gemini CLI will not start: a headless run needs a trusted folder"
    return Problem("untrusted", message, fix, trust.location)


def _checks_trust(settings: Settings) -> bool:
    return settings.flag("security", "folderTrust", "enabled", default=True)


def _trust(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    settings: Settings,
    problems: list[Problem],
) -> Trust:
    if env.get("GEMINI_RESTRICTED_MODE") == "true":
        return Trust("untrusted", variable="GEMINI_RESTRICTED_MODE")
    if env.get(TRUST_VARIABLE) == "true":
        return Trust("trusted", variable=TRUST_VARIABLE)
    if env.get(TRUST_VARIABLE) == "false":
        return Trust("untrusted", variable=TRUST_VARIABLE)
    if not _checks_trust(settings):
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
    is_refused = levels[deciding_rule] == "DO_NOT_TRUST"
    return Trust("untrusted" if is_refused else "trusted", document.locate((deciding_rule,)))


def _comparable(path: Path) -> Path:
    """The path without links, and in lower case on systems that ignore case."""
    real = os.path.realpath(path)
    if sys.platform in ("darwin", "win32"):
        real = real.lower()
    return Path(real)
