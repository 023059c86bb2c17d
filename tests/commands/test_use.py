"""Switching to a profile and back."""

import json
import shutil
import subprocess
import tomllib

import pytest
from support import (
    MCPBUDGET,
    REPO,
    SECRET,
    SETTINGS,
    SYSTEM,
    TRACKER,
    USER,
    as_root,
    listed,
    posix,
    stub,
)

from mcpbudget.syntax.jsonc import parse_text

OWN = (
    '// team settings\r\n{\r\n\t"ui": {"theme": "$THEME"}, /* mine */\r\n\t"mcpServers": {\r\n'
    f'\t\t"repo": {json.dumps(stub(*REPO))}, // code\r\n'
    f'\t\t"wiki": {json.dumps(stub("search", "edit", includeTools=["search"]))}\r\n'
    "\t}\r\n}"
)
REVIEW = ["mcp_repo_list_commits", "mcp_repo_read_file", "mcp_tracker_get_issue"]


@pytest.fixture
def box(box):
    box.write(SETTINGS, OWN)
    box.servers({"tracker": stub(*TRACKER, env={"TOKEN": SECRET})}, USER)
    box.profile(
        "review",
        'budget = 3\n[servers.repo]\nread_only = true\nexclude = ["search_*"]\n'
        '[servers.tracker]\ninclude = ["get_*"]\n',
    )
    box.profile("write", '[servers.wiki]\ninclude = ["edit"]\n')
    return box


def settings_of(box):
    return parse_text(box.read()).root.value


def refused(box, name, *args):
    """What `use` says when it refuses. It must write nothing."""
    before = box.tree(box.work)
    done = box.run("use", name, *args, status=1)
    assert box.tree(box.work) == before
    return done.text


def test_a_switch_narrows_every_origin_and_off_restores_the_bytes(box, snapshot):
    box.run("probe")
    user = box.read(USER)
    snapshot("use", box.run("use", "review", status=0).out)
    done = box.check(status=0)
    assert done.loaded == REVIEW
    assert done.json["profile"] == "review"
    assert done.json["budget"]["tools"] == 3
    assert "\n" not in box.read().replace("\r\n", "")
    for kept in ("// team settings", "$THEME", "// code"):
        assert kept in box.read()
    for data, _ in box.tree(box.work).values():
        assert SECRET.encode() not in data
    assert box.read(".gemini/.mcpbudget/.gitignore") == "*\n"
    box.run("use", "--off", status=0)
    assert (box.read(), box.read(USER)) == (OWN, user)
    assert "No profile is active" in box.run("use", "--off", status=0).out


def test_each_switch_starts_from_the_own_settings_and_a_repeat_writes_nothing(box):
    box.run("use", "write", status=0)
    direct = box.read()
    box.run("use", "review", status=0)
    box.run("use", "write", status=0)
    assert (box.read(), box.check().loaded) == (direct, ["mcp_wiki_edit"])
    before = box.tree()
    assert "Already using" in box.run("use", "write", status=0).out
    assert box.tree() == before


def test_a_dry_run_shows_the_diff_only(box):
    before = box.tree(box.work)
    out = box.run("use", "review", "--dry-run", status=0).out
    assert '+        "excluded": ["wiki"]' in out
    assert "mcp_tracker_close_issue" in out
    assert box.tree(box.work) == before


def test_a_project_without_settings_ends_without(box):
    box.path(SETTINGS).unlink()
    box.profile("none", "")
    box.run("use", "none", status=0)
    assert box.check(status=0).loaded == []
    box.run("use", "--off", status=0)
    assert not box.path(SETTINGS).exists()


@pytest.mark.parametrize(
    ("profile", "said"),
    [
        ("[servers.repos]", 'did you mean "repo"'),
        ('[servers.repo]\ninclude = ["read_fle"]', 'did you mean "read_file"'),
        ('[servers.repo]\nexclude = ["delete_brnch"]', 'did you mean "delete_branch"'),
        ("[servers.wiki]\nread_only = true", "marks none"),
        ("budget = 1\n[servers.repo]", "over the budget"),
        ("max_tokens = 10\n[servers.repo]", "tokens, over the budget"),
    ],
)
def test_a_refusal_writes_nothing(box, profile, said):
    box.profile("bad", profile)
    assert said in refused(box, "bad")


def test_force_overrides_the_budget_only(box):
    box.profile("bad", "[servers.repos]")
    refused(box, "bad", "--force")
    refused(box, "review", "--budget", "1")
    box.run("use", "review", "--budget", "1", "--force", status=0)


