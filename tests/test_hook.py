"""The `gemini` function of `shell-init` in real shells, mostly with a script in gemini's place."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from support import MCPBUDGET, QUIET, REPO, SETTINGS, TRACKER, USER, as_text, posix, stub

from mcpbudget.gemini.launch import starts_chat
from mcpbudget.gemini.real.session import first_request
from mcpbudget.report.hooks import SHELLS

pytestmark = posix

FAKE = f"""#!{sys.executable} -S
import json, sys
print(json.dumps(sys.argv[1:]))
sys.exit(7)
"""
HOOK = ("run", "--hook", "bash", "--")


@pytest.fixture
def box(box):
    box.write("../fake/gemini", FAKE).chmod(0o755)
    box.write("../bin/mcpbudget", f'#!/bin/sh\nexec {shlex.join(MCPBUDGET)} "$@"\n').chmod(0o755)
    box.env["PATH"] = f"{box.root}/bin:{box.root}/fake:{box.env['PATH']}"
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER)}, USER, **QUIET)
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    box.write("src/main.py", "")
    return box


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request):
    if not shutil.which(request.param):
        if os.environ.get("CI"):
            pytest.fail(f"needs {request.param}")
        pytest.skip(f"needs {request.param}")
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


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("", True),
        ("explain mcp", True),
        ("-p mcp", True),
        ("-m models -y", True),
        ("--resume", True),
        ("mcp list", False),
        ("-d extensions list", False),
        ("gemma status", False),
        ("models", False),
        ("-v", False),
        ("-y --help", False),
        ("-l", False),
        ("--list-models", False),
        ("--listSessions", False),
        ("--delete-session 2", False),
    ],
)
def test_what_starts_a_chat(args, expected):
    assert starts_chat(args.split()) == expected


def test_arguments_and_the_exit_status_pass_through(box, shell):
    args = ["-p", "a b", "", "$(x) *", "--force", "--", "--help"]
    status, out, _ = in_shell(box, shell, f"gemini {shlex.join(args)}")
    assert (status, json.loads(out)) == (7, args)


def test_a_choice_holds_in_a_subfolder_and_a_worktree_has_its_own(box, shell):
    add_worktree(box)
    _, out, err = in_shell(
        box,
        shell,
        "mcpbudget use read >&2",
        "cd src; gemini -i hi",
        "cd ../trees/other; gemini -i hi",
        "mcpbudget use read >&2; gemini -i hi",
    )
    assert [has_policy(line) for line in out.splitlines()] == [True, False, True]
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


@pytest.mark.parametrize("shell", ["bash", "zsh"], indirect=True)
@pytest.mark.parametrize("lead", ["A=1 B=2", "A=1 command", "A=1 env"])
def test_an_alias_counts_as_hooked_only_if_it_reaches_the_function(box, shell, lead):
    box.run("use", "read", "--via", "launch", status=0)
    _, out, err = in_shell(box, shell, "gemini", before=f"alias gemini='{lead} gemini -y'")
    assert has_policy(out) == ("there is no hook" not in err) == (lead == "A=1 B=2")


def test_gemini_starts_once_mcpbudget_is_gone(box, shell):
    box.env["PATH"] = f"{box.root}/bin:{box.root}/fake:/usr/bin:/bin"
    status, out, err = in_shell(box, shell, "rm ../bin/mcpbudget", "gemini -y")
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


@pytest.mark.parametrize(
    "profile", ["[servers.repos]", "budget = 1\n[servers.repo]", "not TOML", None]
)
def test_a_refusal_says_how_to_start_anyway_and_subcommands_still_pass(box, profile):
    box.run("use", "read", "--via", "launch", status=0)
    box.path("profiles/read.toml").unlink()
    if profile:
        box.profile("read", profile)
    done = box.run(*HOOK, "-y")
    assert (done.out, done.status in (1, 2)) == ("", True)
    assert "`command gemini` starts it" in done.err
    for start in (HOOK, ("run", "--")):
        for args in (["mcp", "list"], ["--version"]):
            done = box.run(*start, *args, status=7)
            assert (done.json, done.err) == (args, "")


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
