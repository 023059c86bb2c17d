"""Where Gemini CLI looks for its files."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.storage import home_folder

USER_POLICIES = "~/.gemini/policies"

_SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": r"C:\ProgramData\gemini-cli",
}


@dataclass(frozen=True)
class Places:
    folder: Path
    project_settings: Path
    home: Path
    system_settings: Path
    system_defaults: Path
    system_policies: Path
    trusted_folders: Path
    isolated: bool = False  # read the project's files only

    @classmethod
    def of(
        cls,
        folder: Path,
        env: Mapping[str, str],
        settings: Path | None = None,
        isolated: bool = False,
    ) -> "Places":
        def moved(variable: str, default: Path) -> Path:
            return folder / (env.get(f"GEMINI_CLI_{variable}") or default)

        home = moved("HOME", home_folder(env))
        system = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"))
        system_settings = moved("SYSTEM_SETTINGS_PATH", system / "settings.json")
        return cls(
            folder,
            settings or folder / ".gemini" / "settings.json",
            home,
            system_settings,
            moved("SYSTEM_DEFAULTS_PATH", system_settings.parent / "system-defaults.json"),
            system / "policies",
            moved("TRUSTED_FOLDERS_PATH", home / ".gemini" / "trustedFolders.json"),
            isolated,
        )

    @property
    def user_folder(self) -> Path:
        return self.home / ".gemini"

    @property
    def user_settings(self) -> Path:
        return self.user_folder / "settings.json"

    def resolve(self, written: str) -> Path:
        """A policy path as written in settings or on the command line."""
        home = re.match(r"(?i)~(?=/|$)|%userprofile%", written)
        path = f"{self.home}{written[home.end() :]}" if home else written
        return Path(os.path.normpath(self.folder / path.replace("\0", "")))


def only_root_can_write(path: Path) -> bool:
    """Whether the path and all its folders are root's alone. Windows ACLs are not examined."""
    if sys.platform == "win32":
        return True
    for start in (path, Path(os.path.realpath(path))):
        for part in (start, *start.parents):
            try:
                status = part.stat()
            except OSError:
                continue
            if status.st_uid != 0 or status.st_mode & 0o022:
                return False
    return True
