"""A scratch home for Gemini CLI that loads the user's servers and does nothing else.

Gemini CLI writes chats and migrates settings as it starts, so it gets copies of the settings.
They hold no secret: such values are passed in the environment.
"""

import json
import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import is_secret_name, possible_secrets_in
from mcpbudget.core.values import as_object
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import SYSTEM_ORIGINS, Layer, as_flag
from mcpbudget.gemini.setup import Setup

_QUIET: dict[tuple[str, ...], Any] = {
    ("hooksConfig", "enabled"): False,
    ("telemetry", "enabled"): False,
    ("privacy", "usageStatisticsEnabled"): False,
    ("general", "enableAutoUpdate"): False,
    ("general", "enableAutoUpdateNotification"): False,
    ("security", "auth", "selectedType"): "gemini-api-key",
}
_DROPPED = (
    *((key,) for key in ("hooks", "hooksConfig", "telemetry", "privacy", "ide", "agents")),
    *(("tools", key) for key in ("sandbox", "discoveryCommand", "callCommand")),
    ("security", "auth"),
)
# With only these keys, the project's own file is safe to let Gemini CLI read.
_INERT = {"$schema", "mcpServers", "mcp", "policyPaths", "adminPolicyPaths", "tools"}
_INERT_TOOLS = {"core", "allowed", "exclude", "confirmationRequired"}
_LINKED = ("extensions", "policies", "mcp-server-enablement.json", "mcp-oauth-tokens.json")
_PRIVATE_KEYS = ("args", "env", "headers", "url", "httpUrl", "oauth", "serverCommand")


@dataclass
class Stage:
    cwd: Path
    launch: Launch
    env: dict[str, str]
    secrets: list[str] = field(default_factory=list)


def stage(setup: Setup, root: Path) -> Stage:
    _require_quiet_system(setup)
    places, home = setup.places, root / "home"
    project = setup.settings.layer("project")
    cwd = places.folder if _may_start_in_place(setup, project) else root / "project"
    launch = setup.launch
    if cwd != places.folder:
        # Which extensions are on depends on the folder.
        launch = replace(launch, extensions=tuple(it.name for it in setup.extensions) or ("none",))
    launch = replace(launch, policies=tuple(str(places.resolve(it)) for it in launch.policies))
    trusted = home / ".gemini" / "trustedFolders.json"
    env = {
        **setup.env,
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(trusted),
    }
    staged = Stage(cwd, launch, env)
    _write(trusted, {str(cwd): "TRUST_FOLDER"})
    user = _copy(setup.settings.layer("user"), setup, staged)
    for (*parents, key), value in _QUIET.items():
        _section(user, parents)[key] = value
    _write(home / ".gemini" / "settings.json", user)
    if cwd != places.folder:
        _write(cwd / ".gemini" / "settings.json", _copy(project, setup, staged))
    for name in _LINKED:
        _link(places.user_folder / name, home / ".gemini" / name)
    return staged


def _may_start_in_place(setup: Setup, project: Layer | None) -> bool:
    folder = setup.places.folder / ".gemini"
    if (folder / "agents").exists() or (project is None and (folder / "settings.json").exists()):
        return False
    values = project.values if project else {}
    paths = str([values.get("policyPaths"), values.get("adminPolicyPaths")])
    leaves_scratch_home = "~" in paths.replace("~/.gemini/policies", "")
    is_inert = values.keys() <= _INERT and as_object(values.get("tools")).keys() <= _INERT_TOOLS
    return is_inert and not leaves_scratch_home


def _copy(layer: Layer | None, setup: Setup, staged: Stage) -> dict[str, Any]:
    def referenced(value: Any, private: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: referenced(it, private or key in _PRIVATE_KEYS or is_secret_name(key))
                for key, it in value.items()
            }
        if isinstance(value, list):
            return [referenced(item, private) for item in value]
        if isinstance(value, str) and value and (private or any(possible_secrets_in(value))):
            # The word SECRET keeps Gemini CLI from passing the variable on to servers.
            name = f"MCPBUDGET_SECRET_{len(staged.secrets)}"
            staged.secrets.append(value)
            staged.env[name] = value.replace("\0", "")
            return f"${{{name}}}"
        return value

    values: dict[str, Any] = json.loads(json.dumps(layer.values if layer else {}))
    for *parents, key in _DROPPED:
        as_object(values.get(parents[0]) if parents else values).pop(key, None)
    for key in ("policyPaths", "adminPolicyPaths"):
        if paths := values.get(key):
            written = paths if isinstance(paths, list) else [paths]
            values[key] = [str(setup.places.resolve(str(path))) for path in written]
    if staged.cwd != setup.places.folder:
        for entry in map(as_object, as_object(values.get("mcpServers")).values()):
            if entry.get("command"):
                entry["cwd"] = os.path.normpath(setup.places.folder / str(entry.get("cwd") or ""))
    return dict(referenced(values, False))


def _section(values: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    for key in keys:
        values[key] = as_object(values.get(key))
        values = values[key]
    return values


def _require_quiet_system(setup: Setup) -> None:
    """The system's file beats ours, and cannot be swapped for a copy."""
    for layer in (it for it in setup.settings.layers if it.origin in SYSTEM_ORIGINS):
        forced = [("security", "auth", "enforcedType"), ("tools", "discoveryCommand")]
        forced += _QUIET if layer.origin == "system" else ()
        for pointer in forced:
            value = layer.get(pointer)
            if as_flag(value) and value != "gemini-api-key" and pointer[0] != "general":
                message = f"the system settings force {'.'.join(pointer)}, so verify cannot run"
                fix = "`mcpbudget check --probe` gives the prediction without starting Gemini CLI"
                raise UserError(message, fix, layer.document.locate(pointer))


def _write(path: Path, values: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def _link(target: Path, link: Path) -> None:
    if not target.exists():
        return
    try:
        link.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:  # Windows allows links only in developer mode; a login is never copied
        if target.is_dir():
            shutil.copytree(target, link, ignore=shutil.ignore_patterns(".env", ".git"))
        elif "tokens" not in target.name:
            shutil.copy(target, link)
