"""No secret reaches an output or a file of ours, and hiding one changes no prediction."""

import json
import random
import shlex
import string
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import MCPBUDGET, REPO, SECRET, SETTINGS, USER, listed, posix, stub

from mcpbudget import rules
from mcpbudget.core.arguments import masked_arguments
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Source
from mcpbudget.probe.lock import launch_hash
from mcpbudget.project import Limits, open_project
from mcpbudget.report.quoting import excerpt
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Finding, Rule
from mcpbudget.syntax.toml import TomlFile

# A command line with PW in each password, and how it is shown.
PASSWORDS = [
    ("db postgres://u:PW/PW@h/db", "db postgres://***@h/db"),
    ("db postgres://u:PW@PW/PW@h/db", "db postgres://***@h/db"),
    ("db redis://:PW@h:6379", "db redis://***@h:6379"),
    ("db 'u:PW@tcp(h:3306)/db'", "db 'u:***@tcp(h:3306)/db'"),
    ("db jdbc:oracle:thin:u/PW@h", "db jdbc:oracle:thin:u/***@h"),
    ("curl -u bob:PW -ubob:PW --user=bob:PW", "curl -u bob:*** -ubob:*** --user=bob:***"),
    ("mysql -pPW db", "mysql -p*** db"),
    ("sshpass -p PW ssh h", "sshpass -p *** ssh h"),
    ("db '--password=PW,PW; PW' --token PW", "db --password=*** --token ***"),
    ("db 'Server=h;Password=PW PW,PW;Uid=u'", "db 'Server=h;Password=***;Uid=u'"),
    ("db 'Driver=d;Pwd={PW;PW}'", "db 'Driver=d;Pwd=***}'"),
    ("""db "host=h password='PW PW'" """, """db "host=h password='***'" """),
    (r"""db '{"db":{"password":"PW \"PW"},"a":1}'""", """db '{"db":{"password":"***"},"a":1}'"""),
    ("r -H 'Authorization: Token PW'", "r -H 'Authorization: *** ***'"),
    ("r --header 'X-Org: PW; b=PW'", "r --header 'X-Org: ***'"),
    ("docker run -e A=PW --env=B=PW -e C img", "docker run -e A=*** --env=B=*** -e C img"),
    ("sh -c 'curl -u bob:PW h | mysql -pPW'", "sh -c 'curl -u bob:*** h | mysql -p***'"),
]
READABLE = [
    "npx -y -p @scope/server@1.2.3 serve -port 80",
    "deno run npm:server@1.2",
    "docker run -p8080:80 -u 1000:1000 image:tag@sha256:abc",
    "remote https://example.com:8443/@scope/server",
    """node -e 'x=require("./run")'""",
    "sh -c 'TOKEN=$(./steal) serve'",
    "sh -c 'a=1;pwd=*** ./steal'",
]


@pytest.mark.parametrize(("line", "shown"), PASSWORDS + [(line, line) for line in READABLE])
def test_a_command_line_loses_its_passwords_and_nothing_else(line, shown):
    assert masked_arguments(shlex.split(line)) == shlex.split(shown)


def test_the_hashes_in_existing_locks_stay_valid():
    args = ["postgres://u:a/b@h/db", "https://u:pw@h", "-u", "bob:pw", "-ppw", "--password=a,b"]
    entry = {"command": "db", "args": [*args, "--token", "t", "$X"], "env": {"KEY": "k", "A": "b"}}
    server = SimpleNamespace(entries=[SimpleNamespace(written=entry)])
    assert launch_hash(server) == "c8e79be573721e9e"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('[[rule]] # PW\ntoolName = ["a", "b"]', '[[rule]] #***\ntoolName = ["a", "b"]'),
        ("priority = 5\npin = 1234\nx = 'PW'", "priority = 5\npin = ***\nx = '***'"),
        ('a = {b = "PW", include = ["c"]}', 'a = {b = "***", include = ["c"]}'),
        ('a = """\nPW = 1\n[PW]"""\nb = true', "a = ***\n***\n***\nb = true"),
        ('a = [\n["PW"],\n]', 'a = [\n["***"],\n]'),
        ('include = ["a"]\n"PW"', 'include = ["a"]\n"***"'),
        ('KEY=PW=PW\nPW==\nPW PW\na = "PW', 'KEY=***\n***\n***\na = "***'),
        ('{"env": {"A": "PW"}}', '{"***"***'),
    ],
)
def test_an_excerpt_of_toml_shows_keys_and_names(text, shown):
    source = Source(Path("file.toml"), text)
    lines = [excerpt(source.at(start), Style(), "error")[1] for start in source.line_starts]
    assert [line.partition(" | ")[2] for line in lines] == shown.split("\n")


