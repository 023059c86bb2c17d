"""Runs the command line in a fork of the test process, which spares each run Python's start."""

import os
import signal
import subprocess
import sys
import sysconfig
import traceback
from importlib import import_module
from tempfile import TemporaryFile

from mcpbudget import commands
from mcpbudget.commands.main import COMMANDS

LONGEST_RUN_SECONDS = 180

for command in COMMANDS:
    import_module(f"mcpbudget.commands.{command.replace('-', '_')}")


def command_line(args):
    """A first word `gemini` stands for `mcpbudget-gemini`, which is what the hook runs."""
    if args and args[0] == "gemini":
        return [os.path.join(sysconfig.get_path("scripts"), "mcpbudget-gemini"), *args[1:]]
    return [sys.executable, "-m", "mcpbudget", *args]


def run_in_new_python(args, cwd, env, stdin):
    return subprocess.run(
        command_line(args),
        cwd=cwd,
        env=env,
        input=stdin,
        capture_output=True,
        timeout=LONGEST_RUN_SECONDS,
    )


def run_in_fork(args, cwd, env, stdin):
    if sys.platform != "linux":
        return run_in_new_python(args, cwd, env, stdin)
    with TemporaryFile() as source, TemporaryFile() as out, TemporaryFile() as err:
        source.write(stdin)
        source.seek(0)
        pid = os.fork()
        if pid == 0:
            try:
                _become_the_command(args, cwd, env, (source, out, err))
                os._exit(_status_of_main())
            finally:
                os._exit(70)
        _, wait_status = os.waitpid(pid, 0)
        out.seek(0)
        err.seek(0)
        status = os.waitstatus_to_exitcode(wait_status)
        return subprocess.CompletedProcess(args, status, out.read(), err.read())


def _become_the_command(args, cwd, env, streams):
    signal.alarm(LONGEST_RUN_SECONDS)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.argv = ["mcpbudget", *args]


def _status_of_main():
    try:
        if sys.argv[1:2] == ["gemini"]:
            del sys.argv[1]
            commands.run_gemini()
        else:
            commands.run_mcpbudget()
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0
