"""Where Gemini CLI looks for its files."""

import os
import re
import stat
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import home_folder

USER_POLICIES = "~/.gemini/policies"

_SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": r"C:\ProgramData\gemini-cli",
}
ACTION = "google-github-actions/run-gemini-cli"
GITHUB_FOLDER = ".github"


class Places(NamedTuple):
    """The paths that Gemini CLI reads when it starts in a project's folder."""

    folder: Path
    project_settings: Path
    home: Path
    system_settings: Path
    system_defaults: Path
    system_policies: Path
    trusted_folders: Path
    isolated: bool = False  # read the project's files only
    own_extension: Path | None = None  # the folder of an extension that its author checks

    @classmethod
    def of(
        cls,
        folder: Path,
        env: Mapping[str, str],
        settings: Path | None = None,
        isolated: bool = False,
    ) -> "Places":
        """The places for a folder. `settings` stands in for the project's settings file."""

        def path_from(variable: str, default: Path) -> Path:
            return folder / (env.get(variable) or default)

        home = path_from("GEMINI_CLI_HOME", home_folder(env))
        system = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"))
        system_settings = path_from("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system / "settings.json")
        usual_defaults = system_settings.parent / "system-defaults.json"
        usual_trusted_folders = home / ".gemini" / "trustedFolders.json"
        return cls(
            folder=folder,
            project_settings=settings or folder / ".gemini" / "settings.json",
            home=home,
            system_settings=system_settings,
            system_defaults=path_from("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", usual_defaults),
            system_policies=system / "policies",
            trusted_folders=path_from("GEMINI_CLI_TRUSTED_FOLDERS_PATH", usual_trusted_folders),
            isolated=isolated,
        )

    def after_dotenv(self, added: Mapping[str, str]) -> "Places":
        """The places of extensions, policies and switches, once `.env` has added its variables.

        The settings and the trusted folders have been read by then, so do not look for them here.
        """
        home = added.get("GEMINI_CLI_HOME", "").replace("\0", "")
        if self.isolated or not home:
            return self
        return self._replace(home=self.folder / home)

    @property
    def user_folder(self) -> Path:
        return self.home / ".gemini"

    @property
    def user_settings(self) -> Path:
        return self.user_folder / "settings.json"

    def resolve(self, written: str) -> Path:
        """The full path for a policy path as written in settings or on the command line."""
        path = written
        home_prefix = re.match(r"(?i)~(?=/|$)|%userprofile%", written)
        if home_prefix:
            path = str(self.home) + written.removeprefix(home_prefix[0])
        return Path(os.path.normpath(self.folder / path.replace("\0", "")))


def only_root_can_write(path: Path) -> bool:
    """Whether only root can change the path and its folders. Windows ACLs are not examined."""
    if sys.platform == "win32":
        return True
    real_path = Path(os.path.realpath(path))
    for part in (path, *path.parents, real_path, *real_path.parents):
        try:
            status = part.stat()
        except OSError:
            continue
        if status.st_uid != 0 or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return False
    return True


def is_workflow(path: Path) -> bool:
    return path.suffix in (".yml", ".yaml")


def repository_of(workflow: Path) -> Path | None:
    """The folder that the workflow's steps run in, if its path tells."""
    return next((own.parent for own in workflow.parents if own.name == GITHUB_FOLDER), None)


def workflows_in(files: Files, folder: Path) -> list[Path]:
    """The workflows and local actions that name the action. One that cannot be read might."""
    paths = files.children(folder / GITHUB_FOLDER / "workflows")
    actions = [folder]
    for action in files.children(folder / GITHUB_FOLDER / "actions"):
        actions += [action, *files.children(action)]
    paths = [*paths, *(action / f"action.{end}" for action in actions for end in ("yml", "yaml"))]
    return [path for path in paths if is_workflow(path) and _may_use_the_action(files, path)]


def _may_use_the_action(files: Files, path: Path) -> bool:
    try:
        source = files.source(path)
    except UserError:
        return True
    return source is not None and f"{ACTION}@" in source.text.lower()
