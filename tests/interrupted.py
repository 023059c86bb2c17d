"""Interrupts `mcpbudget use` many times, and prints what each attempt left behind as JSON lines.

    interrupted.py kill     kill the process at each file operation in turn
    interrupted.py once     make each file operation fail in turn
    interrupted.py full     the same, but all later operations fail too, as on a full disk
    interrupted.py timed    kill the process at random moments

It runs in a project that has the profiles a and b. Only a run that is interrupted needs a fork.
"""

import errno
import itertools
import json
import os
import random
import signal
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from mcpbudget import commands

SETTINGS = Path(".gemini/settings.json")
FILE_OPERATIONS = ("open", "fsync", "replace", "unlink", "chmod", "mkdir")
SWITCHES = [("--off", "a"), ("a", "b"), ("b", "--off")]  # from one profile to another
TIMED_KILLS = 100
COMPLETED = {}  # the settings under each profile, after a switch that nothing interrupts

# Exit statuses of a fork, besides those of `use` itself.
CRASHED = 70
FAULT_NOT_REACHED = 99


class Fault:
    """Kills the process, or fails, at the file operation with the number `step`."""

    def __init__(self, kind, step):
        self.kind = kind
        self.step = step
        self.operation_count = 0

    @property
    def was_reached(self):
        return self.operation_count >= self.step

    def install(self):
        for name in FILE_OPERATIONS:
            setattr(os, name, self._wrap(getattr(os, name)))

    def _wrap(self, operation):
        def faulty_operation(*args, **options):
            self.operation_count += 1
            is_due = self.operation_count == self.step
            if is_due and self.kind == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if is_due or (self.was_reached and self.kind == "full"):
                raise OSError(errno.ENOSPC, "No space left on device")
            return operation(*args, **options)

        return faulty_operation


def use(profile):
    """Run `mcpbudget use` in this process, and return its exit status."""
    sys.argv = ["mcpbudget", "use", profile]
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            commands.run_mcpbudget()
    except SystemExit as ending:
        return ending.code
    return 0


def use_in_fork(profile, fault=None, kill_after=None):
    """The status is negative if a signal ended it."""
    pid = os.fork()
    if pid == 0:
        use_and_exit(profile, fault)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(pid, signal.SIGKILL)
    _, wait_status = os.waitpid(pid, 0)
    return os.waitstatus_to_exitcode(wait_status)


def use_and_exit(profile, fault):
    if fault:
        fault.install()
    status = CRASHED
    try:
        status = use(profile)
        if fault and not fault.was_reached:
            status = FAULT_NOT_REACHED
    finally:
        os._exit(status)


def read_settings():
    if not SETTINGS.exists():
        return None
    return SETTINGS.read_bytes().decode()


def generated_policies_exist(settings):
    """Whether every policy file of mcpbudget's that the settings refer to is there."""
    if not settings:
        return True
    for path in json.loads(settings).get("policyPaths", []):
        if ".mcpbudget" in path and not Path(path).exists():
            return False
    return True


def attempt(start, goal, fault=None, kill_after=None):
    """Interrupt one switch from `start` to `goal`, print the outcome, and return its status."""
    assert start == "--off" or use(start) == 0  # each attempt ends without a profile
    before = read_settings()
    assert before == COMPLETED[start]

    status = use_in_fork(goal, fault=fault, kill_after=kill_after)
    interrupted = read_settings()
    has_policies = generated_policies_exist(interrupted)

    off_status = use("--off")
    restored = read_settings()

    outcome = {
        "status": status,
        "intact": has_policies and interrupted in (before, COMPLETED[goal]),
        "recovered": [off_status, restored],
    }
    print(json.dumps(outcome), flush=True)
    return status


def interrupt_at_every_step(kind):
    for start, goal in SWITCHES:
        for step in itertools.count(1):
            status = attempt(start, goal, fault=Fault(kind, step))
            if status == FAULT_NOT_REACHED:
                break


def kill_at_random_moments():
    rng = random.Random(5)
    began = time.monotonic()
    use_in_fork("a")
    duration = time.monotonic() - began
    use("--off")

    kills = 0
    while kills < TIMED_KILLS:
        start, goal = rng.choice(SWITCHES)
        status = attempt(start, goal, kill_after=rng.uniform(0.3, 1) * duration)
        # Follow the machine's load. If the first run was slow, every kill would come too late.
        if status < 0:
            kills += 1
            duration *= 1.02
        else:
            duration *= 0.9


def main():
    kind = sys.argv[1]
    for _, goal in SWITCHES:
        assert use(goal) == 0
        COMPLETED[goal] = read_settings()
    if kind == "timed":
        kill_at_random_moments()
    else:
        interrupt_at_every_step(kind)


if __name__ == "__main__":
    main()
