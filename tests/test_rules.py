"""Each rule with a bad case, its exact report, and a good case."""

import json
import re
from dataclasses import dataclass

import pytest
from support import LONG, REPO, SECRET, SETTINGS, USER, faulty, listed, stub

from mcpbudget.rules import RULES

POLICY = "~/.gemini/policies/mine.toml"
CUT = "get_alert_rule_evaluation_history_by_id"
ONE = {"repo": listed("a")}


def project(servers, **settings):
    return {SETTINGS: {"mcpServers": servers, **settings}}


def many(number):
    return project({"big": listed(*(f"t{it}" for it in range(number)))})


def with_schema(**schema):
    tools = {"tools": [{"name": "find", "inputSchema": {"type": "object", **schema}}]}
    return {
        **project({"repo": stub("--catalog", "t.json", includeTools=["find"])}),
        "t.json": tools,
    }


def denying(**match):
    fields = "".join(f'{key} = "{value}"\n' for key, value in match.items())
    policy = f'[[rule]]\n{fields}decision = "deny"\npriority = 500\n'
    return {**project({"team chat": listed("send", "read")}), POLICY: policy}


def probed(**settings):
    return project({"repo": stub(*REPO, **settings)})


@dataclass
class Case:
    bad: dict
    good: dict
    args: tuple = ()


CASES = {
    "invalid-settings": Case({SETTINGS: '{\n  "mcp": {"excluded": ["a",]}\n}'}, project(ONE)),
    "over-budget": Case(many(41), many(40)),
    "over-token-budget": Case(
        probed(includeTools=["read_file", "search_code"]),
        probed(includeTools=["read_file"]),
        ("--probe", "--max-tokens", "150"),
    ),
    "over-api-limit": Case(many(497), many(112), ("--budget", "600")),
    "unknown-tool-count": Case(project({"repo": {"command": "x"}}), project(ONE)),
    "probe-failed": Case(
        project({"repo": faulty("die")}), probed(includeTools=["read_file"]), ("--probe",)
    ),
    "paged-tool-list": Case(
        project({"repo": stub(*REPO, "--page", "2", includeTools=["read_file"])}),
        project({"repo": stub(*REPO, "--page", "4", includeTools=["read_file"])}),
        ("--probe",),
    ),
    "risky-schema": Case(
        with_schema(properties={"a": {"$ref": "#/$defs/gone"}}),
        with_schema(properties={"a": {"$ref": "#/$defs/a"}}, **{"$defs": {"a": {"const": 1}}}),
        ("--probe",),
    ),
    "name-collision": Case(
        project({"git": listed("hub_find"), "git_hub": listed("find")}),
        project({"git": listed("hub_find"), "git-hub": listed("find")}),
    ),
    "truncated-name": Case(project({LONG: listed(CUT)}), project({"metrics": listed(CUT)})),
    "underscore-server-name": Case(
        project({"my_db": listed("a")}), project({"my-db": listed("a")})
    ),
    "unknown-tool": Case(
        probed(includeTools=["raed_file", "list_*", "mcp_repo_search_code", "Delete_Branch"]),
        probed(includeTools=["read_file(path)"], excludeTools=["delete_branch"]),
        ("--probe",),
    ),
    "unbounded-server": Case(probed(), probed(includeTools=["read_file"]), ("--probe",)),
    "ignored-setting": Case(
        project({"repo": listed("a", disabled=True, excludTools=[], timeout="soon")}, coreTools=[]),
        project({"repo": listed("a", trust="false", timeout="5000")}, theme="dark"),
    ),
    "no-transport": Case(
        {**project({"repo": {"includeTools": ["a"]}}), USER: {"mcpServers": ONE}},
        {USER: {"mcpServers": ONE}},
    ),
    "shadowed-server": Case(
        {**project(ONE), USER: {"mcpServers": {"repo": listed("a", excludeTools=["a"])}}},
        {**project(ONE), USER: {"mcpServers": {"repo": listed("a", excludeTools=["b"])}}},
    ),
    "ineffective-server-list": Case(
        project(ONE, mcp={"excluded": ["Repo"], "allowed": []}),
        project(ONE, mcp={"excluded": ["repo", "of-another-project"]}),
    ),
    "allow-list-approves": Case(project(ONE, mcp={"allowed": ["repo"]}), project(ONE)),
    "hidden-by-core-tools": Case(
        project(ONE, tools={"core": []}), project(ONE, tools={"core": ["mcp_repo_a"]})
    ),
    "ineffective-policy": Case(
        denying(mcpName="team chat", toolName="send"), denying(toolName="mcp_team_chat_send")
    ),
    "unset-variable": Case(
        project({"repo": listed("a", env={"TOKEN": "$NOT_SET"})}),
        project({"repo": listed("a", env={"A": "$HOME", "B": "${NOT_SET:-x}"}, args=["${B}"])}),
    ),
    "literal-secret": Case(
        project({"repo": listed("a", env={"API_TOKEN": SECRET}, args=["--api-key", SECRET])}),
        project(
            {
                "repo": listed(
                    "a",
                    env={
                        "API_TOKEN": "YOUR_TOKEN",
                        "KEY_FILE": "id_rsa",
                        "AUTH_PROVIDER": "google",
                    },
                )
            }
        ),
    ),
    "untrusted-folder": Case(
        {**project(ONE), "~/.gemini/trustedFolders.json": {"..": "DO_NOT_TRUST"}}, project(ONE)
    ),
    "stale-lock": Case(
        {**project(ONE), "mcpbudget.lock": 'version = 1\n[servers.repo]\nlaunch = "other"\n'},
        {**project(ONE), "mcpbudget.lock": "version = 1\n"},
    ),
    "profile-mismatch": Case(
        {**project(ONE), "profiles/p.toml": "[servers.repos]\n"},
        {**project(ONE), "profiles/p.toml": "[servers.repo]\n"},
        ("--profile", "p"),
    ),
}


