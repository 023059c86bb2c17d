"""A scratch home and project, and ways to run the real command in them."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from forked import command_line, run_in_fork, run_in_new_python
from workspace import system_variables

ROOT = Path(__file__).resolve().parent.parent
STUB = ROOT / "tests" / "conformance" / "stub_server.py"
SERVERS = ROOT / "tests" / "servers"
MCPBUDGET = [sys.executable, "-m", "mcpbudget"]

SETTINGS = ".gemini/settings.json"
USER = "~/.gemini/settings.json"
SYSTEM = "../system/settings.json"
SECRET = "s3cr3t-Zx9Qk2Lm7Pw4"
REPO = ("search_code=ro", "read_file=ro", "list_commits=ro", "delete_branch")
TRACKER = ("get_issue=ro", "add_comment", "close_issue")
LONG = "company-internal-observability-platform"
# User settings with which the real Gemini CLI starts and calls nobody.
QUIET = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, modes or terminals")
windows = pytest.mark.skipif(os.name != "nt", reason="is about Windows")
as_root = pytest.mark.skipif(not IS_ROOT, reason="only root's system settings are read")


def needed(program):
    """Its path. CI must have it, and elsewhere the test is skipped without it."""
    path = shutil.which(program)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    return path


def stub(*args, **settings):
    return {"command": sys.executable, "args": ["-S", str(STUB), *args], **settings}


def faulty(*args, **settings):
    return {"command": sys.executable, "args": [str(SERVERS / "faulty.py"), *args], **settings}


def listed(*tools, **settings):
    """A server that is never started, and is bounded by its includeTools."""
    return {"command": "some-server", "includeTools": list(tools), **settings}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        value = condition()
        if value:
            return value
        time.sleep(0.02)
    raise AssertionError("the condition never held")


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def as_text(output):
    return output.decode().replace("\r\n", "\n")


def read_to_the_end(screen):
    seen = b""
    while True:
        try:
            chunk = os.read(screen, 4096)
        except OSError:  # how Linux ends a terminal's output
            return seen
        if not chunk:
            return seen
        seen += chunk


@dataclass
class Done:
    """A finished run of the command."""

    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]

    @property
    def loaded(self):
        return sorted(tool["gemini_name"] for tool in self.json["tools"] if tool["loaded"])


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.work = root / "work"
        self.work.mkdir()
        self.started = []
        self.env = {
            **system_variables(),
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(root / "system" / "settings.json"),
        }
        self.trust("TRUST_FOLDER")

    def trust(self, level):
        self.write("~/.gemini/trustedFolders.json", {str(self.work): level} if level else {})

    def path(self, name):
        if name.startswith("~/"):
            return self.home / name.removeprefix("~/")
        return self.work / name

    def write(self, name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        if isinstance(content, str):
            content = content.encode()
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def program(self, name, source):
        """A command that runs this Python. On Windows it is a batch file, as npm's are."""
        if os.name == "nt":
            script = self.write(f"{name}.py", source)
            self.write(f"{name}.cmd", f'@"{sys.executable}" -I -S "{script}" %*\r\n')
        else:
            self.write(name, f"#!{sys.executable} -IS\n{source}").chmod(0o755)

    def put_on_path(self, *folders):
        self.env["PATH"] = os.pathsep.join([*map(str, folders), self.env["PATH"]])

    def read(self, name=SETTINGS):
        return self.path(name).read_bytes().decode()

    def edit(self, old, new, name=SETTINGS):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    def servers(self, entries, name=SETTINGS, **settings):
        self.write(name, {"mcpServers": entries, **settings})

    def profile(self, name, text):
        self.write(f"profiles/{name}.toml", text)

    def tree(self, folder=None):
        """Every file, with its bytes and the time that it was written."""
        files = {}
        for path in (folder or self.root).rglob("*"):
            if path.is_file() and path.parent.name != "locks":
                files[path] = (path.read_bytes(), path.stat().st_mtime_ns)
        return files

    def run(self, *args, status=None, env=None, cwd=None, stdin=b"", new_python=False):
        """`new_python` is for what Python settles as it starts, such as its streams' encoding."""
        runner = run_in_new_python if new_python else run_in_fork
        words = [str(arg) for arg in args]
        done = runner(words, cwd or self.work, {**self.env, **(env or {})}, stdin)
        out = as_text(done.stdout)
        err = as_text(done.stderr)
        assert "Traceback" not in err, err
        assert status in (None, done.returncode), out + err
        return Done(done.returncode, out, err)

    def check(self, *args, **options):
        return self.run("check", "--format", "json", *args, **options)

    def spawn(self, command, **options):
        options = {"cwd": self.work, "env": self.env, "stdin": subprocess.DEVNULL, **options}
        process = subprocess.Popen(command, **options)
        self.started.append(process)
        return process

    def in_terminal(self, *args, answer="", env=None):
        pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
        screen, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        process = self.spawn(command_line(args), env={**self.env, **(env or {})}, **streams)
        os.close(terminal)
        # Ctrl-D follows, so that a question which the test did not expect cannot block it.
        os.write(screen, answer.encode() + b"\x04")
        seen = read_to_the_end(screen)
        os.close(screen)
        return Done(process.wait(60), as_text(seen), "")

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()

    def remote(self, transport, *token):
        """The URL of a real HTTP or SSE server."""
        command = [sys.executable, SERVERS / "remote.py", transport, *token]
        port = int(self.spawn(command, stdout=subprocess.PIPE).stdout.readline())
        return f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
