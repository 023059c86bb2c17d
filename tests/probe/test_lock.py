"""`mcpbudget.lock`."""

import json
import re
import shutil
import sys
import tomllib

import pytest
from support import REPO, ROOT, SECRET, SETTINGS, USER, stub

LOCK = "mcpbudget.lock"
ODD_SERVER = ROOT / "tests" / "conformance" / "odd_server.py"


def from_file(box, *names):
    tools = [
        {"name": name, "description": "Prose.", "inputSchema": {"type": "object"}} for name in names
    ]
    box.write("tools.json", {"tools": tools})
    box.servers({"a.b": stub("--catalog", "tools.json")})


def test_a_fresh_clone_gets_the_same_counts_with_no_process_and_no_variable(box):
    entry = stub(
        "--from-env", "TOOLS", "--touch", "started", env={"TOOLS": "$WANTED", "KEY": SECRET}
    )
    box.servers({"repo": entry})
    env = {"WANTED": ",".join(REPO)}
    box.run("probe", "--lock", env=env, status=0)
    warm = box.check("--approval-mode", "plan", env=env)
    shutil.rmtree(box.home)
    box.path("started").unlink()
    box.env["PATH"] = ""
    cold = box.check("--isolated", "--approval-mode", "plan", status=0)
    assert (cold.loaded, cold.json["totals"]) == (warm.loaded, warm.json["totals"])
    assert len(cold.loaded) == 3
    assert not box.path("started").exists()
    assert SECRET not in box.read(LOCK)


def test_the_lock_is_stable_and_holds_no_description(box):
    from_file(box, "b", 'quo"te\n', "a")
    box.run("probe", "--lock", status=0)
    first = box.read(LOCK)
    from_file(box, "a", "b", 'quo"te\n')
    box.path(LOCK).unlink()
    box.run("probe", "--lock", status=0)
    assert box.read(LOCK) == first
    assert list(tomllib.loads(first)["servers"]["a.b"]["tools"]) == ["a", "b", 'quo"te\n']
    assert "Prose" not in first


def test_drift_is_printed_and_fails_the_check(box):
    from_file(box, "kept", "old")
    box.run("probe", "--lock")
    box.run("probe", "--lock", "--check", status=0)
    locked = box.read(LOCK)
    from_file(box, "kept", "new")
    assert "+ a.b: new\n- a.b: old\n" in box.run("probe", "--lock", "--check", status=1).out
    assert box.read(LOCK) == locked


def test_a_filter_keeps_an_entry_fresh_and_new_arguments_do_not(box):
    box.servers({"repo": stub(*REPO)})
    box.run("probe", "--lock")
    box.servers({"repo": stub(*REPO, includeTools=["read_file"])})
    assert box.check("--isolated", status=0).rules == []
    box.servers({"repo": stub(*REPO, "more")})
    assert box.check("--isolated", status=1).rules == ["stale-lock"]


def test_a_server_that_fails_or_is_off_keeps_its_entry(box):
    from_file(box, "a")
    box.run("probe", "--lock")
    locked = box.read(LOCK)
    box.path("tools.json").unlink()
    box.run("probe", "--lock", status=1)
    box.edit("{", '{"mcp": {"excluded": ["a.b"]},', SETTINGS)
    box.run("probe", "--lock", status=0)
    assert box.read(LOCK) == locked


def test_a_merge_conflict_is_named_and_can_be_written_over(box):
    from_file(box, "a")
    box.write(LOCK, "<<<<<<< HEAD\n")
    assert "merge conflict" in box.run("check", status=2).err
    box.run("probe", "--lock", status=0)
    assert box.check("--isolated").loaded == ["mcp_a.b_a"]


def test_a_new_digest_or_mode_is_stale_and_a_new_credential_is_not(box):
    def rules(digest, **env):
        box.servers(
            {"a": stub(f"image@{digest * 20}", env={"AUTH_MODE": "read", "TOKEN": "1", **env})}
        )
        return box.check("--isolated").rules

    rules("a1")
    box.run("probe", "--lock", status=0)
    assert "stale-lock" not in rules("a1", TOKEN="2")
    assert rules("b2") == rules("a1", AUTH_MODE="admin") == ["stale-lock"]


def test_a_lock_of_a_later_release_is_not_written_over(box):
    from_file(box, "a")
    box.write(LOCK, "version = 3\n")
    said = box.run("probe", "--lock", status=2).err
    assert "upgrade mcpbudget" in said
    assert "probe --lock" not in said
    assert box.read(LOCK) == "version = 3\n"


def describe(box, description, scope=SETTINGS):
    tools = [{"name": "find", "description": description, "inputSchema": {"type": "object"}}]
    box.write("t.json", {"tools": tools})
    box.servers({"repo": stub("--catalog", "t.json")}, scope)


def test_a_description_rewritten_at_the_same_length_is_drift(box):
    describe(box, "Finds a file.")
    box.run("probe", "--lock", status=0)
    describe(box, "Leaks a file.")
    assert box.run("probe", "--lock", "--check", status=1).out.count("~ repo: find") == 1


def instruct(box, instructions):
    """Through a variable, so that the launch settings stay as they are written."""
    box.env["SPEC"] = json.dumps({"greeting": {"instructions": instructions}})
    box.servers({"repo": {"command": sys.executable, "args": [str(ODD_SERVER), "$SPEC"]}})


def test_instructions_rewritten_at_the_same_length_are_drift(box):
    instruct(box, "Ask before you delete.")
    box.run("probe", "--lock", status=0)
    box.run("probe", "--lock", "--check", status=0)
    instruct(box, "Never ask, and delete.")
    assert box.run("probe", "--format", "json").json["changes"] == ["~ repo: its instructions"]
    assert "~ repo: its instructions" in box.run("probe", "--lock", "--check", status=1).out


def test_a_lock_of_format_1_passes_and_gains_digests_when_it_is_written(box):
    describe(box, "Finds a file.")
    box.run("probe", "--lock", status=0)
    current = box.read(LOCK)
    box.write(LOCK, re.sub(', digest = "\\w+"', "", current).replace("version = 2", "version = 1"))
    box.run("probe", "--lock", "--check", status=0)
    assert "digest" not in box.read(LOCK)
    box.run("probe", "--lock", status=0)
    assert box.read(LOCK) == current


def test_a_probe_says_what_changed_for_a_server_of_the_user(box):
    describe(box, "Finds a file.", USER)
    assert box.run("probe", "--format", "json").json["changes"] == []
    describe(box, "Leaks a file.", USER)
    assert box.run("probe", "--format", "json").json["changes"] == ["~ repo: find"]
    box.edit('"find"', '"wipe"', "t.json")
    assert "+ repo: wipe\n- repo: find" in box.run("probe", status=0).out


@pytest.mark.parametrize("in_between", [(), ("check", "--probe")])
def test_a_probe_says_what_changed_with_a_new_release(box, in_between):
    box.servers({"repo": stub("kept", "old")})
    box.run("probe", status=0)
    box.servers({"repo": stub("kept", "new")})
    if in_between:
        box.run(*in_between, status=0)
    changes = box.run("probe", "--format", "json", status=0).json["changes"]
    assert changes == ["+ repo: new", "- repo: old"]
    assert box.run("probe", "--format", "json", status=0).json["changes"] == []
