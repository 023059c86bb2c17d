"""Common mistakes get their cause from the files alone, and following the advice ends them."""

import json

import pytest
from support import REPO, SECRET, SETTINGS, USER, faulty, listed, posix, stub

from mcpbudget.syntax.jsonc import parse_text

KIT = "~/.gemini/extensions/kit"
POLICY = "~/.gemini/policies/mine.toml"
URL = "http://127.0.0.1:9/mcp"
DOCS = listed("a")


def findings(box, *args, **options):
    return box.check(*args, **options).json["findings"]


def fixed(box, **options):
    box.run("check", "--fix", "--unsafe-fixes", **options)
    return parse_text(box.read()).root.value


def bounded(**entry):
    return {"includeTools": ["a"], **entry}


def install(box, entry, **manifest):
    manifest = {"name": "kit", "version": "1", "mcpServers": {"kit": entry}, **manifest}
    box.write(f"{KIT}/gemini-extension.json", manifest)


def policy(decision, **fields):
    lines = [f"{key} = {json.dumps(value)}" for key, value in fields.items()]
    return "\n".join(["[[rule]]", *lines, f'decision = "{decision}"', "priority = 100", ""])


@pytest.mark.parametrize(
    "settings",
    [
        {"security": {"auth": {"mcpServers": {"docs": DOCS}}}},
        {"mcp": {"servers": {"docs": DOCS}}},
        {"mcp_servers": {"docs": DOCS}},
        {"mcpServers": {"mcpServers": {"docs": DOCS}}},
        {"mcpServers": {"docs": {"docs": DOCS}}},
        {"mcpServers": {"pasted": {"mcpServers": {"docs": DOCS}}}},
        {"mcp": {"docs": bounded(command=["some-server"])}},
        {"context_servers": {"docs": bounded(command={"path": "some-server"})}},
    ],
)
def test_misplaced_servers_are_moved(box, settings):
    box.write(SETTINGS, settings)
    [finding] = findings(box)
    assert "top level" in finding["fix"]
    assert fixed(box) == {"mcpServers": {"docs": DOCS}}
    assert findings(box) == []


@pytest.mark.parametrize("entry", [listed("a", args=["-y"]), bounded(httpUrl=URL, trust=False)])
def test_an_entry_at_the_top_level_is_one_mistake(box, entry):
    box.write(SETTINGS, entry)
    [finding] = findings(box)
    assert "not under mcpServers" in finding["message"]
    box.servers({"docs": entry})
    assert findings(box) == []


def test_a_server_inside_another_is_moved_out(box):
    box.servers({"repo": listed("b", docs=DOCS)})
    assert len(findings(box)) == 1
    assert fixed(box) == {"mcpServers": {"repo": listed("b"), "docs": DOCS}}


@pytest.mark.parametrize(
    "settings",
    [
        {"servers": {"docs": listed("a", trust=True)}},
        {"servers": {"docs": listed("b")}, "mcpServers": {"docs": DOCS}},
    ],
)
def test_a_move_neither_approves_nor_overwrites(box, settings):
    box.write(SETTINGS, settings)
    assert fixed(box) == settings
    assert box.check().rules == ["ignored-setting"]


