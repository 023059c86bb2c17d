"""`predict`, in process: settings and catalogs go in, and every tool's outcome comes out."""

import json
from dataclasses import FrozenInstanceError

import pytest
import tomli_w
from support import LONG

from mcpbudget.core.files import Files
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge, Tool
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.setup import load

PROJECT = "work/.gemini/settings.json"
USER = "home/.gemini/settings.json"
POLICY = "home/.gemini/policies/mine.toml"
EXTENSION = "home/.gemini/extensions/kit/gemini-extension.json"
EXTENSION_POLICY = "home/.gemini/extensions/kit/policies/kit.toml"
ENABLEMENT = "home/.gemini/mcp-server-enablement.json"

# The outcome of a tool that is sent. For any other tool it is the text of the reason.
ASKS = "sent, and asks first"
RUNS = "sent, and runs without asking"
DENIED = "denied by a policy"
NOT_INCLUDED = "not in includeTools"
HEADLESS = "needs confirmation, in a headless run"
PLAN = "not read-only, in plan mode"

FIND = Tool(name="find", size=387, annotations={"readOnlyHint": True})
DROP = Tool(name="drop", size=187)
REPO = Knowledge(catalog=Catalog(tools=(FIND, DROP)))


def offering(*names, **catalog):
    tools = tuple(Tool(name=name, size=100) for name in names)
    return Knowledge(catalog=Catalog(tools=tools, **catalog))


def failing(kind):
    return Knowledge(failure=Failure(kind=kind, cause="it went wrong", fix="try again"))


def server(**entry):
    return {"command": "never-started", **entry}


def repo(**entry):
    return {"mcpServers": {"repo": server(**entry)}}


def rule(decision, tool, priority=100, **conditions):
    return {"toolName": tool, "decision": decision, "priority": priority, **conditions}


def policy(*rules):
    return tomli_w.dumps({"rule": list(rules)})


def extension(**manifest):
    return {"name": "kit", "version": "1.0.0", **manifest}


def outcome_of(tool):
    if tool.reason:
        return tool.reason.text
    return RUNS if tool.approved else ASKS


def outcomes(prediction):
    return [outcome_of(tool) for tool in prediction.tools]


def named_outcomes(prediction):
    return [(tool.name, outcome_of(tool)) for tool in prediction.tools]


@pytest.fixture
def predicted(tmp_path):
    """Writes the files below a scratch folder, and predicts a launch in its `work` folder."""

    def run(files, knowledge=None, **flags):
        trust = {"home/.gemini/trustedFolders.json": {str(tmp_path / "work"): "TRUST_FOLDER"}}
        for name, content in (trust | files).items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(content, str):
                content = json.dumps(content, indent=2)
            path.write_bytes(content.encode())
        env = {
            "GEMINI_CLI_HOME": str(tmp_path / "home"),
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(tmp_path / "system" / "settings.json"),
        }
        places = Places.of(tmp_path / "work", env)
        places = places._replace(system_policies=tmp_path / "system" / "policies")
        if knowledge is None:
            knowledge = {"repo": REPO}
        return predict(load(Files(), places, env, Launch(**flags)), knowledge)

    return run


@pytest.fixture
def predicted_for(predicted):
    """Predicts plain servers that offer these tool names."""

    def run(names_by_server, files=None):
        entries = {name: server() for name in names_by_server}
        knowledge = {name: offering(*tools) for name, tools in names_by_server.items()}
        return predicted({PROJECT: {"mcpServers": entries}, **(files or {})}, knowledge)

    return run


