"""A person at a terminal, and a fake API that keeps every request."""

import os
import re
import select
import signal
import subprocess
import time
from contextlib import suppress

from mcpbudget.real.fake_api import FakeApi


class RecordingApi(FakeApi):
    def __init__(self, *args):
        self.requests = []
        super().__init__(*args)

    def hear(self, request):
        self.requests.append(request)
        return super().hear(request)

    def mcp_tools(self):
        names = [[tool["name"] for tool in FakeApi.hear(self, each)] for each in self.requests]
        return [sorted(name for name in each if name.startswith("mcp_")) for each in names]


class Chat:
    def __init__(self, command, cwd, env):
        import pty
        import termios

        self.screen, self.terminal = pty.openpty()
        termios.tcsetwinsize(self.terminal, (50, 160))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal)
        env = {**env, "TERM": "xterm-256color"}
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, start_new_session=True, **streams
        )
        self.unread = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.screen)
        os.close(self.terminal)

    def read(self):
        if select.select([self.screen], [], [], 0.02)[0]:
            text = self.unread + os.read(self.screen, 65536).decode(errors="replace")
            self.unread = re.sub(r"\x1b\[[0-9;?<>]*[a-zA-Z]", "", text)
        return self.unread

    def sees(self, text, seconds=40):
        """Waits for the text, and gives all that came up to it."""
        deadline = time.monotonic() + seconds
        while text not in self.read():
            if self.process.poll() is not None:
                deadline = min(deadline, time.monotonic() + 1)
            assert time.monotonic() < deadline, f"no {text!r} in {self.unread[-3000:]}"
        before, _, self.unread = self.unread.partition(text)
        return before + text

    def send(self, line):
        os.write(self.screen, line.encode() + b"\r")

    def type(self, *parts):
        """For Gemini CLI, which takes an Enter that comes too soon for part of a paste."""
        for keys in (*parts, "\r"):
            self.pause()
            os.write(self.screen, keys.encode())

    def pause(self):
        """Waits until the screen has stood still for a moment."""
        while select.select([self.screen], [], [], 1)[0]:
            self.read()
        self.unread = ""