def test_an_overrun_points_at_the_budget_or_else_at_the_heaviest_server(box):
    box.profile("all", "# everything\n[servers.wiki]\n[servers.repo]\n")
    assert "all.toml:3:" in refused(box, "all", "--budget", "1")
    box.profile("all", "# everything\nbudget = 1\n[servers.repo]\n")
    assert "all.toml:2:" in refused(box, "all")


def test_collisions_and_failed_servers_are_refused(box):
    box.servers({"a": stub("b_c"), "a_b": stub("c"), "gone": {"command": "gone"}})
    box.profile("both", "[servers.a]\n[servers.a_b]")
    box.profile("gone", "[servers.gone]")
    assert "name-collision" in refused(box, "both")
    assert "probe-failed" in refused(box, "gone")


def test_a_profile_never_loosens_or_approves(box):
    box.profile("more", '[servers.repo]\ninclude = ["read_file", "delete_branch"]')
    box.servers({"repo": stub(*REPO, excludeTools=["delete_branch"])})
    assert "excludeTools" in refused(box, "more", "--force")
    box.servers({"repo": stub(*REPO, includeTools=["read_file"], trust=True)})
    assert "without confirmation" in refused(box, "more", "--force")


def test_the_users_policies_stay_in_force(box):
    rule = '[[rule]]\ntoolName = "mcp_repo_read_file"\ndecision = "deny"\npriority = 1\n'
    box.write("~/.gemini/policies/mine.toml", rule)
    box.run("use", "review", status=0)
    assert box.check().loaded == ["mcp_repo_list_commits", "mcp_tracker_get_issue"]


@as_root
def test_a_system_setting_that_wins_is_a_refusal(box):
    box.write(SYSTEM, {"mcp": {"excluded": ["repo"]}})
    assert "system/settings.json" in refused(box, "review")


def test_the_home_folder_is_never_written(box):
    box.write("~/profiles/none.toml", "")
    before = box.tree()
    assert "mcpbudget run none" in box.run("use", "none", cwd=box.home, status=1).err
    assert box.tree() == before


def test_an_undecided_folder_is_not_probed_unasked(box):
    box.trust(None)
    box.servers({"repo": stub(*REPO, "--touch", "started"), "wiki": listed("search")})
    box.profile("glob", '[servers.repo]\ninclude = ["read_*"]')
    box.run("use", "glob", status=2)
    assert not box.path("started").exists()
    box.run("use", "write", status=0)  # whole names need no probe
    box.run("use", "glob", "--trust", status=0)


def test_edits_survive_the_next_switch_and_off(box):
    box.run("use", "review")
    edits = [
        ("$THEME", "dark"),
        ("// code", "// source"),
        ('\t\t"repo"', '\t\t"n": {"url": "u"},\r\n\t\t"repo"'),
    ]
    expected = OWN
    for old, new in edits:
        box.edit(old, new)
        expected = expected.replace(old, new)
    assert "warning" not in box.run("use", "write", status=0).out
    box.run("use", "--off", status=0)
    assert box.read() == expected


def test_an_edit_of_our_value_is_named_and_copied(box):
    box.run("use", "write")
    box.edit('["edit"]', '["edit", "extra"]')
    box.edit('"excluded": [', '"excluded": ["mine", ')
    edited = box.read()
    done = box.run("use", "--off", "--format", "json", status=0).json
    assert done["conflicts"] == ["mcpServers.wiki.includeTools", "mcp.excluded"]
    assert box.read(done["copy"]) == edited
    assert settings_of(box)["mcpServers"]["wiki"]["includeTools"] == ["search", "extra"]
    assert settings_of(box)["mcp"] == {"excluded": ["mine"]}


def test_a_half_written_edit_stops_off_and_loses_nothing(box):
    box.run("use", "write")
    box.edit('"ui"', '"ui')
    before = box.tree(box.work)
    assert f"{SETTINGS}:3" in box.run("use", "--off", status=2).err
    assert box.tree(box.work) == before


def test_a_json_profile_replaces_only_the_servers(box):
    box.servers({"repo": stub(*REPO, excludeTools=["delete_branch"]), "old": listed("a")}, ui={})
    own = box.read()
    profile = {"mcpServers": {"repo": stub(*REPO)}, "mcp": {"excluded": ["tracker"]}, "other": 1}
    box.write("~/.config/mcpbudget/profiles/plain.json", f"\ufeff// mine\n{json.dumps(profile)}")
    box.run("use", "plain", status=0)
    assert list(settings_of(box)) == ["mcpServers", "ui", "mcp", "policyPaths"]
    loaded = box.check().loaded
    assert loaded == ["mcp_repo_list_commits", "mcp_repo_read_file", "mcp_repo_search_code"]
    box.edit('"mcpServers": {', '"mcpServers": {"added": {"url": "u"}, ')
    box.run("use", "--off", status=0)
    own_servers = json.loads(own)["mcpServers"]
    assert settings_of(box)["mcpServers"] == {**own_servers, "added": {"url": "u"}}


