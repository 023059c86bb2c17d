"""Bounded work: many servers, signals, oversized input, broken streams and build logs."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from support import MCPBUDGET, eventually, faulty, is_alive, listed, posix, stub

from mcpbudget.core.errors import LimitError
from mcpbudget.core.files import source_of
from mcpbudget.core.processes import Supervisor
from mcpbudget.probe import runner
from mcpbudget.probe.target import Target
from mcpbudget.syntax.toml import TomlFile, toml_value

# Notes its id, says how many servers are alive, and never answers.
COUNTING = """
echo $$ >> "$0"
for pid in $(cat "$0"); do kill -0 $pid 2>/dev/null && echo alive >&2; done
exec sleep 60
"""


@posix
@pytest.mark.slow
def test_servers_wait_their_turn_and_then_get_their_whole_time(box, monkeypatch):
    monkeypatch.setattr(runner, "MAX_AT_ONCE", 2)
    silent = Target.of_command(["sh", "-c", COUNTING, str(box.path("pids"))])
    targets = [replace(silent, name=f"silent{number}") for number in range(4)]
    good = Target.of_command([sys.executable, *stub("only")["args"]])
    answers = runner.probe_all([*targets, good], 1.5, lambda _: None)
    assert answers.pop(good.name).tools[0].name == "only"
    assert len(answers) == 4
    assert max(len(failure.stderr) for failure in answers.values()) == 2


@posix
@pytest.mark.slow
def test_ending_one_server_takes_its_daemon_and_spares_the_others(box):
    def start(name):
        command = [sys.executable, *faulty("stubborn", name)["args"]]
        child = supervisor.start(command, box.work, box.env)
        pids = eventually(lambda: box.path(name).exists() and box.read(name).split())
        return child, [int(pid) for pid in pids]

    with Supervisor() as supervisor:
        _, earlier = start("earlier")
        child, ended = start("ended")
        _, later = start("later")
        supervisor.end([child])
        assert not any(is_alive(pid) for pid in ended)
        assert all(is_alive(pid) for pid in earlier + later)
    assert not any(is_alive(pid) for pid in earlier + later)


WAITING_GEMINI = """#!/bin/sh
if [ "$1" = --version ] && [ -z "$STUCK" ]; then echo 0.72.0; exit; fi
echo $$ > "$HOME/pid"
exec sleep 60
"""


@posix
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGHUP", "SIGALRM"])
@pytest.mark.parametrize(
    ("command", "stuck"), [("run p", ""), ("run p", "1"), ("verify", ""), ("watch --probe", "")]
)
def test_a_signal_leaves_no_child_and_no_temporary_file(box, command, stuck, name):
    program = box.write("~/bin/gemini", WAITING_GEMINI)
    program.chmod(0o755)
    server = {"command": str(program)} if command.startswith("watch") else stub("a", "b")
    box.servers({"s": server})
    box.profile("p", '[servers.s]\ninclude = ["a"]\n')
    temporary = box.root / "tmp"
    temporary.mkdir()
    path = f"{program.parent}{os.pathsep}{box.env['PATH']}"
    env = {**box.env, "PATH": path, "TMPDIR": str(temporary), "STUCK": stuck}
    number = getattr(signal, name)
    process = box.spawn(
        [*MCPBUDGET, *command.split()],
        env=env,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    pid = eventually(lambda: box.path("~/pid").exists() and box.read("~/pid"))
    process.send_signal(number)
    assert process.wait(30) in (128 + number, -number)
    assert not is_alive(int(pid))
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("levels", [181, 5000])
def test_depth_is_limited_on_stdio_and_in_a_dump(box, levels):
    nested = "[" * (levels - 2) + "]" * (levels - 2)
    box.write("reply.json", f'{{"jsonrpc": "2.0", "id": 1, "result": {{"x": {nested}}}}}')
    script = "input(); print(open('reply.json').read(), flush=True); input()"
    box.servers({"s": {"command": sys.executable, "args": ["-c", script]}})
    assert "deeper than 180 levels" in box.run("probe", status=1).text
    assert "deeper than 180 levels" in box.run("lint", "reply.json", status=2).err


def toml_file(text):
    return TomlFile(source_of(Path("file.toml"), text.encode()))


REFUSED_TOML = {
    "dotted key": ("a." * 20_000 + "a = 1", "32 levels"),
    "quoted parts": ("'a' . \"b\" . " * 17 + "a = 1", "32 levels"),
    "header": ("[" + "a." * 32 + "a]", "32 levels"),
    "arrays": ("a = " + "[\n" * 33, "32 levels"),
    "keys in inline tables": ("a = " + "{a.a.a.a = " * 9, "32 levels"),
    "after a string": ('a = ["""x"""", ' + "[" * 32, "32 levels"),
    "many tables": (("a." * 20 + "a = 1\n") * 10_001, "200,000"),
    "decimal": ("a = -" + "9" * 5000, "100 digits"),
    "hexadecimal": ("a = 0x" + "f" * 5000, "100 digits"),
}


@pytest.mark.parametrize("case", REFUSED_TOML)
def test_toml_past_a_limit_is_refused_by_name(case):
    text, limit = REFUSED_TOML[case]
    with pytest.raises(LimitError, match=limit):
        toml_file(text)


@pytest.mark.parametrize(
    "form", ['a = "\\"{}"', "a = '{}'", 'a = """\n"{}"""', "a = '''\n'{}'''", "a = 1 # {}"]
)
def test_strings_and_comments_do_not_count(form):
    text = form.format("[{." * 40 + "9" * 200) + "\nb = " + "[" * 32 + "]" * 32
    assert toml_file(text).values == tomllib.loads(text)


