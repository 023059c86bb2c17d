"""This checkout against the last release, in one run. For Linux.

    against_release.py RELEASED_MCPBUDGET

Six real servers are configured, and the profile keeps two. `gemini` is a script that exits at once.
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import MCPBUDGET, Project, report
from speed import SIX

ROUNDS = 31
PROFILE = "[servers.files]\nread_only = true\n[servers.memory]\n"


def commands(root, mcpbudget):
    """A project of its own, with a warm check and a launch with and without the hook."""
    six = Project(root, SIX)
    six.write("profiles/two.toml", PROFILE)
    six.write("../package.json", {"name": "@google/gemini-cli", "version": "0.72.0"})
    six.write("../bin/gemini", "#!/bin/sh\n").chmod(0o755)
    six.env["PATH"] = f"{root}/bin:{Path(mcpbudget).parent}:{six.env['PATH']}"
    six.seconds(mcpbudget, "probe")
    six.seconds("sh", "-c", "mcpbudget shell-init bash > ../hook.sh")
    unchosen = {**six.env, "XDG_STATE_HOME": str(root / "unchosen")}
    six.seconds(mcpbudget, "use", "two", "--via", "launch")
    return {
        "hook": lambda: six.seconds("bash", "-c", ". ../hook.sh; gemini -i hello"),
        "plain": lambda: six.seconds("bash", "-c", ". ../hook.sh; command gemini -i hello"),
        "check": lambda: six.seconds(mcpbudget, "check", env=unchosen),
    }


def main(released):
    with TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        versions = [commands(root / "now", MCPBUDGET), commands(root / "released", released)]
        times = [{name: [] for name in version} for version in versions]
        # They take turns, so that a busy moment slows them all.
        for _ in range(ROUNDS):
            for version, measured in zip(versions, times, strict=True):
                for name, command in version.items():
                    measured[name].append(command() * 1000)
    now, then = ({name: median(ms) for name, ms in measured.items()} for measured in times)
    added, added_then = now["hook"] - now["plain"], then["hook"] - then["plain"]
    hook = f"added by the hook, {added:.0f} ms / {added_then:.0f} ms"
    check = f"warm check, {now['check']:.0f} ms / {then['check']:.0f} ms"
    return [
        report(hook, added / added_then, "x", 0.65),
        report(check, now["check"] / then["check"], "x", 0.85),
    ]


if __name__ == "__main__":
    sys.exit(not all(main(str(Path(sys.argv[1]).absolute()))))
