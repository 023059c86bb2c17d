"""`use --via launch`, the commands that follow the choice, and `status`."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest
from support import MCPBUDGET, REPO, SETTINGS, TRACKER, USER, posix, stub

LAUNCH = ("--via", "launch")
HOOKED = {"MCPBUDGET_VIA": "launch", "MCPBUDGET_HOOK": "bash"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def box(box):
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER)})
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    box.profile("triage", "[servers.tracker]")
    box.path(".git").mkdir()
    box.path("src").mkdir()
    box.run("probe", status=0)
    return box


def applied(box, **options):
    report = box.run("status", "--format", "json", status=0, **options).json
    return report["profile"], report["via"]


def prompt(box, **options):
    done = box.run("status", "--prompt", status=0, **options)
    assert done.err == ""
    return done.out


def choice_file(box):
    (path,) = box.path("~/.local/state/mcpbudget/choices").iterdir()
    return path


def git(box, *args):
    subprocess.run(["git", *args], cwd=box.work, env=box.env, check=True, capture_output=True)


def test_a_choice_changes_no_file_in_the_project_and_commands_follow_it(box):
    before = box.tree(box.work)
    report = box.run("use", "read", *LAUNCH, "--format", "json", status=0).json
    assert (report["via"], report["written"], report["after"]["mcp_tools"]) == ("launch", True, 1)
    assert box.check(status=0).loaded == ["mcp_repo_read_file"]
    assert box.run("tools", "--format", "json").loaded == ["mcp_repo_read_file"]
    assert box.run("profiles", "--format", "json").json["active"] == "read"
    assert "* read" in box.run("profiles").out
    assert box.check("--isolated").json["profile"] is None
    assert "Already using read" in box.run("use", "read", *LAUNCH, status=0).out
    box.run("use", "--off", status=0)
    assert len(box.check().loaded) == 7
    assert box.tree(box.work) == before


@posix
def test_the_record_is_private_and_has_a_version(box):
    box.run("use", "read", *LAUNCH, status=0)
    path = choice_file(box)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    expected = {"version": 2, "folder": str(box.work), "profile": "read", "force": False}
    assert json.loads(path.read_bytes()).items() >= expected.items()


def test_watch_follows_a_choice(box):
    watcher = box.spawn([*MCPBUDGET, "watch", "--format", "json"], stdout=subprocess.PIPE)
    assert json.loads(watcher.stdout.readline())["profile"] is None
    for args, profile in ((("read", *LAUNCH), "read"), (("--off",), None)):
        box.run("use", *args, status=0)
        assert json.loads(watcher.stdout.readline())["profile"] == profile


def test_a_dry_run_and_a_refusal_remember_nothing(box):
    box.profile("typo", "[servers.repos]")
    before = box.tree()
    assert "Nothing was written" in box.run("use", "read", *LAUNCH, "--dry-run", status=0).out
    assert "--force" in box.run("use", "triage", *LAUNCH, "--budget", "1", status=1).out
    assert 'mean "repo"' in box.run("use", "typo", *LAUNCH, "--force", status=1).out
    assert box.tree() == before
    box.run("use", "triage", *LAUNCH, "--budget", "1", "--force", status=0)
    assert applied(box) == ("triage", "launch")


def test_each_way_ends_the_other(box):
    own = box.read()
    box.run("use", "read", status=0)
    assert applied(box) == ("read", "settings")
    assert "Removed the profile" in box.run("use", "triage", *LAUNCH, status=0).out
    assert (applied(box), box.read()) == (("triage", "launch"), own)
    assert "is dropped" in box.run("use", "read", status=0).out
    assert (applied(box), prompt(box)) == (("read", "settings"), "read\n")
    box.run("use", "--off", *LAUNCH, status=0)
    assert (applied(box), box.read(), prompt(box)) == ((None, None), own, "")


def test_the_variable_sets_the_default(box):
    assert "no hook" not in box.run("use", "read", env=HOOKED, status=0).out
    assert applied(box) == ("read", "launch")
    box.run("use", "read", "--via", "settings", env=HOOKED, status=0)
    assert applied(box) == ("read", "settings")
    done = box.run("use", "read", env={"MCPBUDGET_VIA": "lunch"}, status=2)
    assert 'MCPBUDGET_VIA is "lunch"' in done.err


def test_a_shell_without_the_hook_is_told_its_line(box):
    env = {"SHELL": "/usr/bin/fish"}
    for args in (("use", "read", *LAUNCH), ("status",)):
        assert "mcpbudget shell-init fish | source" in box.run(*args, env=env, status=0).out


def test_a_choice_holds_in_subfolders_up_to_a_repository(box):
    box.servers({"wiki": stub("search", "edit")}, USER)
    box.profile("wiki", '[servers.wiki]\ninclude = ["search"]')
    inner = box.write("src/inner/.git", "gitdir: elsewhere").parent
    box.run("use", "wiki", *LAUNCH, cwd=box.path("src"), status=0)
    assert (prompt(box), prompt(box, cwd=box.path("src"))) == ("wiki\n", "wiki\n")
    assert prompt(box, cwd=inner) == ""
    box.run("use", "--off", cwd=box.path("src"), status=0)
    assert prompt(box) == ""


def test_a_choice_in_the_home_folder_holds_only_there(box):
    box.servers({"wiki": stub("search", "edit")}, USER)
    box.write("~/.config/mcpbudget/profiles/wiki.toml", '[servers.wiki]\ninclude = ["search"]')
    box.write("~/.gemini/trustedFolders.json", {str(box.home): "TRUST_FOLDER"})
    notes = box.write("~/notes/today.md", "").parent
    box.path("~/.git").mkdir()
    assert "--via launch" in box.run("use", "wiki", cwd=box.home, status=1).err
    box.run("use", "wiki", *LAUNCH, cwd=box.home, status=0)
    assert box.check(cwd=box.home).loaded == ["mcp_wiki_search"]
    assert prompt(box, cwd=notes) == ""
    box.run("use", "--off", cwd=box.home, status=0)
    assert prompt(box, cwd=box.home) == ""


def test_a_switch_in_a_subfolder_says_that_it_made_a_file(box):
    box.servers({"wiki": stub("search")}, USER)
    box.profile("none", "")
    assert "That file is new" in box.run("use", "none", cwd=box.path("src"), status=0).out


def test_a_switch_above_is_named_and_can_be_ended_from_a_subfolder(box):
    own = box.read()
    box.run("use", "read", status=0)
    assert "In this subfolder" in box.run("status", cwd=box.path("src")).out
    assert prompt(box, cwd=box.path("src")) == "read\n"
    box.run("use", "--off", cwd=box.path("src"), status=0)
    assert box.read() == own


@needs_git
def test_a_switch_of_a_tracked_file_names_the_other_way(box):
    git(box, "init")
    assert "Git tracks" not in box.run("use", "read", status=0).out
    box.run("use", "--off", status=0)
    git(box, "add", SETTINGS)
    git(box, "config", "core.fsmonitor", "touch started #")
    assert "Git tracks that file; --via launch" in box.run("use", "read", status=0).out
    assert not box.path("started").exists()


@pytest.mark.parametrize(
    ("record", "said"),
    [
        ("{", "damaged"),
        ({"version": 1, "profile": "$(id)"}, "damaged"),
        ({"version": 1, "profile": "a%n"}, "damaged"),
        ({"version": 3}, "newer format"),
    ],
)
def test_a_record_that_cannot_be_read_is_an_error_with_a_way_out(box, record, said):
    box.run("use", "read", *LAUNCH, status=0)
    box.write(str(choice_file(box)), record)
    assert said in box.run("check", status=2).err
    assert prompt(box) == ""
    box.run("use", "--off", status=0)
    assert applied(box) == (None, None)


def test_a_chosen_profile_that_is_gone_is_explained(box):
    box.run("use", "read", *LAUNCH, status=0)
    box.path("profiles/read.toml").unlink()
    assert "last applied" in box.run("status", status=0).out
    box.run("use", "triage", *LAUNCH, status=0)


def test_status_as_text(box, snapshot):
    reports = [box.run("status", status=0).out]
    for args in (("read",), ("triage", *LAUNCH)):
        box.run("use", *args, status=0)
        reports.append(box.run("status", env=HOOKED, status=0).out)
    snapshot("status", "\n".join(reports).replace(str(box.work), "PROJECT"))


@posix
def test_bare_use_is_status_on_a_terminal_only(box):
    done = box.in_terminal("use")
    assert (done.status, done.out) == (0, box.in_terminal("status").out)
    box.run("use", status=2)


def test_the_prompt_tells_apart_profiles_that_write_the_same(box):
    box.profile("same", box.read("profiles/read.toml"))
    for name in ("read", "same", "read"):
        box.run("use", name, status=0)
        assert prompt(box) == f"{name}\n"


def test_the_prompt_shows_no_switch_that_was_replaced(box):
    own = box.read()
    box.run("use", "read", status=0)
    box.write(SETTINGS, own)
    assert prompt(box) == ""


@pytest.mark.parametrize("via", ["launch", "settings"])
def test_the_prompt_loads_nothing_heavy(box, via):
    box.run("use", "read", "--via", via, status=0)
    program = (
        "import sys; at_start = set(sys.modules); "
        "from mcpbudget.commands import run_mcpbudget; run_mcpbudget(); "
        "print(*sys.modules.keys() - at_start)"
    )
    command = [sys.executable, "-c", program, "status", "--prompt"]
    name, *modules = os.fsdecode(
        subprocess.check_output(command, cwd=box.work, env=box.env)
    ).split()
    assert name == "read"
    assert not {"typer", "dataclasses", "pathlib", "mcpbudget.project"} & set(modules)
