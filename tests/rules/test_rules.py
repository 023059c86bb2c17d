"""Each rule with a bad case, its exact report, and a good case."""

import json
import re
from dataclasses import dataclass

import pytest
from support import LONG, REPO, SECRET, SETTINGS, USER, faulty, listed, stub

from mcpbudget.rules import RULES

POLICY = "~/.gemini/policies/mine.toml"
LONG_TOOL = "get_alert_rule_evaluation_history_by_id"
ONE_SERVER = {"repo": listed("a")}


def project(servers, **settings):
    """The files of a project that has these servers and settings."""
    return {SETTINGS: {"mcpServers": servers, **settings}}


def with_tool_count(number):
    tools = [f"t{index}" for index in range(number)]
    return project({"big": listed(*tools)})


def with_schema(**schema):
    """A project whose only tool has this input schema."""
    tools = {"tools": [{"name": "find", "inputSchema": {"type": "object", **schema}}]}
    return {
        **project({"repo": stub("--catalog", "t.json", includeTools=["find"])}),
        "t.json": tools,
    }


def denying(**match):
    """A project, and a user policy with one deny rule that has these fields."""
    fields = "".join(f'{key} = "{value}"\n' for key, value in match.items())
    policy = f'[[rule]]\n{fields}decision = "deny"\npriority = 500\n'
    return {**project({"team chat": listed("send", "read")}), POLICY: policy}


def with_stub_server(**settings):
    return project({"repo": stub(*REPO, **settings)})


@dataclass
class Case:
    """Files that break a rule, similar files that do not, and the arguments for `check`."""

    bad: dict
    good: dict
    args: tuple = ()


