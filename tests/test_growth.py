"""Work grows in step with the input. It is counted in calls, so the machine's load is no matter."""

import cProfile
import json
import pstats
import random

import pytest
from support import SETTINGS

from mcpbudget.checks import fixing
from mcpbudget.checks.profiles import check_profile, summarize_profiles
from mcpbudget.gemini.setup import load
from mcpbudget.profiles.current import named_profile
from mcpbudget.profiles.store import Snapshot, Switch
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Limits, open_project

TOOLS = ["read_file", "write_file", "list_files"]
MISTAKES = [
    {},
    {"includeTools": ["raed_file"]},
    {"includeTools": ["*"]},
    {"includeTools": ["read_*", "mcp_s1_write_file", "Read_File"]},
    {"includeTools": "read_file, list_files"},
    {"excludeTools": ["Write_File", "list_*"]},
    {"disabledTools": ["write_file"]},
    {"disabledTools": ["wirte_file"], "includeTools": ["read_file"]},
    {"disabled": True, "includeTools": ["raed_file"]},
    {"disabled": False},
    {"type": "local", "autoApprove": []},
]


@pytest.fixture
def project_with(box):
    """Makes a project of servers that all have one launch line, and so one catalog."""
    dump = box.write(
        "dump.json", [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
    )
    box.servers({"s": {"command": "x"}})
    box.run("probe", "s", "--from", dump, status=0)

    def project(entries, replace=("", "")):
        servers = {name: {"command": "x", **entry} for name, entry in entries.items()}
        box.write(SETTINGS, json.dumps({"mcpServers": servers}, indent=2).replace(*replace))
        return open_project(box.path("."), env=box.env)

    return project


def calls(function, *arguments, **options):
    profile = cProfile.Profile()
    profile.runcall(function, *arguments, **options)
    return pstats.Stats(profile).total_calls


def assert_linear(work, size=30):
    work(2)  # imports and schemas are loaded once
    assert work(4 * size) <= 5 * work(size)


@pytest.mark.parametrize(
    ("name", "entry", "replace"),
    [
        ("s{}", {}, ("", "")),
        ("s{}", {"includeTools": ["raed_file"]}, ("", "")),
        ("s{}", {"disabledTools": ["write_file"], "disabled": False}, ("", "")),
        ("s_{}", {"includeTools": TOOLS}, ("", "")),
        ("s{}", {"includeTools": TOOLS}, ("]", "],")),
    ],
    ids=["pins", "typos", "keys", "renames", "commas"],
)
def test_fixing_every_server(project_with, name, entry, replace):
    def work(size):
        project = project_with({name.format(number): entry for number in range(size)}, replace)
        fixes = fixing.find_fixes(project, Limits(budget=1000), unsafe=True)
        assert fixes.applied and not fixes.skipped
        return calls(fixing.find_fixes, project, Limits(budget=1000), unsafe=True)

    assert_linear(work, size=8)


def test_a_profile_that_names_every_server(box, project_with):
    def work(size):
        project = project_with({f"s{number}": {"disabled": False} for number in range(size)})
        tables = [f'[servers.s{number}]\ninclude = ["read_file"]\n' for number in range(size)]
        box.profile("p", "".join(tables))
        return calls(check_profile, project, named_profile(project, "p"), Limits())

    assert_linear(work)


def test_profiles_list_their_folder_once(box, project_with, monkeypatch):
    project = project_with({"s": {}})
    listed = []
    children = project.files.children
    monkeypatch.setattr(
        project.files, "children", lambda path: listed.append(path) or children(path)
    )
    box.profile("base", "[servers.s]")
    for number in range(5):
        box.profile(f"p{number}", 'extends = "base"')
    summaries = summarize_profiles(project, Limits())
    assert [len(summary.result.prediction.loaded) for summary in summaries] == [3] * 6
    assert listed.count(project.config.profile_folders[0]) == 1


def test_undoing_a_switch_after_an_edit_in_every_server(tmp_path):
    def work(size):
        def text(entry):
            return json.dumps({"mcpServers": {f"s{number}": entry for number in range(size)}})

        applied = text({"command": "x", "includeTools": ["a"]})
        switch = Switch(
            profile="p", digest="", tools={}, base=text({"command": "x"}), applied=applied
        )
        snapshot = Snapshot(applied.replace('"x"', '"y"').encode(), switch)
        assert own_settings(tmp_path, snapshot).data.decode() == text({"command": "y"})
        return calls(own_settings, tmp_path, snapshot)

    assert_linear(work, size=200)


def test_the_setup_is_loaded_once_for_each_set_of_files(box, project_with, monkeypatch):
    project = project_with({"s": {}})
    box.profile("p", '[servers.s]\ninclude = ["read_file"]')
    loads = []
    monkeypatch.setattr("mcpbudget.project.load", lambda *args: loads.append(1) or load(*args))
    project = project.reopened()
    check_profile(project, named_profile(project, "p"), Limits())
    assert len(loads) == 2


def test_profiles_cost_what_they_name(box, project_with):
    def work(size):
        project = project_with({f"s{number}": {} for number in range(size)})
        for number in range(size):
            box.profile(f"p{number}", f'[servers.s{number}]\ninclude = ["read_file"]')
        for summary in list(summarize_profiles(project, Limits()))[:3]:
            whole = check_profile(project, summary.profile, Limits())
            assert (summary.result.ok, summary.result.prediction.tokens) == (
                whole.ok,
                whole.prediction.tokens,
            )
        return calls(lambda: list(summarize_profiles(project, Limits())))

    assert_linear(work, size=10)


def assert_batches_change_nothing(project, budget, monkeypatch):
    together = fixing.find_fixes(project, Limits(budget=budget), unsafe=True)
    with monkeypatch.context() as patch:
        patch.setattr(fixing, "_LARGEST_BATCH", 1)
        singly = fixing.find_fixes(project, Limits(budget=budget), unsafe=True)
    assert (together.new, together.skipped) == (singly.new, singly.skipped)
    # A finding that one fix reveals waits for the end of its batch, so the order may differ.
    summaries = sorted(fix.summary for fix in together.applied)
    assert summaries == sorted(fix.summary for fix in singly.applied)
    return together


def random_entries(rng):
    names = rng.sample(["s1", "s2", "s3", "s4", "a_b", "a__b", "a_c"], 5)
    return {name: rng.choice(MISTAKES) for name in names}


def test_batches_give_what_one_fix_at_a_time_gives(project_with, monkeypatch):
    rng = random.Random(1)
    for _ in range(15):
        assert_batches_change_nothing(project_with(random_entries(rng)), 100, monkeypatch)


def test_on_a_tight_budget_batches_keep_within_it_and_leave_no_sound_fix(project_with):
    rng = random.Random(2)
    skipped = 0
    for _ in range(15):
        project = project_with(random_entries(rng))
        budget = len(project.predict().loaded)
        fixes = fixing.find_fixes(project, Limits(budget=budget), unsafe=True)
        fixed = project.changed(fixes.new)
        assert len(fixed.predict().loaded) <= budget
        assert not fixing.find_fixes(fixed, Limits(budget=budget), unsafe=True).applied
        skipped += len(fixes.skipped)
    assert skipped >= 3


def test_one_fix_does_not_spend_the_room_that_another_makes(project_with, monkeypatch):
    entries = {"a": {"excludeTools": ["*_file"]}, "b": {"includeTools": ["*d_file", "w*"]}}
    fixes = assert_batches_change_nothing(project_with(entries), 2, monkeypatch)
    assert list(fixes.skipped.values()) == ["it would cause over-budget"]