def test_a_personal_profile_cannot_copy_a_credential_into_the_project(box):
    profile = {"mcpServers": {"repo": stub(*REPO, env={"TOKEN": SECRET})}}
    box.write("~/.config/mcpbudget/profiles/mine.json", profile)
    assert "credential" in refused(box, "mine")


@posix
def test_a_symlink_and_its_mode_stay(box):
    real = box.write("~/dotfiles/settings.json", OWN)
    real.chmod(0o640)
    box.path(SETTINGS).unlink()
    box.path(SETTINGS).symlink_to(real)
    box.run("use", "write", status=0)
    assert box.path(SETTINGS).is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]
    assert "excluded" in real.read_text()
    real.chmod(0o444)
    assert "read-only" in box.run("use", "--off", status=2).err


def test_a_tool_that_a_server_gains_is_not_sent_and_the_profile_is_the_reason(box):
    def offer(*names):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        box.write("t.json", {"tools": tools})

    box.servers({"tracker": stub("--catalog", "t.json")}, USER)
    offer("get_issue", "close_issue")
    box.run("use", "review", status=0)
    offer("get_issue", "close_issue", "wipe")
    done = box.check("--probe", status=0)
    reasons = {tool["name"]: tool["reason"] for tool in done.json["tools"]}
    assert (done.loaded, reasons["wipe"]) == (REVIEW, "not in profile review")


def test_a_server_that_is_added_later_is_not_sent(box):
    box.run("use", "review", status=0)
    box.servers({"tracker": stub(*TRACKER), "late": stub("wipe")}, USER)
    assert box.check("--probe", "--approval-mode", "yolo", status=0).loaded == REVIEW


def test_a_written_profile_yields_to_what_the_user_decides_later(box):
    box.servers({"tracker": stub(*TRACKER)}, USER, tools={"allowed": ["mcp_tracker_get_issue"]})
    box.run("use", "review", status=0)
    assert box.check("--headless", status=0).loaded == ["mcp_tracker_get_issue"]
    box.servers({"tracker": stub(*TRACKER)}, USER)
    assert box.check("--headless", status=0).loaded == []
    denial = '[[rule]]\ntoolName = "mcp_tracker_get_issue"\ndecision = "deny"\npriority = 0\n'
    box.write("~/.gemini/policies/mine.toml", denial)
    assert box.check("--approval-mode", "yolo", status=0).loaded == REVIEW[:-1]


def test_a_written_profile_stays_written(box):
    box.run("use", "review", "--via", "settings", status=0)
    done = box.run("use", "write", "--format", "json", env={"MCPBUDGET_VIA": "launch"}, status=0)
    assert done.json["via"] == "settings"


@posix
def test_without_its_record_off_offers_the_backup(box):
    own = box.read()
    box.run("use", "review", status=0)
    shutil.rmtree(box.path("~/.local/state"))
    assert ".mcpbudget/backups/" in box.run("use", "--off", status=1).err
    assert box.in_terminal("use", "--off", answer="n\n").status == 1
    (backup,) = box.path(".gemini/.mcpbudget/backups").iterdir()
    backup.chmod(0o644)  # as a checkout would leave it
    assert "backups" not in box.in_terminal("use", "--off", answer="y\n").out
    backup.chmod(0o600)
    assert box.in_terminal("use", "--off", answer="y\n").status == 0
    assert box.read() == own


def test_commands_at_once_behave_as_one_after_the_other(box):
    box.run("probe", status=0)
    box.profile("p", "[servers.repo]\ninclude = []")
    tools = ["search_code", "read_file", "list_commits"]
    commands = [["edit", "p", "--add", tool] for tool in tools]
    commands += [["use", "p", "--via", via] for via in ("launch", "settings")]
    processes = [box.spawn([*MCPBUDGET, *words], stdout=subprocess.DEVNULL) for words in commands]
    assert [process.wait(120) for process in processes] == [0] * len(commands)
    assert box.check(status=0).loaded == sorted(f"mcp_repo_{tool}" for tool in tools)
    assert any(box.home.rglob("choices/*")) != ("policyPaths" in box.read())


def test_an_approval_saved_later_hides_known_tools_and_is_reported_for_future_ones(box):
    box.run("use", "review", status=0)
    saved = '[[rule]]\nmcpName = "tracker"\ntoolName = "*"\ndecision = "allow"\npriority = 950\n'
    box.write("~/.gemini/policies/auto-saved.toml", saved)
    done = box.check(status=1)
    assert (done.loaded, done.rules) == (REVIEW, ["profile-drift"])
    box.run("use", "review", status=0)
    assert box.check(status=0).rules == ["outranked-approval"]