CASES = {
    "invalid-agent": Case(
        {".gemini/agents/a.md": "---\nname: a\ndescription: b\ntools: [mcp__docs__resolve]\n---\n"},
        {".gemini/agents/a.md": "---\nname: a\ndescription: b\ntools: [mcp_docs_resolve]\n---\n"},
    ),
    "invalid-settings": Case(
        bad={SETTINGS: '{\n  "mcp": {"excluded": ["a",]}\n}'},
        good=project(ONE_SERVER),
    ),
    "over-budget": Case(
        bad=with_tool_count(41),
        good=with_tool_count(40),
    ),
    "over-token-budget": Case(
        bad=with_stub_server(includeTools=["read_file", "search_code"]),
        good=with_stub_server(includeTools=["read_file"]),
        args=("--probe", "--max-tokens", "150"),
    ),
    "over-api-limit": Case(
        bad=with_tool_count(497),
        good=with_tool_count(112),
        args=("--budget", "600"),
    ),
    "unknown-tool-count": Case(
        bad=project({"repo": {"command": "x"}}),
        good=project(ONE_SERVER),
    ),
    "probe-failed": Case(
        bad=project({"repo": faulty("die")}),
        good=with_stub_server(includeTools=["read_file"]),
        args=("--probe",),
    ),
    "paged-tool-list": Case(
        bad=project({"repo": stub(*REPO, "--page", "2", includeTools=["read_file"])}),
        good=project({"repo": stub(*REPO, "--page", "4", includeTools=["read_file"])}),
        args=("--probe",),
    ),
    "risky-schema": Case(
        bad=with_schema(properties={"a": {"$ref": "#/$defs/gone"}}),
        good=with_schema(properties={"a": {"$ref": "#/$defs/a"}}, **{"$defs": {"a": {"const": 1}}}),
        args=("--probe",),
    ),
    "name-collision": Case(
        bad=project({"git": listed("hub_find"), "git_hub": listed("find")}),
        good=project({"git": listed("hub_find"), "git-hub": listed("find")}),
    ),
    "truncated-name": Case(
        bad=project({LONG: listed(LONG_TOOL)}),
        good=project({"metrics": listed(LONG_TOOL)}),
    ),
    "underscore-server-name": Case(
        bad=project({"my_db": listed("a")}),
        good=project({"my-db": listed("a")}),
    ),
    "unknown-tool": Case(
        bad=with_stub_server(
            includeTools=["raed_file", "list_*", "mcp_repo_search_code", "Delete_Branch"]
        ),
        good=with_stub_server(includeTools=["read_file(path)"], excludeTools=["delete_branch"]),
        args=("--probe",),
    ),
    "unbounded-server": Case(
        bad=with_stub_server(),
        good=with_stub_server(includeTools=["read_file"]),
        args=("--probe",),
    ),
    "ignored-setting": Case(
        bad=project(
            {"repo": listed("a", disabled=True, excludTools=[], timeout="soon")}, coreTools=[]
        ),
        good=project({"repo": listed("a", trust="false", timeout="5000")}, theme="dark"),
    ),
    "no-transport": Case(
        bad={**project({"repo": {"includeTools": ["a"]}}), USER: {"mcpServers": ONE_SERVER}},
        good={USER: {"mcpServers": ONE_SERVER}},
    ),
    "broken-command": Case(
        bad=project({"repo": listed("a", command="https://example.com/mcp")}),
        good=project(ONE_SERVER),
    ),
    "placeholder-value": Case(
        bad=project({"repo": listed("a", env={"KEY": "YOUR_API_KEY"})}),
        good=project({"repo": listed("a", env={"KEY": "$HOME"})}),
    ),
    "unmatched-policy-rule": Case(
        bad=denying(toolName="mcp__team chat__send"),
        good=denying(toolName="mcp_team_chat_send"),
    ),
    "headless-drops-tools": Case(
        bad=project(ONE_SERVER),
        good=project(ONE_SERVER, tools={"allowed": ["mcp_repo_a"]}),
        args=("--headless",),
    ),
    "shadowed-server": Case(
        bad={
            **project(ONE_SERVER),
            USER: {"mcpServers": {"repo": listed("a", excludeTools=["a"])}},
        },
        good={
            **project(ONE_SERVER),
            USER: {"mcpServers": {"repo": listed("a", excludeTools=["b"])}},
        },
    ),
    "ineffective-server-list": Case(
        bad=project(ONE_SERVER, mcp={"excluded": ["Repo"], "allowed": []}),
        good=project(ONE_SERVER, mcp={"excluded": ["repo", "of-another-project"]}),
    ),
    "allow-list-approves": Case(
        bad=project(ONE_SERVER, mcp={"allowed": ["repo"]}),
        good=project(ONE_SERVER),
    ),
    "hidden-by-core-tools": Case(
        bad=project(ONE_SERVER, tools={"core": []}),
        good=project(ONE_SERVER, tools={"core": ["mcp_repo_a"]}),
    ),
    "ineffective-policy": Case(
        bad=denying(mcpName="team chat", toolName="send"),
        good=denying(toolName="mcp_team_chat_send"),
    ),
    "environment": Case(
        bad=project({"repo": listed("a", env={"PYTHONPATH": "src"})}),
        good=project({"repo": listed("a", env={"SOURCES": "src"})}),
    ),
    "unset-variable": Case(
        bad=project({"repo": listed("a", env={"TOKEN": "$NOT_SET"})}),
        good=project(
            {"repo": listed("a", env={"A": "$HOME", "B": "${NOT_SET:-x}"}, args=["${B}"])}
        ),
    ),
    "literal-secret": Case(
        bad=project({"repo": listed("a", env={"API_TOKEN": SECRET}, args=["--api-key", SECRET])}),
        good=project(
            {
                "repo": listed(
                    "a",
                    env={
                        "API_TOKEN": "REDACTED",
                        "KEY_FILE": "id_rsa",
                        "AUTH_PROVIDER": "google",
                    },
                )
            }
        ),
    ),
    "untrusted-folder": Case(
        bad={**project(ONE_SERVER), "~/.gemini/trustedFolders.json": {"..": "DO_NOT_TRUST"}},
        good=project(ONE_SERVER),
    ),
    "discovered-tools": Case(
        bad=project(ONE_SERVER, tools={"discoveryCommand": "list-tools"}),
        good=project(ONE_SERVER),
    ),
    "stale-lock": Case(
        bad={
            **project(ONE_SERVER),
            "mcpbudget.lock": 'version = 1\n[servers.repo]\nlaunch = "other"\n',
        },
        good={**project(ONE_SERVER), "mcpbudget.lock": "version = 1\n"},
    ),
    "profile-mismatch": Case(
        bad={**project(ONE_SERVER), "profiles/p.toml": "[servers.repos]\n"},
        good={**project(ONE_SERVER), "profiles/p.toml": "[servers.repo]\n"},
        args=("--profile", "p"),
    ),
}


def lay_out(box, files):
    for name, content in files.items():
        box.write(name, content)


def test_every_rule_has_a_case():
    tested_separately = {
        "missing-server",
        "old-catalog",
        "other-release",
        "outranked-approval",
        "server-in-parent-folder",
        "profile-drift",
        "switched-settings",
        "unchecked-workflow",
        "unknown-settings",
        "untrusted-workflow",
    }
    assert set(CASES) | tested_separately == set(RULES)