@pytest.mark.parametrize(
    ("entry", "find", "drop"),
    [
        ({}, ASKS, ASKS),
        ({"includeTools": ["find"]}, ASKS, NOT_INCLUDED),
        ({"includeTools": []}, NOT_INCLUDED, NOT_INCLUDED),
        ({"includeTools": None}, ASKS, ASKS),
        ({"includeTools": ["find(query)"]}, ASKS, NOT_INCLUDED),
        ({"includeTools": ["*", "Find", "mcp_repo_drop"]}, NOT_INCLUDED, NOT_INCLUDED),
        ({"includeTools": "find"}, NOT_INCLUDED, NOT_INCLUDED),
        ({"excludeTools": ["drop"]}, ASKS, "excludeTools"),
        ({"excludeTools": ["drop(main)", "*"]}, ASKS, ASKS),
        ({"excludeTools": "drop,other"}, ASKS, "excludeTools"),
        ({"includeTools": ["find", "drop"], "excludeTools": ["drop"]}, ASKS, "excludeTools"),
        ({"disabled": True, "tools": ["find"]}, ASKS, ASKS),
    ],
)
def test_a_servers_own_filters(predicted, entry, find, drop):
    assert outcomes(predicted({PROJECT: repo(**entry)})) == [find, drop]


@pytest.mark.parametrize(
    ("in_extension", "in_settings", "find", "drop"),
    [
        ({"includeTools": ["find"]}, {}, ASKS, NOT_INCLUDED),
        ({}, {"includeTools": ["drop"]}, NOT_INCLUDED, ASKS),
        ({"includeTools": ["find"]}, {"includeTools": ["find", "drop"]}, ASKS, NOT_INCLUDED),
        ({"excludeTools": ["find"]}, {"excludeTools": ["drop"]}, "excludeTools", "excludeTools"),
        ({"excludeTools": ["find"]}, server(), ASKS, ASKS),
        ({"trust": True}, {}, ASKS, ASKS),
    ],
)
def test_settings_for_an_extensions_server(predicted, in_extension, in_settings, find, drop):
    files = {
        EXTENSION: extension(**repo(**in_extension)),
        PROJECT: {"mcpServers": {"repo": in_settings}},
    }
    assert outcomes(predicted(files)) == [find, drop]


def test_a_project_entry_replaces_the_users_filters(predicted):
    prediction = predicted({USER: repo(excludeTools=["drop"]), PROJECT: repo()})
    assert outcomes(prediction) == [ASKS, ASKS]


@pytest.mark.parametrize(
    ("server_name", "tool", "sent"),
    [
        ("repo", "find", "mcp_repo_find"),
        ("mcp_repo", "find", "mcp_repo_find"),
        ("mcp", "find", "mcp_find"),
        ("my repo/v2", "ns:get.all", "mcp_my_repo_v2_ns:get.all"),
        ("é🔍", "find", "mcp_____find"),
        ("s", "a" * 57, "mcp_s_" + "a" * 57),
        ("s", "a" * 58, "mcp_s_" + "a" * 24 + "..." + "a" * 30),
    ],
)
def test_sent_names(predicted_for, server_name, tool, sent):
    prediction = predicted_for({server_name: [tool]})
    assert [tool.gemini_name for tool in prediction.loaded] == [sent]


@pytest.mark.parametrize(
    ("offered", "expected"),
    [
        ({"a": ["find"], "b": ["find"]}, [ASKS, ASKS]),
        ({"a": ["find", "find"]}, ["overwritten by find of a", ASKS]),
        ({"a": ["b_c"], "a_b": ["c"]}, ["overwritten by c of a_b", ASKS]),
        (
            {"a": ["x/y", "other", "x y", "x_y"]},
            ["overwritten by x_y of a", ASKS, "overwritten by x_y of a", ASKS],
        ),
        (
            {LONG: ["get_" + "x" * 30, "set_" + "x" * 30]},
            [f"overwritten by set_{'x' * 30} of {LONG}", ASKS],
        ),
    ],
)
def test_the_last_tool_with_a_name_wins(predicted_for, offered, expected):
    assert outcomes(predicted_for(offered)) == expected


def test_collisions_hold_the_predictions_own_outcomes(predicted_for):
    prediction = predicted_for({"a": ["b_c", "other"], "a_b": ["c"]})
    loser, _, winner = prediction.tools
    assert prediction.collisions == [[loser, winner]]


def test_a_filtered_tool_overwrites_nothing(predicted):
    knowledge = {"repo": offering("x/y", "x_y")}
    prediction = predicted({PROJECT: repo(excludeTools=["x_y"])}, knowledge)
    assert outcomes(prediction) == [ASKS, "excludeTools"]
    assert prediction.collisions == []