def test_commands_for_other_purposes_are_not_servers(box):
    hook = {"type": "command", "command": "x", "args": []}
    box.write(
        SETTINGS, {"statusLine": hook, "hooks": {"a": [hook]}, "_off": {"servers": {"d": DOCS}}}
    )
    assert findings(box) == []


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"command": "x", "startup_timeout_sec": 20}, {"command": "x", "timeout": 20000}),
        (
            {"command": "x", "startup_timeout_sec": 20, "tool_timeout_sec": 90.5},
            {"command": "x", "timeout": 90500},
        ),
        ({"command": "x", "timeout": 60}, {"command": "x", "timeout": 60000}),
        ({"command": ["npx", "-y", "x"]}, {"command": "npx", "args": ["-y", "x"]}),
        ({"url": URL, "type": "streamableHttp"}, {"url": URL, "type": "http"}),
        ({"url": URL, "type": "remote"}, {"url": URL}),
        ({"transport": {"type": "sse", "url": URL}}, {"type": "sse", "url": URL}),
        (
            {"url": URL, "bearer_token_env_var": "KEY"},
            {"url": URL, "headers": {"Authorization": "Bearer ${KEY}"}},
        ),
        ({"command": "x", "env_vars": ["KEY"]}, {"command": "x", "env": {"KEY": "${KEY}"}}),
        ({"command": URL, "type": "stdio"}, {"url": URL}),
        (
            {"command": "npx -y 'a b'", "args": ["c"]},
            {"command": "npx", "args": ["-y", "a b", "c"]},
        ),
        ({"command": "/bin/x --key $KEY"}, {"command": "/bin/x", "args": ["--key", "$KEY"]}),
        ({"command": "x", "args": ["${workspaceFolder}/a"]}, {"command": "x", "args": ["./a"]}),
        ({"url": URL, "headers": {"K": "@{KEY}"}}, {"url": URL, "headers": {"K": "${KEY}"}}),
        ({"command": "x", "env": {"K": "{env:KEY}"}}, {"command": "x", "env": {"K": "${KEY}"}}),
        ({"command": "x", "args": ["${env:KEY}"]}, {"command": "x", "args": ["${KEY}"]}),
        pytest.param(
            {"command": "~/x", "args": ["--db=~/a"], "cwd": "~"},
            {"command": "${HOME}/x", "args": ["--db=${HOME}/a"], "cwd": "${HOME}"},
            marks=posix,
        ),
    ],
)
def test_an_entry_is_translated(box, written, meant):
    box.env["KEY"] = SECRET
    box.servers({"docs": bounded(**written)})
    done = box.check()
    assert len(done.rules) == 1
    assert SECRET not in done.text
    assert fixed(box) == {"mcpServers": {"docs": bounded(**meant)}}
    assert findings(box) == []


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "/Applications/My App.app/server"},
        {"command": r"C:\Users\Ann\OneDrive - Work\server.exe"},
        {"command": "my tools/serve"},
        {"command": "sh", "args": ["-c", "~/serve.sh"]},
        {"command": "npx", "args": ["@modelcontextprotocol/server-filesystem", "~/notes"]},
        {"command": "x", "args": ["HEAD~1", "(?P<name>a)", "List<Item>", "<b>do your best</b>"]},
        {"command": "docker", "args": ["--format", "{{.Name}}", "mcp-your-spotify"]},
        {"command": "x", "env": {"PRICE": "$5", "A": r"pa\$word", "B": r"\$NOT_SET"}},
        {"url": f"{URL}?q=%E2%80%A6"},
    ],
)
def test_lookalikes_are_left_alone(box, entry):
    box.write("my tools/serve", "")
    box.servers({"docs": bounded(**entry)})
    assert findings(box) == []


@pytest.mark.parametrize(
    "value", ["YOUR_API_KEY", "your-github-token", "<token>", "/path/to/db", "sk-...", "KEY_HERE"]
)
def test_placeholders(box, value):
    box.servers({"docs": listed("a", env={"VALUE": value})})
    assert box.check().rules == ["placeholder-value"]


def test_a_dollar_sign_cuts_a_value_short_until_it_is_escaped(box):
    # This server offers one tool, whose name says how long the value is.
    code = "import os, runpy, sys; sys.argv[1:] = ['n%d' % len(os.environ['P'])]; "
    code += f"runpy.run_path({stub()['args'][1]!r}, run_name='__main__')"
    box.servers({"db": {**stub(), "args": ["-c", code], "env": {"P": "pa$word9"}}}, name=USER)
    done = box.check("--probe")
    assert "cuts env.P of db short" in done.text
    assert "word9" not in done.text
    assert done.loaded == ["mcp_db_n2"]
    box.edit("$", r"\\$", name=USER)
    done = box.check("--probe")
    assert "unset-variable" not in done.rules
    assert done.loaded == ["mcp_db_n8"]


