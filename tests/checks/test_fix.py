"""`check --fix`: each fix with the file before and after."""

import json
import tomllib

import pytest
from support import REPO, SECRET, SETTINGS, USER, listed, stub

CLEAN = '// café\r\n{"mcpServers": {"a": {"command": "x", "includeTools": ["t"]}}}'
START = json.dumps(stub(*REPO))[1:-1]
READ = '"includeTools": ["read_file"]'


def repo(members, rest=""):
    return f'{{"mcpServers": {{"repo": {{{START}{members}}}}}{rest}}} // mine'


def fix(box, *args, status=None):
    return box.run("check", "--fix", "--unsafe-fixes", *args, status=status)


@pytest.mark.parametrize(
    "broken",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace('"t"]}', '"t",],}').encode(),
        CLEAN.replace("// ", "//\u00a0").encode(),
        CLEAN.replace("// ", "//\u3000").replace("]", ",]").encode("utf-16"),
    ],
    ids=["bom", "utf-16", "commas", "odd-space", "all"],
)
def test_safe_fixes(box, broken):
    box.write(SETTINGS, broken)
    assert box.check(status=1).json["findings"][0]["fixable"] == "safe"
    assert box.check("--fix", status=0).rules == []
    assert box.read() == CLEAN
    assert [backup.read_bytes() for backup in box.path(".gemini/.mcpbudget/backups").iterdir()] == [
        broken
    ]


UNSAFE = {
    "typo": (repo(', "includeTools": ["raed_file"]'), repo(f", {READ}")),
    "case": (repo(', "includeTools": ["Read_File"]'), repo(f", {READ}")),
    "prefix": (repo(', "includeTools": ["mcp_repo_read_file"]'), repo(f", {READ}")),
    "glob": (
        repo(', "includeTools": ["*e" /* two */]'),
        repo(', "includeTools": ["search_code", "read_file" /* two */]'),
    ),
    "string": (repo(', "includeTools": "read_file"'), repo(f", {READ}")),
    "other-client": (
        repo(f', {READ}, "disabledTools": ["delete_branch"]'),
        repo(f', {READ}, "excludeTools": ["delete_branch"]'),
    ),
    "disabled": (
        repo(f', {READ}, "disabled": true', ', "mcp": {"excluded": []}'),
        repo(f", {READ}", ', "mcp": {"excluded": ["repo"]}'),
    ),
    "server-url": (
        '{"mcpServers": {"a": {"serverUrl": "http://127.0.0.1:1", "includeTools": ["t"]}}}',
        '{"mcpServers": {"a": {"url": "http://127.0.0.1:1", "includeTools": ["t"]}}}',
    ),
    "servers": (repo(f", {READ}").replace("mcpServers", "servers"), repo(f", {READ}")),
    "pin": (
        repo(', "excludeTools": ["delete_branch"]'),
        repo(
            ', "excludeTools": ["delete_branch"], '
            '"includeTools": ["search_code", "read_file", "list_commits"]'
        ),
    ),
    "underscore": tuple(
        repo(f", {READ}").replace('"repo"', name) for name in ('"my_db"', '"my-db"')
    ),
    "collision": tuple(
        json.dumps(
            {
                "mcpServers": {
                    "a": stub("b_c", includeTools=["b_c"]),
                    name: stub("c", includeTools=["c"]),
                }
            }
        )
        for name in ("a_b", "a-b")
    ),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe_fixes(box, name):
    before, after = UNSAFE[name]
    box.write(SETTINGS, before)
    assert [finding["fixable"] for finding in box.check("--probe").json["findings"]] == ["unsafe"]
    box.run("check", "--fix")
    assert box.read() == before
    fix(box, status=0)
    assert (box.read(), box.check().rules) == (after, [])
    files = box.tree()
    assert "Nothing to fix" in fix(box).err
    assert box.tree() == files


def test_a_diff_writes_nothing_and_hides_secrets(box):
    box.servers({"my_db": listed("a", env={"A": SECRET})})
    before = box.tree()
    out = fix(box, "--diff", status=1).out
    assert '-    "my_db": {\n+    "my-db": {' in out
    assert (SECRET in out, box.tree()) == (False, before)


def test_a_rename_follows_into_lists_profiles_and_the_lock(box):
    box.servers({"my_db": stub(*REPO)}, tools={"exclude": ["mcp_my_db_delete_branch"]})
    box.profile("p", '# mine\n[servers.my_db]\ninclude = ["read_file"]\n')
    box.run("probe", "--lock")
    assert "login" in fix(box, status=0).err
    assert "mcp_my-db_delete_branch" in box.read()
    assert box.read("profiles/p.toml") == '# mine\n[servers.my-db]\ninclude = ["read_file"]\n'
    assert list(tomllib.loads(box.read("mcpbudget.lock"))["servers"]) == ["my-db"]
    assert len(box.check("--isolated", "--all-profiles", "--strict", status=0).loaded) == 3


@pytest.mark.parametrize("match", ['mcpName = "my_db"\ntoolName = "*"', 'toolName = "mcp_my_db_a"'])
def test_no_rename_stops_a_deny_rule_from_matching(box, match):
    box.servers({"my_db": listed("a")})
    rule = f'[[rule]]\n{match}\nargsPattern = "drop"\ndecision = "deny"\npriority = 1\n'
    box.write("~/.gemini/policies/p.toml", rule)
    assert "would stop matching" in fix(box).err
    assert "my_db" in box.read()


def test_no_fix_approves_a_tool_or_causes_a_finding(box):
    before = repo(
        ', "includeTools": ["*"], "trusted": true, "autoApprove": ["a"]',
        ', "allowMCPServers": ["repo"]',
    )
    box.write(SETTINGS, before)
    assert "would cause over-budget" in fix(box, "--probe", "--budget", "2").err
    assert box.read() == before


def test_the_users_file_is_fixed_only_when_it_is_named(box):
    path = box.write(USER, "\ufeff{}")
    box.run("check", "--fix", status=1)
    box.run("check", "--fix", cwd=box.home, status=1)
    assert box.read(USER) == "\ufeff{}"
    box.run("check", "--fix", path, status=0)
    assert box.read(USER) == "{}"


def test_a_fix_made_under_a_profile_outlasts_it(box):
    box.write(SETTINGS, repo(', "disabledTools": ["delete_branch"]'))
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]')
    box.run("use", "p", status=0)
    fix(box, status=0)
    box.run("use", "--off", status=0)
    assert box.read() == repo(', "excludeTools": ["delete_branch"]')


