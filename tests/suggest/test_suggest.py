"""Drafting profiles."""

import json
import re
import tomllib

import pytest
from support import LONG, SECRET, posix, stub

from mcpbudget.gemini.names import sent_name

# With the server LONG, Gemini CLI shortens this name.
LONG_TOOL = "export_dashboard_panels_with_all_queries"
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
    LONG: {LONG_TOOL: "Saves panels."},
}


@pytest.fixture
def box(box):
    serve(box, CATALOGS)
    return box


def serve(box, catalogs):
    """Configures and probes a server for each catalog. Only forge annotates its tools."""
    servers = {}
    for server, descriptions in catalogs.items():
        tools = []
        for name, description in descriptions.items():
            tool = {"name": name, "description": description, "inputSchema": {"type": "object"}}
            if server == "forge":
                tool["annotations"] = {"readOnlyHint": name.startswith("get")}
            tools.append(tool)
        box.write(f"{server}.json", {"tools": tools})
        servers[server] = stub("--catalog", f"{server}.json")
    box.servers(servers)
    box.run("probe", status=0)


def included(done):
    """The include list of each server in the profile that a run printed."""
    profile = tomllib.loads(done.out)
    return {server: table["include"] for server, table in profile["servers"].items()}


def drafted(box, task, **tool_names):
    """Drafts a profile over servers whose tools have names but no descriptions."""
    catalogs = {}
    for server, names in tool_names.items():
        catalogs[server] = dict.fromkeys(names.split(), "")
    serve(box, catalogs)
    return included(box.run("suggest", "p", "--task", task, status=0))


def write_chat(box, file_name, content):
    box.write("~/.gemini/projects.json", {"projects": {str(box.work): "work"}})
    box.write(f"~/.gemini/tmp/work/chats/{file_name}", content)


def message(*calls, padding=0):
    """A logged message of the model. Each call is an id and a sent name."""
    tool_calls = []
    for call_id, name in calls:
        tool_calls.append({"id": call_id, "name": name, "args": {"a": SECRET + "x" * padding}})
    return {"type": "gemini", "toolCalls": tool_calls}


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
    assert list(servers) == [server]
    assert servers[server][0] == first


@pytest.mark.parametrize(("said", "server"), [("Mongo", "mongodb"), ("k8s", "kubernetes")])
def test_a_server_is_known_by_its_nickname(box, said, server):
    servers = dict.fromkeys(("mongodb", "kubernetes", "redis"), "show_logs ping")
    first_server, *_ = drafted(box, f"is {said} healthy?", **servers)
    assert first_server == server


def test_a_task_that_fits_several_servers_gets_each(box):
    trackers = dict.fromkeys(("north", "south", "east"), "list_issues update_issue get_wiki")
    assert set(drafted(box, "triage issues", **trackers, sky="forecast")) == set(trackers)


def test_a_step_that_the_words_only_imply_is_drafted(box):
    reports = " ".join(f"get_report{number}" for number in range(30))
    servers = drafted(
        box, "tell #ops that we shipped", chat=f"list_channels post_message {reports}"
    )
    assert "list_channels" in servers["chat"][:3]


def test_a_dangerous_tool_is_offered_and_needs_a_yes(box):
    notes = "get_recipe update_recipe delete_recipe"
    assert "delete_recipe" not in drafted(box, "delete a recipe", notes=notes)["notes"]
    command = ["suggest", "p", "--task", "delete a recipe", "--no-ask"]
    assert box.run(*command, "--format", "json").json["offered"] == ["notes/delete_recipe"]
    assert "delete_recipe" in included(box.run(*command, "--with", "delete_recipe"))["notes"]
    for answer in ("\n", "y\n"):
        said = box.in_terminal(*command, answer=answer).out
        assert ("[y/N]" in said, '"delete_recipe"' in said) == (True, answer == "y\n")


def test_a_product_that_no_server_is_about_is_not_replaced(box):
    said = box.run("suggest", "p", "--task", "review a pull request on Bitbucket", status=1).err
    assert "No server is about Bitbucket" in said
    done = box.run("suggest", "p", "--task", "forecast the rain and review it in Jira", status=0)
    assert (set(included(done)), "about Jira" in done.out) == ({"weather"}, True)


@posix
def test_run_starts_with_the_draft_and_the_task_and_writes_nothing(box):
    box.program("../bin/gemini", "import sys; print('0.72.0', *sys.argv[1:])")
    box.put_on_path(box.root / "bin")
    before = box.tree(box.work)
    done = box.run("run", "--task", "forecast the rain", "--no-ask", status=0)
    assert re.search("names=weather --policy.* --prompt=forecast the rain", done.out)
    assert ("weather: forecast" in done.err, "--write" in done.err) == (True, True)
    assert box.tree(box.work) == before


@pytest.mark.parametrize("args", ["-p go", "-yi go", "--prompt=go", "-m x go"])
def test_a_task_takes_no_second_prompt(box, args):
    assert "no other" in box.run("run", "--task", "rain", "--", *args.split(), status=2).err


def test_suggest_says_when_nothing_matches(box):
    assert "nothing matches" in box.run("suggest", "p", "--task", "bake a cake", status=1).err
    assert "no chats" in box.run("suggest", "p", "--used", status=1).err


def test_read_only_names_the_servers_that_annotate_nothing(box):
    done = box.run("suggest", "p", "--read-only", status=0)
    assert included(done) == {"forge": ["get_pull_request"]}
    assert "weather, kintai" in done.out