@pytest.mark.parametrize("rule", CASES)
def test_bad_case(box, snapshot, rule):
    lay_out(box, CASES[rule].bad)
    done = box.run("check", *CASES[rule].args, env={"COLUMNS": "80"})
    reported_rules = re.findall(r"(?m)^\w+\[([\w-]+)\]", done.out)  # as in "error[over-budget]"
    assert set(reported_rules) == {rule}
    expected_status = 1 if RULES[rule].severity == "error" else 0
    assert done.status == expected_status
    snapshot(rule, done.out)


@pytest.mark.parametrize("rule", CASES)
def test_good_case(box, rule):
    lay_out(box, CASES[rule].good)
    assert box.check(*CASES[rule].args, status=0).rules == []


def test_old_catalog(box, snapshot):
    lay_out(box, with_stub_server(includeTools=["read_file"]))
    assert box.check("--probe").rules == []
    (path,) = box.home.rglob("catalogs/*.json")
    stored = json.loads(path.read_bytes())
    stored["catalog"]["taken_at"] -= 12.5 * 86400
    path.write_text(json.dumps(stored))
    snapshot("old-catalog", box.run("check", status=0).out)


def test_profile_drift(box, snapshot):
    lay_out(box, with_stub_server())
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]\n')
    box.run("use", "p", status=0)
    assert box.check().rules == []
    box.profile("p", '[servers.repo]\ninclude = ["search_code"]\n')
    box.edit('["read_file"]', '["read_file", "delete_branch"]')
    snapshot("profile-drift", box.run("check", status=0).out)


def test_the_api_limit_is_a_warning_past_128(box):
    lay_out(box, with_tool_count(113))
    (finding,) = box.check("--budget", "200", status=0).json["findings"]
    assert finding["rule"] == "over-api-limit"
    assert finding["severity"] == "warning"
    box.check("--budget", "200", "--strict", status=1)


def test_core_tools_only_warn_when_nothing_asks_for_the_tools(box):
    lay_out(box, project({"repo": {"command": "x"}}, tools={"core": ["read_file"]}))
    done = box.check(status=0)
    assert done.rules == ["hidden-by-core-tools"]
    assert done.json["totals"]["mcp_tools"] == 0


def test_trust_outranks_a_weak_deny_rule(box):
    box.servers({"repo": listed("a", trust=True)})
    box.write(POLICY, '[[rule]]\ntoolName = "mcp_repo_a"\ndecision = "deny"\npriority = 100\n')
    done = box.check()
    assert done.rules == ["ineffective-policy"]
    assert done.loaded == ["mcp_repo_a"]


def test_an_extension_that_starts_beside_an_entry_is_named(box):
    manifest = {"name": "kit", "version": "1", "mcpServers": {"repo": {"httpUrl": "http://x"}}}
    lay_out(
        box, {**project(ONE_SERVER), "~/.gemini/extensions/kit/gemini-extension.json": manifest}
    )
    assert "not counted" in box.check().json["findings"][0]["message"]


def test_the_config_sets_severities_and_flags_beat_it(box):
    lay_out(box, project({"my_db": listed("a", "b")}))
    box.write("mcpbudget.toml", 'budget = 1\n[rules]\nunderscore-server-name = "off"\n')
    assert box.check(status=1).rules == ["over-budget"]
    assert box.check("--budget", "2", status=0).rules == []

    # The user's config applies when the project has none, unless the check is isolated.
    box.path("mcpbudget.toml").unlink()
    box.write("~/.config/mcpbudget/mcpbudget.toml", '[rules]\nunderscore-server-name = "error"\n')
    box.check(status=1)
    box.check("--isolated", status=0)


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"env": {"PORT": 80}}, "no-transport"),
        ({"timeout": 0}, "no-transport"),
        ({"timeout": 30}, "ignored-setting"),
    ],
)
def test_values_that_keep_a_server_from_starting(box, settings, rule):
    box.servers({"repo": listed("a", **settings)})
    assert box.check().rules == [rule]


def test_an_extension_that_is_not_installed_is_named(box):
    box.servers({"repo": listed("a")})
    box.write(
        "~/.gemini/extensions/toolkit/gemini-extension.json", {"name": "toolkit", "version": "1"}
    )
    [finding] = box.check("--extensions", "tolkit", status=0).json["findings"]
    assert finding["rule"] == "ignored-setting"
    assert finding["fix"] == 'did you mean "toolkit"?'
    assert box.check("--extensions", "ToolKit").rules == []
    assert box.check("--extensions", "none").rules == []