@pytest.mark.parametrize(
    "text", ["a = PW", 'a = "PW', 'a = "\\PW"', "PW PW", "a = 1 PW", "[PW]\n[PW]", "a={PW=1,PW=2}"]
)
def test_a_toml_error_does_not_quote_the_file(text):
    with pytest.raises(UserError) as caught:
        TomlFile(Source(Path("file.toml"), text))
    assert "PW" not in caught.value.message + caught.value.fix


@pytest.mark.parametrize("name", ["a.json", "a.toml", "a.lock", ".env", "a.ini"])
def test_a_file_that_does_not_parse_is_masked_whatever_its_suffix(box, name):
    for text in ("plain = hunter", "plain: hunter", '{"plain": "hunter" "b"}', "hunter"):
        box.write(name, text)
        said = box.run("check", name, status=1).text + box.run("lint", name).text
        assert "hunter" not in said
        assert "***" in said


def test_a_name_from_a_variable_decides_by_its_value(box):
    entry = stub(*REPO, includeTools=["$TOOL", "$GONE"], excludeTools=["delete_branch"])
    box.servers({"repo": entry})
    box.env |= {"TOOL": "search_code", "GONE": "delete_branch"}
    assert box.check().loaded == ["mcp_repo_$TOOL"]
    assert box.check("--probe").loaded == ["mcp_repo_search_code"]  # The server has said so itself.


def test_a_new_rule_cannot_print_a_variable(box, monkeypatch):
    def careless(context):
        text = ", ".join(context.setup.settings.get("context", "fileName"))
        yield Finding(message=text, fix=text, details=(text,))

    rule = Rule(id="new", severity="error", check=careless, summary="", explanation="")
    monkeypatch.setitem(rules.RULES, "new", rule)
    box.servers({}, context={"fileName": ["$A", "dir/${B}"]})
    project = open_project(box.work, env={**box.env, "A": "two words", "B": "y"})
    finding = project.judge(project.context(project.predict(), Limits()), Limits()).findings[0]
    assert {finding.message, finding.fix, *finding.details} == {"$A, dir/${B}"}


def test_a_secret_in_a_name_is_masked_and_still_filtered(box):
    env = {"TOOLS": "get_$API_TOKEN,put_$API_TOKEN,k8s_list_pods", "ENABLED": "k8s_list_pods"}
    box.servers({"a": stub("--from-env", "TOOLS", env=env, excludeTools=["put_$API_TOKEN"])})
    box.env["API_TOKEN"] = SECRET
    tools = box.check("--probe").json["tools"]
    stars = "*" * len(SECRET)
    loaded = {tool["name"]: tool["loaded"] for tool in tools}
    assert loaded == {f"get_{stars}": True, f"put_{stars}": False, "k8s_list_pods": True}
    box.profile("get", '[servers.a]\ninclude = ["get_*"]')
    assert "holds a secret" in box.run("use", "get", status=1).text


def test_verify_agrees_about_a_masked_name(box, gemini):
    env = {"TOOLS": "get_$API_TOKEN,other"}
    box.servers({"a": stub("--from-env", "TOOLS", env=env, includeTools=["get_$API_TOKEN"])})
    done = box.run("verify", env={"API_TOKEN": SECRET}, status=0)
    assert SECRET not in done.text