def test_used_counts_each_call_once_in_every_kind_of_log(box):
    shortened = sent_name(LONG, LONG_TOOL)
    alerts = "mcp_weather_alerts"
    messages = [
        message(("1", alerts)),
        message(("1", alerts), ("2", shortened), ("3", "read_file")),
        message(("4", shortened), padding=3 * 2**20),
    ]
    lines = [json.dumps(logged) for logged in messages]
    unfinished_line = '{"type": "gemini", "toolCalls": ['
    write_chat(box, "session-a.jsonl", "\n".join([*lines, unfinished_line]))
    write_chat(box, "session-b.json", {"messages": [message(("1", shortened))]})

    done = box.run("suggest", "p", "--used", status=0)
    assert list(included(done).items()) == [(LONG, [LONG_TOOL]), ("weather", ["alerts"])]
    assert "# 3 calls" in done.out
    assert SECRET not in done.text

    done = box.run("suggest", "p", "--used", "--budget", "1")
    assert included(done) == {LONG: [LONG_TOOL]}

    done = box.run("suggest", "p", "--used", "--task", "review")
    assert {"forge", "weather"} < set(included(done))

    tools = box.run("tools", "weather", "--format", "json").json["tools"]
    calls = {tool["name"]: tool["calls"] for tool in tools}
    assert calls == {"forecast": 0, "alerts": 1}


def test_over_budget_names_the_ways_out(box, snapshot):
    write_chat(box, "session-a.jsonl", json.dumps(message(("1", "mcp_weather_alerts"))))
    box.profile("outdoors", "[servers.weather]")
    finding = box.check("--budget", "3", status=1).json["findings"][0]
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


def test_a_draft_lists_the_risky_tools_that_it_left_out_or_let_in(box):
    serve(box, {"forge": dict.fromkeys(("get_pull_request", "merge_pull_request"), "")})
    refused = box.run("suggest", "p", "--task", "read the PR, never merge it", status=0)
    assert included(refused) == {"forge": ["get_pull_request"]}
    assert "Left out, as the task says not to merge: forge/merge_pull_request." in refused.out
    asked = box.run(
        "suggest", "p", "--task", "merge the PR", "--with", "merge_pull_request", "--format", "json"
    ).json
    assert asked["risky"] == [{"server": "forge", "name": "merge_pull_request"}]
    assert asked["notes"] == ["Risky tools let in: forge/merge_pull_request."]


def test_a_risky_tool_that_chats_called_stays_unless_the_task_forbids_it(box):
    write_chat(box, "session-a.jsonl", json.dumps(message(("1", "mcp_forge_delete_repository"))))
    done = box.run("suggest", "p", "--used", "--task", "review a PR", status=0)
    assert "Risky tools let in: forge/delete_repository." in done.out
    done = box.run("suggest", "p", "--used", "--task", "review a PR, delete nothing", status=0)
    assert "delete_repository" not in included(done)["forge"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--server forge", {"get_pull_request", "review_pull_request"}),
        ("--server forge --without review_*", {"get_pull_request"}),
        ("--server forge --server weather --without forge --without weather/alerts", {"forecast"}),
        ("--read-only --guess", {"get_pull_request", "alerts"}),
    ],
)
def test_flags_narrow_and_widen_a_draft(box, flags, expected):
    tools = box.run("suggest", "p", *flags.split(), "--format", "json", status=0).json["tools"]
    assert {tool["name"] for tool in tools} == expected


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--server forg", 'did you mean "forge"?'),
        ("--read-only --without alert", 'did you mean "alerts"?'),
        ("--used --guess", "needs --read-only"),
    ],
)
def test_a_wrong_flag_is_an_error(box, flags, error):
    assert error in box.run("suggest", "p", *flags.split(), status=2).err


def test_a_draft_leaves_room_to_add_a_tool(box):
    serve(box, {"many": {f"get_{number}": "" for number in range(30)}})
    done = box.run("suggest", "p", "--server", "many", "--budget", "20", status=0)
    assert len(included(done)["many"]) == 19
    assert tomllib.loads(done.out)["budget"] == 20


FORGE = "get_issue create_issue search_repositories create_branch"


def test_of_two_servers_with_one_job_the_task_chooses(box):
    assert set(drafted(box, "open an issue on Gitea", gitea=FORGE, codeberg=FORGE)) == {"gitea"}
    assert set(drafted(box, "open an issue, not on Gitea", gitea=FORGE, codeberg=FORGE)) == {
        "codeberg"
    }


def test_of_two_servers_with_one_job_the_chats_choose_unless_the_task_does(box):
    write_chat(box, "session-a.jsonl", json.dumps(message(("1", "mcp_codeberg_get_issue"))))
    assert set(drafted(box, "open an issue on Gitea", gitea=FORGE, codeberg=FORGE)) == {"gitea"}
    done = box.run("suggest", "p", "--task", "open an issue", status=0)
    assert set(included(done)) == {"codeberg"}
    assert "Left out gitea, as codeberg does the same job and your chats used it." in done.out


def test_telling_the_team_takes_the_chat_server(box):
    servers = drafted(
        box, "tell the team", chat="list_channels post_message", errors="create_team find_teams"
    )
    assert set(servers) == {"chat"}


def test_spare_room_is_filled_only_with_harmless_tools(box):
    tools = "get_recipe list_shelves send_newsletter rename_shelf delete_shelf"
    servers = drafted(box, "print a recipe", kitchen=tools)
    assert set(servers["kitchen"]) == {"get_recipe", "list_shelves"}


def test_to_write_a_summary_is_no_reason_to_create_a_payout(box):
    servers = drafted(
        box, "find the invoice and write a summary", pay="list_invoices create_payout"
    )
    assert set(servers["pay"]) == {"list_invoices"}


def test_a_named_server_is_drafted_whatever_the_task_says(box):
    done = box.run("suggest", "p", "--task", "bake a cake", "--server", "weather", status=0)
    assert set(included(done)["weather"]) == {"forecast", "alerts"}
