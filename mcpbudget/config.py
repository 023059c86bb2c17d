"""`mcpbudget.toml`."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import config_folder
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.core.words import did_you_mean

CONFIG_NAME = "mcpbudget.toml"
DEFAULT_BUDGET = 40


@dataclass(frozen=True)
class Config:
    profile_folders: tuple[Path, ...]  # the first that has a name wins
    budget: int = DEFAULT_BUDGET
    max_tokens: int | None = None
    severities: Mapping[str, str] = field(default_factory=dict)


def read_config(
    files: Files, folder: Path, env: Mapping[str, str], rule_ids: Collection[str], *, isolated: bool
) -> Config:
    owners = [folder] if isolated else [folder, config_folder(env)]
    source = next(filter(None, (files.source(owner / CONFIG_NAME) for owner in owners)), None)
    values = {}
    if source:
        file = TomlFile(source)
        file.validate("config")
        values = file.values
        for rule in values.get("rules", {}):
            if rule not in rule_ids:
                fix = did_you_mean(rule, rule_ids, "`mcpbudget rules` lists them")
                raise UserError(f'unknown rule "{rule}"', fix, file.locate(("rules", rule)))
    written = os.path.expanduser(values.get("profiles_dir", "profiles").replace("\0", ""))
    return Config(
        (Path(os.path.normpath(folder / written)), *(owner / "profiles" for owner in owners[1:])),
        int(values.get("budget", DEFAULT_BUDGET)),
        values.get("max_tokens"),
        values.get("rules", {}),
    )


def render_config(config: Config, budget: int, max_tokens: int | None) -> bytes:
    """A project's file replaces the user's, so it starts from the rules in force."""
    import tomli_w

    rules = config.severities or None
    values = {"version": 1, "budget": budget, "max_tokens": max_tokens, "rules": rules}
    return tomli_w.dumps({key: it for key, it in values.items() if it is not None}).encode()