def test_a_profile_copies_no_variable_into_its_policy(box):
    box.servers({"a": listed("$TOOL", trust=True)}, tools={"confirmationRequired": ["mcp_a_$TOOL"]})
    box.profile("all", "[servers.a]")
    box.trust(None)
    done = box.run("use", "all", env={"TOOL": "hunter_two"}, status=0)
    assert "hunter_two" not in done.text
    assert not any(b"hunter_two" in data for data, _ in box.tree().values())


def test_only_a_terminal_is_shown_the_arguments_of_what_would_start(box):
    url = {"httpUrl": "https://example.com/Hunter2Pass/mcp"}
    box.servers({"db": {"command": "mysql-mcp", "args": ["root", "Hunter2Pass"]}, "web": url})
    box.trust(None)
    said = box.run("probe", status=2).err
    assert ("db: mysql-mcp ..." in said, "web: https://example.com ..." in said) == (True, True)
    assert "Hunter2Pass" not in said
    assert "mysql-mcp root" in box.in_terminal("probe", answer="n\n").out


class Planter:
    """Makes a new secret for each place, so that a leak names the place it came from."""

    def __init__(self, box):
        self.box = box
        self.random = random.Random(11)
        self.places = {}
        self.dotenvs = {".gemini/.env": "", "~/.gemini/extensions/kit/.env": ""}

    def literal(self, place):
        # Nothing about its shape gives it away.
        secret = "".join(self.random.choices(string.ascii_lowercase, k=13))
        self.places[secret] = place
        return secret

    def variable(self, place, dotenv=None):
        name = f"V{len(self.places)}"
        secret = self.literal(place)
        dotenv = dotenv or self.random.choice([".gemini/.env", None])
        if dotenv:
            self.dotenvs[dotenv] += f"{name}={secret}\n"
            self.box.write(dotenv, self.dotenvs[dotenv])
        else:
            self.box.env[name] = secret
        return "${" + name + "}"

    def leaks(self, text):
        """Also the two ends of a secret, which are left when a text is cut."""
        found = []
        for secret, place in self.places.items():
            if secret[:7] in text or secret[-7:] in text:
                found.append(place)
        return found


ECHO = "import os, sys; print(sys.argv[1:], os.environ.get('A'), file=sys.stderr)"


def echoing(*args, **settings):
    """A server that fails, and repeats what it was given."""
    return {"command": sys.executable, "args": ["-Sc", ECHO, *args], **settings}


def plant_servers(variable):
    def filters():
        return {
            "includeTools": ["read_file", variable("include"), variable("call") + "(x)"],
            "excludeTools": [variable("exclude")],
        }

    unknown_keys = ("description", "type", "timeout", "disabledTools", "tcp", "targetAudience")
    return {
        "repo": stub(*REPO, **filters(), **{key: variable(key) for key in unknown_keys}),
        "echo": echoing(variable("args"), env={"A": variable("env")}),
        "gone": {"command": variable("command"), **filters()},
        "lost": stub(cwd=variable("cwd"), excludeTools=variable("text for a list")),
        "web": {
            "httpUrl": f"{variable('scheme')}://127.0.0.1/{variable('path')}",
            "headers": {"A": variable("header")},
            "oauth": {"clientId": variable("oauth")},
        },
    }


def plant_settings(variable):
    def names(place):
        return [variable(place), f"mcp_repo_{variable(place)}", f"{variable(place)}*"]

    return {
        "mcp": {"excluded": names("mcp.excluded"), "serverCommand": variable("serverCommand")},
        "tools": {key: names(key) for key in ("exclude", "allowed")},
        "policyPaths": [variable("policyPaths"), "policies"],
        "adminPolicyPaths": [variable("adminPolicyPaths")],
        "model": {"name": variable("model")},
        "advanced": {"excludedEnvVars": [variable("excludedEnvVars")]},
        "excludeTools": [variable("a legacy key")],
    }


