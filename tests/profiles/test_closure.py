"""A profile sends no other tool and changes no decision, by an oracle and by recordings."""

import json
from copy import deepcopy
from dataclasses import replace
from itertools import product

import pytest
from closure_cases import (
    ADMIN_POLICY,
    LATER_SERVER,
    LATER_TOOLS,
    MODES,
    TOOLS,
    WORDS,
    ClosureCase,
    apply,
    bare,
    change_rules,
    plain_files,
    policy_text,
    project_of,
    random_case,
    with_later_server,
)
from oracle import USER_POLICY, Oracle, Session
from record_closure import CASES, RECORDED, policy_digest
from support import posix
from workspace import USER

from mcpbudget.core.errors import Refusal
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.names import sent_name
from mcpbudget.profiles.choice import changes_meant, with_changes
from mcpbudget.profiles.closure import closed_policy
from mcpbudget.profiles.drift import own_rules
from mcpbudget.profiles.plan import plan_launch
from mcpbudget.profiles.proof import changed_decisions, leaks
from mcpbudget.rules.profiles import OUTRANKED_APPROVAL

pytestmark = posix

SEEDS = range(60)
# Each of these once found a fault.
RARE_SEEDS = (72, 90, 118, 156, 224, 287, 301, 363, 438, 461, 601, 629, 732, 763)
SESSIONS = [Session(*pair) for pair in product(MODES, ("terminal", "editor", "headless"))]
CALLS = list(product(WORDS, (None, "helper")))
TERMINAL = Session("default", "terminal")
RECORDINGS = json.loads(RECORDED.read_bytes())


def outcomes(oracle, server, tool, session):
    return [oracle.outcome(server, tool, session, *call) for call in CALLS]


def violations(case, applied, way, tools=TOOLS + LATER_TOOLS):
    """Each tool and session in which the profile does not do what it promises."""
    without = Oracle(with_later_server(case.files, way))
    under = Oracle(with_later_server(applied.files, way), applied.flags)
    outranked = {
        note.server for note in applied.plan.match.notes if note.rule == OUTRANKED_APPROVAL.id
    }
    assert way == "use" or not outranked
    found = []
    for server, tool, session in product(without.servers, tools, SESSIONS):
        wanted = case.profile.get(server, [])
        now = outcomes(under, server, tool, session)
        before = ["hidden"] * len(CALLS)
        if wanted is None or bare(tool) in [bare(name) for name in wanted]:
            before = outcomes(without, server, tool, session)
        if server in outranked and not any(map(is_looser, before, now)):
            continue
        if now != before and not is_known_limit(server, tool, session, before, now):
            found.append((server, tool, session, before, now))
    return found


def is_looser(before, now):
    order = ["hidden", "fails", "asks", "runs"]
    return order.index(now) > order.index(before)


def is_known_limit(server, tool, session, before, now):
    """A tool that an "as configured" server adds later is kept only as far as a wildcard can."""
    if tool not in LATER_TOOLS or before[0] == "hidden":
        return False
    is_same_or_denied = [new in (old, "fails") for old, new in zip(before, now, strict=True)]
    if not sent_name(server, bare(tool)).startswith(f"mcp_{server}_"):
        return now[0] == "hidden" or all(is_same_or_denied)
    return session.client == "editor" and all(is_same_or_denied)


def has_true_cause(mismatch, case, applied, way):
    without = Oracle(case.files)
    if "which is off" in mismatch.message:
        return not without.starts(mismatch.server)
    if "which cannot load" in mismatch.message:
        pairs = product(case.profile[mismatch.server], (TERMINAL, case.session))
        return not all(without.is_sent(mismatch.server, *pair) for pair in pairs)
    # A server may also mark a tool as read-only later.
    read_only = [f"{bare(tool)}=ro" for tool in TOOLS + LATER_TOOLS]
    return bool(violations(case, applied, way) or violations(case, applied, way, read_only))


@pytest.mark.parametrize("way", ["use", "run"])
@pytest.mark.thorough
def test_a_random_profile_holds_or_is_refused_with_cause(way):
    refused = 0
    for seed in (*SEEDS, *RARE_SEEDS):
        case = random_case(seed)
        applied = apply(case, way)
        mismatches = applied.plan.match.faults
        for mismatch in mismatches:
            assert has_true_cause(mismatch, case, applied, way), (seed, mismatch.message)
        if not mismatches:
            assert violations(case, applied, way) == [], seed
        elif seed in SEEDS:
            refused += 1
    assert 0 < refused < len(SEEDS) / 3


