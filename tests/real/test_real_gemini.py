"""The real Gemini CLI, against the same fake API that `verify` uses."""

import json
import subprocess
import sys
import tomllib

import pytest
from scripted import call_every_tool
from support import (
    IS_ROOT,
    LONG,
    MCPBUDGET,
    QUIET,
    REPO,
    SECRET,
    SETTINGS,
    STUB,
    SYSTEM,
    TRACKER,
    USER,
    eventually,
    is_alive,
    posix,
    stub,
)

from mcpbudget.gemini.names import sent_name
from mcpbudget.real.fake_api import FakeApi

pytestmark = posix

CUT = ("get_alert_rule_evaluation_history_by_id", "export_dashboard_panels_with_queries")


def put_gemini_on_path(box, script):
    box.write("../bin/gemini", f"#!/bin/sh\n{script}\n").chmod(0o755)
    box.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"


def growing(box, *tools, **settings):
    """A stub that logs its calls, and also offers the tools in $LATER."""
    return stub(*tools, "--from-env", "LATER", "--calls", str(box.root / "calls"), **settings)


def outcomes(box, command, *, headless=False, **options):
    log = box.root / "calls"
    return call_every_tool(command, box.work, box.env, log, headless=headless, **options)


def applied(box, gemini, way):
    """Probes the servers, and returns the command that starts Gemini CLI under the profile p."""
    box.run("probe", status=0)
    if way == "run":
        return [*MCPBUDGET, "run", "p", "--"]
    box.run("use", "p", status=0)
    return [gemini]


@pytest.fixture
def wanted(box):
    """Servers of all four origins, a profile over them, and the names that it should send."""
    in_project = {
        "repo": growing(box, *REPO, trust=True),
        "idle": stub("nap", "--touch", str(box.root / "idle-started"), trust=True),
        "notes": stub("add", "--calls", str(box.root / "calls")),
    }
    box.servers(in_project)
    box.servers({LONG: growing(box, *CUT, trust=True), "team chat": stub("send")}, USER, **QUIET)
    manifest = {"name": "kit", "version": "1", "mcpServers": {"tracker": growing(box, *TRACKER)}}
    box.write("~/.gemini/extensions/kit/gemini-extension.json", manifest)
    tools = {"repo": "read_file", LONG: CUT[0], "tracker": "get_issue"}
    if IS_ROOT:  # other users cannot make a system file that Gemini CLI reads
        box.servers({"corp": {"httpUrl": box.remote("http")}, "hr": growing(box, "a", "b")}, SYSTEM)
        box.write("../stub.py", STUB.read_bytes())
        box.edit(json.dumps(str(STUB)), json.dumps(str(box.root / "stub.py")), SYSTEM)
        box.edit(json.dumps(sys.executable), '"python3"', SYSTEM)
        tools["hr"] = "a"
    tables = [f'[servers.{server}]\ninclude = ["{tool}"]\n' for server, tool in tools.items()]
    box.profile("p", "".join(tables) + "[servers.notes]\n")
    return {"mcp_notes_add", *(sent_name(*pair) for pair in tools.items())}


@pytest.mark.parametrize("way", ["use", "run"])
def test_a_profile_sends_no_later_tool_and_changes_no_decision(box, gemini, wanted, way):
    rule = 'mcpName = "tracker"\ntoolName = "*"\nargsPattern = "safe"\ndecision = "allow"'
    box.write("~/.gemini/policies/mine.toml", f"[[rule]]\n{rule}\npriority = 500\n")
    words = ("safe", "risky")
    own = box.read()
    without = outcomes(box, [gemini], words=words)
    assert without["mcp_repo_read_file"] == ["runs", "runs"]
    assert without["mcp_tracker_get_issue"] == ["runs", "asks"]
    assert without["mcp_notes_add"] == ["asks", "asks"]

    command = applied(box, gemini, way)
    (box.root / "idle-started").unlink()
    box.env["LATER"] = "wipe,wipe_every_dashboard_panel_and_all_of_their_saved_queries"
    box.edit(
        '"team chat"', f'"newcomer": {json.dumps(stub("a", trust=way == "run"))}, "team chat"', USER
    )
    assert outcomes(box, command, words=words) == {name: without[name] for name in wanted}
    (box.root / "idle-started").unlink(missing_ok=True)  # for an editor, `run` stops no server
    assert outcomes(box, command, words=words, headless=True) == {
        "mcp_repo_read_file": ["runs", "runs"],
        "mcp_tracker_get_issue": ["runs", "fails"],
    }
    in_yolo = outcomes(box, [*command, "--yolo"], headless=True)
    assert in_yolo == {name: ["runs"] for name in wanted}
    assert not (box.root / "idle-started").exists()
    assert (box.read() == own) == (way == "run")


def test_a_server_added_by_gemini_survives_off(box, gemini):
    box.write(USER, QUIET)
    box.write(SETTINGS, f"// mine\n{json.dumps({'mcpServers': {'repo': stub(*REPO)}}, indent=4)}")
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]')
    box.run("use", "p", status=0)
    assert box.spawn([gemini, "mcp", "add", "added", "some-server"]).wait(120) == 0
    box.run("use", "--off", status=0)
    comment, text = box.read().split("\n", 1)
    assert comment == "// mine"
    assert json.loads(text) == {
        "mcpServers": {"repo": stub(*REPO), "added": {"command": "some-server", "args": []}}
    }


