"""The installed `gemini` command."""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core import __version__
from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import find_program
from mcpbudget.core.storage import cache_folder, digest, home_folder, write_atomically
from mcpbudget.core.values import json_object
from mcpbudget.gemini.releases import RECORDED, RELEASE_PATTERN, SINCE, UNKNOWN, has

_PACKAGE = "@google/gemini-cli"
_VERSION_SECONDS = 15
_POLL_SECONDS = 0.05


def find_gemini(env: Mapping[str, str]) -> str:
    path = find_program("gemini", env)
    if path is None:
        fix = "install it with `npm install -g @google/gemini-cli`, or add its folder to PATH"
        raise UserError("there is no gemini command on PATH", fix)
    return path


def installed_package(gemini: str) -> tuple[Path, str] | None:
    """The folder and the release of the npm package that the command belongs to."""
    program = Path(os.path.realpath(gemini))
    # On Windows, npm puts a batch file beside node_modules instead of a link into it.
    for folder in (program.parent.parent, program.parent / "node_modules" / _PACKAGE):
        with suppress(OSError):
            package = json_object((folder / "package.json").read_bytes())
            if package.get("name") == _PACKAGE:
                return folder, str(package.get("version"))
    return None


def release_of(gemini: str, env: Mapping[str, str], *, may_ask: bool = True) -> str:
    """The release that its npm package states. A wrapper is asked, at most once a day."""
    package = installed_package(gemini)
    if package:
        return package[1] if re.fullmatch(RELEASE_PATTERN, package[1]) else UNKNOWN
    status = os.stat(gemini)
    path = cache_folder(env) / "releases" / digest([gemini, status.st_mtime_ns, status.st_size])
    with suppress(OSError):
        if not may_ask or is_from_today(path):
            return path.read_text()
    if not may_ask:
        return UNKNOWN
    try:
        # Not in the project, whose files could tell a wrapper such as npx what to run.
        release = version_of(os.path.abspath(gemini), home_folder(env), env, _VERSION_SECONDS)
    except (OSError, UserError):
        release = UNKNOWN
    with suppress(OSError):
        write_atomically(path, release.encode())
    return release


def is_from_today(path: Path) -> bool:
    return time.time() - path.stat().st_mtime < 24 * 3600


def version_of(gemini: str, cwd: Path, env: Mapping[str, str], seconds: float) -> str:
    """The version that its npm package states, or else that `gemini --version` prints."""
    from mcpbudget.core.processes import Supervisor

    package = installed_package(gemini)
    if package and re.fullmatch(RELEASE_PATTERN, package[1]):
        return package[1]
    with Supervisor() as supervisor:
        child = supervisor.start([gemini, "--version"], cwd, env)
        child.close_input()
        deadline = time.monotonic() + seconds
        while child.ending(_POLL_SECONDS) is None:
            supervisor.exit_if_signalled()
            if time.monotonic() > deadline:
                raise timeout_error("its version", seconds)
    version = re.search(f"(?m)^{RELEASE_PATTERN}", child.read().decode("utf-8", "replace"))
    if not version:
        fix = "run `gemini --version` to see why; Gemini CLI needs Node.js 20 or newer"
        raise UserError(f"{gemini} does not report a version of Gemini CLI", fix)
    return version[0]


def timeout_error(awaited: str, seconds: float) -> UserError:
    message = f"timed out: Gemini CLI did not send {awaited} within {seconds:g} s"
    return UserError(message, "allow more time with --timeout; a server may be slow to start")


class Verdict(NamedTuple):
    """Whether a profile holds on a release."""

    holds: bool | None  # None if that could not be tried
    reason: str = ""


_tried_just_now: dict[Path, Verdict] = {}  # these count even where the cache cannot be written


def stored_verdict(release: str | None, env: Mapping[str, str]) -> Verdict | None:
    """None for a release that has yet to be tried."""
    if release is None or release in RECORDED:
        return Verdict(True)
    if release == UNKNOWN:
        return Verdict(None, "`gemini --version` names no release")
    if not has(release, "everything else"):
        return Verdict(False, f"it is older than {SINCE['everything else']}")
    path = _verdict_path(release, env)
    if path in _tried_just_now:
        return _tried_just_now[path]
    with suppress(OSError, ValueError, TypeError):
        verdict = Verdict(*json.loads(path.read_bytes()))
        if verdict.holds is not None or is_from_today(path):
            return verdict
    return None


def store_verdict(release: str, env: Mapping[str, str], verdict: Verdict) -> None:
    path = _verdict_path(release, env)
    _tried_just_now[path] = verdict
    with suppress(OSError):
        write_atomically(path, json.dumps(verdict).encode())


def _verdict_path(release: str, env: Mapping[str, str]) -> Path:
    """A new mcpbudget may write other policies, and so tries again."""
    return cache_folder(env) / "releases" / f"{release}-{__version__}.json"
