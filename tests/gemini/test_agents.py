"""Sub-agents: why one is rejected, and which tools each gets."""

import json
import re
import subprocess
import sys

import pytest
from support import QUIET, REPO, SECRET, STUB, TRACKER, USER, posix, stub

from mcpbudget.project import open_project
from mcpbudget.real.fake_api import FakeApi

AGENT = ".gemini/agents/a.md"
HEAD = "name: a\ndescription: Looks things up.\n"

# The front matter, and a part of the fix. None if Gemini CLI accepts it.
DEFINITIONS = {
    "plain": (HEAD, None),
    "yaml-1.2": ("name: no\ndescription: on\nmax_turns: 3.0\n", None),
    "wildcards": (HEAD + "tools: ['*', mcp_*, mcp_docs_*, search_file_content]\n", None),
    "tags": (HEAD + "max_turns: 0x10\ndisplay_name: !!str 5\n", None),
    "date": (HEAD + "display_name: 2024-01-01\n", "text"),
    "camel-case": (HEAD + "mcpServers: {}\n", "mcp_servers"),
    "other-key": (HEAD + "color: blue\n", "remove it"),
    "other-name": (HEAD + "tools: [mcp__docs__resolve]\n", "mcp_docs_resolve"),
    "other-server": (HEAD + "tools: [mcp__docs]\n", "mcp_docs_*"),
    "other-built-in": (HEAD + "tools: [Bash]\n", "run_shell_command"),
    "underscore-wildcard": (HEAD + "tools: [mcp_my_db_*]\n", "mcp_SERVER_TOOL"),
    "tools-as-text": (HEAD + "tools: glob, read_file\n", "a list"),
    "capital": ("name: Mapper\ndescription: b\n", "small letters"),
    "no-description": ("name: a\n", "add it"),
    "colon": ("name: a\ndescription: Use it: now\n", "quotes"),
    "twice": (HEAD + "name: b\n", "remove one"),
    "number-in-env": (HEAD + "mcp_servers: {s: {command: x, env: {PORT: 80}}}\n", "text in quotes"),
}


def define(box, front_matter, name=AGENT):
    box.write(name, f"---\n{front_matter}---\nAnswer briefly.\n")


def fixes(box):
    return [problem.fix for problem in open_project(box.work, env=box.env).setup.problems]


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_definition_is_accepted_or_has_its_fix(box, name):
    front_matter, fix = DEFINITIONS[name]
    define(box, front_matter)
    if fix is None:
        assert fixes(box) == []
    else:
        (found,) = fixes(box)
        assert fix in found


def test_an_agent_with_a_tab_is_called_unknown_and_not_rejected(box):
    define(box, HEAD + "model:\tinherit\n")
    assert "cannot be checked" in box.run("check").out


@posix
def test_gemini_cli_offers_the_model_the_same_agents(box, gemini):
    box.write(USER, QUIET)
    for number, (front_matter, _) in enumerate(DEFINITIONS.values()):
        renamed = front_matter.replace("name: a\n", f"name: agent-{number}\n")
        define(box, renamed, f"~/.gemini/agents/{number}.md")
    listed = gemini_agents(box, gemini)
    assert listed == {agent["name"] for agent in box.check().json["agents"]}
    assert len(listed) == 4


def gemini_agents(box, gemini):
    """The names in the system prompt, which the chat's request carries."""

    prompt = box.root / "prompt.md"
    with FakeApi([{"text": "Done."}]) as api:
        env = {**box.env, **api.env, "GEMINI_WRITE_SYSTEM_MD": str(prompt)}
        command = [gemini, "-p", "hello", "--model", "gemini-3-flash-preview"]
        box.spawn(command, env=env, stdout=subprocess.DEVNULL).wait(120)
    names = set(re.findall(r"<subagent>\s*<name>(.*?)</name>", prompt.read_text()))
    return names - {"codebase_investigator", "cli_help", "generalist"}


def test_aliases_that_expand_without_end_are_refused(box):
    lines = ["a0: &a0 [x, x]"]
    lines += [f"a{level}: &a{level} [*a{level - 1}, *a{level - 1}]" for level in range(1, 60)]
    define(box, "\n".join([*lines, ""]))
    assert fixes(box) == ["shorten it"]


def test_an_agent_has_its_own_tools_apart_from_the_budget(box):
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER)})
    own = {"command": sys.executable, "args": [str(STUB), "draw", "erase"]}
    servers = json.dumps({"graph": {**own, "exclude_tools": ["erase"]}})
    define(box, f"{HEAD}tools: [mcp_repo_read_file, mcp_tracker_*]\nmcp_servers: {servers}\n")
    (agent,) = box.check("--probe", status=0).json["agents"]
    assert (agent["exact"], agent["servers"][0]["status"]) == (False, "unknown")
    box.run("probe", "graph", status=0)
    report = box.check("--budget", "7", status=0).json
    assert report["agents"][0]["tools"] == [
        "mcp_repo_read_file",
        "mcp_tracker_get_issue",
        "mcp_tracker_add_comment",
        "mcp_tracker_close_issue",
        "mcp_graph_draw",
    ]
    assert "graph (1 of 2)" in box.run("check").out
    assert "Sub-agent a: mcp_repo_read_file" in box.run("tools").out


def test_a_tool_that_the_server_lacks_and_a_second_agent_of_a_name_are_reported(box):
    box.servers({"repo": stub(*REPO, includeTools=["read_file"])})
    define(box, HEAD + "tools: [mcp_repo_read_fiel]\n")
    define(box, HEAD, "~/.gemini/agents/b.md")
    found = box.check("--probe").json["findings"]
    assert [finding["fix"] for finding in found] == ["rename it", "write mcp_repo_read_file"]


def test_no_secret_of_a_rejected_agent_is_quoted(box):
    define(box, f"{HEAD}mcp_servers: {{s: {{env: {{KEY: {SECRET}}}, args: 1}}}}\nkey: {SECRET}\n")
    out = box.run("check").out
    assert "rejects this sub-agent" in out
    assert SECRET not in out
