"""The search of `bisect`, against APIs that are plain functions."""

import random
from itertools import combinations

import pytest

from mcpbudget.diagnose.bisect import Rejection, diagnose, expected_menus

TOOLS = [f"t{number}" for number in range(128)]


def api(*groups, limit=999, names_the_tool=False):
    """Rejects a menu that holds all the tools of a group, or more than `limit`."""

    def send(menu):
        for group in groups:
            if set(group.split()) <= set(menu):
                return Rejection(400, "bad", group if names_the_tool else None)
        if len(menu) > limit:
            return Rejection(400, "too many")
        return None

    return send


@pytest.mark.parametrize(
    ("send", "suspects", "verdict", "bad", "groups", "limit", "most"),
    [
        (api(), [], "no_failure", [], [], None, 1),
        (api(""), [], "not_tools", [], [], None, 2),
        (api("t77", names_the_tool=True), [], "one_tool", ["t77"], [], None, 4),
        (api("t77"), ["t77"], "one_tool", ["t77"], [], None, 4),
        (api("t77"), ["t3", "t77", "t90"], "one_tool", ["t77"], [], None, 7),
        (api("t77"), ["t3", "t90"], "one_tool", ["t77"], [], None, 12),
        (api("t5", "t6", "t99"), [], "several_tools", ["t5", "t6", "t99"], [], None, 29),
        (api("t9", "t2", names_the_tool=True), [], "several_tools", ["t9", "t2"], [], None, 6),
        (api("t5 t99"), [], "together", [], [("t5", "t99")], None, 22),
        (api("t0 t127"), [], "together", [], [("t0", "t127")], None, 22),
        (api("t1 t50 t99"), [], "together", [], [("t1", "t50", "t99")], None, 29),
        (api("t5 t99", "t7"), [], "together", ["t7"], [("t5", "t99")], None, 31),
        (api(limit=100), [], "limit", [], [], 100, 14),
        (api("t120", limit=100), [], "limit", ["t120"], [], 100, 36),
        (api(limit=127), [], "limit", [], [], 127, 14),
        (api("t7", limit=100), [], "limit", ["t7"], [], 100, 23),
        (api("t1 t20 t50 t99"), [], "stopped", [], [], None, 30),
    ],
)
def test_verdicts(send, suspects, verdict, bad, groups, limit, most):
    found = diagnose(TOOLS, suspects, send, 50)
    assert (found.verdict, found.bad_tools, found.groups) == (verdict, bad, groups)
    assert found.limit == limit
    assert found.menus <= most


def test_one_bad_tool_takes_no_more_menus_than_announced():
    for tool in TOOLS:
        found = diagnose(TOOLS, [], api(tool), 50)
        assert found.bad_tools == [tool]
        assert found.menus <= expected_menus(128) == 11


@pytest.mark.parametrize("size", range(2, 10))
@pytest.mark.parametrize("members", [2, 3])
def test_no_group_is_taken_for_a_limit(size, members):
    for group in combinations(TOOLS[:size], members):
        assert diagnose(TOOLS[:size], [], api(" ".join(group)), 50).groups == [group]


def test_one_chance_failure_is_no_limit():
    failures = [Rejection(400, "bad")]
    found = diagnose(TOOLS[:8], [], lambda menu: failures.pop() if failures else None, 50)
    assert (found.verdict, found.limit) == ("stopped", None)
    assert "comes and goes" in found.stopped_by.message


def test_a_limit_on_the_size_leads_to_the_heavy_tools():
    weights = dict.fromkeys(TOOLS[:9], 50) | dict.fromkeys(TOOLS[9:12], 200)

    def send(menu):
        if sum(weights[tool] for tool in menu) > 350:
            return Rejection(400, "too many states")
        return None

    found = diagnose(TOOLS[:12], [], send, 50)
    assert found.groups[0] == ("t9", "t10")


@pytest.mark.parametrize("status", [401, 404, 429, 500])
def test_another_error_is_not_searched_for(status):
    found = diagnose(TOOLS, [], lambda menu: Rejection(status, "no"), 50)
    assert (found.verdict, found.menus) == ("not_tools", 1)


@pytest.mark.parametrize("busy_at", range(2, 12))
def test_a_429_in_the_search_blames_no_tool(busy_at):
    sent = []

    def send(menu):
        sent.append(menu)
        if len(sent) == busy_at:
            return Rejection(429, "quota")
        return api("t77")(menu)

    found = diagnose(TOOLS, [], send, 50)
    assert (found.verdict, found.stopped_by.status, len(sent)) == ("stopped", 429, busy_at)
    assert found.bad_tools in ([], ["t77"])


def test_the_most_menus_hold():
    found = diagnose(TOOLS, [], api(*TOOLS), 20)
    assert (found.verdict, found.menus) == ("stopped", 20)


def test_it_ends_when_the_error_comes_and_goes():
    for seed in range(300):
        chance = random.Random(seed)
        answers = {}
        sent = []

        def send(menu, chance=chance, answers=answers, sent=sent):
            sent.append(menu)
            answers[menu] = chance.choice([None, Rejection(400, "bad")])
            return answers[menu]

        found = diagnose(TOOLS[: seed % 20], [], send, 50)
        assert all(answers[(tool,)] for tool in found.bad_tools)
        # Only a menu that seems to be just over a limit is sent again, to rule out chance.
        assert len(sent) - len(answers) <= 1