def test_a_fix_that_off_would_undo_waits(box):
    own = repo(f', {READ}, "disabled": true')
    box.write(SETTINGS, own)
    box.profile("none", "")
    box.run("use", "none", status=0)
    assert "a profile is active" in fix(box).err
    box.run("use", "--off", status=0)
    assert box.read() == own


def test_another_verb_is_no_typo(box):
    box.servers({"a": stub("set_secret", "unlock_user", includeTools=["get_secret", "lock_user"])})
    assert [finding["fixable"] for finding in box.check("--probe").json["findings"]] == [None, None]


def test_a_fix_may_reveal_the_next(box):
    box.write(SETTINGS, {"servers": {"a": listed("t", disabledTools=["u"])}})
    fix(box, status=0)
    assert json.loads(box.read()) == {"mcpServers": {"a": listed("t", excludeTools=["u"])}}


HOOK = {"hooks": [{"type": "command", "command": "./guard"}]}


@pytest.mark.parametrize(
    ("name", "content", "is_renamed"),
    [
        (USER, {"hooks": {"BeforeTool": [{**HOOK, "matcher": "mcp_team_db_.*"}]}}, False),
        (USER, {"hooks": {"BeforeTool": [HOOK]}}, False),
        (USER, {"hooks": {"BeforeTool": [{**HOOK, "matcher": "write_file|replace"}]}}, True),
        ("~/.gemini/extensions/kit/hooks/hooks.json", {}, False),
        (
            ".gemini/agents/a.md",
            "---\nname: a\ndescription: b\ntools: [mcp_team_db_get]\n---\n",
            False,
        ),
    ],
)
def test_no_rename_gets_past_a_hook_or_a_sub_agent(box, name, content, is_renamed):
    box.write("~/.gemini/extensions/kit/gemini-extension.json", {"name": "kit", "version": "1"})
    box.servers({"team_db": stub("get", includeTools=["get"])})
    box.write(name, content)
    box.run("check", "--probe", "--fix", "--unsafe-fixes")
    assert ("team-db" in box.read()) == is_renamed


@pytest.mark.parametrize(
    "foreign",
    [{"enabledTools": ["find", "gone"]}, {"disabledTools": ["x*"]}, {"tools": {"x": False}}],
)
def test_no_fix_keeps_what_another_clients_filter_would_remove(box, foreign):
    box.servers({"a": stub("find", "x", **foreign)})
    box.run("check", "--probe", "--fix", "--unsafe-fixes")
    assert json.loads(box.read())["mcpServers"]["a"].get("includeTools") in (None, ["find"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('include = [\r\n  "get_issue",  # why\r\n]', 'include = [\r\n  "issue_read",  # why\r\n]'),
        ('exclude = ["remove_page"]', 'exclude = ["delete_page"]'),
        ('include = ["issue_read", "get_issue"]', 'include = ["issue_read"]'),
        ('include = ["create_page", "get_*"]', 'include = ["create_page", "get_*"]'),
    ],
    ids=["include", "exclude", "both names", "no successor"],
)
@pytest.mark.parametrize("settings", [SETTINGS, USER])
def test_a_renamed_tool_is_carried_into_every_profile(box, settings, old, new):
    tools = ["issue_read", "delete_page"]
    box.servers({"wiki": stub(*tools, includeTools=tools)}, settings)
    paths = ["profiles/a.toml", "profiles/b.toml", "~/.config/mcpbudget/profiles/mine.toml"]
    for path in paths:
        box.write(path, f"[servers.wiki]\n{old}")
    box.run("check", "--fix", "--probe")
    fix(box, "--diff", status=int(old != new))
    assert box.read(paths[0]).endswith(old)
    fix(box)
    # The user's profile serves other projects too, whose wiki may be another server.
    expected = [new, new, new if settings == USER else old]
    assert [box.read(path).partition("\n")[2] for path in paths] == expected
