"""Random policies, settings and profiles, and the files that a profile turns them into."""

import json
import random
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

from oracle import EXTENSION_POLICY, MANIFEST, USER_POLICY, Oracle, Session
from stub_server import describe
from workspace import PROJECT, USER, Case, laid_out, stub

from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.names import sent_name
from mcpbudget.profiles.load import ProfileFolders
from mcpbudget.profiles.plan import Plan, plan_launch, plan_switch
from mcpbudget.profiles.store import Store
from mcpbudget.project import open_project

SERVERS = ("repo", "repo_admin", "team chat", "company-internal-observability-platform", "mcp_db")
TOOLS = ("get=ro", "drop", "find/all=ro", "export_dashboard_panels_with_all_their_queries_as_json")
LATER_TOOLS = ("added=ro", "wipe_every_dashboard_panel_and_all_of_their_saved_queries")
LATER_SERVER = "newcomer"
WORDS = ("safe", "risky")  # the arguments of calls, which an argsPattern may test
MODES = ("default", "autoEdit", "yolo", "plan")
PRIORITIES = (0, 100, 100, 200, 300, 350, 1, 201, 202, 500, 949, 950, 950, 998, 999)
ADMIN_POLICY = "admin/rules.toml"
CALLS = "calls.log"


@dataclass
class ClosureCase:
    """Its servers offer TOOLS when the plan is made, and LATER_TOOLS too when Gemini CLI starts."""

    files: dict
    profile: dict  # by server, the tools to include, or None for "as configured"
    session: Session


@dataclass
class Applied:
    """A plan, and the files and flags that Gemini CLI would be started with."""

    plan: Plan
    files: dict
    flags: list


def bare(tool):
    return tool.removesuffix("=ro")


def server_entry(**settings):
    return stub(*TOOLS, *LATER_TOOLS, "--calls", f"@ROOT@/{CALLS}", **settings)