@posix
@pytest.mark.parametrize("args", [(), ("--probe",)])
def test_a_sure_cause_replaces_its_symptom(box, args):
    box.servers({"docs": {"command": "no-such-program -y docs"}})
    assert box.check(*args, status=1).rules == ["broken-command"]
    assert fixed(box)["mcpServers"]["docs"]["args"] == ["-y", "docs"]


def test_a_likely_cause_keeps_the_failure_an_error(box):
    box.servers({"docs": faulty("die", env={"KEY": "YOUR_KEY"})})
    assert box.check(status=1).rules == ["unknown-tool-count", "placeholder-value"]
    assert box.check("--probe", status=1).rules == ["placeholder-value"]


def test_a_placeholder_does_not_explain_a_missing_command(box):
    box.servers({"docs": {"command": "no-such-program", "env": {"KEY": "YOUR_KEY"}}})
    assert box.check("--probe").rules == ["probe-failed", "placeholder-value"]


def test_dots_from_an_example(box):
    box.write(SETTINGS, '{\n  "ui": {},\n  ...\n  "mcpServers": {}\n}')
    assert "dots" in findings(box)[0]["message"]
    box.edit("...", "")
    assert findings(box) == []


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "${extensionPath}${/}serve.js"},
        {"command": "node", "args": ["serve.js"], "cwd": "${extensionPath}"},
    ],
)
def test_an_extension_that_lacks_its_file(box, entry):
    install(box, bounded(**entry))
    [finding] = findings(box, status=1)
    assert "reinstall" in finding["fix"]
    box.write(f"{KIT}/serve.js", "")
    assert findings(box) == []


def test_an_extension_with_a_relative_script(box):
    box.write(f"{KIT}/serve.js", "")
    install(box, bounded(command="node", args=["serve.js"]))
    [finding] = findings(box, status=1)
    assert "${extensionPath}${/}" in finding["fix"]
    install(box, bounded(command="node", args=["${extensionPath}${/}serve.js"]))
    assert findings(box) == []
    install(box, bounded(command="uv", args=["--directory", "${extensionPath}", "serve.js"]))
    assert findings(box) == []


def test_an_extension_setting_without_a_variable(box):
    install(box, DOCS, settings=[{"name": "Key"}])
    [finding] = findings(box)
    assert "envVar" in finding["message"]
    install(box, DOCS, settings=[{"name": "Key", "envVar": "KEY"}])
    assert findings(box) == []


def test_an_extension_in_the_project(box):
    box.write(".gemini/extensions/kit/gemini-extension.json", {"name": "kit", "version": "1"})
    [finding] = findings(box)
    assert "extensions link" in finding["fix"]
    install(box, DOCS)
    assert findings(box) == []


@pytest.mark.parametrize(
    ("decision", "fields", "meant"),
    [
        ("allow", {"toolName": "repo__search_code"}, "mcp_repo_search_code"),
        ("allow", {"toolName": "search_code"}, "mcp_repo_search_code"),
        ("allow", {"toolName": "mcp_repo_serach_code"}, "mcp_repo_search_code"),
        ("allow", {"toolName": "mcp__repo"}, "mcp_repo_*"),
        ("ask_user", {"toolName": "mcp_repo_delete_*"}, "mcp_repo_delete_branch"),
        ("ask_user", {"mcpName": "Repo", "toolName": "list_commits"}, "mcp_repo_list_commits"),
        ("deny", {"toolName": "mcp__repo__delete_branch"}, "mcp_repo_delete_branch"),
        ("deny", {"toolName": "repo__delete_branch"}, "mcp_repo_delete_branch"),
    ],
)
def test_a_policy_rule_gets_the_name_that_was_meant(box, decision, fields, meant):
    box.servers({"repo": stub(*REPO)})
    box.write("mcpbudget.toml", '[rules]\nunbounded-server = "off"\n')
    box.write(POLICY, policy(decision, **fields))
    [finding] = findings(box, "--probe")
    assert meant in finding["message"] + finding["fix"]
    assert ("without asking" in finding["fix"]) == (decision == "allow")
    box.write(POLICY, policy(decision, toolName=meant))
    assert findings(box) == []


