"""The `gemini` function of `shell-init` in real shells, mostly with a script in gemini's place."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from forked import command_line
from support import MCPBUDGET, QUIET, REPO, SETTINGS, TRACKER, USER, as_text, needed, posix, stub

from mcpbudget.commands.shell_init import SHELLS, missing_hook
from mcpbudget.real.session import first_request

pytestmark = pytest.mark.launch

FAKE = """
import json, sys
print(json.dumps(sys.argv[1:]))
sys.exit(7)
"""
HOOK = ("gemini",)


@pytest.fixture
def box(box):
    box.program("../fake/gemini", FAKE)
    box.write("../bin/mcpbudget", f'#!/bin/sh\nexec {shlex.join(MCPBUDGET)} "$@"\n').chmod(0o755)
    box.put_on_path(box.root / "bin", box.root / "fake")
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER)}, USER, **QUIET)
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    box.write("src/main.py", "")
    return box


@pytest.fixture(params=[pytest.param(name, marks=posix) for name in ("bash", "zsh", "fish")])
def shell(request):
    needed(request.param)
    return request.param


def hooked(box, shell, *lines, before=""):
    """The command that runs these lines in a shell with the hook."""
    aliases = "shopt -s expand_aliases" if shell == "bash" else ""
    script = "\n".join([aliases, before, SHELLS[shell].startup_line, *lines])
    return [shutil.which(shell), str(box.write("../script", script))]


def in_shell(box, shell, *lines, before=""):
    command = hooked(box, shell, *lines, before=before)
    done = subprocess.run(command, cwd=box.work, env=box.env, input=b"", capture_output=True)
    return done.returncode, as_text(done.stdout), as_text(done.stderr)


def add_worktree(box):
    """A worktree inside the repository, where Gemini CLI puts its own too."""
    for words in ("init", "add profiles", "commit -m first", "worktree add trees/other"):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words.split()]
        subprocess.run(command, cwd=box.work, env=box.env, check=True, capture_output=True)


def has_policy(line):
    return any(arg.startswith("--policy=") for arg in json.loads(line))


def test_arguments_and_the_exit_status_pass_through(box, shell):
    args = ["-p", "a b", "", "$(x) *", "--force", "--", "--help"]
    status, out, _ = in_shell(box, shell, f"gemini {shlex.join(args)}")
    assert (status, json.loads(out)) == (7, args)


def test_a_choice_holds_in_a_subfolder_and_a_worktree(box, shell):
    add_worktree(box)
    _, out, err = in_shell(
        box,
        shell,
        "mcpbudget use read >&2",
        "cd src; gemini -i hi",
        "cd ../trees/other; gemini -i hi",
        "mcpbudget use --off >&2; gemini -i hi",
    )
    assert [has_policy(line) for line in out.splitlines()] == [True, True, False]
    assert err.count("mcpbudget: using read, 1 tool") == 2
    assert "no hook" not in err
    assert not box.path(".gemini").exists()


def test_an_alias_keeps_its_arguments_and_the_hook_may_load_twice(box, shell):
    box.run("use", "read", "--via", "launch", status=0)
    again = SHELLS[shell].startup_line
    _, out, err = in_shell(box, shell, again, "gemini -y", before="alias gemini='gemini -m pro'")
    assert has_policy(out)
    assert json.loads(out)[-3:] == ["-m", "pro", "-y"]
    assert "no hook" not in err


def test_an_alias_for_another_program_is_kept_and_named(box, shell):
    _, out, err = in_shell(box, shell, "gemini", "env", before="alias gemini='echo other'")
    assert out.startswith("other\n")
    assert "MCPBUDGET_" not in out
    assert "there is no hook" in err


@posix
@pytest.mark.parametrize("shell", ["bash", "zsh"], indirect=True)
@pytest.mark.parametrize("lead", ["A=1 B=2", "A=1 command", "A=1 env"])
def test_an_alias_counts_as_hooked_only_if_it_reaches_the_function(box, shell, lead):
    box.run("use", "read", "--via", "launch", status=0)
    _, out, err = in_shell(box, shell, "gemini", before=f"alias gemini='{lead} gemini -y'")
    assert has_policy(out) == ("there is no hook" not in err) == (lead == "A=1 B=2")


def test_gemini_starts_once_mcpbudget_is_gone(box, shell):
    box.env["PATH"] = f"{box.root}/bin:{box.root}/fake:/usr/bin:/bin"
    script = box.run("shell-init", shell).out.replace(sys.executable, "/uninstalled/python")
    status, out, err = in_shell(box, shell, script, "gemini -y")
    assert (status, json.loads(out)) == (7, ["-y"])
    assert err == "mcpbudget cannot be run, so Gemini CLI starts without it.\n"


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (SETTINGS, "{", "error[invalid-settings]"),
        ("mcpbudget.toml", "budget = ", "not checked: mcpbudget.toml"),
        ("mcpbudget.toml", "budget = 1", "error[over-budget]"),
    ],
)
def test_without_a_choice_problems_are_brief_and_gemini_starts(box, name, content, said):
    box.run("probe", status=0)
    box.write(name, content)
    done = box.run(*HOOK, "-y", status=7)
    assert done.json == ["-y"]
    assert said in done.err
    assert len(done.err.splitlines()) <= 2
    assert box.run("run", "--", "-y").out == ""


def test_without_a_choice_or_a_problem_nothing_is_said(box):
    box.run("probe", status=0)
    assert box.run(*HOOK, "-y", status=7).err == ""


def kept_by(done):
    """The names that the policy of a launch lets through."""
    path = next(arg for arg in done.json if "launch-" in arg).removeprefix("--policy=")
    rules = tomllib.loads(Path(path).read_text())["rule"]
    return {name for rule in rules if rule["decision"] == "allow" for name in rule["toolName"]}


BOTH = '[servers.repo]\ninclude = ["read_file"]\n[servers.tracker]\ninclude = ["get_issue"]'


@pytest.mark.parametrize(
    ("tracker", "said"),
    [
        (None, 'there is no server "tracker"'),
        (stub("fetch_issue"), 'did you mean "fetch_issue"'),
        (stub("other"), "`mcpbudget edit both --drop tracker/get_issue`"),
        (stub(*TRACKER, excludeTools=["get_issue"]), "cannot load: excludeTools"),
        ({"command": "not-installed"}, "command not found"),
        (
            {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)"]},
            "which waits longer",
        ),
    ],
)
def test_a_stale_profile_starts_with_what_is_left_and_one_line(box, tracker, said):
    box.profile("both", BOTH)
    box.run("use", "both", "--via", "launch", status=0)
    box.servers({"repo": stub(*REPO), **({"tracker": tracker} if tracker else {})}, USER)
    done = box.run(*HOOK, "-y", status=7)
    using, warning = done.err.splitlines()
    assert (using.startswith("mcpbudget: using both"), said in warning) == (True, True)
    assert (
        {"mcp_repo_read_file"} <= kept_by(done) <= {"mcp_repo_read_file", "mcp_tracker_get_issue"}
    )
    assert "at the last probe, tracker timed" not in box.run("check").out
    assert box.run("run", "both", "--timeout", "1", "--", "-y", status=1).out == ""


def test_the_server_is_asked_again_before_a_tool_is_called_missing(box):
    box.servers({"repo": stub("read_file", "--from-env", "LATER")}, USER)
    box.run("use", "read", "--via", "launch", status=0)
    box.profile("read", '[servers.repo]\ninclude = ["read_file", "new"]')
    done = box.run(*HOOK, "-y", env={"LATER": "new"}, status=7)
    assert (len(kept_by(done)), "warning" in done.err) == (2, False)


def test_a_tool_that_is_excluded_and_then_renamed_is_not_sent(box):
    box.profile("safe", '[servers.repo]\nexclude = ["delete_branch"]')
    box.run("use", "safe", "--via", "launch", status=0)
    box.servers({"repo": stub("read_file", "drop_branch")}, USER)
    assert kept_by(box.run(*HOOK, "-y", status=7)) == set()


@pytest.mark.parametrize(
    ("table", "kept"),
    [
        ('include = ["read_file", "list_*"]', {"mcp_repo_read_file"}),
        ('include = ["read_file", "delete_branch"]\nexclude = ["del*"]', {"mcp_repo_read_file"}),
        ('exclude = ["delete_branch"]', set()),
        ('include = ["read_file"]\nread_only = true', set()),
    ],
)
def test_a_server_that_is_down_keeps_only_what_is_named_outright(box, table, kept):
    box.servers({"repo": {"command": "not-installed"}}, USER)
    box.profile("p", f"[servers.repo]\noptional = true\n{table}")
    said = box.run("use", "p", "--via", "launch", status=0).out
    assert ("keeps only those named in full" in said) == ("del*" not in table)
    assert kept_by(box.run(*HOOK, "-y", status=7)) == kept


@pytest.mark.parametrize("via", ["launch", "settings"])
@pytest.mark.parametrize("text", [None, "<<<<<<< ours"])
def test_the_version_last_applied_stands_in_for_a_file_that_is_gone_or_broken(box, via, text):
    box.run("use", "read", "--via", via, status=0)
    box.path("profiles/read.toml").unlink()
    if text:
        box.profile("read", text)
    done = box.run(*HOOK, "-y", cwd=box.path("src"), status=7)
    assert (kept_by(done), "last applied" in done.err) == ({"mcp_repo_read_file"}, True)


def test_a_launch_notes_the_version_that_it_applied(box):
    box.run("use", "read", "--via", "launch", status=0)
    box.profile("read", '[servers.repo]\ninclude = ["search_*"]')
    box.run(*HOOK, "-y", status=7)
    box.path("profiles/read.toml").unlink()
    assert kept_by(box.run(*HOOK, "-y", status=7)) == {"mcp_repo_search_code"}


def test_a_broken_config_costs_a_line(box):
    box.run("use", "read", "--via", "launch", status=0)
    box.write("mcpbudget.toml", "future = 3")
    done = box.run(*HOOK, "-y", status=7)
    assert (kept_by(done), "mcpbudget.toml:1:1" in done.err) == ({"mcp_repo_read_file"}, True)


EDITORS_GEMINI = """
import glob, json, signal, sys
signal.signal(getattr(signal, "SIGHUP", signal.SIGTERM), lambda *_: sys.exit(7))
for line in sys.stdin:
    policies = "".join(open(path).read() for path in glob.glob(sys.argv[1][9:] + "/*"))
    print(json.dumps(dict(id=json.loads(line)["id"], result=policies)), flush=True)