@pytest.mark.thorough
def test_no_call_runs_because_of_a_written_profile_after_the_rules_have_changed():
    """Except where it had to outrank a wildcard in a policy file, which `check` then reports."""
    taken_back = 0
    for seed in (*SEEDS, *RARE_SEEDS, 95, 168, 213):
        case = random_case(seed)
        applied = apply(case, "use")
        if applied.plan.match.faults:
            continue
        own, switched = deepcopy(case.files), deepcopy(applied.files)
        change_rules(seed, own, switched)
        earlier, without, under = Oracle(case.files), Oracle(own), Oracle(switched)
        running = set()
        for server, tool, session, call in product(case.profile, TOOLS, SESSIONS, CALLS):
            if without.outcome(server, tool, session, *call) == "runs":
                continue
            taken_back += earlier.outcome(server, tool, session, *call) == "runs"
            if under.outcome(server, tool, session, *call) == "runs":
                running.add(server)
        if running:
            assert "*" in case.files[USER_POLICY], seed
            assert running <= {note.server for note in applied.plan.match.notes}, seed
            with project_of(replace(case, files=switched)) as (project, _):
                now = project.predict()
            changes = changed_decisions(own_rules(now), now, applied.plan.match.chosen)
            assert running <= {change.server for change in changes if change.is_looser}, seed
    assert taken_back


def expected_recording(files, flags, session, way):
    oracle = Oracle(with_later_server(files, way), flags)
    expected = {}
    for server, tool in product(oracle.servers, TOOLS + LATER_TOOLS):
        if oracle.is_sent(server, tool, session):
            results = [oracle.outcome(server, tool, session, word) for word in WORDS]
            expected[sent_name(server, bare(tool))] = results
    return expected


@pytest.mark.parametrize("number", range(CASES))
def test_the_real_gemini_did_what_the_oracle_says(number):
    recording = RECORDINGS[number]
    case = random_case(recording["seed"])
    applied = apply(case, recording["way"])
    assert policy_digest(applied) == recording["policy"], "run `make record-closure`"
    assert (
        expected_recording(case.files, [], case.session, recording["way"]) == recording["without"]
    )
    assert (
        expected_recording(applied.files, applied.flags, case.session, recording["way"])
        == recording["under"]
    )

    kept = set()
    outranked = {note.server for note in applied.plan.match.notes}
    for server, tools in case.profile.items():
        for tool in [] if server in outranked else tools or TOOLS:
            name = sent_name(server, bare(tool))
            assert recording["under"].get(name) == recording["without"].get(name)
        kept.update(sent_name(server, bare(tool)) for tool in tools or TOOLS + LATER_TOOLS)
    assert recording["under"].keys() <= kept


def small_case(profile):
    """The server repo is trusted, but must ask before a risky call."""
    files = plain_files(["repo", "chat", "idle"])
    files[USER]["mcpServers"]["repo"]["trust"] = True
    rule = {"toolName": "mcp_repo_get", "argsPattern": "risky", "decision": "ask_user"}
    files[USER_POLICY] = policy_text([rule | {"priority": 200}])
    return ClosureCase(files, profile, TERMINAL)


ALL_OTHERS = ["repo", None]  # idle is denied by name too
DENIAL = 'toolName = "mcp_*"\ndecision = "deny"'