@pytest.mark.parametrize(
    ("denial", "expected", "collisions"),
    [
        (rule("deny", "c", mcpName="a_b"), ["overwritten by c of a_b", DENIED], 1),
        (rule("deny", "mcp_a_b_c"), [DENIED, DENIED], 0),
    ],
)
def test_a_denied_tool_still_takes_its_name(predicted_for, denial, expected, collisions):
    prediction = predicted_for({"a": ["b_c"], "a_b": ["c"]}, {POLICY: policy(denial)})
    assert outcomes(prediction) == expected
    assert len(prediction.collisions) == collisions


@pytest.mark.parametrize(
    ("rules", "find", "drop"),
    [
        ([rule("deny", "mcp_repo_drop")], ASKS, DENIED),
        ([rule("deny", ["mcp_repo_find", "mcp_repo_drop"])], DENIED, DENIED),
        ([rule("deny", "drop")], ASKS, ASKS),
        ([rule("deny", "mcp_repo_d*")], ASKS, ASKS),
        ([rule("deny", "*")], DENIED, DENIED),
        ([rule("deny", "mcp_*")], DENIED, DENIED),
        ([rule("deny", "mcp_repo_*")], DENIED, DENIED),
        ([rule("deny", "drop", mcpName="repo")], ASKS, DENIED),
        ([rule("deny", "*", mcpName="*")], DENIED, DENIED),
        ([rule("deny", "*", mcpName="other")], ASKS, ASKS),
        ([rule("allow", "mcp_*", toolAnnotations={"readOnlyHint": True})], RUNS, ASKS),
        ([rule("deny", "mcp_*", toolAnnotations={"readOnlyHint": False})], ASKS, ASKS),
        ([rule("deny", "mcp_*", argsPattern="main")], ASKS, ASKS),
        ([rule("deny", "mcp_*", subagent="reviewer")], ASKS, ASKS),
        ([rule("deny", "mcp_*", modes=["plan"])], ASKS, ASKS),
        ([rule("deny", "mcp_*", interactive=False)], ASKS, ASKS),
        ([rule("deny", "mcp_*", interactive=True)], DENIED, DENIED),
        ([rule("deny", "mcp_*", 100), rule("allow", "mcp_repo_find", 101)], RUNS, DENIED),
        ([rule("allow", "mcp_repo_find", 99), rule("deny", "mcp_*", 100)], DENIED, DENIED),
        ([rule("allow", "mcp_repo_find"), rule("deny", "mcp_*")], RUNS, DENIED),
        ([rule("deny", "mcp_*"), rule("allow", "mcp_repo_find")], DENIED, DENIED),
        ([rule("deny", "mcp_*"), rule("deny", "other", 1000)], ASKS, ASKS),
    ],
)
def test_policy_rules(predicted, rules, find, drop):
    assert outcomes(predicted({PROJECT: repo(), POLICY: policy(*rules)})) == [find, drop]


def test_a_rule_for_a_server_misses_cut_names(predicted_for):
    denial = policy(rule("deny", "*", mcpName=LONG))
    assert outcomes(predicted_for({LONG: ["ping", "x" * 30]}, {POLICY: denial})) == [DENIED, ASKS]


@pytest.mark.parametrize(
    ("settings", "priority", "source"),
    [
        ({"mcp": {"allowed": ["repo"]}}, 100, "mcp.allowed"),
        (repo(trust=True), 200, "trust"),
        ({"tools": {"core": []}}, 240, "tools.core"),
        ({"tools": {"core": ["mcp_repo_find"]}}, 250, "tools.core"),
        ({"tools": {"allowed": ["mcp_repo_find"]}}, 300, "tools.allowed"),
        ({"tools": {"confirmationRequired": ["mcp_repo_find"]}}, 350, "tools.confirmationRequired"),
        ({"tools": {"exclude": ["mcp_repo_find"]}}, 400, "tools.exclude"),
    ],
)
def test_a_setting_is_as_strong_as_a_user_rule_of_this_priority(
    predicted, settings, priority, source
):
    def deciding_source(rule_priority):
        files = {PROJECT: repo() | settings, POLICY: policy(rule("deny", "mcp_*", rule_priority))}
        return predicted(files).tools[0].rule.source

    assert deciding_source(priority - 1) == source
    assert deciding_source(priority + 1) == "policy"


