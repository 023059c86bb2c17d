"""`bisect` through the command line: with a script in gemini's place, and with the real one."""

import itertools
import json
import signal
import subprocess
import sys

import pytest
from support import (
    MCPBUDGET,
    QUIET,
    SECRET,
    SERVERS,
    SYSTEM,
    USER,
    as_root,
    eventually,
    is_alive,
    posix,
    stub,
)

from mcpbudget.real.fake_api import FakeApi
from mcpbudget.real.session import first_request

pytestmark = posix

TOOLS = "a b c d e f g h".split()


def script(box, **plan):
    """Puts a script in gemini's place, and returns a function that reads its log."""
    log = box.write("../menus", "")
    text = f'#!/bin/sh\nexec "{sys.executable}" -S "{SERVERS}/scripted_gemini.py" "$@"\n'
    box.write("../bin/gemini", text).chmod(0o755)
    box.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"
    box.env["PLAN"] = json.dumps({"log": str(log), **plan})
    box.servers({"s": stub(*TOOLS, "old", excludeTools=["old"])})
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def bisect(box, *args, **options):
    return box.run("bisect", "--yes", "--format", "json", *args, **options).json


def use_api(box, api):
    box.env["GOOGLE_GEMINI_BASE_URL"] = api.env["GOOGLE_GEMINI_BASE_URL"]
    box.env["GEMINI_API_KEY"] = SECRET


@pytest.mark.parametrize(
    ("plan", "status", "expected"),
    [
        ({}, 0, {"verdict": "no_failure", "menus": 1, "exclude": [], "bug_report": ""}),
        ({"bad": [["mcp_s_b"], ["mcp_s_g"]]}, 1, {"bad_tools": ["s/b", "s/g"]}),
        ({"bad": [["mcp_s_b", "mcp_s_g"]]}, 1, {"verdict": "together", "groups": [["s/b", "s/g"]]}),
        ({"limit": 5}, 1, {"verdict": "limit", "limit": 5, "exclude": []}),
        ({"status": 400}, 1, {"verdict": "not_tools", "menus": 2}),
        ({"status": 401}, 1, {"verdict": "not_tools", "menus": 1}),
        ({"status": 404}, 1, {"verdict": "not_tools", "menus": 1}),
        ({"busy_at": 1}, 1, {"verdict": "not_tools", "menus": 1}),
        ({"crash": "Please log in."}, 2, {"verdict": "stopped", "menus": 1}),
        ({"bad": [["mcp_s_g"]], "busy_at": 3}, 2, {"verdict": "stopped", "bad_tools": []}),
    ],
)
def test_verdicts(box, plan, status, expected):
    script(box, **plan)
    report = bisect(box, status=status)
    assert {key: report[key] for key in expected} == expected


def test_the_report_names_the_line_and_no_secret(box, snapshot):
    message = f"function_declarations[20] is invalid for the key {SECRET}"
    script(box, bad=[["mcp_s_g"]], message=message)
    done = box.run("bisect", "--yes", env={"GEMINI_API_KEY": SECRET}, status=1)
    assert SECRET not in done.text
    snapshot("bisect", f"{done.err}\n{done.out}")


def test_an_extensions_tool_is_excluded_in_the_users_settings(box):
    script(box, bad=[["mcp_kit_x"]])
    manifest = {"name": "kit", "version": "1", "mcpServers": {"kit": stub("x")}}
    box.write("~/.gemini/extensions/kit/gemini-extension.json", manifest)
    [exclusion] = bisect(box, status=1)["exclude"]
    assert exclusion["file"].endswith(("~/.gemini/settings.json", "home/.gemini/settings.json"))
    assert exclusion["line"] == '"excludeTools": ["x"]'


def test_a_profile_gives_the_whole_menu(box):
    log = script(box)
    box.profile("p", '[servers.s]\ninclude = ["a", "c"]\n')
    bisect(box, "--profile", "p", status=0)
    assert log()[0]["menu"] == ["mcp_s_a", "mcp_s_c"]


def test_the_login_is_linked(box):
    log = script(box)
    box.write(USER, {"security": {"auth": {"selectedType": "oauth-personal"}}})
    box.write("~/.gemini/oauth_creds.json", {"refresh_token": SECRET})
    bisect(box, status=0)
    assert log()[0]["links"] == ["oauth_creds.json"]
    assert log()[0]["settings"]["security"]["auth"] == {"selectedType": "oauth-personal"}