sys.exit(8)
"""


def test_each_chat_of_an_editor_has_its_own_policy_and_signals_pass(box):
    box.program("../fake/gemini", EDITORS_GEMINI)
    box.servers({"repo": stub(*REPO, trust=True)}, USER)
    box.run("use", "read", "--via", "launch", status=0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    relay = box.spawn(command_line([*HOOK, "--acp"]), cwd=box.home, **pipes)

    def approves(folder, servers):
        params = {"cwd": str(folder), "mcpServers": servers}
        print(json.dumps({"id": 1, "params": params}), file=relay.stdin, flush=True)
        rules = tomllib.loads(json.loads(relay.stdout.readline())["result"]).get("rule", [])
        return [rule.get("modes") for rule in rules if rule["decision"] == "allow"]

    assert ["default", "autoEdit", "yolo"] in approves(box.work, [])
    assert approves(box.work, [{"name": "repo"}]) == [["yolo"]]
    assert approves(box.home, []) == []
    if sys.platform == "win32":
        relay.stdin.close()
        assert relay.wait(30) == 8
    else:
        relay.send_signal(signal.SIGHUP)
        assert relay.wait(30) == 7


def test_where_it_cannot_go_on_a_terminal_is_offered_no_tools(box):
    box.run("use", "read", "--via", "launch", status=0)
    box.profile("read", "budget = 1\n[servers.repo]")
    done = box.run(*HOOK, "-y")
    assert (done.out, done.status in (1, 2)) == ("", True)
    assert box.in_terminal(*HOOK, answer="n\n").status in (1, 2)
    started = box.in_terminal(*HOOK, answer="\n").out
    assert '["--allowed-mcp-server-names=mcpbudget-no-server"]' in started
    for start in (HOOK, ("run", "--")):
        for args in (["mcp", "list"], ["--version"]):
            done = box.run(*start, *args, status=7)
            assert (done.json, done.err) == (args, "")


def test_a_choice_follows_its_folder_and_no_other(box):
    box.write("~/.gemini/trustedFolders.json", {str(box.root): "TRUST_FOLDER"})
    box.run("use", "read", "--via", "launch", status=0)
    copy = shutil.copytree(box.work, box.root / "copy")
    assert box.run("status", "--prompt", cwd=copy).out == ""
    box.work = box.work.rename(box.root / "moved")
    (box.root / "work").mkdir()
    assert box.run("status", "--prompt", cwd=box.path("src")).out == "read\n"
    assert kept_by(box.run(*HOOK, "-y", status=7)) == {"mcp_repo_read_file"}
    assert box.run("status", "--prompt", cwd=copy).out == ""
    box.run("use", "--off", status=0)
    assert box.run("status", "--prompt").out == ""


@posix
@pytest.mark.parametrize("shell", ["bash"], indirect=True)
def test_the_hook_changes_nothing_about_the_process(box, shell):
    facts = 'env | grep -v "^_=\\|SHLVL" | sort; cat <&5; '
    facts += "grep SigIgn /proc/$$/status | cut -c 9-23; kill -TERM $$"
    box.write("~/bin/gemini", facts).chmod(0o755)  # no #! line, in a PATH entry with a tilde
    box.write("sitecustomize.py", "open('imported', 'w')")
    del box.env["LANG"], box.env["PYTHONUTF8"]
    before = 'PATH="~/bin:$PATH"'
    line = "export PYTHONPATH=:; {} -p x 5<<< five; echo $?"
    box.run("use", "read", "--via", "launch", status=0)
    plain = in_shell(box, shell, line.format("command gemini"), before=before)[1]
    assert "five" in plain
    assert in_shell(box, shell, line.format("gemini"), before=before)[1] == plain
    assert not box.path("imported").exists()


def test_mcpbudget_gemini_imports_nothing_from_the_folder_and_does_not_start_itself(box):
    box.write("json.py", "open('imported', 'w')")
    box.write("../bin/gemini", '#!/bin/sh\nexec mcpbudget-gemini "$@"').chmod(0o755)
    box.write("../bin/gemini.cmd", "@mcpbudget-gemini %*")
    assert box.run(*HOOK, "-y", env={"PYTHONPATH": os.pathsep}, new_python=True, status=7).json == [
        "-y"
    ]
    assert not box.path("imported").exists()


@pytest.mark.parametrize(
    ("platform", "present", "named"),
    [("linux", "", ".bashrc"), ("darwin", "", ".bash_profile"), ("darwin", ".profile", ".profile")],
)
def test_the_start_up_file_is_one_that_bash_reads(box, monkeypatch, platform, present, named):
    if present:
        box.write(f"~/{present}", "")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        advice = missing_hook({**box.env, "SHELL": "/bin/bash"})
    assert f" ~/{named} " in advice[1]


def test_a_forced_choice_starts(box):
    box.profile("big", "budget = 1\n[servers.repo]")
    box.run("use", "big", "--via", "launch", "--force", status=0)
    assert "over-budget" in box.run(*HOOK, "-y", status=7).err


def test_run_follows_the_choice_and_adjusts_it(box):
    box.run("use", "read", "--via", "launch", status=0)
    assert "Profile read: 1 tool" in box.run("run", "--", "-y", status=7).err
    added = ("--with", "repo/search_code", "--with", "repo/list_commits")
    done = box.run("run", *added, "--without", "repo/read_file", "--", "-y", status=7)
    assert "2 tools" in done.err


def test_the_real_gemini_sends_the_choice_in_a_worktrees_subfolder(box, gemini, shell):
    add_worktree(box)
    box.work = box.path("trees/other/profiles")
    box.run("use", "read", "--via", "launch", status=0)
    start = "gemini $argv" if shell == "fish" else 'gemini "$@"'
    declarations = first_request(hooked(box, shell, start), box.work, box.env, seconds=120)
    names = [tool["name"] for tool in declarations if tool["name"].startswith("mcp_")]
    assert names == ["mcp_repo_read_file"]
