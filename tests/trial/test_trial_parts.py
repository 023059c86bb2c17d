"""The menus, the judging and the statistics of `trial`."""

import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mcpbudget.gemini.catalog import ADDED_DESCRIPTION_LENGTH, tool_from
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.models import Call, Reply
from mcpbudget.trial.cases import Case
from mcpbudget.trial.menus import menu_tools, sized_menus
from mcpbudget.trial.offers import SUBSTITUTE_DESCRIPTION
from mcpbudget.trial.results import judge
from mcpbudget.trial.statistics import accuracy, change

STRICT = {
    "type": "object",
    "properties": {"a": {"type": ["string", "null"]}, "b": {}},
    "required": ["a"],
    "additionalProperties": False,
}


def tools_named(*names, schema=STRICT):
    outcomes = []
    for name in names:
        offered = tool_from({"name": name, "inputSchema": schema})
        outcomes.append(ToolOutcome("s", name, name, offered))
    return menu_tools(outcomes, SUBSTITUTE_DESCRIPTION)


def reply(*calls, is_malformed=False):
    return Reply(
        calls=[Call(*call) for call in calls],
        text="",
        is_cut_off=False,
        is_malformed=is_malformed,
        prompt_tokens=None,
        seconds=0,
    )


def test_the_substitute_is_as_long_as_the_real_sentence():
    assert len(SUBSTITUTE_DESCRIPTION) == ADDED_DESCRIPTION_LENGTH


def test_menus_are_nested_sorted_seeded_and_start_with_look_alikes():
    others = [letter * 4 for letter in "abcdefghijklmnop"]
    tools = tools_named("get_issue", "get_issue_comments", "close_issue", *others)

    def names(seed):
        case = Case(request="x", tool="s/get_issue")
        menus = []
        for menu in sized_menus([case], tools, [8, 1, 2, 3, 50, 60], seed):
            [(_, offered)] = menu.offers
            menus.append([tool.sent_name for tool in offered])
        return menus

    one, two, three, eight, everything = names(0)
    assert (one, two) == (["get_issue"], ["get_issue", "get_issue_comments"])
    assert three == ["close_issue", *two]
    assert set(three) < set(eight)
    assert eight == sorted(eight)
    assert len(everything) == 19
    assert names(0) == names(0) != names(1)


@pytest.mark.parametrize(
    ("expected", "answer", "outcome"),
    [
        ({}, reply(("get", {"a": None, "wait_for_previous": True})), "right"),
        ({}, reply(("get", {})), "bad_arguments"),
        ({}, reply(("get", {"a": "x", "c": 1})), "bad_arguments"),
        ({}, reply(("get", None)), "bad_arguments"),
        ({}, reply(is_malformed=True), "bad_arguments"),
        ({}, reply(("s/get", {"a": "x"})), "wrong_tool"),
        ({}, reply(("get", {"a": "x"}), ("put", {"a": "x"})), "wrong_tool"),
        ({"a": "x"}, reply(("get", {"a": "y"}), ("get", {"a": "x", "b": 1})), "right"),
        ({"a": "x"}, reply(("get", {"a": "y"})), "bad_arguments"),
        ({"b": 1}, reply(("get", {"a": "x", "b": 1.0})), "right"),
        ({"b": [1]}, reply(("get", {"a": "x", "b": [True]})), "bad_arguments"),
        ({"b": {"c": 1}}, reply(("get", {"a": "x", "b": {"c": 1, "d": 2}})), "right"),
    ],
)
def test_judging(expected, answer, outcome):
    case = Case(request="x", tool="s/get", arguments=expected)
    assert judge(case, tools_named("get", "put"), answer).outcome == outcome


def judged_by(property_schema):
    tools = tools_named("get", schema={"type": "object", "properties": {"a": property_schema}})
    return judge(Case(request="x", tool="s/get"), tools, reply(("get", {"a": "x"})))


@pytest.mark.parametrize(
    "schema", [{"type": "text"}, {"pattern": "("}, {"$ref": "#/none"}, {"$ref": "#/type"}]
)
def test_a_broken_schema_is_not_held_against_the_model(schema):
    judgement = judged_by(schema)
    assert (judgement.outcome, judgement.schema_unusable) == ("right", True)


def test_a_remote_reference_is_not_fetched():
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        judgement = judged_by({"$ref": f"http://127.0.0.1:{server.server_port}/a.json"})
        server.shutdown()
    assert judgement.schema_unusable
    assert fetched == []


def marks(right, wrong, repeat=1):
    return {str(index): [index < right] * repeat for index in range(right + wrong)}


@pytest.mark.parametrize("repeat", [1, 50])
def test_the_interval_is_wilsons_and_repeats_do_not_narrow_it(repeat):
    estimate = accuracy(marks(8, 2, repeat))
    assert (estimate.low, estimate.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (marks(5, 0, 50), marks(0, 5, 50), "too_few"),
        (marks(6, 0), marks(0, 6), "worse"),
        (marks(21, 0), marks(21, 0), "too_few"),
        (marks(22, 0), marks(22, 0), "not_worse"),
        (marks(30, 0), marks(27, 3), "too_few"),
        (marks(50, 50), marks(44, 56), "worse"),  # though the two intervals overlap
        (marks(30, 30), marks(30, 0), "not_worse"),  # on the cases that both have
        (marks(30, 0), {}, "too_few"),
    ],
)
def test_menus_are_compared_case_by_case(before, after, verdict):
    assert change(before, after).verdict == verdict


@pytest.mark.parametrize("repeat", [1, 5])
def test_the_interval_of_a_change_covers_the_truth(repeat):
    chance = random.Random(0)
    covered = 0
    for _ in range(1000):
        before = {}
        after = {}
        for case in range(30):
            before[case] = [chance.random() < 0.9] * repeat
            after[case] = [chance.random() < 0.7] * repeat
        estimate = change(before, after).estimate
        if estimate.low <= -0.2 <= estimate.high:
            covered += 1
    assert covered >= 935
