"""Runs `use` many times, each in a fork that is killed or fails at one file operation.

Prints what every attempt left behind. Forking spares each attempt the imports.
"""

import errno
import json
import os
import random
import signal
import sys
import time
from itertools import count
from pathlib import Path

import filelock  # noqa: F401
import tomli_w  # noqa: F401

from mcpbudget.cli import main

SETTINGS = Path(".gemini/settings.json")
OPERATIONS = ("open", "fsync", "replace", "unlink", "chmod", "mkdir")
UNTOUCHED = 99
MOVES = [("--off", "a"), ("a", "b"), ("b", "--off")]


def use(name, prepare=lambda: None, kill_after=None):
    if pid := os.fork():
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    sys.argv = ["mcpbudget", "use", name]
    was_hit, status = prepare(), 70
    try:
        main()
    except SystemExit as stop:
        status = stop.code if was_hit is None or was_hit() else UNTOUCHED
    finally:
        os._exit(status)


def fault_at(step, kind):
    steps = []

    def wrapped(real):
        def call(*args, **options):
            steps.append(real)
            if len(steps) == step and kind == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            # "full" goes on failing, as a full disk or a read-only folder does.
            if len(steps) == step or (len(steps) > step and kind == "full"):
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*args, **options)

        return call

    for name in OPERATIONS:
        setattr(os, name, wrapped(getattr(os, name)))
    return lambda: len(steps) >= step


def text():
    return SETTINGS.read_bytes().decode() if SETTINGS.exists() else None


def attempt(start, goal, **how):
    assert use(start) == 0
    before = text()
    status = use(goal, **how)
    after = text()
    paths = json.loads(after or "{}").get("policyPaths", [])
    whole = all(Path(path).exists() for path in paths if ".mcpbudget" in path)
    recovered = [use("--off"), text()]
    assert use(goal) == 0
    intact = whole and after in (before, text())
    print(json.dumps({"status": status, "intact": intact, "recovered": recovered}), flush=True)
    return status


if sys.argv[1] == "timed":
    rng = random.Random(5)
    began = time.monotonic()
    use("a")
    duration, killed = time.monotonic() - began, 0
    while killed < 200:
        in_time = attempt(*rng.choice(MOVES), kill_after=rng.uniform(0.3, 1) * duration) < 0
        killed += in_time
        # Follows the machine's load: after one slow measurement, no kill would come in time.
        duration *= 1.02 if in_time else 0.9
else:
    for move in MOVES:
        for step in count(1):
            if attempt(*move, prepare=lambda step=step: fault_at(step, sys.argv[1])) == UNTOUCHED:
                break
