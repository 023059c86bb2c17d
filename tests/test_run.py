"""`run`, with a script in the place of gemini."""

import json
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import MCPBUDGET, REPO, TRACKER, eventually, listed, posix, stub

pytestmark = posix

FAKE = f"""#!{sys.executable}
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
paths = [arg[9:] for arg in sys.argv if arg.startswith("--policy=") and os.path.isfile(arg[9:])]
seen = dict(args=sys.argv[1:], policies=[open(path).read() for path in paths], tty=os.isatty(0))
print(json.dumps(seen), flush=True)
if "--wait" in sys.argv:
    open("waiting", "w").close()
    time.sleep(60)
sys.exit(7)
"""


@pytest.fixture
def box(box):
    box.write("../bin/gemini", FAKE).chmod(0o755)
    box.env["PATH"] = str(box.root / "bin")
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER, "--touch", "../started")})
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    return box


def test_arguments_and_the_exit_status_pass_through(box):
    args = ["--model", "a b", "$(x)", "--", "--force"]
    assert box.run("run", "--probe", "--", *args, status=7).json["args"] == args


def test_a_failed_check_starts_nothing(box):
    done = box.run("run", "--", "-y", status=1)
    assert (done.out, "unknown-tool-count" in done.err) == ("", True)
    box.run("run", "--force", "--", "-y", status=7)


def test_geminis_flags_count_in_the_check(box):
    box.run("probe")
    box.run("run", "--budget", "1", "--", "-p", "hi", status=7)
    box.run("run", "--budget", "1", "--", "-p", "hi", "--yolo", status=1)


def test_a_profile_is_a_temporary_deny_policy_beside_those_in_force(box):
    before = box.tree(box.work)
    seen = box.run("run", "read", "--", "-i", "hi", status=7).json
    assert seen["args"][0] == "--policy=~/.gemini/policies"
    (rule,) = tomllib.loads(seen["policies"][0])["rule"]
    assert (rule["decision"], len(rule["toolName"])) == ("deny", 4)
    assert not Path(seen["args"][1].partition("=")[2]).exists()
    assert box.tree(box.work) == before
    assert not box.path("../started").exists()


def test_one_launch_cannot_widen(box):
    box.servers({"repo": stub(*REPO, includeTools=["search_code"])})
    assert "not in includeTools" in box.run("run", "read", status=1).err


def test_a_json_profile_runs_if_it_only_narrows(box):
    box.write(
        "profiles/few.json", {"mcpServers": {"repo": stub(*REPO, includeTools=["read_file"])}}
    )
    box.write("profiles/new.json", {"mcpServers": {"other": listed("a")}})
    assert "1 tool (budget 40)" in box.run("run", "few", "--", "-i", "hi", status=7).err
    assert "mcpbudget use new" in box.run("run", "new", status=1).err


def test_the_terminal_passes_through(box):
    assert json.loads(box.in_terminal("run", "read").out.splitlines()[-1])["tty"]


def test_a_signal_passes_through(box):
    process = box.spawn([*MCPBUDGET, "run", "read", "--", "--wait"], stdout=subprocess.DEVNULL)
    eventually(box.path("waiting").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 42


@pytest.mark.parametrize("command", ["run", "verify"])
def test_a_missing_gemini_is_explained(box, command):
    assert "npm install" in box.run(command, env={"PATH": ""}, status=2).err