def lay_out(box, files):
    for name, content in files.items():
        box.write(name, content)


def test_every_rule_has_a_case():
    assert {*CASES, "old-catalog", "profile-drift"} == set(RULES)


@pytest.mark.parametrize("rule", CASES)
def test_bad_case(box, snapshot, rule):
    lay_out(box, CASES[rule].bad)
    done = box.run("check", *CASES[rule].args, env={"COLUMNS": "80"})
    assert set(re.findall(r"(?m)^\w+\[([\w-]+)\]", done.out)) == {rule}
    assert done.status == (RULES[rule].severity == "error")
    snapshot(rule, done.out)


@pytest.mark.parametrize("rule", CASES)
def test_good_case(box, rule):
    lay_out(box, CASES[rule].good)
    assert box.check(*CASES[rule].args, status=0).rules == []


def test_old_catalog(box, snapshot):
    lay_out(box, probed(includeTools=["read_file"]))
    assert box.check("--probe").rules == []
    (path,) = box.home.rglob("catalogs/*.json")
    stored = json.loads(path.read_bytes())
    stored["catalog"]["taken_at"] -= 12.5 * 86400
    path.write_text(json.dumps(stored))
    snapshot("old-catalog", box.run("check", status=0).out)


def test_profile_drift(box, snapshot):
    lay_out(box, probed())
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]\n')
    box.run("use", "p", status=0)
    assert box.check().rules == []
    box.profile("p", '[servers.repo]\ninclude = ["search_code"]\n')
    box.edit('["read_file"]', '["read_file", "delete_branch"]')
    snapshot("profile-drift", box.run("check", status=0).out)


def test_the_api_limit_is_a_warning_past_128(box):
    lay_out(box, many(113))
    (finding,) = box.check("--budget", "200", status=0).json["findings"]
    assert (finding["rule"], finding["severity"]) == ("over-api-limit", "warning")
    box.check("--budget", "200", "--strict", status=1)


def test_core_tools_only_warn_when_nothing_asks_for_the_tools(box):
    lay_out(box, project({"repo": {"command": "x"}}, tools={"core": ["read_file"]}))
    done = box.check(status=0)
    assert (done.rules, done.json["totals"]["mcp_tools"]) == (["hidden-by-core-tools"], 0)


def test_trust_outranks_a_weak_deny_rule(box):
    box.servers({"repo": listed("a", trust=True)})
    box.write(POLICY, '[[rule]]\ntoolName = "mcp_repo_a"\ndecision = "deny"\npriority = 100\n')
    done = box.check()
    assert (done.rules, done.loaded) == (["ineffective-policy"], ["mcp_repo_a"])


def test_an_extension_that_starts_beside_an_entry_is_named(box):
    manifest = {"name": "kit", "version": "1", "mcpServers": {"repo": {"httpUrl": "http://x"}}}
    lay_out(box, {**project(ONE), "~/.gemini/extensions/kit/gemini-extension.json": manifest})
    assert "not counted" in box.check().json["findings"][0]["message"]


def test_the_config_sets_severities_and_flags_beat_it(box):
    lay_out(box, project({"my_db": listed("a", "b")}))
    box.write("mcpbudget.toml", 'budget = 1\n[rules]\nunderscore-server-name = "off"\n')
    assert box.check(status=1).rules == ["over-budget"]
    assert box.check("--budget", "2", status=0).rules == []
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
def test_values_that_lose_a_server(box, settings, rule):
    box.servers({"repo": listed("a", **settings)})
    assert box.check().rules == [rule]


def test_an_extension_that_is_not_installed_is_named(box):
    box.servers({"repo": listed("a")})
    box.write(
        "~/.gemini/extensions/toolkit/gemini-extension.json", {"name": "toolkit", "version": "1"}
    )
    [finding] = box.check("--extensions", "tolkit", status=0).json["findings"]
    assert (finding["rule"], finding["fix"]) == ("ignored-setting", 'did you mean "toolkit"?')
    assert box.check("--extensions", "ToolKit").rules == []
    assert box.check("--extensions", "none").rules == []