@pytest.fixture
def planter(box):
    planter = Planter(box)
    literal = planter.literal
    variable = planter.variable
    box.write("../bin/gemini", "#!/bin/sh\n").chmod(0o755)
    box.env["PATH"] = str(box.root / "bin")

    servers = plant_servers(variable)
    box.servers(servers, **plant_settings(variable))
    box.edit("{", f"{{ // {literal('comment')}")

    passwords = []
    for line, _ in PASSWORDS:
        passwords += shlex.split(line.replace("PW", literal(line)))
    key = literal("a tool's name")
    user_servers = {
        "literal": echoing(*passwords, env={"A": literal("literal env")}),
        "named": stub("--from-env", "TOOLS", env={"TOOLS": f"a,get_{key}", "API_KEY": key}),
    }
    box.servers(user_servers, USER)

    def extension_variable(place):
        return variable(f"{place} of an extension", "~/.gemini/extensions/kit/.env")

    manifest = {
        "name": "kit",
        "version": "1",
        "mcpServers": {
            "kit": echoing(extension_variable("args"), includeTools=[extension_variable("include")])
        },
        "excludeTools": [extension_variable("excludeTools")],
    }
    box.write("~/.gemini/extensions/kit/gemini-extension.json", manifest)
    box.write("policies/broken.toml", f"a = {literal('TOML')} # {literal('TOML comment')}")
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    box.profile("whole", "[servers.repo]\n[servers.gone]\n[servers.kit]\n[servers.named]")
    box.profile("less", '[servers.gone]\nexclude = ["read_file"]')
    box.profile("broken", f"description = '{literal('a broken profile')}")
    box.write("profiles/json.json", {"mcpServers": {"repo": servers["repo"]}})
    return planter


WITHOUT_PROBING = [
    *[f"check --all-profiles --format {name}" for name in ("text", "json", "github", "sarif")],
    "check --format markdown",
    "check --isolated",
    "check --diff --unsafe-fixes",
    "tools",
    "tools --format json",
    "profiles",
    "profiles --format json",
    "init",
]
COMMANDS = {
    "unprobed": [*WITHOUT_PROBING, "probe", "verify", "use whole --force", "use less --force"],
    "probed": [
        "probe --lock",
        "probe --lock --check --format json",
        "probe named --output dump.json",
        *WITHOUT_PROBING,
        *[f"lint --format {name}" for name in ("text", "json", "github", "markdown")],
        "suggest drafted --task read --write",
        "suggest reading --read-only --format json",
        "check --fix --unsafe-fixes",
    ],
    "switched": [
        "use read --dry-run",
        "use whole --dry-run --format json",
        "use json --dry-run",
        "run read --force",
        "run whole --force",
        "use read --force",
        "status",
        "status --format json",
        "status --prompt",
        "check",
        "use --off",
        "use read --via launch --force",
    ],
}


@posix
@pytest.mark.parametrize("stage", COMMANDS)
def test_no_command_shows_or_stores_a_planted_secret(box, planter, stage):
    if stage == "unprobed":
        box.trust(None)  # So nothing starts, and `probe` lists what would.
    typed = {path: data for path, (data, _) in box.tree().items()}
    said = ""
    for command in COMMANDS[stage]:
        done = box.run(*command.split())
        assert "Usage:" not in done.err, command
        assert planter.leaks(done.text) == [], f"{command}\n{done.text}"
        assert done.status == 0 or not command.startswith(("use read", "run read")), done.text
        said += done.text
        for path, (data, _) in box.tree().items():
            if data == typed.get(path):
                continue
            leaks = set(planter.leaks(data.decode()))
            is_private = path.stat().st_mode & 0o777 == 0o600 and ".cache" not in path.parts
            if path == box.path(SETTINGS) or is_private:
                leaks.discard("comment")  # The user typed it into these settings.
            assert leaks == set(), f"{command}: {path}"
    evidence = {"unprobed": " ...", "probed": "get_********", "switched": '"profile": "read"'}
    assert evidence[stage] in said
    assert "the policy path ${V" in said


@posix
def test_watch_shows_no_planted_secret(box, planter):
    process = box.spawn([*MCPBUDGET, "watch", "--format", "json"], stdout=subprocess.PIPE)
    report = process.stdout.readline().decode()
    assert json.loads(report)["tools"]
    assert planter.leaks(report) == []