@pytest.mark.parametrize(
    ("rule_by_file", "expected"),
    [
        ({EXTENSION_POLICY: rule("deny", "mcp_*")}, DENIED),
        ({EXTENSION_POLICY: rule("allow", "mcp_*")}, ASKS),
        ({EXTENSION_POLICY: rule("deny", "mcp_*", 999), POLICY: rule("allow", "mcp_*", 0)}, RUNS),
        ({POLICY: rule("allow", "mcp_*", 999), "work/admin.toml": rule("deny", "*", 0)}, DENIED),
        ({"work/.gemini/policies/mine.toml": rule("deny", "mcp_*")}, ASKS),
    ],
)
def test_policy_tiers(predicted, rule_by_file, expected):
    files = {PROJECT: repo() | {"adminPolicyPaths": ["admin.toml"]}, EXTENSION: extension()}
    for path, only_rule in rule_by_file.items():
        files[path] = policy(only_rule)
    assert outcomes(predicted(files)) == [expected, expected]


@pytest.mark.parametrize(
    ("settings", "flags", "find", "drop"),
    [
        ({}, {}, DENIED, ASKS),
        ({"policyPaths": ["drop.toml"]}, {}, ASKS, DENIED),
        ({"policyPaths": "drop.toml"}, {}, ASKS, DENIED),
        ({"policyPaths": ["drop.toml", "~/.gemini/policies"]}, {}, DENIED, DENIED),
        ({"policyPaths": ["~/.gemini/policies"]}, {"policies": ("drop.toml",)}, ASKS, DENIED),
    ],
)
def test_policy_paths_replace_the_users_folder(predicted, settings, flags, find, drop):
    files = {
        PROJECT: repo() | settings,
        POLICY: policy(rule("deny", "mcp_repo_find")),
        "work/drop.toml": policy(rule("deny", "mcp_repo_drop")),
    }
    assert outcomes(predicted(files, **flags)) == [find, drop]


@pytest.mark.parametrize(
    ("settings", "flags", "find", "drop"),
    [
        ({}, {"approval_mode": "auto_edit"}, ASKS, ASKS),
        ({}, {"approval_mode": "yolo"}, RUNS, RUNS),
        ({}, {"approval_mode": "plan"}, ASKS, PLAN),
        ({"general": {"defaultApprovalMode": "plan"}}, {}, ASKS, PLAN),
        ({"general": {"defaultApprovalMode": "plan"}}, {"approval_mode": "default"}, ASKS, ASKS),
        ({"general": {"defaultApprovalMode": "yolo"}}, {}, ASKS, ASKS),
        ({"general": {"plan": {"enabled": False}}}, {"approval_mode": "plan"}, ASKS, ASKS),
        (repo(trust=True), {"approval_mode": "plan"}, ASKS, PLAN),
        ({"tools": {"core": []}}, {"approval_mode": "plan"}, ASKS, PLAN),
        ({"mcp": {"autoAllowInHeadless": True}}, {}, ASKS, ASKS),
    ],
)
def test_approval_modes(predicted, settings, flags, find, drop):
    assert outcomes(predicted({PROJECT: repo() | settings}, **flags)) == [find, drop]


