"""The installed `gemini` command."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import find_program
from mcpbudget.core.values import as_object
from mcpbudget.gemini.settings import as_flag
from mcpbudget.gemini.setup import Setup

_PACKAGE = "@google/gemini-cli"
_VERSION_SECONDS = 15


def find_gemini(env: Mapping[str, str]) -> str:
    path = find_program("gemini", env)
    if path is None:
        fix = "install it with `npm install -g @google/gemini-cli`, or add its folder to PATH"
        raise UserError("there is no gemini command on PATH", fix)
    return path


def installed_release(gemini: str) -> str | None:
    """The release that the command's npm package states. None for a wrapper, such as a shim."""
    package = installed_package(gemini) if gemini else None
    if package is None:
        return None
    _, release = package
    return release


def installed_package(gemini: str) -> tuple[Path, str] | None:
    """The folder and the release of the npm package that the command belongs to."""
    program = Path(os.path.realpath(gemini))
    # On Windows, npm puts a batch file beside node_modules instead of a link into it.
    for folder in (program.parent.parent, program.parent / "node_modules" / _PACKAGE):
        try:
            package = as_object(json.loads((folder / "package.json").read_bytes()))
        except (OSError, ValueError):
            continue
        if package.get("name") == _PACKAGE:
            return folder, str(package.get("version"))
    return None


def reported_release(gemini: str) -> str | None:
    """What `gemini --version` prints, which takes a second or two."""
    import subprocess

    try:
        done = subprocess.run(
            [gemini, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "replace").strip()


def may_use_sandbox(setup: Setup) -> bool:
    """Whether anything asks for a sandbox, even if something else overrules it."""
    variable = setup.env.get("GEMINI_SANDBOX", "").strip().lower()
    if setup.launch.sandbox or variable not in ("", "0", "false"):
        return True
    setting = setup.settings.get("tools", "sandbox")
    if isinstance(setting, dict):
        return setting.get("enabled") is not False
    return as_flag(setting)