@pytest.mark.parametrize("in_project", [False, True], ids=["user-hooks", "project-hooks"])
def test_verify_agrees_and_touches_nothing(box, gemini, wanted, in_project):
    hook = [{"hooks": [{"type": "command", "command": f"touch {box.root}/hooked"}]}]
    hooks = {"hooks": {"SessionStart": hook, "BeforeAgent": hook}, "hooksConfig": {"enabled": True}}
    name = SETTINGS if in_project else USER
    settings = json.loads(box.read(name))
    settings["mcpServers"]["keyed"] = stub("--from-env", "KEY", env={"KEY": "from_env"})
    box.write(name, {**settings, **hooks})
    box.profile("p", box.read("profiles/p.toml") + "[servers.keyed]\n")
    box.run("use", "p", status=0)
    before = {**box.tree(box.home / ".gemini"), **box.tree(box.work)}
    number = len(wanted) + 1
    out = box.run("verify", "--timeout", "120", status=0).out
    assert out == f"{number} of {number} tools agree with Gemini CLI 0.72.0.\n"
    assert {**box.tree(box.home / ".gemini"), **box.tree(box.work)} == before
    assert not (box.root / "hooked").exists()


def test_verify_fails_when_gemini_sends_something_else(box, gemini):
    # Only Gemini CLI is given this variable, so its server offers one tool more.
    box.servers({"repo": stub("same", "--from-env", "GEMINI_CLI_NO_RELAUNCH", trust=True)})
    out = box.run("verify", "--headless", "--timeout", "120", status=1).out
    assert "mcp_repo_true: sent, but not predicted" in out
    assert "1 of 2 tools agree" in out


def test_verify_keeps_the_tools_behind_geminis_login(box, gemini):
    box.servers({"tracker": {"httpUrl": box.remote("http", SECRET), "oauth": {"enabled": True}}})
    token = {"accessToken": SECRET, "tokenType": "Bearer"}
    box.write(
        "~/.gemini/mcp-oauth-tokens.json",
        [{"serverName": "tracker", "token": token, "updatedAt": 1}],
    )
    box.profile("none", "[servers.tracker]\ninclude = []")
    box.write("mcpbudget.toml", 'default = "none"')
    done = box.run("verify", "--timeout", "120", status=0)
    assert ("1 of 1 tool" in done.out, "without the profile none" in done.err) == (True, True)
    box.path("mcpbudget.toml").unlink()
    assert box.check(status=0).loaded == ["mcp_tracker_lookup"]
    assert not any(SECRET.encode() in data for data, _ in box.tree(box.home / ".cache").values())


def test_verify_obeys_the_trust_rule(box, gemini):
    box.trust(None)
    box.servers({"repo": stub("--touch", "started")})
    assert "--trust" in box.run("verify", status=2).err
    assert not box.path("started").exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 0.1.9", "too old"),
        ("echo hello", "does not report a version"),
        ('[ "$1" = --version ] && echo 0.72.0 || sleep 60', "timed out"),
        ('[ "$1" = --version ] && echo 0.72.0 || { echo broken >&2; exit 4; }', "status 4"),
    ],
)
def test_verify_explains_a_gemini_that_does_not_work(box, script, said):
    put_gemini_on_path(box, script)
    assert said in box.run("verify", "--timeout", "2", status=2).err


@pytest.mark.parametrize("first", ["", '[ "$1" = --version ] && echo 0.72.0 && exit'])
def test_a_signal_ends_verify_and_its_gemini(box, first):
    put_gemini_on_path(box, f"{first}\necho $$ > '{box.path('pid')}'\nexec sleep 600")
    process = box.spawn([*MCPBUDGET, "verify", "--timeout", "600"])
    pid = eventually(lambda: box.path("pid").exists() and box.read("pid"))
    process.terminate()
    assert process.wait(60) == 143
    assert not is_alive(int(pid))


def test_used_reads_the_history_that_gemini_writes(box, gemini):
    box.servers({LONG: stub(*CUT, trust=True), "repo": stub(*REPO, trust=True)})
    box.write(USER, QUIET)
    calls = [sent_name(LONG, CUT[0]), "mcp_repo_read_file", sent_name(LONG, CUT[0])]
    turns = [{"functionCall": {"name": it, "args": {"id": str(at)}}} for at, it in enumerate(calls)]
    with FakeApi([*turns, {"text": "Done."}]) as api:
        command = [gemini, "-p", "hello", "--model", "gemini-2.5-flash"]
        process = box.spawn(command, env={**box.env, **api.env}, stdout=subprocess.PIPE)
        assert b"Done." in process.communicate(timeout=120)[0]
    out = box.run("suggest", "p", "--used", "--probe", status=0).out
    assert tomllib.loads(out)["servers"] == {
        LONG: {"include": [CUT[0]]},
        "repo": {"include": ["read_file"]},
    }
    assert "# 2 calls" in out