@pytest.mark.parametrize(
    ("settings", "flags", "find", "drop"),
    [
        ({}, {}, HEADLESS, HEADLESS),
        ({}, {"approval_mode": "plan"}, HEADLESS, HEADLESS),
        ({}, {"approval_mode": "yolo"}, RUNS, RUNS),
        ({}, {"allowed_servers": ("repo",)}, RUNS, RUNS),
        ({"tools": {"allowed": ["mcp_repo_find"]}}, {}, RUNS, HEADLESS),
        (
            {"tools": {"allowed": ["mcp_repo_find"]}},
            {"allowed_tools": ("mcp_repo_drop",)},
            HEADLESS,
            RUNS,
        ),
        (repo(trust=True), {}, RUNS, RUNS),
        ({"mcp": {"allowed": ["repo"]}}, {}, RUNS, RUNS),
        ({"mcp": {"autoAllowInHeadless": True}}, {}, RUNS, RUNS),
    ],
)
def test_headless_runs(predicted, settings, flags, find, drop):
    prediction = predicted({PROJECT: repo() | settings}, headless=True, **flags)
    assert outcomes(prediction) == [find, drop]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({USER: {"tools": {"exclude": ["read_file"]}}}, ["tools.exclude", ASKS]),
        ({USER: {"tools": {"exclude": ["mcp_repo_read_file"]}}}, ["tools.exclude", ASKS]),
        ({USER: {"tools": {"exclude": ["ReadFileTool"]}}}, [ASKS, ASKS]),
        ({USER: {"tools": {"exclude": ["search_file_content"]}}}, [ASKS, "tools.exclude"]),
        ({USER: {"tools": {"exclude": ["DiscoveredMCPTool"]}}}, ["tools.exclude"] * 2),
        ({USER: {"tools": {"core": ["mcp_repo_read_file"]}}}, [RUNS, "not in tools.core"]),
        (
            {EXTENSION: extension(excludeTools=["read_file"])},
            ["excludeTools of extension kit", ASKS],
        ),
        (
            {POLICY: policy(rule("deny", "read_file"))},
            ["read_file, as the built-in tool: denied by a policy", ASKS],
        ),
    ],
)
def test_names_that_are_hidden_on_every_server(predicted_for, files, expected):
    assert outcomes(predicted_for({"repo": ["read_file", "grep_search"]}, files)) == expected


@pytest.mark.parametrize(
    ("entry", "knowledge", "status", "tools"),
    [
        ({}, Knowledge(), "unknown", []),
        ({"excludeTools": ["drop"]}, Knowledge(), "unknown", []),
        ({"includeTools": []}, Knowledge(), "loaded", []),
        (
            {"includeTools": ["find", "drop", "find(query)"], "excludeTools": ["drop"]},
            Knowledge(),
            "bounded",
            [("find", ASKS), ("drop", "excludeTools")],
        ),
        ({"includeTools": ["find"]}, failing("lost"), "failed", []),
        ({"includeTools": ["find"]}, failing("gave-up"), "bounded", [("find", ASKS)]),
        ({}, failing("login"), "unknown", []),
        ({"includeTools": ["find"], "timeout": 0}, failing("lost"), "off", []),
        ({}, failing("lost")._replace(catalog=Catalog((FIND,))), "loaded", [("find", ASKS)]),
        ({"includeTools": ["find", "gone"]}, offering("find", ""), "loaded", [("find", ASKS)]),
        (
            {},
            offering("find", past_first_page=("drop",)),
            "loaded",
            [("find", ASKS), ("drop", "past the first page of the server's list")],
        ),
    ],
)
def test_status_follows_what_is_known(predicted, entry, knowledge, status, tools):
    prediction = predicted({PROJECT: repo(**entry)}, {"repo": knowledge})
    assert prediction.by_name["repo"].status == status
    assert named_outcomes(prediction) == tools
    assert prediction.exact == (status not in ("bounded", "unknown"))


@pytest.mark.parametrize(
    ("rules", "flags", "status", "tools"),
    [
        ([], {"headless": True}, "loaded", []),
        ([], {"approval_mode": "plan"}, "unknown", []),  # any tool could be read-only
        ([rule("deny", "mcp_*")], {}, "loaded", []),
        ([rule("deny", "*", mcpName="repo")], {}, "loaded", []),
        ([rule("deny", "mcp_repo_drop")], {}, "unknown", []),
        ([rule("allow", "mcp_repo_find")], {"headless": True}, "bounded", [("find", RUNS)]),
        (
            [rule("deny", "mcp_*"), rule("ask_user", ["mcp_repo_find", "mcp_other_get"], 200)],
            {},
            "bounded",
            [("find", ASKS)],
        ),
    ],
)
def test_a_policy_can_bound_a_server_without_a_catalog(predicted, rules, flags, status, tools):
    prediction = predicted({PROJECT: repo(), POLICY: policy(*rules)}, {}, **flags)
    assert prediction.by_name["repo"].status == status
    assert named_outcomes(prediction) == tools


