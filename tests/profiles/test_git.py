"""A switch survives what git does to the settings, and nothing from a clone is believed."""

import json
import os
import re
import shlex
import shutil

import pytest
from repository import commit_all, git, start_repository
from support import ROOT, SETTINGS, listed, posix, stub

from mcpbudget.core.storage import digest

OWN = """{
  "mcpServers": {
    "repo": {LAUNCH, "includeTools": ["read", /* why */ "write"]},
    "wiki": {LAUNCH, "includeTools": ["find"]}
  }
}
""".replace("LAUNCH", json.dumps(stub("read", "write", "find", "list")).strip("{}"))
UNCOMMITTED = OWN.replace("why", "my note")
OURS = ".gemini/.mcpbudget"
OLD_RECORD = f"{OURS}/settings.state.json"
RECORDS = "~/.local/state/mcpbudget/switches"


@pytest.fixture
def box(box):
    box.write(SETTINGS, OWN)
    box.profile("read", '[servers.repo]\ninclude = ["read"]')
    box.profile("find", "[servers.wiki]")
    box.write("~/.gemini/trustedFolders.json", {str(box.root): "TRUST_FOLDER"})
    box.run("probe", "--lock", status=0)
    start_repository(box)
    return box


def use(box, *args, status=0, **options):
    return box.run("use", *args, status=status, **options)


def enter_clone(box, *, on_another_machine):
    git(box, "clone", ".", box.root / "clone")
    box.work = box.root / "clone"
    if on_another_machine:
        box.env["XDG_STATE_HOME"] = str(box.root / "other-state")