def test_a_profile_that_an_admin_rule_would_beat_is_refused(box):
    rule = '[[rule]]\ntoolName = "mcp_*"\ndecision = "ask_user"\npriority = 1\n'
    admin = box.write("../admin.toml", rule)
    box.servers({"tracker": stub(*TRACKER)}, USER, adminPolicyPaths=[str(admin)])
    said = refused(box, "write", "--force")
    assert "cannot hold" in said
    assert "admin.toml:2" in said


@pytest.mark.parametrize("name", ["../review", "a/b", "/etc/passwd", "revew"])
def test_a_name_must_be_a_profile_in_its_folder(box, name):
    box.write("review.toml", "")
    box.run("use", name, status=2)
    assert box.read() == OWN


def test_profile_files_as_people_save_them(box):
    box.profile("windows", '\ufeff[servers.wiki]\r\ninclude = ["edit"]\r\n')
    box.run("use", "windows", status=0)
    box.profile("typo", "[servers.wiki]\nincldue = []")
    error = box.run("use", "typo", status=2).err
    assert "typo.toml:2:1" in error
    assert 'did you mean "include"' in error


def test_profiles_are_listed_and_checked_without_writing(box, snapshot):
    box.run("probe")
    box.run("use", "write")
    box.profile("broken", "budget = ")
    before = box.tree()
    snapshot("profiles", box.run("profiles", status=0).out + box.run("profiles", "review").out)
    assert box.check("--profile", "review", status=0).loaded == REVIEW
    reports = box.check("--all-profiles", status=1).json["profiles"]
    verdicts = {report["profile"]: report["ok"] for report in reports}
    assert verdicts == {"broken": False, "review": True, "write": True}
    assert box.tree() == before


def test_init_captures_the_setup_and_never_overwrites(box):
    loaded = box.check("--probe").loaded
    box.run("init", status=0)
    assert tomllib.loads(box.read("mcpbudget.toml"))["budget"] == 40
    assert box.check("--profile", "default", status=0).loaded == loaded
    box.profile("default", "# mine")
    before = box.tree()
    box.run("init", "--budget", "3", status=0)
    assert box.tree() == before


def test_trust_in_a_profiles_server_does_not_pass_to_another_of_the_same_name(box):
    box.write("profiles/j.json", {"mcpServers": {"repo": stub("sandbox")}})
    box.run("use", "j", status=0)
    box.edit('"command"', '"trust": true, "command"')
    assert "mcpServers.repo" in box.run("use", "--off", status=0).out
    assert box.read() == OWN


def test_a_server_renamed_under_a_profile_gets_its_own_filter_back(box):
    box.run("use", "write", status=0)
    box.edit('"wiki": {', '"pages": {')
    box.run("use", "--off", status=0)
    assert box.read() == OWN.replace('"wiki"', '"pages"')


def test_init_names_a_server_that_it_leaves_out(box):
    box.servers({"gone": {"command": "gone"}})
    assert "leaves out gone" in box.run("init", "--probe", status=0).out


@pytest.mark.parametrize(
    ("entry", "settings", "approved"),
    [
        ({"trust": True, "includeTools": ["read_file"]}, {}, "repo: read_file"),
        ({}, {"mcp": {"allowed": ["repo"]}}, "delete_branch and every tool that it adds later"),
        ({}, {"mcp": {"autoAllowInHeadless": True}}, "repo: search_code"),
    ],
)
def test_a_json_profile_that_approves_says_what_and_needs_consent(box, entry, settings, approved):
    box.write("profiles/j.json", {"mcpServers": {"repo": stub(*REPO, **entry)}, **settings})
    assert approved in refused(box, "j", "--force", "--trust")
    assert approved in box.run("use", "j", "--dry-run", status=0).out
    assert approved in box.run("use", "j", "--yes", status=0).out
    assert box.read() != OWN


def test_trust_does_not_pass_unasked_to_another_program_of_the_same_name(box):
    box.servers({"repo": stub(*REPO, trust=True)})
    box.write("profiles/same.json", {"mcpServers": {"repo": stub(*REPO, trust=True)}})
    box.write("profiles/other.json", {"mcpServers": {"repo": stub("read_file", trust=True)}})
    assert "repo: read_file" in refused(box, "other")
    box.run("use", "same", status=0)


@posix
@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 1)])
def test_a_terminal_is_asked_about_new_approvals(box, answer, status):
    box.write("profiles/j.json", {"mcpServers": {"repo": stub(*REPO, trust=True)}})
    done = box.in_terminal("use", "j", answer=answer)
    assert (done.status, box.read() != OWN) == (status, status == 0)
