"""`run`, with a script in the place of gemini."""

import json
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from support import MCPBUDGET, REPO, TRACKER, USER, eventually, listed, posix, stub

pytestmark = pytest.mark.launch

FAKE = """
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
if sys.argv[1:] == ["--version"]:
    print(os.environ.get("RELEASE", "0.72.0"))
    sys.exit()
paths = [arg[9:] for arg in sys.argv if arg.startswith("--policy=") and os.path.isfile(arg[9:])]
seen = dict(args=sys.argv[1:], policies=[open(path).read() for path in paths], tty=os.isatty(0))
print(json.dumps(seen), flush=True)
if "--wait" in sys.argv:
    open("waiting", "w").close()
    time.sleep(60)
sys.exit(7)
"""


@pytest.fixture
def box(box):
    box.program("../bin/gemini", FAKE)
    box.env["PATH"] = str(box.root / "bin")
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER, "--touch", "../started")})
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    return box


def test_arguments_and_the_exit_status_pass_through(box):
    args = [
        "--model",
        "a b",
        "$(x)",
        'why does "make & echo X" fail',
        "a=1&b",
        "c d\\",
        "--",
        "--force",
    ]
    assert box.run("run", "--probe", "--", *args, status=7).json["args"] == args


def test_a_failed_check_starts_nothing(box):
    done = box.run("run", "--", "-y", status=1)
    assert (done.out, "unknown-tool-count" in done.err) == ("", True)
    box.run("run", "--force", "--", "-y", status=7)


def test_geminis_flags_count_in_the_check(box):
    box.run("probe")
    box.run("run", "--budget", "1", "--", "-p", "hi", status=7)
    box.run("run", "--budget", "1", "--", "-p", "hi", "--yolo", status=1)


def test_a_profile_is_a_lasting_policy_beside_those_in_force(box):
    before = box.tree(box.work)
    seen = box.run("run", "read", "--", "-i", "hi", status=7).json
    ours, users = [arg for arg in seen["args"] if arg.startswith("--policy=")]
    assert users == "--policy=~/.gemini/policies"
    denial = tomllib.loads(seen["policies"][0])["rule"][-1]
    assert (denial["toolName"], denial["decision"]) == ("mcp_*", "deny")
    path = Path(ours.partition("=")[2])
    assert (path.exists(), path.is_relative_to(box.home)) == (True, True)
    assert box.tree(box.work) == before
    assert not box.path("../started").exists()


@pytest.mark.parametrize(
    ("env", "args", "settings", "servers"),
    [
        ({}, [], {}, ["repo"]),
        ({"RELEASE": "0.73.0"}, [], {}, []),
        ({"GEMINI_SANDBOX": "docker"}, [], {}, []),
        ({}, ["-s"], {}, []),
        ({}, [], {"tools": {"sandbox": True}}, []),
        ({}, ["--allowed-mcp-server-names=repo,tracker"], {}, ["repo,tracker"]),
    ],
)
def test_servers_are_stopped_only_where_the_policy_is_known_to_hold(
    box, env, args, settings, servers
):
    box.write(USER, settings)
    done = box.run("run", "read", "--", "-i", "hi", *args, env=env, status=7)
    flag = "--allowed-mcp-server-names="
    assert [arg.removeprefix(flag) for arg in done.json["args"] if flag in arg] == servers
    assert ("The other servers start" in done.err) == (servers != ["repo"])


def test_an_empty_profile_does_not_pass_the_empty_list_that_allows_all(box):
    box.profile("none", "")
    args = box.run("run", "none", "--", "-i", "hi", status=7).json["args"]
    assert "--allowed-mcp-server-names=mcpbudget-no-server" in args


def test_a_policy_path_that_the_flag_would_split_is_refused(box):
    box.write("a,b/rules.toml", "")
    box.write(USER, {"policyPaths": [str(box.path("a,b"))]})
    assert "comma" in box.run("run", "read", "--force", status=1).err


def test_one_launch_cannot_widen(box):
    box.servers({"repo": stub(*REPO, includeTools=["search_code"])})
    assert "not in includeTools" in box.run("run", "read", status=1).err


