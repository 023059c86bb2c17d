"""Drafting profiles."""

import json
import tomllib

import pytest
from support import LONG, SECRET, stub

from mcpbudget.gemini.names import sent_name

CUT = "export_dashboard_panels_with_all_queries"
CATALOGS = {
    "forge": {
        "get_pull_request": "Shows one pull request.",
        "review_pull_request": "Leaves a review on a pull request.",
        "delete_repository": "Destroys a repository.",
    },
    "weather": {
        "forecast": "Gives the rain and wind for a city.",
        "alerts": "Lists storm warnings.",
    },
    "kintai": {"punch": "出勤時刻を打刻します。", "leave": "有給休暇を申請します。"},
    LONG: {CUT: "Saves panels."},
}


@pytest.fixture
def box(box):
    return serving(box, CATALOGS)


def serving(box, catalogs):
    for server, tools in catalogs.items():
        listing = [
            {"name": name, "description": text, "inputSchema": {"type": "object"}}
            | (
                {"annotations": {"readOnlyHint": name.startswith("get")}}
                if server == "forge"
                else {}
            )
            for name, text in tools.items()
        ]
        box.write(f"{server}.json", {"tools": listing})
    box.servers({server: stub("--catalog", f"{server}.json") for server in catalogs})
    box.run("probe", status=0)
    return box


def included(done):
    return {name: it["include"] for name, it in tomllib.loads(done.out)["servers"].items()}


def chat(box, name, text):
    box.write("~/.gemini/projects.json", {"projects": {str(box.work): "work"}})
    box.write(f"~/.gemini/tmp/work/chats/{name}", text)


def message(*calls, padding=0):
    listed = [{"id": id, "name": name, "args": {"a": SECRET + "x" * padding}} for id, name in calls]
    return {"type": "gemini", "toolCalls": listed}


def test_a_task_gets_what_it_needs_and_nothing_else(box, snapshot):
    snapshot("suggest", box.run("suggest", "p", "--task", "review a PR", status=0).out)


@pytest.mark.parametrize(
    ("task", "server", "first"),
    [
        ("来週の休暇を申請したい", "kintai", "leave"),
        ("プルリクエストをレビューする", "forge", "review_pull_request"),
    ],
)
def test_japanese_tasks(box, task, server, first):
    servers = included(box.run("suggest", "p", "--task", task, status=0))
    assert (list(servers), servers[server][0]) == ([server], first)


def drafted(box, task, **servers):
    serving(box, {name: dict.fromkeys(tools.split(), "") for name, tools in servers.items()})
    return included(box.run("suggest", "p", "--task", task, status=0))


@pytest.mark.parametrize(("said", "server"), [("Mongo", "mongodb"), ("k8s", "kubernetes")])
def test_a_server_is_known_by_its_nickname(box, said, server):
    servers = dict.fromkeys(("mongodb", "kubernetes", "redis"), "show_logs ping")
    assert next(iter(drafted(box, f"is {said} healthy?", **servers))) == server


def test_a_task_that_fits_several_servers_gets_each(box):
    trackers = dict.fromkeys(("north", "south", "east"), "list_issues update_issue get_wiki")
    assert set(drafted(box, "triage issues", **trackers, sky="forecast")) == set(trackers)


def test_a_step_that_the_words_only_imply_is_drafted(box):
    tools = "list_channels post_message " + " ".join(f"get_report{it}" for it in range(30))
    assert "list_channels" in drafted(box, "tell #ops that we shipped", chat=tools)["chat"][:3]


def test_a_tool_that_destroys_is_drafted_only_when_asked_for(box):
    notes = "get_recipe update_recipe delete_recipe"
    assert "delete_recipe" not in drafted(box, "correct a recipe", notes=notes)["notes"]
    assert "delete_recipe" in drafted(box, "throw out and erase a recipe", notes=notes)["notes"]


def test_it_says_when_nothing_matches(box):
    assert "nothing matches" in box.run("suggest", "p", "--task", "bake a cake", status=1).err
    assert "no chats" in box.run("suggest", "p", "--used", status=1).err


def test_read_only_names_the_servers_that_annotate_nothing(box):
    done = box.run("suggest", "p", "--read-only", status=0)
    assert included(done) == {"forge": ["get_pull_request"]}
    assert "weather, kintai" in done.out


def test_used_counts_each_call_once_in_every_kind_of_log(box):
    cut, alerts = sent_name(LONG, CUT), "mcp_weather_alerts"
    lines = [
        message(("1", alerts)),
        message(("1", alerts), ("2", cut), ("3", "read_file")),
        message(("4", cut), padding=3 * 2**20),
    ]
    chat(
        box,
        "session-a.jsonl",
        "\n".join(map(json.dumps, lines)) + '\n{"type": "gemini", "toolCalls": [',
    )
    chat(box, "session-b.json", {"messages": [message(("1", cut))]})
    done = box.run("suggest", "p", "--used", status=0)
    assert list(included(done).items()) == [(LONG, [CUT]), ("weather", ["alerts"])]
    assert ("# 3 calls" in done.out, SECRET in done.text) == (True, False)
    assert included(box.run("suggest", "p", "--used", "--budget", "1")) == {LONG: [CUT]}
    assert {"forge", "weather"} < set(
        included(box.run("suggest", "p", "--used", "--task", "review"))
    )
    calls = {
        it["name"]: it["calls"]
        for it in box.run("tools", "weather", "--format", "json").json["tools"]
    }
    assert calls == {"forecast": 0, "alerts": 1}


def test_over_budget_names_the_ways_out(box, snapshot):
    chat(box, "session-a.jsonl", json.dumps(message(("1", "mcp_weather_alerts"))))
    box.profile("outdoors", "[servers.weather]")
    (finding, *_) = box.check("--budget", "3", status=1).json["findings"]
    snapshot("ways-out", "\n".join([*finding["details"], finding["fix"], ""]))


def test_a_written_draft_works_and_is_not_overwritten(box):
    task = 'review a "PR"\n[servers.x] \x1b'
    box.run("suggest", "p", "--task", task, "--max-tokens", "120", "--write", status=0)
    assert tomllib.loads(box.read("profiles/p.toml"))["description"] == task
    box.run("use", "p", status=0)
    assert box.check(status=0).loaded == ["mcp_forge_review_pull_request"]
    box.run("suggest", "p", "--task", "rain", "--write", status=2)
    box.run("suggest", "p", "--task", "rain", "--write", "--force", status=0)
    assert "forecast" in box.read("profiles/p.toml")
