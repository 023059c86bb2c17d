"""Scratch projects, and timing commands in them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

MCPBUDGET = str(Path(sys.executable).with_name("mcpbudget"))
QUIET = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Project:
    def __init__(self, root, servers):
        self.home, self.work = root / "home", root / "work"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GEMINI_API_KEY": "none"}
        self.write("../home/.gemini/trustedFolders.json", {str(self.work): "TRUST_FOLDER"})
        self.write("../home/.gemini/settings.json", QUIET)
        self.write(".gemini/settings.json", {"mcpServers": servers})
        self.write("mcpbudget.toml", "budget = 100000\n[rules]\nover-api-limit = 'off'\n")

    def write(self, name, content):
        path = Path(os.path.normpath(self.work / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        return path

    def start(self, command, env=None, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.work, env=env or self.env, **quiet, **options)

    def seconds(self, *command, env=None):
        began = time.perf_counter()
        assert self.start(command, env, stdout=subprocess.DEVNULL).wait() == 0, command
        return time.perf_counter() - began

    def megabytes(self, *command):
        """From a small parent, since a child's peak includes its parent's at the fork."""
        parent = self.start([sys.executable, "-S", "-c", _PEAK, *command], stdout=subprocess.PIPE)
        return int(parent.communicate()[0]) / 1024

    def medians(self, *commands, rounds=9):
        """The commands take turns, so that a busy moment slows them all."""
        times = [[self.seconds(*command) for command in commands] for _ in range(rounds)]
        return [median(column) for column in zip(*times, strict=True)]


def report(label, value, unit, limit, *, at_least=False):
    holds = value >= limit if at_least else value <= limit
    bound = f"{'at least' if at_least else 'at most'} {limit}"
    print(f"{label:48}{value:8.2f} {unit:3} {bound:14}{'ok' if holds else 'MISSED'}", flush=True)
    return holds