def test_a_json_profile_runs_if_it_only_narrows(box):
    box.write(
        "profiles/few.json", {"mcpServers": {"repo": stub(*REPO, includeTools=["read_file"])}}
    )
    box.write("profiles/new.json", {"mcpServers": {"other": listed("a")}})
    assert "1 tool (budget 40)" in box.run("run", "few", "--", "-i", "hi", status=7).err
    assert "mcpbudget use new" in box.run("run", "new", status=1).err


def test_the_terminal_passes_through(box):
    assert json.loads(box.in_terminal("run", "read").out.splitlines()[-1])["tty"]


@posix
def test_a_signal_passes_through(box):
    process = box.spawn([*MCPBUDGET, "run", "read", "--", "--wait"], stdout=subprocess.DEVNULL)
    eventually(box.path("waiting").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 42


@pytest.mark.parametrize("command", ["run", "verify"])
def test_a_missing_gemini_is_explained(box, command):
    assert "npm install" in box.run(command, env={"PATH": ""}, status=2).err


def policies(done):
    return [arg for arg in done.json["args"] if arg.startswith("--policy=")]


@pytest.mark.parametrize("chosen_by", ["settings", "dotenv"])
def test_a_folder_that_is_not_trusted_yet_chooses_no_policy(box, chosen_by):
    box.servers({"repo": stub("read_file")}, USER, policyPaths=["$RULES"])
    box.servers({})
    box.trust(None)
    box.run("run", "read", "--", "-i", "hi", status=7)
    box.write("team.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 100\n')
    if chosen_by == "settings":
        box.servers({}, policyPaths=["team.toml"])
    else:
        box.write(".gemini/.env", "RULES=team.toml\n")
    done = box.in_terminal("run", "read", "--force")
    assert (done.status, "chooses policy files" in done.out) == (1, True)
    box.trust("TRUST_FOLDER")
    assert "--policy=team.toml" in box.in_terminal("run", "read").out


each_way_to_start = pytest.mark.parametrize("start", [("run", "--"), ("gemini",)])


@each_way_to_start
@pytest.mark.parametrize("gap", ["flag", "policy deleted", "subfolder"])
def test_a_launch_closes_a_profile_that_the_settings_leave_open(box, start, gap):
    box.servers({"repo": stub(*REPO)}, USER)
    box.servers({})
    box.run("use", "read", status=0)
    assert not any("policy-" in flag for flag in policies(box.run(*start, "-y", status=7)))
    flags = []
    if gap == "flag":
        flags = ["--policy", str(box.write("empty.toml", ""))]
    elif gap == "policy deleted":
        for path in list(box.root.rglob("policy-*.toml")):
            path.unlink()
    if gap == "subfolder":
        box.work = box.write("src/main.py", "").parent
    else:
        assert "does not hold" in box.run("check", *flags, status=1).out
    done = box.run(*start, "-y", *flags, status=7)
    assert 'toolName = "mcp_*"' in done.json["policies"][0]
    assert "1 tool" in done.err


def test_every_command_names_a_written_profile_in_a_subfolder(box):
    box.servers({"repo": stub(*REPO)}, USER)
    box.servers({})
    box.run("use", "read", status=0)
    box.work = box.write("src/main.py", "").parent
    assert box.run("status", "--prompt").out == "read\n"
    assert box.run("status", "--format", "json").json["profile"] == "read"
    assert box.run("profiles", "--format", "json").json["active"] == "read"
    assert box.check().loaded == ["mcp_repo_read_file"]
    box.profile("none", "")
    box.run("use", "none", env={"MCPBUDGET_VIA": "launch"}, status=0)
    assert "policyPaths" in box.read("../.gemini/settings.json")
    assert not box.path(".gemini").exists()


def test_a_sandbox_has_its_policy_in_the_workspace_or_the_launch_is_refused(box):
    done = box.run("run", "read", "--", "-s", "-i", "hi", status=7)
    assert policies(done)[-1].startswith("--policy=.gemini/.mcpbudget/launch-")
    assert 'toolName = "mcp_*"' in done.json["policies"][-1]
    assert box.read(".gemini/.mcpbudget/.gitignore") == "*\n"
    assert "worktree" in box.run("run", "read", "--force", "--", "-s", "-w", status=1).err


def test_a_deny_rule_that_may_be_loaded_after_all_is_not_outranked(box):
    rule = "toolName = 'mcp_*'\nargsPattern = 'a(?!b)'\ndecision = 'deny'\npriority = 0"
    box.write("~/.gemini/policies/mine.toml", f"[[rule]]\n{rule}")
    seen = box.run("run", "read", "--", "-y", status=7).json
    assert seen["args"][0] == "--policy=~/.gemini/policies"
    assert not any("--allowed" in arg for arg in seen["args"])
    rules = tomllib.loads(seen["policies"][0])["rule"]
    assert {rule["priority"] for rule in rules if rule["decision"] != "deny"} == {0}


@pytest.mark.parametrize("item", ["search_code", "repo/search_code", "mcp_repo_search_code"])
def test_run_and_edit_read_a_tool_alike(box, item):
    assert "2 tools" in box.run("run", "read", "--with", item, "--", "-y", status=7).err
    box.run("edit", "read", "--add", item, status=0)
    assert "1 tool " in box.run("run", "read", "--without", item, "--", "-y", status=7).err


def test_without_needs_no_profile(box):
    assert "3 tools" in box.run("run", "--without", "repo", "--", "-y", status=7).err


@pytest.mark.parametrize(("via", "status"), [("launch", 1), ("settings", 0)])
def test_check_judges_a_profile_as_use_applies_it(box, via, status):
    box.servers({"repo": stub(*REPO, includeTools=["search_code"])})
    box.env["MCPBUDGET_VIA"] = via
    box.run("check", "--profile", "read", "--probe", status=status)
    box.run("use", "read", status=status)


@each_way_to_start
@pytest.mark.parametrize("gap", ["flag", "subfolder"])
def test_a_launch_closes_a_written_json_profile_too(box, start, gap):
    box.servers({"mine": stub("t")}, USER)
    box.servers({})
    box.write("profiles/other.json", {"mcpServers": {"other": stub("x")}})
    box.run("use", "other", status=0)
    if gap == "flag":
        done = box.run(*start, "-y", "--policy", str(box.write("empty.toml", "")), status=7)
        assert "1 tool" in done.err
    else:
        done = box.run(*start, "-y", cwd=box.write("src/main.py", "").parent, status=7)
        assert "only a parent folder's settings have other" in done.err
    assert 'toolName = "mcp_*"' in done.json["policies"][0]


def test_a_headless_run_is_not_warned_about_servers_that_the_profile_leaves_out(box):
    box.servers({"repo": stub(*REPO)})
    box.run("use", "read", status=0)
    box.servers({"late": stub("t")}, USER)
    assert "no tool of repo, since" in box.run("check", "--headless").text


def test_a_written_profile_copies_no_approval_and_the_hook_keeps_it(box):
    box.servers({"repo": stub(*REPO)}, USER, mcp={"allowed": ["repo"]})
    box.servers({})
    said = box.run("use", "read", status=0).out
    assert ("kept tools ask" in said, "shell-init" in said) == (True, True)
    assert box.check("--headless").loaded == []
    assert "using read, 1 tool" in box.run("gemini", "-p", "hi", status=7).err


def test_a_wildcard_that_is_added_after_a_switch_is_an_error(box):
    box.run("use", "read", status=0)
    box.servers({"late": stub("t", trust=True)}, USER)
    assert "lets tools through" in box.run("check", "--probe", status=1).out
    assert "using read, 1 tool" in box.run("gemini", "-y", status=7).err


@pytest.mark.parametrize(("optional", "status"), [("true", 7), ("false", 1)])
def test_only_an_optional_server_may_fail(box, optional, status):
    box.servers({"repo": {"command": "not-installed"}})
    box.profile("read", f'[servers.repo]\ninclude = ["read_file"]\noptional = {optional}')
    assert "probe-failed" in box.run("run", "read", "--", "-y", status=status).err


def test_a_slip_in_an_optional_servers_name_is_noted(box):
    box.profile("p", "[servers.trackr]\noptional = true")
    assert 'did you mean "tracker"' in box.run("check", "--profile", "p", status=0).out


def test_a_kept_name_is_not_taken_for_a_tool_of_an_unknown_server(box):
    box.run("use", "read", status=0)
    box.servers({"repo_read": stub("other")}, USER)
    assert box.check(status=0).loaded == ["mcp_repo_read_file"]