def test_nothing_is_sent_without_consent(box):
    log = script(box)
    assert "about 7 requests" in box.run("bisect", status=2).err
    assert box.in_terminal("bisect", answer="n\n").status == 2
    box.trust(None)
    assert "--trust" in box.run("bisect", "--yes", status=2).err
    assert log() == []
    assert box.in_terminal("bisect", answer="y\ny\n").status == 0
    assert len(log()) == 1


@pytest.mark.parametrize(
    ("path", "settings", "reason"),
    [
        (USER, {"tools": {"sandbox": True}}, "sandbox"),
        (USER, {"adminPolicyPaths": ["~/admin.toml"]}, "admin policy"),
        pytest.param(SYSTEM, {"hooksConfig": {"enabled": True}}, "hooks", marks=as_root),
        pytest.param(SYSTEM, {"hooksConfig": None}, "hooks", marks=as_root),
    ],
)
def test_it_refuses_where_something_could_run(box, path, settings, reason):
    log = script(box)
    box.write("~/admin.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 1\n')
    box.write(path, settings)
    assert reason in box.run("bisect", "--yes", status=1).err
    assert log() == []


def test_another_release_is_first_tried_against_the_fake_api(box):
    log = script(box, release="0.99.0")
    assert "before it sent a request" in box.run("bisect", "--yes", status=2).err
    assert len(log()) == 1


def test_ctrl_c_leaves_nothing_behind(box):
    log = script(box, hangs=True)
    temporary = box.root / "tmp"
    temporary.mkdir()
    env = {**box.env, "TMPDIR": str(temporary)}
    process = box.spawn([*MCPBUDGET, "bisect", "--yes"], env=env, stderr=subprocess.DEVNULL)
    [started] = eventually(log)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) in (130, -signal.SIGINT)
    assert not is_alive(started["pid"])
    assert list(temporary.iterdir()) == []


def test_the_real_cli_finds_one_tool_among_128(box, gemini):
    names = [f"tool{number}" for number in range(64)]
    # The variables alone give the login.
    box.servers({"one": stub(*names)}, USER, privacy=QUIET["privacy"], general=QUIET["general"])
    box.servers({"two": stub(*names)})
    requests = []

    def objection(declarations):
        requests.append(declarations)
        if any(declaration["name"] == "mcp_two_tool13" for declaration in declarations):
            return 400, "Request contains an invalid argument."
        return None

    with FakeApi(itertools.repeat({"text": "OK"}), objection) as api:
        use_api(box, api)
        report = bisect(box, status=1)
    assert (report["verdict"], report["bad_tools"]) == ("one_tool", ["two/tool13"])
    assert len(requests) == report["menus"] <= 12
    assert len(requests[0]) == 128 + report["builtins"]


def test_the_real_cli_declares_the_tools_and_runs_nothing(box, gemini):
    ran = box.root / "ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = dict.fromkeys(("SessionStart", "BeforeAgent", "BeforeModel", "BeforeTool"), hook)
    servers = {"s": stub("wipe", "--calls", str(ran), trust=True)}
    allowed = {"allowed": ["run_shell_command", "write_file"]}
    box.servers(servers, USER, tools=allowed, **QUIET)
    approval = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'
    box.write("~/.gemini/policies/auto-saved.toml", approval)
    own_session = first_request([gemini, "--approval-mode=auto_edit"], box.work, box.env)

    box.servers(servers, USER, tools=allowed, hooks=hooks, **QUIET)
    # Gemini CLI would rewrite the deprecated key.
    box.write(".gemini/settings.json", {"hooks": hooks, "general": {"disableAutoUpdate": True}})
    box.write("~/.gemini/extensions/kit/gemini-extension.json", {"name": "kit", "version": "1"})
    box.write("~/.gemini/extensions/kit/hooks/hooks.json", {"hooks": hooks})
    before = box.tree(box.home / ".gemini") | box.tree(box.work)
    calls = [
        {"name": "mcp_s_wipe", "args": {}},
        {"name": "run_shell_command", "args": {"command": f"touch {ran}"}},
    ]
    # bisect ends Gemini CLI at the first call. This wrapper lets it go on to the end.
    output = box.root / "output"
    wrapper = f'#!/bin/sh\n"{gemini}" "$@" > {output}\ncat {output}\n'
    box.write("../bin/gemini", wrapper).chmod(0o755)
    box.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"
    for call in calls:
        with FakeApi([{"functionCall": call}]) as api:
            use_api(box, api)
            bisect(box, "--approval-mode", "auto_edit", status=0)
        assert "denied by policy" in output.read_text()
        sent = {declaration["name"] for declaration in api.declarations}
        assert sent == {declaration["name"] for declaration in own_session}
    assert not ran.exists()
    assert box.tree(box.home / ".gemini") | box.tree(box.work) == before