@pytest.mark.parametrize("name", ["read_file", "other__search_code", "mcp_repo_merge_request"])
def test_a_rule_for_something_else_is_left_alone(box, name):
    box.servers({"repo": stub(*REPO)})
    box.write(POLICY, policy("allow", toolName=name))
    assert box.check("--probe").rules == ["unbounded-server"]


def test_a_headless_run_gets_only_the_tools_that_the_advice_names(box):
    box.servers({"repo": listed("a", "b")})
    [finding] = findings(box, "--headless")
    assert 'toolName = ["mcp_repo_TOOL"]' in finding["fix"]
    box.write(POLICY, policy("allow", toolName=["mcp_repo_a"], interactive=False))
    done = box.check("--headless")
    assert (done.rules, done.loaded) == ([], ["mcp_repo_a"])


def test_an_author_is_told_about_a_relative_script(box):
    servers = {"kit": bounded(command="node", args=["serve.js"])}
    box.write("gemini-extension.json", {"name": "kit", "version": "1", "mcpServers": servers})
    box.write("serve.js", "")
    assert box.check("gemini-extension.json", status=1).rules == ["broken-command"]


def test_a_program_with_a_space_in_its_path_is_not_cut_in_two(box):
    program = box.write("My Tools/server", "")
    settings = {"mcpServers": {"docs": bounded(command=f"{program} --stdio")}}
    box.write(SETTINGS, settings)
    assert fixed(box) == settings
    assert "holds arguments" in findings(box)[0]["message"]


def test_the_projects_folder_is_no_dot_for_a_program_that_changes_folder(box):
    args = ["--directory", "/opt/server", "run", "server", "${workspaceFolder}"]
    box.servers({"docs": bounded(command="uv", args=args)})
    assert fixed(box)["mcpServers"]["docs"]["args"] == args


def test_an_entry_without_a_name_is_one_mistake(box):
    box.servers({"command": "npx", "args": ["docs"], "env": {"A": "b"}})
    [finding] = findings(box)
    assert "has no name" in finding["message"]


@pytest.mark.parametrize("name", ["~/.gemini/mcp_config.json", ".gemini/mcp.json"])
def test_servers_in_a_file_that_is_never_read(box, name):
    box.write(name, json.dumps({"mcpServers": {"docs": DOCS}}).encode("utf-8-sig"))
    [finding] = findings(box)
    assert "never reads" in finding["message"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (policy("deny", toolName="mcp_docs_a").replace("[[rule]]", "[[rules]]"), "[[rule]]"),
        (policy("deny", mcpName="mcp_docs", toolName="a"), '"mcp_docs_a"'),
        (policy("deny", toolName="mcp_docs_a, mcp_docs_b"), '"mcp_docs_a" and "mcp_docs_b"'),
        (policy("deny", mcpName="Docs", toolName="*"), '"mcp_docs_*"'),
    ],
)
def test_a_denial_that_denies_nothing(box, text, advice):
    box.servers({"docs": listed("a", "b")})
    box.write(POLICY, text)
    [finding] = findings(box)
    assert advice in finding["fix"]


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"mcp_servers": {"docs": DOCS}}, "directly under mcpServers"),
        ({"mcpServers": {"mcpServers": {"docs": DOCS}}}, "directly under mcpServers"),
        ({"mcpServers": {"docs": listed("a", disabledTools=["b"])}}, "excludeTools"),
    ],
)
def test_an_author_is_told_about_other_clients_forms(box, members, advice):
    manifest = {"name": "kit", "version": "1", "excludeTools": ["glob"], **members}
    [finding] = findings(box, box.write("gemini-extension.json", manifest))
    assert advice in finding["fix"]


@posix
def test_a_script_that_was_saved_with_crlf(box):
    box.write("server.sh", "#!/bin/sh\r\n").chmod(0o755)
    box.servers({"docs": {"command": "./server.sh"}})
    [finding] = findings(box, "--probe")
    assert "LF line endings" in finding["fix"]
