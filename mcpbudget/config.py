"""Reads and writes `mcpbudget.toml`, the configuration of a project or a user."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.folders import CONFIG_NAME, is_repository
from mcpbudget.core.words import did_you_mean
from mcpbudget.gemini import keys
from mcpbudget.syntax.schema import load_schema
from mcpbudget.syntax.toml import TomlFile

DEFAULT_BUDGET = 40
PROFILES_FOLDER = "profiles"


class Config(NamedTuple):
    """The configuration in force, with defaults for whatever the file leaves out."""

    profile_folders: tuple[Path, ...]  # searched in this order for a profile
    path: Path | None = None  # the project's file, which may be in a folder above
    budget: int = DEFAULT_BUDGET
    max_tokens: int | None = None
    severities: Mapping[str, str] = {}  # by rule id
    refresh: bool = True
    ask: str = "ask"  # whether `suggest --task` asks a model: always, never or ask
    server_names: Mapping[str, str] = {}  # the user's own, by the names that profiles use


def read_config(
    files: Files, folders: Sequence[Path], user_folder: Path | None, rule_ids: Collection[str]
) -> Config:
    """Reads the nearest file, or else the user's. `folders` go from the project's root upwards."""
    paths = (folder / CONFIG_NAME for folder in folders)
    path = next((path for path in paths if files.source(path)), None)
    own = _read(files, user_folder / CONFIG_NAME, rule_ids) if user_folder else {}
    values = _read(files, path, rule_ids) if path else own
    if path and "profiles_dir" in values:
        profile_folders = [_resolve(path.parent, values["profiles_dir"])]
    else:
        # New profiles go into the root's. Those above it count if they hold any.
        written = values.get("profiles_dir", PROFILES_FOLDER)
        root, *above = [_resolve(folder, written) for folder in folders]
        profile_folders = [root, *(folder for folder in above if _holds_profiles(str(folder)))]
    if user_folder:
        profile_folders.append(user_folder / PROFILES_FOLDER)
    return Config(
        profile_folders=tuple(dict.fromkeys(profile_folders)),
        path=path,
        budget=int(values.get("budget", DEFAULT_BUDGET)),
        max_tokens=values.get("max_tokens"),
        severities=values.get("rules", {}),
        ask=own.get("ask", "ask"),
        refresh=values.get("refresh", True) and own.get("refresh", True),
        server_names=own.get("servers", {}),
    )


def render_config(config: Config, budget: int, max_tokens: int | None) -> bytes:
    """A new file for a project. It replaces the user's file, so it keeps the rules in force."""
    import tomli_w

    values: dict[str, Any] = {"version": 1, "budget": budget}
    if max_tokens is not None:
        values["max_tokens"] = max_tokens
    if config.severities:
        values["rules"] = config.severities
    return tomli_w.dumps(values).encode()


def _read(files: Files, path: Path, rule_ids: Collection[str]) -> dict[str, Any]:
    """The validated values of the file, if it exists."""
    source = files.source(path)
    if source is None:
        return {}
    file = TomlFile(source)
    file.validate("config")
    for rule in file.values.get("rules", {}):
        if rule not in rule_ids:
            fix = did_you_mean(rule, rule_ids, "`mcpbudget rules` lists them")
            raise UserError(f'unknown rule "{rule}"', fix, file.locate(("rules", rule)))
    return file.values


def _resolve(folder: Path, written: str) -> Path:
    """The full form of a path in the file, which is relative to the project or starts with ~."""
    # A TOML string can hold a NUL character, but a path cannot.
    expanded = os.path.expanduser(written.replace("\0", ""))
    return Path(os.path.normpath(folder / expanded))


def project_root(folders: list[str], settings: str) -> str:
    """The first of `folders_upwards` with a configuration, profiles or the file `settings`.

    Without any, it is the repository's root, or outside a repository the folder itself.
    """
    for folder in folders:
        for name in (CONFIG_NAME, settings):
            if os.path.lexists(os.path.join(folder, name)):
                return folder
        if _holds_profiles(os.path.join(folder, PROFILES_FOLDER)):
            return folder
    if is_repository(folders[-1]):
        return folders[-1]
    return folders[0]


def _holds_profiles(folder: str) -> bool:
    """The name alone says little, since source code is often in a folder called profiles."""
    files = Files()
    return any(is_profile(files, path) for path in files.children(Path(folder)))


def is_profile(files: Files, path: Path) -> bool:
    """A JSON file that is plainly not Gemini CLI's settings belongs to something else."""
    if path.suffix != ".json":
        return path.suffix == ".toml"
    try:
        values = json.loads(files.read(path) or b"")
    except (UserError, ValueError, RecursionError):
        return True  # it has comments, or a fault that loading it will name
    if not isinstance(values, dict):
        return False
    known = load_schema("gemini-settings")["properties"]
    return keys.SERVERS in values or keys.MCP in values or values.keys() <= known.keys()