def test_a_long_key_inside_a_string_is_not_indexed():
    file = toml_file("a = '''\n" + "b." * 1000 + "b = 1\n'''")
    assert list(file.places) == [("a",)]


FULL = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")


@posix
@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("check >&-", 0),
        ("shell-init bash >&-", 0),
        ("lint - <&-", 2),
        ("check --probe <&- >&- 2>&-", 0),
        ("use missing 2>&-", 2),
        pytest.param("check >/dev/full", 2, marks=FULL),
        pytest.param("--version >/dev/full", 2, marks=FULL),
        pytest.param("shell-init bash >/dev/full", 2, marks=FULL),
        pytest.param("use missing 2>/dev/full", 2, marks=FULL),
        pytest.param("--nonsense 2>/dev/full", 2, marks=FULL),
    ],
)
def test_closed_and_full_streams(box, line, status):
    box.servers({"s": stub("a")} if "--probe" in line else {"s": listed("a")})
    process = box.spawn(["sh", "-c", f'"$@" {line}', "sh", *MCPBUDGET], stderr=subprocess.PIPE)
    errors = process.communicate(timeout=60)[1]
    assert b"Error" not in errors
    assert process.returncode == status


@posix
@pytest.mark.parametrize("command", ["rules", "--version"])
def test_a_closed_pipe_ends_us_quietly(box, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = box.spawn([*MCPBUDGET, command], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 1


COMMANDS = "\n::error::a ###[error]b ##vso[task.complete]c"


@pytest.mark.parametrize(
    "command",
    [
        "lint --format json",
        "check --format json",
        "check --format sarif",
        "tools --format json",
        "probe s --output -",
        "tools",
    ],
)
def test_no_output_is_a_command_to_a_ci_runner(box, command):
    box.servers({"s": stub(COMMANDS, excludeTools=[COMMANDS + "x"])})
    box.run("probe", status=0)
    out = box.run(*command.split()).out
    assert "task.complete" in out
    assert "##[" not in out
    assert "##vso[" not in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())
    if command.endswith(("json", "-")):
        assert json.dumps(COMMANDS) in json.dumps(json.loads(out))


def test_toml_is_no_command_either():
    text = toml_value(COMMANDS)
    assert "##[" not in text
    assert tomllib.loads(f"a = {text}") == {"a": COMMANDS}
