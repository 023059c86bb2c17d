"""`tools`: risks, search, the narrow table, and completion."""

import pytest
from support import LONG, stub

from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.tools.search import ToolSearch

DESCRIPTIONS = {
    "get_pull_request": "Get the details of a pull request.",
    "get_pull_request_comments": "Get the comments on a pull request.",
    "merge_pull_request": "Merge a pull request.",
    "add_comment": "Comment on an issue.",
    "postMessage": "Send a message to a channel. It cannot comment.",
    "kensaku": "文書を検索する",
}
SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "integer", "description": "Which one."}},
    "required": ["id"],
}
DEFINITIONS = [
    {"name": name, "description": description, "inputSchema": SCHEMA}
    for name, description in DESCRIPTIONS.items()
]


@pytest.fixture
def box(box):
    box.write("t.json", {"tools": DEFINITIONS})
    box.servers({"forge": stub("look=ro", "--catalog", "t.json", excludeTools=["add_comment"])})
    box.run("probe", status=0)
    return box


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("commenting", ["add_comment", "get_pull_request_comments", "postMessage"]),
        ("comments on a pull request", ["get_pull_request_comments"]),
        ("mer", ["merge_pull_request"]),
        ("send to the channel, quickly", ["postMessage"]),
        ("get_pull_request", ["get_pull_request", "get_pull_request_comments"]),
        ("merge PR", ["merge_pull_request"]),
        ("検索", ["kensaku"]),
        ("weather", []),
        ("", []),
    ],
)
def test_a_search_gives_the_best_first(text, names):
    tools = [ToolOutcome("forge", tool["name"], "", tool_from(tool)) for tool in DEFINITIONS]
    assert [tool.name for tool in ToolSearch(tools).find(text)] == names


def test_near_misses_follow_the_best(box):
    found = box.run("tools", "--search", "comment on a pull request", "--format", "json").json
    names = [tool["name"] for tool in found["tools"]]
    assert names[0] == "get_pull_request_comments"
    assert "get_pull_request" in names
    assert "postMessage" not in names


def test_json_has_each_description_and_risk(box):
    rows = {row["name"]: row for row in box.run("tools", "--format", "json").json["tools"]}
    assert (rows["look"]["risk"], rows["look"]["risk_from"]) == ("read", "annotation")
    merge = rows["merge_pull_request"]
    assert (merge["risk"], merge["risk_from"]) == ("destructive", "guess")
    assert merge["description"] == "Merge a pull request."


def test_a_verbose_search_shows_descriptions_and_arguments(box, snapshot):
    snapshot("tools-search", box.run("tools", "--search", "comment", "--verbose", status=0).out)
    assert "No known tool" in box.run("tools", "--search", "weather", status=0).out


def test_each_tool_keeps_one_line_in_80_columns(box):
    names = [f"get_alert_rule_evaluation_history_by_id_number_{number}" for number in range(9)]
    box.servers({LONG: stub(*names, includeTools=names[:4])})
    lines = box.run("tools", "--probe", env={"COLUMNS": "80"}).out.splitlines()
    assert max(len(line) for line in lines) <= 80
    assert sum(line.endswith(("renamed", "no [1]")) for line in lines) == 9
    assert len(lines) < 18


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("probe f", ["forge"]),
        ("tools mer", ["merge_pull_request"]),
        ("run --with forge/m", ["forge/merge_pull_request"]),
    ],
)
def test_servers_and_tools_complete(box, typed, offered):
    env = {
        "_MCPBUDGET_COMPLETE": "complete_bash",
        "COMP_WORDS": f"mcpbudget {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert box.run(env=env).out.split() == offered
