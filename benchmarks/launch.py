"""How soon Gemini CLI sends its first request, through the shell hook and without it. For Linux.

    launch.py [ROUNDS]

Six real servers are configured, and the profile keeps one. `make bench` installs and runs them.
"""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import MCPBUDGET, Project, report
from speed import SIX

from mcpbudget.real.fake_api import FakeApi

PLAIN = "gemini -i hello"
HOOKED = f'eval "$(mcpbudget shell-init bash)"; {PLAIN}'
ROUNDS = 7
TIMEOUT_SECONDS = 120


def first_request(six, script):
    """The seconds until the first request in a terminal, and the servers with tools in it."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 160))
    with FakeApi() as api:
        env = {**six.env, **api.env, "TERM": "xterm-256color"}
        env["PATH"] = f"{Path(MCPBUDGET).parent}:{env['PATH']}"
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        began = time.perf_counter()
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=six.work, env=env, start_new_session=True, **streams
        )
        try:
            while not api.heard.is_set():
                assert shell.poll() is None, f"{script} ended before it sent a request"
                assert time.perf_counter() - began < TIMEOUT_SECONDS, f"{script} timed out"
                # Gemini CLI would block once the terminal's buffer is full.
                if select.select([screen], [], [], 0.01)[0]:
                    os.read(screen, 65536)
            seconds = time.perf_counter() - began
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
            os.close(screen)
            os.close(terminal)
    names = [tool["name"] for tool in api.declarations]
    return seconds, {name.split("_")[1] for name in names if name.startswith("mcp_")}


def launching(six, rounds):
    six.write("profiles/one.toml", "[servers.memory]\n")
    six.seconds(MCPBUDGET, "probe")
    six.seconds(MCPBUDGET, "use", "one", "--via", "launch")
    expected_servers = {PLAIN: set(SIX), HOOKED: {"memory"}}
    times = {PLAIN: [], HOOKED: []}
    # The two take turns, so that a busy moment slows both.
    for _ in range(rounds):
        for script, expected in expected_servers.items():
            seconds, servers = first_request(six, script)
            assert servers == expected, f"{script} sent the tools of {servers}"
            times[script].append(seconds)
    hooked = median(times[HOOKED])
    plain = median(times[PLAIN])
    label = f"first request, hook ({hooked:.1f} s) / plain ({plain:.1f} s)"
    return report(label, hooked / plain, "x", 1)


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else ROUNDS
    with TemporaryDirectory() as folder:
        holds = launching(Project(Path(folder).resolve(), SIX), rounds)
    sys.exit(not holds)