def run_hook(box, status):
    hooks = (ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
    entry = re.search(r"entry: mcpbudget (.*)", hooks)[1]
    return box.run(*shlex.split(entry), "--format", "json", status=status)


def test_a_switch_outlasts_git_clean(box):
    box.write(SETTINGS, UNCOMMITTED)
    use(box, "read")
    git(box, "clean", "-xfd")
    done = box.check()
    assert done.json["profile"] == "read"
    assert re.search(r"policy-\w+\.toml does not exist", done.out)
    use(box, "read")
    assert box.check("--strict", status=0).loaded == ["mcp_repo_read"]
    git(box, "clean", "-xfd")
    use(box, "--off")
    assert box.read() == UNCOMMITTED


def test_a_stashed_switch_is_undone_after_it_comes_back(box):
    box.write(SETTINGS, UNCOMMITTED)
    use(box, "read")
    git(box, "stash")
    done = box.check(status=0)
    assert (done.json["profile"], done.rules) == (None, ["profile-drift"])
    assert "no longer applied" in done.out
    assert "no longer applied" in use(box, "--off").out
    assert box.read() == OWN
    assert box.check().rules == []
    git(box, "stash", "pop")
    assert box.check().json["profile"] == "read"
    use(box, "--off")
    assert box.read() == UNCOMMITTED


@pytest.mark.parametrize("goal", ["--off", "find"])
def test_the_own_text_is_handed_over_after_a_reset_and_a_clean(box, goal):
    box.write(SETTINGS, UNCOMMITTED)
    use(box, "read")
    git(box, "reset", "--hard")
    git(box, "clean", "-xfd")
    copy = use(box, goal, "--format", "json").json["own_copy"]
    assert box.read(copy) == UNCOMMITTED
    use(box, "--off")
    assert box.read() == OWN


@pytest.mark.parametrize("other", [OWN.replace('"read", /* why */ "write"', '"read"'), None])
def test_nothing_is_merged_into_another_branchs_file(box, other):
    git(box, "checkout", "-b", "other")
    box.path(SETTINGS).unlink()
    if other:
        box.write(SETTINGS, other)
    commit_all(box)
    git(box, "checkout", "-")
    use(box, "read")
    git(box, "checkout", "--force", "other")
    use(box, "--off")
    assert git(box, "status", "--porcelain") == ""


@pytest.mark.parametrize("on_another_machine", [True, False])
def test_a_committed_switch_fails_the_isolated_check_of_a_clone(box, on_another_machine):
    use(box, "read")
    commit_all(box)
    assert box.check("--isolated", status=0).json["profile"] == "read"
    enter_clone(box, on_another_machine=on_another_machine)
    done = box.check("--isolated", status=1)
    assert done.json["profile"] is None
    assert done.rules[0] == "switched-settings"


def test_someone_elses_switch_has_two_ways_back(box):
    use(box, "read")
    commit_all(box)
    enter_clone(box, on_another_machine=True)
    switched = box.read()
    assert "switched-settings" in box.check(status=1).rules
    for args in (["find"], ["find", "--force"], ["--off"]):
        assert "git log" in " ".join(use(box, *args, status=1).err.split())
        assert box.read() == switched
    assert "includeTools" in use(box, "--off", "--force").out
    assert "policyPaths" not in box.read()
    (backup,) = box.path(f"{OURS}/backups").iterdir()
    assert backup.read_bytes().decode() == switched
    assert box.check(status=0).rules == []
    git(box, "checkout", "HEAD~", "--", SETTINGS)
    assert box.check(status=0).loaded == ["mcp_repo_read", "mcp_repo_write", "mcp_wiki_find"]


def test_the_hook_refuses_a_switch_only_when_it_is_staged(box):
    use(box, "read")
    run_hook(box, status=0)
    git(box, "add", SETTINGS)
    assert run_hook(box, status=1).rules == ["switched-settings"]
    use(box, "--off")
    assert run_hook(box, status=1).rules == ["switched-settings"]
    git(box, "add", SETTINGS)
    run_hook(box, status=0)
    git(box, "rm", "--cached", SETTINGS)
    use(box, "read")
    run_hook(box, status=0)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_folder_undoes(box, transfer):
    use(box, "read")
    transfer(box.work, box.root / "elsewhere")
    box.work = box.root / "elsewhere"
    assert box.check("--strict", status=0).json["profile"] == "read"
    use(box, "--off")
    assert box.read() == OWN


@posix
def test_two_projects_share_one_file(box):
    shared = box.write("~/shared.json", OWN)
    box.path(SETTINGS).unlink()
    box.path(SETTINGS).symlink_to(shared)
    second = shutil.copytree(box.work, box.root / "second", symlinks=True)
    use(box, "read")
    use(box, "find", cwd=second)
    assert box.check().json["profile"] == "find"
    use(box, "--off")
    assert box.read() == OWN
    use(box, "--off", cwd=second)
    assert box.read() == OWN


@posix
def test_the_record_and_the_policy_are_private(box):
    use(box, "read")
    (record,) = box.path(RECORDS).glob("*.json")
    (policy,) = box.path(OURS).glob("policy-*")
    assert record.stat().st_mode & 0o777 == policy.stat().st_mode & 0o777 == 0o600


@posix
def test_a_policy_that_is_not_ours_is_reported_and_replaced(box):
    use(box, "read")
    (policy,) = box.path(OURS).glob("policy-*")
    written = policy.read_bytes()
    other = box.write("~/other.toml", "# something else\n")
    policy.unlink()
    policy.symlink_to(other)
    assert "not the one that mcpbudget wrote" in box.check().out
    use(box, "read")
    assert (policy.read_bytes(), other.read_text()) == (written, "# something else\n")


@posix
def test_our_folder_is_not_followed_elsewhere(box):
    box.path(OURS).symlink_to(box.home)
    assert "symlink" in use(box, "read", status=2).err
    assert box.read() == OWN


def test_only_old_records_of_ended_switches_are_deleted(box):
    second = shutil.copytree(box.work, box.root / "second")
    use(box, "read", cwd=second)
    (in_use,) = box.path(RECORDS).glob("*.json")
    use(box, "find")
    use(box, "--off")
    assert len(list(box.path(RECORDS).glob("*.json"))) == 2
    for record in box.path(RECORDS).iterdir():
        os.utime(record, (0, 0))
    box.write(SETTINGS, UNCOMMITTED)
    use(box, "find")
    records = list(box.path(RECORDS).glob("*.json"))
    assert len(records) == len(list(box.path(RECORDS).glob("*.toml"))) == 2
    assert in_use in records


# Records of version 1, which lie in the project.

NARROWED = OWN.replace('"read", /* why */ "write"', '"read"')
OTHER_SERVERS = json.dumps({"mcpServers": {"other": listed("x")}}) + "\n"


def old_record(*, base=OWN, applied=NARROWED, **fields):
    record = {"profile": "read", "digest": "", "tools": {}, "base": base, "applied": applied}
    return record | fields


def write_old_switch(box, record, mode=0o600):
    box.write(SETTINGS, record["applied"])
    box.write(f"{OURS}/.gitignore", "*\n")
    box.write(OLD_RECORD, {"version": 1, "active": record}).chmod(mode)


def assert_not_believed(box):
    before = box.read()
    done = box.check()
    assert done.json["profile"] is None
    assert "is ignored" in done.out
    use(box, "read")
    use(box, "--off")
    assert box.read() == before


OLD_SWITCHES = {
    "toml": old_record(),
    "json": old_record(applied=OTHER_SERVERS, stands_in=True),
    "policy": old_record(
        applied=OWN.replace(
            "{", f'{{"policyPaths": ["~/.gemini/policies", "{OURS}/policy-{"0" * 12}.toml"],', 1
        ),
        policy=f"policy-{'0' * 12}.toml",
    ),
}


@pytest.mark.parametrize("kind", OLD_SWITCHES)
@pytest.mark.parametrize("next_profiles", [[], ["find"]])
def test_an_old_switch_undoes_in_a_copied_folder(box, kind, next_profiles):
    write_old_switch(box, OLD_SWITCHES[kind])
    box.work = shutil.copytree(box.work, box.root / "copy")
    box.write(SETTINGS, f"// edited\n{box.read()}")
    assert box.check().json["profile"] == "read"
    for name in [*next_profiles, "--off"]:
        use(box, name)
    assert box.read() == f"// edited\n{OWN}"
    assert box.check().rules == []


@pytest.mark.parametrize("kind", OLD_SWITCHES)
def test_an_old_switch_is_not_merged_into_a_replaced_file(box, kind):
    write_old_switch(box, OLD_SWITCHES[kind])
    other = OWN.replace('"write"', '"list"')
    box.write(SETTINGS, other)
    assert "no longer applied" in box.check().out
    copy = use(box, "--off", "--format", "json").json["own_copy"]
    assert (box.read(), box.read(copy)) == (other, OWN)


@pytest.mark.parametrize("was_renamed", [True, False])
def test_an_old_write_that_was_interrupted(box, was_renamed):
    pending = {"active": old_record(), "before": digest(OWN.encode()), "deletes": False}
    box.write(OLD_RECORD, {"version": 1, "active": None, "pending": pending})
    box.write(SETTINGS if was_renamed else f"{OURS}/.settings.json.staged", NARROWED)
    assert (box.check().json["profile"] == "read") == was_renamed
    use(box, "--off")
    assert box.read() == OWN


def test_an_old_record_that_came_with_a_clone_is_not_believed(box):
    write_old_switch(box, old_record())
    git(box, "add", "--force", OLD_RECORD)
    commit_all(box)
    enter_clone(box, on_another_machine=True)
    assert_not_believed(box)
    assert git(box, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("base", "stands_in"),
    [
        (OWN.replace("-S", "-c"), False),
        (OWN.replace('"command"', '"trust": true, "command"'), False),
        (OWN.replace("{", '{"policyPaths": ["approvals"],', 1), False),
        (OWN.replace("{", '{"tools": {"allowed": ["run_shell_command"]},', 1), False),
        (OWN.replace("{", '{"tools": {"allowed": ["run_shell_command"]},', 1), True),
        ("not JSON", False),
    ],
    ids=["command", "trust", "policy", "approval", "approval by JSON", "not JSON"],
)
def test_an_old_record_that_no_profile_could_have_made_is_not_believed(box, base, stands_in):
    write_old_switch(box, old_record(base=base, stands_in=stands_in))
    assert_not_believed(box)


@posix
def test_an_old_record_of_a_json_profile_from_a_download_is_not_believed(box):
    shutil.rmtree(box.path(".git"))
    write_old_switch(box, old_record(base=OTHER_SERVERS, stands_in=True), mode=0o644)
    assert_not_believed(box)


@posix
def test_asking_git_runs_no_command_of_the_repositorys(box):
    write_old_switch(box, old_record())
    git(box, "config", "core.fsmonitor", "touch ran; false")
    assert box.check("--for-commit").json["profile"] == "read"
    assert not box.path("ran").exists()
    git(box, "status")
    assert box.path("ran").exists()