@pytest.mark.parametrize(
    ("files", "flags", "code", "text"),
    [
        ({USER: {"mcp": {"excluded": ["repo"]}}}, {}, "mcp.excluded", "mcp.excluded"),
        ({USER: {"mcp": {"allowed": ["Repo"]}}}, {}, "mcp.allowed", "not in mcp.allowed"),
        (
            {USER: {"mcp": {"allowed": ["other"], "excluded": ["repo"]}}},
            {},
            "mcp.allowed",
            "not in mcp.allowed",
        ),
        ({}, {"allowed_servers": ("other",)}, "mcp.allowed", "not in --allowed-mcp-server-names"),
        (
            {ENABLEMENT: {"repo": {"enabled": False}}},
            {},
            "disabled",
            "gemini mcp disable; /mcp enable undoes it",
        ),
        ({ENABLEMENT: "{"}, {}, "disabled", "enablement file broken"),
        ({PROJECT: {"mcpServers": {"repo": {}}}}, {}, "no-transport", "starts nothing"),
        ({PROJECT: repo(env={"PORT": 80})}, {}, "unusable", "env.PORT is not text in quotes"),
        ({PROJECT: repo(timeout=0)}, {}, "unusable", "timeout is not above 0"),
        (
            {"home/.gemini/trustedFolders.json": {".": "DO_NOT_TRUST"}},
            {},
            "untrusted-folder",
            "untrusted folder",
        ),
        (
            {PROJECT: {}, EXTENSION: extension(**repo())},
            {"extensions": ("none",)},
            "extension-off",
            "not in --extensions",
        ),
    ],
)
def test_why_a_server_is_off(predicted, files, flags, code, text):
    prediction = predicted({PROJECT: repo(), **files}, **flags)
    outcome = prediction.by_name["repo"]
    assert (outcome.status, outcome.configured.off.code) == ("off", code)
    assert outcomes(prediction) == [text, text]


@pytest.mark.parametrize(
    ("files", "flags", "code", "place"),
    [
        (
            {USER: '{"mcpServers": {"repo": {"command": "x", "excludeTools": [\n"a",\n"drop"]}}}'},
            {},
            "excludeTools",
            (USER, 3),
        ),
        (
            {USER: '{"mcpServers": {"repo": {"command": "x",\n"includeTools": []}}}'},
            {},
            "includeTools",
            (USER, 2),
        ),
        ({PROJECT: '{"tools": {"exclude": [\n"drop"]}}'}, {}, "tools.exclude", (PROJECT, 2)),
        ({PROJECT: '{"tools": {\n"core": []}}'}, {}, "tools.core", (PROJECT, 2)),
        ({PROJECT: '{"general": {\n"defaultApprovalMode": "plan"}}'}, {}, "mode", (PROJECT, 2)),
        (
            {POLICY: '[[rule]]\npriority = 1\ntoolName = "mcp_*"\ndecision = "deny"\n'},
            {},
            "policy",
            (POLICY, 3),
        ),
        (
            {USER: repo() | {"general": {"defaultApprovalMode": "plan"}}},
            {"approval_mode": "plan"},
            "mode",
            None,
        ),
        ({}, {"headless": True}, "mode", None),
    ],
)
def test_a_reason_names_its_file_and_line(predicted, tmp_path, files, flags, code, place):
    reason = predicted({USER: repo(), **files}, **flags).tools[1].reason
    found = None
    if reason.location:
        found = (reason.location.path.relative_to(tmp_path).as_posix(), reason.location.line)
    assert (reason.code, found) == (code, place)


