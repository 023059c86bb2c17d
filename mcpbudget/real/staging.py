"""A scratch home for Gemini CLI that loads the user's servers and does nothing else.

Gemini CLI writes chats and migrates settings as it starts, so it gets copies of the settings.
They hold no secret: such values are passed in the environment.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import is_secret_name, possible_secrets_in
from mcpbudget.core.values import as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.launch import NO_SERVER, Launch
from mcpbudget.gemini.settings import SYSTEM_ORIGINS, Layer, as_flag
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import Expanded, part_of

_API_KEY_AUTH = "gemini-api-key"
# Set in the copy of the user's settings, so that no hook runs and only the fake API is called.
_QUIET_SETTINGS: dict[tuple[str, ...], Any] = {
    ("hooksConfig", "enabled"): False,
    ("telemetry", "enabled"): False,
    ("privacy", "usageStatisticsEnabled"): False,
    ("general", "enableAutoUpdate"): False,
    ("general", "enableAutoUpdateNotification"): False,
    ("security", "auth", "selectedType"): _API_KEY_AUTH,
}
# Set in both copies when the real API is called, so that nothing more is asked of it.
_ONE_TURN_SETTINGS: dict[tuple[str, ...], Any] = {
    ("model", "maxSessionTurns"): 1,
    ("experimental", "autoMemory"): False,
}
_AUTH = ("security", "auth")
_GOOGLE_LOGIN_VARIABLES = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
# Left out of both copies.
_DROPPED_SECTIONS = ("hooks", "hooksConfig", "telemetry", "privacy", "ide", "agents")
_DROPPED_SETTINGS = (
    ("tools", "sandbox"),
    ("tools", "discoveryCommand"),
    ("tools", "callCommand"),
    ("security", "auth"),
)
_POLICY_PATH_KEYS = (keys.POLICY_PATHS, "adminPolicyPaths")
# With only these keys, the project's own file is safe to let Gemini CLI read.
_HARMLESS_KEYS = {"$schema", keys.SERVERS, keys.MCP, "tools", *_POLICY_PATH_KEYS}
_HARMLESS_TOOLS_KEYS = {"core", "allowed", "exclude", "confirmationRequired"}
# What the scratch home shares with the user's own folder.
_LINKED = ("extensions", "policies", "mcp-server-enablement.json", "mcp-oauth-tokens.json")
# Any string below one of these keys is treated as a secret.
_PRIVATE_KEYS = ("args", "env", "headers", "url", "httpUrl", "oauth", "serverCommand")


@dataclass(kw_only=True)
class Stage:
    """How to start Gemini CLI so that it uses the scratch home."""

    cwd: Path
    launch: Launch
    env: dict[str, str]
    secrets: list[str] = field(default_factory=list)  # the values that were moved into `env`


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="mcpbudget-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def stage(setup: Setup, root: Path, *, keeps_login: bool = False) -> Stage:
    """Writes a scratch home below `root`, and a scratch project if the real one is not safe.

    With `keeps_login`, Gemini CLI logs in as the user does, and ends after one turn.
    """
    _require_quiet_system_settings(setup, keeps_login)
    home = root / "home"
    user_folder = home / keys.FOLDER
    trusted_folders = user_folder / "trustedFolders.json"
    project_layer = setup.settings.layer("project")
    in_place = _may_start_in_place(setup, project_layer)
    staged = Stage(
        cwd=setup.places.folder if in_place else root / "project",
        launch=_staged_launch(setup, in_place),
        env={
            **setup.env,
            "GEMINI_CLI_HOME": str(home),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(trusted_folders),
        },
    )
    _write_json(trusted_folders, {str(staged.cwd): "TRUST_FOLDER"})

    own = _updated(_safe_copy(setup.settings.layer("user"), setup, staged), _QUIET_SETTINGS)
    if not in_place:
        copy = _safe_copy(project_layer, setup, staged)
        one_turn = _ONE_TURN_SETTINGS if keeps_login else {}
        _write_json(staged.cwd / keys.PROJECT_SETTINGS, _updated(copy, one_turn))
    if keeps_login:
        _keep_login(setup, staged, own, user_folder)
    _write_json(user_folder / keys.SETTINGS_FILE, own)
    for name in _LINKED:
        _link(setup.places.user_folder / name, user_folder / name)
    return staged


def bare_stage(setup: Setup, root: Path) -> Stage:
    """An empty project, and a home with nothing of the user's but their login."""
    _require_quiet_system_settings(setup, keeps_login=True)
    user_folder = root / "home" / keys.FOLDER
    env = {name: value for name, value in setup.env.items() if not name.endswith("_SYSTEM_MD")}
    env |= {"GEMINI_CLI_HOME": str(root / "home"), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    launch = Launch(allowed_servers=(NO_SERVER,), extensions=("none",))
    staged = Stage(cwd=root / "project", launch=launch, env=env)
    # These end the searches upwards, for instructions and for variables.
    for folder in (user_folder, staged.cwd / ".git"):
        folder.mkdir(parents=True)
    (staged.cwd / ".env").touch()
    settings = quiet_settings()
    _keep_login(setup, staged, settings, user_folder)
    _write_json(user_folder / keys.SETTINGS_FILE, settings)
    return staged


def quiet_settings() -> dict[str, Any]:
    """For a home of our own making."""
    return _updated({}, _QUIET_SETTINGS)


def _keep_login(setup: Setup, staged: Stage, settings: dict[str, Any], user_folder: Path) -> None:
    """Puts back the user's way of logging in, for one turn, and links to the login's files."""
    auth: dict[str, Any] = {}
    for layer in setup.settings.layers:
        auth.update(as_object(layer.get(_AUTH)))
    # With a base URL and no chosen way, a headless run picks a way that it then rejects.
    has_google_login = any(setup.env.get(name) == "true" for name in _GOOGLE_LOGIN_VARIABLES)
    if setup.env.get("GEMINI_API_KEY") and not has_google_login:
        auth.setdefault("selectedType", _API_KEY_AUTH)
    login = _move_secrets_to_env(auth, staged, is_private=False)
    _updated(settings, {_AUTH: login, **_ONE_TURN_SETTINGS})
    for name in _LOGIN_FILES:
        target = setup.places.user_folder / name
        if not target.exists():
            continue
        try:
            (user_folder / name).symlink_to(target)
        except OSError as error:
            message = f"cannot link to your login in {name}, and a login is never copied"
            fix = "allow symbolic links; on Windows, turn on developer mode"
            raise UserError(message, fix) from error


def _may_start_in_place(setup: Setup, project_layer: Layer | None) -> bool:
    """Whether Gemini CLI, started in the real project, would load its servers and no more."""
    folder = setup.places.folder / keys.FOLDER
    if (folder / "agents").exists():
        return False
    if project_layer is None:
        return not (folder / keys.SETTINGS_FILE).exists()

    values = project_layer.values
    for key in _POLICY_PATH_KEYS:
        # "~" would be the scratch home, where only the folder of policies is linked.
        other_paths = str(values.get(key)).replace("~/.gemini/policies", "")
        if "~" in other_paths:
            return False
    tool_settings = as_object(values.get("tools"))
    return values.keys() <= _HARMLESS_KEYS and tool_settings.keys() <= _HARMLESS_TOOLS_KEYS


def _staged_launch(setup: Setup, in_place: bool) -> Launch:
    """The user's flags, in a form that means the same in a scratch home and project."""
    policies = tuple(str(setup.places.resolve(path)) for path in setup.launch.policies)
    launch = setup.launch._replace(policies=policies)
    if in_place:
        return launch
    # Which extensions are on depends on the folder, so they have to be named.
    extensions = tuple(extension.name for extension in setup.extensions)
    return launch._replace(extensions=extensions or ("none",))


def _safe_copy(layer: Layer | None, setup: Setup, staged: Stage) -> dict[str, Any]:
    """A layer's settings without side effects, relative paths or secrets."""
    if layer is None:
        return {}
    values: dict[str, Any] = deepcopy(layer.values)
    for section in _DROPPED_SECTIONS:
        values.pop(section, None)
    for section, key in _DROPPED_SETTINGS:
        as_object(values.get(section)).pop(key, None)
    _resolve_policy_paths(values, setup)
    if staged.cwd != setup.places.folder:
        _start_servers_in(setup.places.folder, values)
    return dict(_move_secrets_to_env(values, staged, is_private=False))


def _resolve_policy_paths(values: dict[str, Any], setup: Setup) -> None:
    for key in _POLICY_PATH_KEYS:
        paths = values.get(key)
        if not paths:
            continue
        if not isinstance(paths, list):
            paths = [paths]
        values[key] = [part_of(path, str(setup.places.resolve(str(path)))) for path in paths]


def _start_servers_in(folder: Path, values: dict[str, Any]) -> None:
    """Gives each local server the working folder that it has when Gemini CLI runs in `folder`."""
    for value in as_object(values.get(keys.SERVERS)).values():
        entry = as_object(value)
        if entry.get("command"):
            own_cwd = entry.get("cwd") or ""
            entry["cwd"] = part_of(own_cwd, os.path.normpath(folder / str(own_cwd)))


def _move_secrets_to_env(value: Any, staged: Stage, *, is_private: bool) -> Any:
    """The value with a `${VARIABLE}` for each string that may be secret. Adds them to `staged`."""
    if isinstance(value, dict):
        members = {}
        for key, member in value.items():
            is_private_member = is_private or key in _PRIVATE_KEYS or is_secret_name(key)
            members[key] = _move_secrets_to_env(member, staged, is_private=is_private_member)
        return members
    if isinstance(value, list):
        return [_move_secrets_to_env(item, staged, is_private=is_private) for item in value]
    if not isinstance(value, str) or not value:
        return value
    if not (is_private or isinstance(value, Expanded) or any(possible_secrets_in(value))):
        return value
    # The word SECRET keeps Gemini CLI from passing the variable on to servers.
    variable = f"MCPBUDGET_SECRET_{len(staged.secrets)}"
    staged.secrets.append(value)
    staged.env[variable] = value.replace("\0", "")
    return "${" + variable + "}"


def _updated(settings: dict[str, Any], values: dict[tuple[str, ...], Any]) -> dict[str, Any]:
    """Sets nested values, and makes the objects that lead to them."""
    for (*parents, key), value in values.items():
        section = settings
        for parent in parents:
            section[parent] = as_object(section.get(parent))
            section = section[parent]
        section[key] = value
    return settings


def _require_quiet_system_settings(setup: Setup, keeps_login: bool) -> None:
    """The system's files cannot be swapped for copies, so they must not turn anything back on."""
    for layer in setup.settings.layers:
        for pointer in _settings_forced_by(layer):
            if keeps_login and pointer[:2] == _AUTH:
                continue
            value = layer.get(pointer)
            if as_flag(value) and value != _API_KEY_AUTH:
                message = f"the system settings force {'.'.join(pointer)}, so nothing was started"
                fix = "`mcpbudget check --probe` gives the prediction without starting Gemini CLI"
                raise UserError(message, fix, layer.document.locate(pointer))


def _settings_forced_by(layer: Layer) -> list[tuple[str, ...]]:
    """The settings that matter to a quiet run, and that our copies cannot override in `layer`."""
    if layer.origin not in SYSTEM_ORIGINS:
        return []
    pointers: list[tuple[str, ...]] = [
        ("security", "auth", "enforcedType"),
        ("tools", "discoveryCommand"),
    ]
    # The system defaults lose to our copy of the user's settings, but the system settings win.
    if layer.origin == "system":
        # a check for updates is no reason to refuse
        pointers += [pointer for pointer in _QUIET_SETTINGS if pointer[0] != "general"]
    return pointers


def _write_json(path: Path, values: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def _link(target: Path, link: Path) -> None:
    """Links to `target` if it exists, or copies it where links cannot be made."""
    if not target.exists():
        return
    try:
        link.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:  # Windows allows links only in developer mode; a login is never copied
        if target.is_dir():
            shutil.copytree(target, link, ignore=shutil.ignore_patterns(".env", ".git"))
        elif "tokens" not in target.name:
            shutil.copy(target, link)
