"""Runs the command line in a fork of the test process, which spares each run Python's start."""

import gc
import os
import re
import signal
import subprocess
import sys
import sysconfig
import traceback
from importlib import import_module
from pkgutil import walk_packages
from tempfile import TemporaryFile

import mcpbudget
from mcpbudget import commands

LONGEST_RUN_SECONDS = 180

# What a run would import late is imported once here, apart from the picker and the SDKs.
for module in walk_packages(mcpbudget.__path__, "mcpbudget."):
    if not re.search("__main__|picker|_api|windows", module.name):
        import_module(module.name)
for library in ("filelock", "jsonschema", "snowballstemmer", "tomli_w", "wcwidth"):
    import_module(library)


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
    gc.freeze()  # or a collection would copy all the memory of the tests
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
