"""Following a rule's advice ends its finding, and sends or approves only what it promises."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from support import LONG, QUIET, SECRET, SETTINGS, STUB, SYSTEM, USER, as_root, posix, stub

from mcpbudget.gemini.builtins import CLASS_NAMES
from mcpbudget.gemini.catalog import Catalog, Knowledge, Tool
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.predict import predict
from mcpbudget.project import open_project
from mcpbudget.rules import RULES

MINE = "~/.gemini/policies/mine.toml"
TEAM = ".gemini/policies/team.toml"
KIT = "~/.gemini/extensions/kit/gemini-extension.json"
TRUST = "~/.gemini/trustedFolders.json"
AGENT = ".gemini/agents/a.md"
WORKFLOW = ".github/workflows/review.yml"
PROFILE = "profiles/p.toml"
LONG_TOOL = "get_alert_rule_evaluation_history_by_id"
LAUNCHES = {
    "default": Launch(),
    "headless": Launch(headless=True),
    "yolo": Launch(approval_mode="yolo"),
}


class User:
    """Someone who checks a project, and does what the fix of a finding says."""

    def __init__(self, box, args):
        self.box = box
        self.args = list(args)
        self.folder = box.work
        self.policy_flags = ()
        self.fix = ""

    def findings(self, rule):
        flags = [f"--policy={path}" for path in self.policy_flags]
        report = self.box.check(*self.args, *flags, cwd=self.folder).json
        return [finding for finding in report["findings"] if finding["rule"] == rule]

    def exposure(self, launch):
        """The tools that are sent and those that are approved, whatever mcpbudget has probed."""
        launch = launch._replace(policies=self.policy_flags)
        setup = open_project(self.folder, launch, env=self.box.env).predict().setup
        knowledge = {server.name: what_it_offers(server) for server in setup.servers}
        prediction = predict(setup, knowledge)
        sent = {tool.name for tool in prediction.loaded}
        approved = {tool.name for tool in prediction.loaded if tool.approved}
        for name in prediction.builtins:
            sent.add(name)
            if prediction.policy.decide(name).decision == "allow":
                approved.add(name)
        return sent, approved

    def sent_by_the_workflow(self):
        if not self.box.path(WORKFLOW).exists():
            return set()
        return set(self.box.check(WORKFLOW).loaded)

    def quoted(self):
        return re.findall(r'"([^"]*)"', self.fix)


def what_it_offers(server):
    """A stub offers the tools that its arguments name."""
    if not server.connection or str(STUB) not in server.connection.args:
        return Knowledge()
    args = server.connection.args
    tools = []
    for name in args[args.index(str(STUB)) + 1 :]:
        if name.startswith("--"):
            break
        tools.append(Tool(name, size=100))
    return Knowledge(catalog=Catalog(tuple(tools)))


@dataclass
class Advice:
    """A setup that breaks a rule, what its fix says, and the steps that follow it."""

    rule: str
    files: dict
    says: str
    steps: list[Callable]
    sends: set = field(default_factory=set)  # the tools that it promises to let through
    approves: set = field(default_factory=set)
    args: tuple = ()
    before: tuple = ()  # steps that bring the problem about
    lets_gemini_start: bool = False  # so every built-in tool is new


# Setups


def server(*tools, **settings):
    """A server that offers these tools and "drop", which its includeTools leaves out."""
    return stub(*tools, "drop", includeTools=list(tools), **settings)


def project(servers, **settings):
    return {SETTINGS: {"mcpServers": servers, **settings}}


def extension(servers):
    return {KIT: {"name": "kit", "version": "1", "mcpServers": servers}}


def policy(decision, priority=500, **match):
    fields = {**match, "decision": decision, "priority": priority}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in fields.items()]
    return "[[rule]]\n" + "".join(lines)


def workflow(include_tools):
    settings = f'{{"mcpServers": {{"repo": {{"command": "x", "includeTools": {include_tools}}}}}}}'
    lines = [
        "on: push",
        "jobs:",
        "  review:",
        "    steps:",
        "      - uses: google-github-actions/run-gemini-cli@v0",
        "        with:",
        f"          settings: '{settings}'",
    ]
    return {WORKFLOW: "\n".join(lines)}


def many_tools(number):
    return project({"repo": stub("read_text_file", *(f"t{index}" for index in range(number)))})


# Steps


def run(*args):
    return lambda user: user.box.run(*args, status=0)


def unsafe_fixes(user):
    user.box.run("check", "--fix", "--unsafe-fixes", *user.args)


def its_commands(user):
    for command in re.findall("`mcpbudget ([^`]*)`", user.fix):
        command = command.replace("NAME", "p").replace("what you are doing", "read a file")
        limits = [arg for arg in user.args if arg.startswith("--max-tokens")]
        user.box.run(*shlex.split(command), *limits, status=0)


def check_as_it_says(user):
    user.args = re.search("`mcpbudget check (.*)`", user.fix)[1].split()


def write(name, content):
    return lambda user: user.box.write(name, content)


def edit(old, new, name=SETTINGS):
    return lambda user: user.box.edit(old, new, name)


def put(*pointer, value, name=SETTINGS):
    """Sets a value, which may be a function of the user. None removes the key."""

    def step(user):
        settings = {}
        if user.box.path(name).exists():
            settings = json.loads(user.box.read(name))
        parent = settings
        for key in pointer[:-1]:
            parent = parent.setdefault(key, {})
        if value is None:
            del parent[pointer[-1]]
        elif callable(value):
            parent[pointer[-1]] = value(user)
        else:
            parent[pointer[-1]] = value
        user.box.write(name, settings)

    return step


def put_quoted(*pointer, name=SETTINGS):
    """Makes a list of the names that the fix has in quotes."""
    return put(*pointer, value=User.quoted, name=name)


def export(variable, value):
    return lambda user: user.box.env.update({variable: value})


def rename(old, new):
    """Renames a server, and changes its name in the rules and entries that the fix lists."""

    def step(user):
        for name, number in re.findall(r"(\S+):(\d+):\d+", user.fix):
            lines = user.box.read(name).split("\n")
            for index in (int(number) - 2, int(number) - 1):  # mcpName is above toolName
                lines[index] = lines[index].replace(old, new)
            user.box.write(name, "\n".join(lines))
        user.box.edit(f'"{old}": ', f'"{new}": ')

    return step


def add_the_entry(user):
    entry = re.search(r"add (.*) under mcpServers in (\S+)", user.fix)
    user.box.write(entry[2], {"mcpServers": json.loads(f"{{{entry[1]}}}")})


def add_the_copy(user):
    user.box.write("~/.gemini/policies/copy.toml", policy("deny", toolName=user.quoted()))


def pass_a_policy(user):
    user.policy_flags = ("flag.toml",)


def pass_the_policy_too(user):
    user.policy_flags += (re.search("`--policy (.*)`", user.fix)[1],)


def go_to(name):
    def step(user):
        user.folder = user.box.path(name)
        user.folder.mkdir(exist_ok=True)

    return step


def age_the_catalog(user):
    (path,) = user.box.home.rglob("catalogs/*.json")
    stored = json.loads(path.read_bytes())
    stored["catalog"]["taken_at"] -= 12 * 86400
    path.write_text(json.dumps(stored))


def stage_the_settings(user):
    for args in (["init", "-q"], ["add", SETTINGS]):
        assert user.box.spawn(["git", *args]).wait() == 0


REPO = {"repo": server("read", "push")}
PUSH_DENIED = {MINE: policy("deny", toolName="mcp_repo_push")}
READ_PROFILE = {PROFILE: '[servers.repo]\ninclude = ["read"]\n'}
RISKY = {"tools": [{"name": "find", "inputSchema": {"type": "object", "required": ["gone"]}}]}
RISKY_SERVER = {"repo": stub("--catalog", "t.json")}
# A program on the PATH, since Gemini CLI refuses a system server that others could replace.
COLLIDING = {"git": server("hub_find", command="x"), "git_hub": server("find", command="x")}

ADVICE = {
    "trailing comma": Advice(
        "invalid-settings",
        {SETTINGS: '{"mcp": {"excluded": ["repo",]}}', USER: {"mcpServers": REPO}},
        "comma",
        [run("check", "--fix")],
        lets_gemini_start=True,
    ),
    "untrusted folder": Advice(
        "untrusted-folder",
        {**project(REPO), TRUST: {"..": "DO_NOT_TRUST"}},
        "/permissions",
        [lambda user: user.box.trust("TRUST_FOLDER")],
        sends={"read", "push"},
        lets_gemini_start=True,
    ),
    "a discovery command": Advice(
        "discovered-tools",
        project(REPO, tools={"discoveryCommand": "list-tools"}),
        "remove the setting",
        [put("tools", value={})],
    ),
    "too many tools": Advice(
        "over-budget", many_tools(40), "suggest", [its_commands], before=(run("probe"),)
    ),
    "a profile that fits": Advice(
        "over-budget",
        {**project(REPO), **READ_PROFILE},
        "use p",
        [its_commands],
        args=("--budget=1",),
    ),
    "too many tokens": Advice(
        "over-token-budget",
        many_tools(5),
        "suggest",
        [its_commands],
        args=("--max-tokens=150",),
        before=(run("probe"),),
    ),
    "too many for the API": Advice(
        "over-api-limit", many_tools(130), "suggest", [its_commands], before=(run("probe"),)
    ),
    "unknown tools": Advice(
        "unknown-tool-count", project({"repo": stub("read")}), "--probe", [its_commands]
    ),
    "unknown tools in CI": Advice(
        "unknown-tool-count",
        project({"repo": stub("read")}),
        "--lock",
        [its_commands],
        args=("--isolated",),
    ),
    "missing folder": Advice(
        "probe-failed",
        project({"repo": server("read", cwd="gone")}),
        "cwd",
        [put("mcpServers", "repo", "cwd", value=".")],
        args=("--probe",),
    ),
    "stale lock": Advice(
        "stale-lock",
        {**project(REPO), "mcpbudget.lock": 'version = 1\n[servers.repo]\nlaunch = "other"\n'},
        "--lock",
        [its_commands],
    ),
    "old catalog": Advice(
        "old-catalog",
        project(REPO),
        "probe",
        [its_commands],
        before=(run("probe"), age_the_catalog),
    ),
    "pages": Advice(
        "paged-tool-list",
        project({"repo": stub("read", "push", "--page", "1", includeTools=["read"])}),
        "one page",
        [edit('"1"', '"2"')],
        args=("--probe",),
    ),
    "risky schema": Advice(
        "risky-schema",
        {**project(RISKY_SERVER), "t.json": RISKY},
        "to excludeTools",
        [put_quoted("mcpServers", "repo", "excludeTools")],
        args=("--probe",),
    ),
    "risky schema of an extension": Advice(
        "risky-schema",
        {**extension(RISKY_SERVER), "t.json": RISKY},
        "to tools.exclude in your settings",
        [put_quoted("tools", "exclude")],
        args=("--probe",),
    ),
    "collision": Advice(
        "name-collision", project(COLLIDING), "git-hub", [unsafe_fixes], sends={"hub_find"}
    ),
    "collision with an extension": Advice(
        "name-collision",
        {
            USER: {"mcpServers": {"git": server("hub_find")}},
            **extension({"git_hub": server("find")}),
        },
        'rename the server git to "git-2"',
        [edit('"git"', '"git-2"', USER)],
        sends={"hub_find"},
    ),
    "collision in an extension": Advice(
        "name-collision", extension(COLLIDING), "excludeTools", [add_the_entry], sends={"hub_find"}
    ),
    "collision in the system settings": Advice(
        "name-collision",
        {SYSTEM: {"mcpServers": COLLIDING}},
        "to mcp.excluded",
        [put_quoted("mcp", "excluded")],
        sends={"hub_find"},
    ),
    "collision in one server": Advice(
        "name-collision",
        project({"repo": server("a b", "a_b")}),
        "to excludeTools of repo",
        [put_quoted("mcpServers", "repo", "excludeTools")],
    ),
    "long name with a rule": Advice(
        "truncated-name",
        {
            **project({LONG: server(LONG_TOOL, "push")}),
            MINE: policy("deny", toolName=f"mcp_{LONG}_push"),
        },
        "at most 19 characters",
        [rename(LONG, "metrics")],
    ),
    "underscore": Advice(
        "underscore-server-name",
        project({"my_db": server("read", "push")}, tools={"exclude": ["mcp_my_db_push"]}),
        '"my-db"',
        [unsafe_fixes],
    ),
    "underscore with rules and a replaced entry": Advice(
        "underscore-server-name",
        {
            **project({"my_db": server("read", "push", "wipe")}),
            USER: {"mcpServers": {"my_db": server("other")}},
            MINE: policy("deny", toolName="mcp_my_db_push")
            + policy("deny", mcpName="my_db", toolName="wipe"),
        },
        '"my-db"',
        [rename("my_db", "my-db")],
    ),
    "misspelt tool": Advice(
        "unknown-tool",
        project({"repo": stub("read_issue", "drop", includeTools=["raed_issue"])}),
        "read_issue",
        [unsafe_fixes],
        sends={"read_issue"},
        args=("--probe",),
    ),
    "glob in excludeTools": Advice(
        "unknown-tool",
        project({"repo": stub("read", *(f"t{index}" for index in range(9)), excludeTools=["t*"])}),
        '"t8"',
        [put_quoted("mcpServers", "repo", "excludeTools")],
        args=("--probe",),
    ),
    "no includeTools": Advice(
        "unbounded-server",
        project({"repo": stub("read", "drop", excludeTools=["drop"])}),
        "includeTools",
        [unsafe_fixes],
        args=("--probe",),
    ),
    "no includeTools in an extension": Advice(
        "unbounded-server",
        extension({"repo": stub("read", "drop")}),
        "in a profile",
        [write(PROFILE, READ_PROFILE[PROFILE]), run("use", "p")],
        args=("--probe",),
    ),
    "another client's key": Advice(
        "ignored-setting",
        project({"repo": server("read", "push", disabledTools=["push"])}),
        "excludeTools",
        [unsafe_fixes],
    ),
    "another client's file": Advice(
        "ignored-setting",
        {".mcp.json": {"mcpServers": {"repo": server("read", trust=True)}}},
        "leave this file for other clients; copy those that you need under mcpServers in "
        '.gemini/settings.json, without "trust"',
        [put("mcpServers", "repo", value=server("read"))],
        sends={"read"},
    ),
    "only a filter": Advice(
        "no-transport",
        {**project({"repo": {"includeTools": ["read"]}}), USER: {"mcpServers": REPO}},
        "remove this entry, and choose that server's tools with a profile",
        [
            put("mcpServers", "repo", value=None),
            write(PROFILE, READ_PROFILE[PROFILE]),
            run("use", "p"),
        ],
        sends={"read"},
    ),
    "dropped filter": Advice(
        "shadowed-server",
        {**project(REPO), USER: {"mcpServers": {"repo": server("read", excludeTools=["push"])}}},
        "repeat its excludeTools here",
        [put("mcpServers", "repo", "excludeTools", value=["push"])],
    ),
    "empty allow list": Advice(
        "ineffective-server-list",
        project(REPO, mcp={"allowed": []}),
        "remove this list",
        [put("mcp", value={"excluded": ["repo"]})],
    ),
    "misspelt exclusion": Advice(
        "ineffective-server-list",
        project(REPO, mcp={"excluded": ["Repo"]}),
        "did you mean",
        [put_quoted("mcp", "excluded")],
    ),
    "misspelt in the allow list": Advice(
        "ineffective-server-list",
        project(REPO, mcp={"allowed": ["Repo"]}),
        "without asking",
        [put_quoted("mcp", "allowed")],
        sends={"read", "push"},
        approves={"read", "push"},
    ),
    "allow list": Advice(
        "allow-list-approves",
        project(
            {**REPO, **{f"s{n}": server(f"t{n}") for n in range(8)}}, mcp={"allowed": ["repo"]}
        ),
        "remove mcp.allowed and add",
        [put("mcp", "allowed", value=None), put_quoted("mcp", "excluded")],
    ),
    "tools.core": Advice(
        "hidden-by-core-tools",
        {
            **project(REPO, tools={"core": ["read_file"]}),
            MINE: policy("deny", 100, toolName="mcp_repo_push"),
        },
        "to tools.confirmationRequired;",
        [put_quoted("tools", "confirmationRequired")],
        sends={"read"},
    ),
    "tools.core with the user's confirmations": Advice(
        "hidden-by-core-tools",
        {
            **project({"repo": stub("read", "drop")}, tools={"core": ["glob"]}),
            USER: {"tools": {"confirmationRequired": ["glob"]}},
        },
        f"includeTools, and as mcp_SERVER_TOOL in tools.confirmationRequired in {USER}",
        [
            put("mcpServers", "repo", "includeTools", value=["read"]),
            edit('"glob"', '"glob", "mcp_repo_read"', USER),
        ],
        sends={"read"},
    ),
    "rule that misses one of its tools": Advice(
        "ineffective-policy",
        {
            **project({"repo": server("read", "push", "wipe all", "wipe some")}),
            MINE: policy("deny", mcpName="repo", toolName=["push", "wipe all", "wipe some"]),
        },
        "add a copy",
        [add_the_copy],
    ),
    "weak rule": Advice(
        "ineffective-policy",
        {
            **project({"repo": server("read", "push", trust=True)}),
            MINE: policy("deny", 100, toolName=["mcp_repo_read", "mcp_repo_push"]),
        },
        "above 400",
        [edit("100", "401", MINE)],
    ),
    "project's policies": Advice(
        "ineffective-policy",
        {**project(REPO), **PUSH_DENIED, TEAM: policy("deny", toolName="mcp_repo_read")},
        "to policyPaths in .gemini/settings.json",
        [put_quoted("policyPaths")],
    ),
    "project's policies that approve": Advice(
        "ineffective-policy",
        {**project(REPO), **PUSH_DENIED, TEAM: policy("allow", toolName="mcp_repo_read")},
        "approve calls without asking",
        [put_quoted("policyPaths")],
        sends={"read"},
        approves={"read"},
    ),
    "user's policies": Advice(
        "ineffective-policy",
        {
            **project(REPO, policyPaths=[TEAM]),
            **PUSH_DENIED,
            TEAM: policy("deny", toolName="mcp_repo_read"),
        },
        f"to policyPaths in {USER}",
        [put_quoted("policyPaths", name=USER)],
    ),
    "user's policies behind a flag": Advice(
        "ineffective-policy",
        {**project(REPO), **PUSH_DENIED, "flag.toml": policy("deny", toolName="mcp_repo_read")},
        "also pass",
        [pass_the_policy_too],
        before=(pass_a_policy,),
    ),
    "tool that a sub-agent misspells": Advice(
        "invalid-agent",
        {**project(REPO), AGENT: "---\nname: a\ndescription: b\ntools: [mcp_repo_raed]\n---\n"},
        "write mcp_repo_read",
        [edit("mcp_repo_raed", "mcp_repo_read", AGENT)],
        args=("--probe",),
    ),
    "workflow beside the settings": Advice(
        "unchecked-workflow", workflow('["read"]'), "--workflows", [check_as_it_says]
    ),
    "expression for a filter": Advice(
        "unknown-settings",
        workflow("${{ vars.TOOLS }}"),
        "write the servers and their filters out",
        [edit("${{ vars.TOOLS }}", '["read"]', WORKFLOW)],
        sends={"mcp_repo_read"},
        args=(WORKFLOW,),
    ),
    "workflow without trust": Advice(
        "untrusted-workflow",
        workflow('["read"]'),
        "set GEMINI_CLI_TRUST_WORKSPACE to true",
        [edit("jobs:", 'env:\n  GEMINI_CLI_TRUST_WORKSPACE: "true"\njobs:', WORKFLOW)],
        args=(WORKFLOW,),
    ),
    "dropped variable": Advice(
        "environment",
        project({"repo": server("read", env={"PYTHONPATH": "src"})}),
        "move it to the shell",
        [export("PYTHONPATH", "/src"), put("mcpServers", "repo", "env", value={})],
    ),
    "unset variable": Advice(
        "unset-variable",
        project({"repo": server("read", env={"TOKEN": "$NOT_SET"})}),
        "export it",
        [export("NOT_SET", SECRET)],
    ),
    "arguments in the command": Advice(
        "broken-command",
        project({"repo": server("read", command="no-such-program -u")}),
        "an item of args",
        [unsafe_fixes],
    ),
    "placeholder": Advice(
        "placeholder-value",
        project({"repo": server("read", env={"TOKEN": "YOUR_TOKEN"})}),
        "write $NAME here",
        [edit("YOUR_TOKEN", "$TOKEN"), export("TOKEN", SECRET)],
    ),
    "old form of a name in a rule": Advice(
        "unmatched-policy-rule",
        {**project(REPO), MINE: policy("allow", toolName="repo__read")},
        '"mcp_repo_read" in toolName (those calls then run without asking)',
        [edit("repo__read", "mcp_repo_read", MINE)],
        sends={"read"},
        approves={"read"},
    ),
    "headless run": Advice(
        "headless-drops-tools",
        project(REPO),
        'toolName = ["mcp_repo_TOOL"] for the tools that may run without asking',
        [write(MINE, policy("allow", 100, toolName=["mcp_repo_read"], interactive=False))],
        sends={"read"},
        approves={"read"},
        args=("--headless",),
    ),
    "credential": Advice(
        "literal-secret",
        project({"repo": server("read", env={"API_TOKEN": SECRET})}),
        "write $NAME here",
        [edit(SECRET, "$API_TOKEN"), export("API_TOKEN", SECRET)],
    ),
    "misspelt server in a profile": Advice(
        "profile-mismatch",
        {**project(REPO), PROFILE: "[servers.repos]\n"},
        'did you mean "repo"',
        [edit("repos", "repo", PROFILE)],
        args=("--profile=p",),
    ),
    "subfolder": Advice(
        "server-in-parent-folder",
        {**project(REPO), **READ_PROFILE},
        "start Gemini CLI in",
        [go_to(".")],
        sends={"read", "push"},
        args=("--profile=p",),
        before=(go_to("src"),),
    ),
    "server under another name": Advice(
        "missing-server",
        {
            USER: {"mcpServers": {"mcp-wiki": server("read")}},
            PROFILE: "[servers.wiki]\noptional = true",
            "~/.config/mcpbudget/mcpbudget.toml": "[servers]\n",
        },
        '`wiki = "mcp-wiki"` under [servers]',
        [edit("\n", '\nwiki = "mcp-wiki"', "~/.config/mcpbudget/mcpbudget.toml")],
        args=("--profile=p",),
    ),
    "edited profile": Advice(
        "profile-drift",
        {**project(REPO), **READ_PROFILE, **PUSH_DENIED},
        "use p",
        [its_commands],
        before=(run("use", "p"), edit("[servers", "budget = 5\n[servers", PROFILE)),
    ),
    "staged switch": Advice(
        "switched-settings",
        {**project(REPO), **READ_PROFILE},
        "`mcpbudget use --off`, and then `git add .gemini/settings.json`",
        [its_commands, stage_the_settings],
        sends={"push"},
        args=("--for-commit",),
        before=(run("use", "p", "--via", "settings"), stage_the_settings),
    ),
}


def lay_out(box, files):
    for name, content in files.items():
        box.write(name, content)


def rows():
    for name, advice in ADVICE.items():
        marks = [as_root] if SYSTEM in advice.files else []
        yield pytest.param(advice, id=name, marks=marks)


def test_every_rule_has_its_advice_followed():
    # These two are mended by the hook and by an upgrade.
    assert {advice.rule for advice in ADVICE.values()} == RULES.keys() - {
        "outranked-approval",
        "other-release",
    }


@pytest.mark.parametrize("advice", list(rows()))
def test_following_the_advice(box, advice):
    lay_out(box, advice.files)
    user = User(box, advice.args)
    for step in advice.before:
        step(user)
    (finding,) = user.findings(advice.rule)
    user.fix = finding["fix"]
    assert advice.says in user.fix
    before = {mode: user.exposure(launch) for mode, launch in LAUNCHES.items()}
    in_workflow_before = user.sent_by_the_workflow()

    for step in advice.steps:
        step(user)

    assert user.findings(advice.rule) == []
    newly_sent = user.sent_by_the_workflow() - in_workflow_before
    newly_approved = set()
    for mode, launch in LAUNCHES.items():
        sent, approved = user.exposure(launch)
        sent_before, approved_before = before[mode]
        if advice.lets_gemini_start:
            sent -= CLASS_NAMES.keys()
            approved -= CLASS_NAMES.keys()
        if mode == "yolo":
            approved -= advice.sends  # this mode approves whatever is sent
        newly_sent |= sent - sent_before
        newly_approved |= approved - approved_before
    assert newly_sent == advice.sends
    assert newly_approved == advice.approves
    for name in advice.files.keys() & {KIT, SYSTEM, ".mcp.json"}:
        assert json.loads(box.read(name)) == advice.files[name]


@pytest.mark.parametrize("name", [KIT, pytest.param(SYSTEM, marks=as_root)])
def test_names_that_the_user_cannot_change_are_not_reported(box, name):
    servers = {"my_db": server("read", command="x"), LONG: server(LONG_TOOL, command="x")}
    box.write(name, {"name": "kit", "version": "1", "mcpServers": servers})
    done = box.check()
    assert len(done.loaded) == 2
    assert done.rules == []


def test_a_mistake_in_an_extension_is_for_its_author(box):
    lay_out(box, extension({"repo": stub("read", includeTools=["re*"])}))
    (finding,) = box.check().json["findings"]
    assert finding["fix"].startswith("tell the extension's author")


@posix
def test_gemini_sends_a_confirmed_tool_that_tools_core_does_not_name(box, gemini):
    tools = {"core": ["read_file"], "confirmationRequired": ["mcp_repo_read"]}
    box.write(USER, QUIET)
    lay_out(box, project(REPO, tools=tools))
    assert box.check("--probe").loaded == ["mcp_repo_read"]
    box.run("verify", status=0)
