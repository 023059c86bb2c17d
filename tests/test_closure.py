"""A profile sends no other tool and changes no decision, by an oracle and by recordings."""

import json
from itertools import product

import pytest
from closure_cases import (
    ADMIN_POLICY,
    LATER_SERVER,
    LATER_TOOLS,
    LAUNCH_POLICY,
    MODES,
    TOOLS,
    WORDS,
    ClosureCase,
    apply,
    bare,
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

from mcpbudget.gemini import closure_proof
from mcpbudget.gemini.closure import closed_policy
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.names import sent_name
from mcpbudget.profiles.adjustments import Adjustments, everything
from mcpbudget.profiles.plan import plan_launch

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


def violations(case, applied, tools=TOOLS + LATER_TOOLS):
    """Each tool and session in which the profile does not do what it promises."""
    without = Oracle(with_later_server(case.files))
    under = Oracle(with_later_server(applied.files), applied.flags)
    found = []
    for server, tool, session in product(without.servers, tools, SESSIONS):
        wanted = case.profile.get(server, [])
        now = outcomes(under, server, tool, session)
        before = ["hidden"] * len(CALLS)
        if wanted is None or bare(tool) in [bare(name) for name in wanted]:
            before = outcomes(without, server, tool, session)
        if now != before and not is_known_limit(server, tool, session, before, now):
            found.append((server, tool, session, before, now))
    return found


def is_known_limit(server, tool, session, before, now):
    """A tool that an "as configured" server adds later is kept only as far as a wildcard can."""
    if tool not in LATER_TOOLS or before[0] == "hidden":
        return False
    is_same_or_denied = [new in (old, "fails") for old, new in zip(before, now, strict=True)]
    if not sent_name(server, bare(tool)).startswith(f"mcp_{server}_"):
        return now[0] == "hidden" or all(is_same_or_denied)
    return session.client == "editor" and all(is_same_or_denied)


def has_true_cause(mismatch, case, applied):
    without = Oracle(case.files)
    if "which is off" in mismatch.message:
        return not without.starts(mismatch.server)
    if "which cannot load" in mismatch.message:
        pairs = product(case.profile[mismatch.server], (TERMINAL, case.session))
        return not all(without.is_sent(mismatch.server, *pair) for pair in pairs)
    # A server may also mark a tool as read-only later.
    read_only = [f"{bare(tool)}=ro" for tool in TOOLS + LATER_TOOLS]
    return bool(violations(case, applied) or violations(case, applied, read_only))


@pytest.mark.parametrize("way", ["use", "run"])
@pytest.mark.thorough
def test_a_random_profile_holds_or_is_refused_with_cause(way):
    refused = 0
    for seed in (*SEEDS, *RARE_SEEDS):
        case = random_case(seed)
        applied = apply(case, way)
        mismatches = applied.plan.choice.mismatches
        for mismatch in mismatches:
            assert has_true_cause(mismatch, case, applied), (seed, mismatch.message)
        if not mismatches:
            assert violations(case, applied) == [], seed
        elif seed in SEEDS:
            refused += 1
    assert 0 < refused < len(SEEDS) / 4


def expected_recording(files, flags, session):
    oracle = Oracle(with_later_server(files), flags)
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
    assert expected_recording(case.files, [], case.session) == recording["without"]
    assert expected_recording(applied.files, applied.flags, case.session) == recording["under"]

    kept = set()
    for server, tools in case.profile.items():
        for tool in tools or TOOLS:
            name = sent_name(server, bare(tool))
            assert recording["under"].get(name) == recording["without"].get(name)
        for tool in tools or TOOLS + LATER_TOOLS:
            kept.add(sent_name(server, bare(tool)))
    assert recording["under"].keys() <= kept


def small_case(profile):
    """The server repo is trusted, but must ask before a risky call."""
    files = plain_files(["repo", "chat", "idle"])
    files[USER]["mcpServers"]["repo"]["trust"] = True
    rule = {"toolName": "mcp_repo_get", "argsPattern": "risky", "decision": "ask_user"}
    files[USER_POLICY] = policy_text([rule | {"priority": 300}])
    return ClosureCase(files, profile, TERMINAL)


ALL_OTHERS = ["repo", "idle", None]
DENIAL = 'toolName = "mcp_*"\ndecision = "deny"'


@pytest.mark.parametrize(
    ("old", "new", "changed", "leaking"),
    [
        ("", "", {}, []),
        (DENIAL, DENIAL.replace("deny", "ask_user"), {"chat": "looser"}, ALL_OTHERS),
        (DENIAL, f"{DENIAL}\ninteractive = true", {}, ALL_OTHERS),
        (DENIAL, f'{DENIAL}\nmodes = ["default", "autoEdit", "plan"]', {}, ALL_OTHERS),
        (DENIAL, f'{DENIAL}\nargsPattern = "x"', {"chat": "stricter"}, ALL_OTHERS),
        ("priority = 360", "priority = 150", {}, ["repo"]),
        ('"risky"', '"other"', {"repo": "looser"}, []),
        ('modes = ["yolo"]', 'modes = ["default"]', {"chat": "looser", "repo": "looser"}, []),
        ('mcpName = "chat"', 'mcpName = "idle"', {"chat": "stricter"}, ["idle"]),
        ('mcpName = "mcp_chat"', 'mcpName = "other"', {"chat": "stricter"}, []),
        ('mcpName = "mcp_repo"', 'mcpName = "other"', {"repo": "looser"}, []),
    ],
)
def test_the_proof_fails_on_a_sabotaged_policy(old, new, changed, leaking):
    chosen = {"repo": ["get"], "chat": None}
    with project_of(small_case(chosen)) as (project, _):
        before = project.predict()
        policy = closed_policy(before, chosen, [], "").decode()
        assert old in policy
        path = project.folder / LAUNCH_POLICY
        launch = Launch(policies=(str(path), "~/.gemini/policies"))
        after = project.predict(project.load({path: policy.replace(old, new).encode()}, launch))
    changes = closure_proof.changed_decisions(before.setup.policy_rules, after, chosen)
    words = {True: "looser", False: "stricter"}
    assert {change.server: words[change.is_looser] for change in changes} == changed
    assert [leak.server for leak in closure_proof.leaks(after, chosen)] == leaking


@pytest.mark.parametrize("way", ["use", "run"])
def test_a_refusal_points_at_the_rule_that_cannot_be_beaten(way):
    case = small_case({"repo": ["drop"]})
    rule = {"toolName": "mcp_repo_*", "decision": "allow", "priority": 1, "modes": ["yolo"]}
    case.files[ADMIN_POLICY] = policy_text([rule])
    (mismatch,) = apply(case, way).plan.choice.mismatches
    assert "would let through other tools of repo" in mismatch.message
    assert mismatch.location.path.as_posix().endswith(ADMIN_POLICY)


ALL = [bare(tool) for tool in TOOLS]
GET, DROP, FIND, EXPORT = ALL


def adjusted(added, removed, *, has_profile=True):
    case = small_case({"repo": [GET], "chat": None})
    case.files[USER]["mcpServers"]["idle"]["excludeTools"] = [DROP]
    with project_of(case) as (project, profile):
        return plan_launch(
            project,
            profile if has_profile else everything(project.load()),
            project.folder / LAUNCH_POLICY,
            may_stop_servers=True,
            adjustments=Adjustments(added, removed),
        )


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
        ([], ["chat/drop", "chat/ex*"], {"repo": [GET], "chat": [GET, FIND]}),
        ([], ["idle", "idle/get"], {"repo": [GET], "chat": ALL}),
        ([], ["repo", "chat"], {}),
        (["repo"], ["repo/drop"], {"repo": [GET, FIND, EXPORT], "chat": ALL}),
        (["repo/drop"], ["repo/drop"], {"repo": [GET], "chat": ALL}),
    ],
)
def test_with_and_without_adjust_what_loads_and_starts(added, removed, loaded):
    plan = adjusted(added, removed)
    assert plan.choice.mismatches == []
    started = {}
    for server in plan.prediction.having("loaded"):
        started[server.name] = [tool.name for tool in server.loaded]
    assert started == loaded


def test_without_needs_no_profile():
    plan = adjusted([], ["chat", "repo/drop"], has_profile=False)
    assert plan.choice.mismatches == []
    assert plan.choice.chosen == {"repo": [GET, FIND, EXPORT], "idle": None}


@pytest.mark.parametrize(
    ("added", "removed", "said"),
    [
        ([f"{LATER_SERVER}/get"], [], '--with newcomer/get: there is no server "newcomer"'),
        (["repo/got"], [], '--with repo/got: repo has no tool "got"'),
        (["idle/drop"], [], "--with idle/drop: the tool cannot load: excludeTools"),
        ([], ["chta"], '--without chta: there is no server "chta"'),
        ([], ["chat/dorp"], '--without chat/dorp: chat has no tool "dorp"'),
    ],
)
def test_with_and_without_refuse_what_they_cannot_do(added, removed, said):
    assert [mismatch.message for mismatch in adjusted(added, removed).choice.mismatches] == [said]