@pytest.mark.parametrize(
    ("old", "new", "changed", "leaking"),
    [
        ("", "", {}, []),
        (DENIAL, DENIAL.replace("deny", "ask_user"), {"chat": "looser"}, ALL_OTHERS),
        (DENIAL, f"{DENIAL}\ninteractive = true", {}, ALL_OTHERS),
        (DENIAL, f'{DENIAL}\nmodes = ["default", "autoEdit", "plan"]', {}, ALL_OTHERS),
        (DENIAL, f'{DENIAL}\nargsPattern = "x"', {"chat": "stricter"}, ALL_OTHERS),
        ("priority = 201", "priority = 150", {}, ["repo"]),
        ('"risky"', '"other"', {"repo": "looser"}, []),
        ('modes = ["yolo"]', 'modes = ["default"]', {"chat": "looser", "repo": "looser"}, []),
        ('mcpName = "chat"', 'mcpName = "idle"', {"chat": "stricter"}, []),
        ('mcpName = "mcp_chat"', 'mcpName = "other"', {"chat": "stricter"}, []),
        ('mcpName = "mcp_repo"', 'mcpName = "other"', {"repo": "looser"}, []),
    ],
)
def test_the_proof_fails_on_a_sabotaged_policy(old, new, changed, leaking):
    chosen = {"repo": ["get"], "chat": None}
    with project_of(small_case(chosen)) as (project, _):
        before = project.predict()
        policy = closed_policy(before, chosen, "", copies_approvals=True).decode()
        assert old in policy
        path = project.folder / "profile.toml"
        launch = Launch(policies=("~/.gemini/policies", str(path)))
        after = project.changed({path: policy.replace(old, new).encode()}, launch).predict()
    changes = changed_decisions(before.setup.policy_rules, after, chosen)
    words = {True: "looser", False: "stricter"}
    assert {change.server: words[change.is_looser] for change in changes} == changed
    assert [leak.server for leak in leaks(after, chosen)] == leaking


@pytest.mark.parametrize("way", ["use", "run"])
def test_a_refusal_points_at_the_rule_that_cannot_be_beaten(way):
    case = small_case({"repo": ["drop"]})
    rule = {"toolName": "mcp_repo_*", "decision": "allow", "priority": 1, "modes": ["yolo"]}
    case.files[ADMIN_POLICY] = policy_text([rule])
    (mismatch,) = apply(case, way).plan.match.faults
    assert "would let through other tools of repo" in mismatch.message
    assert mismatch.location.path.as_posix().endswith(ADMIN_POLICY)


ALL = [bare(tool) for tool in TOOLS]
GET, DROP, FIND, EXPORT = ALL


def plan_adjusted(added, removed):
    case = small_case({"repo": [GET], "chat": None})
    case.files[USER]["mcpServers"]["idle"]["excludeTools"] = [DROP]
    with project_of(case) as (project, profile):
        changes = changes_meant(project, profile, added, removed, probe=None)
        return plan_launch(project, with_changes(project, profile, changes))


@pytest.mark.parametrize(
    ("added", "removed", "loaded"),
    [
        ([], [], {"repo": [GET], "chat": ALL}),
        (["repo/drop"], [], {"repo": [GET, DROP], "chat": ALL}),
        (["repo/find/all"], [], {"repo": [GET, FIND], "chat": ALL}),
        (["repo/*o*"], [], {"repo": [GET, DROP, EXPORT], "chat": ALL}),
        (["repo"], [], {"repo": ALL, "chat": ALL}),
        (["chat/get"], [], {"repo": [GET], "chat": ALL}),
        (["idle/get"], [], {"repo": [GET], "chat": ALL, "idle": [GET]}),
        ([], ["chat"], {"repo": [GET]}),
        ([], ["drop"], {"repo": [GET], "chat": [GET, FIND, EXPORT]}),
        ([], ["chat/drop", "chat/ex*"], {"repo": [GET], "chat": [GET, FIND]}),
        ([], ["idle", "idle/get"], {"repo": [GET], "chat": ALL}),
        ([], ["repo", "chat"], {}),
        (["repo"], ["repo/drop"], {"repo": [GET, FIND, EXPORT], "chat": ALL}),
        (["repo/drop"], ["repo/drop"], {"repo": [GET], "chat": ALL}),
    ],
)
def test_with_and_without_adjust_what_loads_and_starts(added, removed, loaded):
    plan = plan_adjusted(added, removed)
    assert plan.match.faults == []
    started = {}
    for server in plan.prediction.having("loaded"):
        started[server.name] = [tool.name for tool in server.loaded]
    assert started == loaded


@pytest.mark.parametrize(
    ("added", "removed", "said"),
    [
        ([f"{LATER_SERVER}/get"], [], '--with newcomer/get: there is no server "newcomer"'),
        (["repo/got"], [], '--with repo/got: repo has no tool "got"'),
        (["idle/drop"], [], "--with idle/drop: a profile cannot add this tool: excludeTools"),
        ([], ["chta"], '--without chta: there is no server or tool "chta"'),
        ([], ["chat/dorp"], '--without chat/dorp: chat has no tool "dorp"'),
    ],
)
def test_with_and_without_refuse_what_they_cannot_do(added, removed, said):
    with pytest.raises(Refusal) as refusal:
        plan_adjusted(added, removed)
    assert refusal.value.message == said