def plain_files(servers):
    """A user's servers, with no rule and no setting about them."""
    user = {
        "mcpServers": {name: server_entry() for name in servers},
        "mcp": {},
        "tools": {},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "adminPolicyPaths": [f"@ROOT@/{ADMIN_POLICY}"],
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    return {
        USER: user,
        PROJECT: {"mcpServers": {}},
        MANIFEST: {"name": "kit", "version": "1", "mcpServers": {}},
        USER_POLICY: "",
        EXTENSION_POLICY: "",
        ADMIN_POLICY: "",
    }


def policy_text(rules):
    lines = []
    for rule in rules:
        lines.append("[[rule]]")
        for key, value in rule.items():
            if key == "toolAnnotations":
                lines.append("toolAnnotations = { readOnlyHint = true }")
            else:
                lines.append(f"{key} = {json.dumps(value)}")
    return "\n".join(lines)


def random_case(seed):
    rng = random.Random(seed)
    servers = rng.sample(SERVERS, 3)
    files = plain_files([])
    for name in servers:
        place = rng.choice([USER, PROJECT, MANIFEST])
        entry = server_entry()
        if place != MANIFEST and rng.random() < 0.3:
            entry["trust"] = True
        files[place]["mcpServers"][name] = entry
    _add_settings(rng, files[USER], servers)
    counts = {USER_POLICY: (0, 2, 4, 7), EXTENSION_POLICY: (0, 2), ADMIN_POLICY: (0, 0, 0, 1, 2)}
    for path, choices in counts.items():
        files[path] = policy_text([_rule(rng, servers) for _ in range(rng.choice(choices))])

    session = Session(rng.choice(["default", *MODES]), rng.choice(["editor", "editor", "headless"]))
    return ClosureCase(files, _profile(rng, servers, Oracle(files)), session)


def _profile(rng, servers, oracle):
    """Most profiles ask only for what loads without them."""
    is_careless = rng.random() < 0.1
    session = Session("default", "terminal")
    profile = {}
    for server in rng.sample(servers, rng.choice([1, 2, 2, 3])):
        tools = [tool for tool in TOOLS if is_careless or oracle.is_sent(server, tool, session)]
        if tools and rng.random() < 0.6:
            profile[server] = rng.sample(tools, rng.randint(1, len(tools)))
        elif is_careless or oracle.starts(server):
            profile[server] = None
    return profile


def _add_settings(rng, user, servers):
    for key in ("allowed", "confirmationRequired", "exclude", "core"):
        if rng.random() < 0.2:
            user["tools"][key] = [_name(rng, servers), _name(rng, servers)]
    if rng.random() < 0.2:
        user["mcp"]["allowed"] = [*rng.sample(servers, rng.choice([2, 3])), LATER_SERVER]
    if rng.random() < 0.2:
        user["mcp"]["autoAllowInHeadless"] = True
    if rng.random() < 0.2:
        user["security"]["disableAlwaysAllow"] = True
    if rng.random() < 0.2:
        user["policyPaths"] = [f"@ROOT@/{USER_POLICY}"]


def _name(rng, servers):
    server = rng.choice([*servers, *servers, LATER_SERVER])
    if rng.random() < 0.25:
        return f"mcp_{server}_*"
    return sent_name(server, bare(rng.choice(TOOLS + LATER_TOOLS)))


def _rule(rng, servers):
    server = rng.choice(servers)
    tool = bare(rng.choice(TOOLS + LATER_TOOLS))
    subjects = [
        {"toolName": rng.choice(["*", "mcp_*"])},
        {"toolName": _name(rng, servers)},
        {"toolName": [_name(rng, servers), _name(rng, servers)]},
        {"mcpName": rng.choice([server, server, "*"]), "toolName": "*"},
        {"mcpName": server, "toolName": rng.choice([tool, sent_name(server, tool)])},
    ]
    rule = rng.choice(subjects)
    rule["decision"] = rng.choice(["allow", "allow", "ask_user", "deny"])
    rule["priority"] = rng.choice(PRIORITIES)
    conditions = {
        "argsPattern": rng.choice(WORDS),
        "modes": rng.sample(MODES, rng.randint(1, 3)),
        "interactive": rng.choice([True, False]),
        "subagent": "helper",
        "toolAnnotations": True,
    }
    for key, value in conditions.items():
        if rng.random() < 0.2:
            rule[key] = value
    return rule


def with_later_server(files, way):
    """Trusting it would be a new wildcard, which a written policy does not outrank."""
    files = deepcopy(files)
    files[USER]["mcpServers"][LATER_SERVER] = server_entry(trust=way == "run")
    return files


def change_rules(seed, *file_sets):
    """The user takes approvals back and adds rules, alike in each of these sets of files."""
    for files in file_sets:
        rng = random.Random(seed)
        user = files[USER]
        servers = [name for name in SERVERS if name in Oracle(files).servers]
        for name in servers:
            entry = user["mcpServers"].get(name) or files[PROJECT]["mcpServers"].get(name, {})
            if rng.random() < 0.5:
                entry.pop("trust", None)
        for section, key in (("tools", "allowed"), ("mcp", "autoAllowInHeadless")):
            if rng.random() < 0.5:
                user[section].pop(key, None)
        old = [f"[[rule]]{text}\n" for text in files[USER_POLICY].split("[[rule]]")[1:]]
        new = [_rule(rng, servers) | {"decision": rng.choice(["deny", "ask_user"])} for _ in "abc"]
        files[USER_POLICY] = "".join(text for text in old if rng.random() < 0.5) + policy_text(new)


@contextmanager
def project_of(case, launch=None):
    """The case on disk, as a project that knows each server's TOOLS, and its profile."""
    lines = ["[servers]"]
    for server, tools in case.profile.items():
        lines.append(f"[servers.{json.dumps(server)}]")
        if tools is not None:
            lines.append(f"include = {json.dumps([bare(tool) for tool in tools])}")
    with laid_out(Case("", {**case.files, "work/profiles/p.toml": "\n".join(lines)})) as space:
        project = open_project(space.cwd, launch, env=space.env)
        catalog = Catalog(tuple(tool_from(describe(tool)) for tool in TOOLS))
        for server in project.setup.servers:
            project.learn(server, catalog)
        yield project, ProfileFolders(project.files, [space.cwd / "profiles"]).load("p")


def apply(case, way):
    """`way` is "use" or "run". Only `run` knows how Gemini CLI is started."""
    files = dict(case.files)
    if way == "use":
        with project_of(case) as (project, profile):
            plan = plan_switch(project, profile)
            root = project.folder.parent
            store = Store(project.places.project_settings, project.env)
            copies = store.policy_copies(store.policy_path(plan.policy).name)
        files[PROJECT] = json.loads(plan.text.replace(str(root), "@ROOT@"))
        for path in copies:
            files[path.relative_to(root).as_posix()] = plan.policy.decode()
        return Applied(plan, files, [])

    mode = case.session.mode.replace("autoEdit", "auto_edit")
    launch = Launch(approval_mode=mode, headless=case.session.client == "headless")
    with project_of(case, launch) as (project, profile):
        root = project.folder.parent
        plan = plan_launch(project, profile)
    files[plan.policy_path.relative_to(root).as_posix()] = plan.policy.decode()
    return Applied(plan, files, [flag.replace(str(root), "@ROOT@") for flag in plan.arguments])