DEFAULT_BUILTINS = set(
    """
    activate_skill ask_user enter_plan_mode glob google_web_search grep_search invoke_agent
    list_background_processes list_directory read_background_output read_file replace
    run_shell_command update_topic web_fetch write_file
    """.split()
)
BACKGROUND = "list_background_processes read_background_output"


@pytest.mark.parametrize(
    ("settings", "flags", "added", "removed"),
    [
        ({}, {}, "", ""),
        ({}, {"acp": True}, "", "ask_user"),
        ({}, {"model": "gemini-2.5-pro"}, "write_todos", ""),
        ({}, {"approval_mode": "yolo"}, "", "enter_plan_mode"),
        (
            {},
            {"approval_mode": "plan"},
            "exit_plan_mode",
            f"enter_plan_mode run_shell_command {BACKGROUND}",
        ),
        (
            {},
            {"headless": True},
            "",
            f"activate_skill ask_user replace run_shell_command web_fetch write_file {BACKGROUND}",
        ),
        ({"tools": {"exclude": ["glob", "ShellTool"]}}, {}, "", "glob run_shell_command"),
        ({"tools": {"exclude": ["search_file_content"]}}, {}, "", "grep_search"),
        ({"general": {"topicUpdateNarration": False}}, {}, "", "update_topic"),
    ],
)
def test_builtin_tools(predicted, settings, flags, added, removed):
    expected = DEFAULT_BUILTINS.union(added.split()).difference(removed.split())
    assert predicted({PROJECT: settings}, **flags).builtins == sorted(expected)


def test_tools_core_keeps_only_the_builtin_tools_that_it_names(predicted):
    settings = {"tools": {"core": ["glob", "ShellTool(git status)"]}}
    assert predicted({PROJECT: settings}).builtins == ["glob", "run_shell_command"]


@pytest.mark.parametrize(
    ("settings", "added"),
    [
        (repo(includeTools=[]), {"list_mcp_resources", "read_mcp_resource"}),
        (repo() | {"mcp": {"excluded": ["repo"]}}, set()),
    ],
)
def test_a_started_server_with_resources_adds_builtin_tools(predicted, settings, added):
    prediction = predicted({PROJECT: settings}, {"repo": offering(resources=True)})
    assert prediction.builtins == sorted(DEFAULT_BUILTINS | added)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({PROJECT: '{"mcpServers": {},}'}, {}),
        ({PROJECT: {"mcpServers": {"other": None}}}, {}),
        ({PROJECT: {"tools": {"exclude": [""]}}}, {}),
        ({PROJECT: {"general": {"defaultApprovalMode": "fast"}}}, {}),
        ({PROJECT: {"security": {"disableYoloMode": True}}}, {"approval_mode": "yolo"}),
        ({POLICY: policy(rule("deny", "find", mcpName=""))}, {}),
    ],
)
def test_nothing_is_sent_if_gemini_cli_does_not_start(predicted, files, flags):
    prediction = predicted({USER: repo(), **files}, **flags)
    assert (prediction.setup.starts, prediction.servers, prediction.builtins) == (False, [], [])


def test_tokens_count_sent_tools_with_their_sent_names(predicted):
    prediction = predicted({PROJECT: repo(excludeTools=["drop"])})
    assert [(tool.chars, tool.tokens) for tool in prediction.tools] == [(400, 100), (200, 50)]
    assert prediction.tokens == 100


def test_heaviest_first_orders_by_tokens_and_then_by_status(predicted):
    entries = {
        "off": {},
        "failed": server(),
        "unknown": server(),
        "bounded": server(includeTools=["find"]),
        "light": server(),
        "heavy": server(),
    }
    knowledge = {"failed": failing("lost"), "light": offering("find"), "heavy": REPO}
    prediction = predicted({PROJECT: {"mcpServers": entries}}, knowledge)
    names = [outcome.name for outcome in prediction.heaviest_first()]
    assert names == ["heavy", "light", "bounded", "unknown", "failed", "off"]


def test_an_outcome_cannot_be_changed(predicted):
    tool = predicted({PROJECT: repo(includeTools=[])}).tools[0]
    with pytest.raises(FrozenInstanceError):
        tool.reason = None
