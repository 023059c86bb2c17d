"""Reads and writes `mcpbudget.toml`, the configuration of a project or a user."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import config_folder
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.core.words import did_you_mean

CONFIG_NAME = "mcpbudget.toml"
DEFAULT_BUDGET = 40


@dataclass(frozen=True, kw_only=True)
class Config:
    """The configuration in force, with defaults for whatever the file leaves out."""

    profile_folders: tuple[Path, ...]  # searched in this order for a profile
    budget: int = DEFAULT_BUDGET
    max_tokens: int | None = None
    severities: Mapping[str, str] = field(default_factory=dict)  # by rule id


def read_config(
    files: Files, folder: Path, env: Mapping[str, str], rule_ids: Collection[str], *, isolated: bool
) -> Config:
    """Reads the project's file, or else the user's. An isolated run ignores the user's folder."""
    paths = [folder / CONFIG_NAME]
    user_profile_folders = []
    if not isolated:
        user_folder = config_folder(env)
        paths.append(user_folder / CONFIG_NAME)
        user_profile_folders.append(user_folder / "profiles")
    values = _read_first(files, paths, rule_ids)
    project_profile_folder = _resolve(folder, values.get("profiles_dir", "profiles"))
    return Config(
        profile_folders=(project_profile_folder, *user_profile_folders),
        budget=int(values.get("budget", DEFAULT_BUDGET)),
        max_tokens=values.get("max_tokens"),
        severities=values.get("rules", {}),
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


def _read_first(files: Files, paths: list[Path], rule_ids: Collection[str]) -> dict[str, Any]:
    """The validated values of the first of these files that exists."""
    for path in paths:
        source = files.source(path)
        if source is None:
            continue
        file = TomlFile(source)
        file.validate("config")
        _check_rule_ids(file, rule_ids)
        return file.values
    return {}


def _check_rule_ids(file: TomlFile, rule_ids: Collection[str]) -> None:
    for rule in file.values.get("rules", {}):
        if rule not in rule_ids:
            fix = did_you_mean(rule, rule_ids, "`mcpbudget rules` lists them")
            raise UserError(f'unknown rule "{rule}"', fix, file.locate(("rules", rule)))


def _resolve(folder: Path, written: str) -> Path:
    """The full form of a path in the file, which is relative to the project or starts with ~."""
    # A TOML string can hold a NUL character, but a path cannot.
    expanded = os.path.expanduser(written.replace("\0", ""))
    return Path(os.path.normpath(folder / expanded))
