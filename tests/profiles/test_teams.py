"""A profile's server that CI lacks, or that a colleague has under another name."""

import tomllib

import pytest
from support import USER, listed, posix, stub

OWN_CONFIG = "~/.config/mcpbudget/mcpbudget.toml"
MAP = '[servers]\natlassian = "mcp-atlassian"\n'
TRIAGE = '[servers.atlassian]\noptional = true\ninclude = ["x"]\n'


@pytest.mark.parametrize(
    ("table", "status", "verdict"),
    [
        ('include = ["a", "b"]', 0, "at most 3 tools (budget 3)"),
        ('include = ["a", "b", "c"]\nexclude = ["c*"]', 0, "at most 3 tools (budget 3)"),
        ('include = ["a", "b", "c"]', 1, "up to 4 tools, 1 over the budget"),
        ('include = ["a*"]', 1, "not checked: mine. 1 warning."),
        ("read_only = true", 1, "not checked: mine. 1 warning."),
        ("", 1, "not checked: mine. 1 warning."),
    ],
)
@pytest.mark.parametrize("flag", ["--all-profiles", "--profile=p"])
def test_ci_counts_a_server_that_it_lacks(box, flag, table, status, verdict):
    box.servers({"repo": listed("t")})
    box.profile("p", f"budget = 3\n[servers.repo]\n[servers.mine]\noptional = true\n{table}")
    done = box.run("check", "--isolated", "--strict", flag, status=status)
    assert verdict in " ".join(done.out.split())


@posix
@pytest.mark.parametrize("twin", ["mcp-atlassian", "atlassian_mcp_server", "Atlasian"])
def test_a_missing_server_is_named_with_its_twin(box, twin):
    box.write("../bin/gemini", "#!/bin/sh\n").chmod(0o755)
    box.env["PATH"] = str(box.root / "bin")
    box.servers({twin: listed("x"), "other": listed("y")}, USER)
    box.profile("triage", TRIAGE)
    for command in (["use", "triage", "--via", "launch"], ["status"], ["gemini"]):
        said = " ".join(box.run(*command, status=0).text.split())
        assert "atlassian is not configured here" in said
        assert f"{twin} may be the same server" in said


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({OWN_CONFIG: MAP}, ["mcp_mcp-atlassian_x"]),
        ({OWN_CONFIG: MAP, "mcpbudget.toml": "budget = 5"}, ["mcp_mcp-atlassian_x"]),
        ({"mcpbudget.toml": MAP}, []),
        ({OWN_CONFIG: MAP.replace("mcp-", "no-")}, []),
        (
            {OWN_CONFIG: MAP, ".gemini/settings.json": {"mcpServers": {"atlassian": listed("x")}}},
            ["mcp_atlassian_x"],
        ),
    ],
    ids=["own", "beside the project's", "the project's", "to nothing", "not needed"],
)
def test_only_the_users_config_maps_a_name(box, files, loaded):
    box.servers({"mcp-atlassian": listed("x", "y")}, USER)
    box.profile("triage", TRIAGE)
    for name, content in files.items():
        box.write(name, content)
    assert box.check("--profile", "triage", status=0).loaded == loaded


@pytest.mark.parametrize("via", ["launch", "settings"])
def test_an_edit_keeps_the_teams_name(box, via):
    box.servers({"mcp-atlassian": stub("x", "y", "z")}, USER)
    box.write(OWN_CONFIG, MAP)
    box.profile("triage", TRIAGE)
    box.run("use", "triage", "--via", via, status=0)
    box.run("edit", "triage", "--add", "y", status=0)
    tables = tomllib.loads(box.read("profiles/triage.toml"))["servers"]
    assert tables == {"atlassian": {"optional": True, "include": ["x", "y"]}}
    done = box.check(status=0)
    assert (done.loaded, done.rules) == (["mcp_mcp-atlassian_x", "mcp_mcp-atlassian_y"], [])


@pytest.mark.parametrize("via", ["launch", "settings"])
def test_a_search_with_probe_asks_the_servers_that_are_left_out(box, via):
    box.servers({"kept": stub("a"), "other": stub("create_issue")})
    box.profile("p", "[servers.kept]")
    box.run("use", "p", "--via", via, status=0)
    assert "create_issue" in box.run("tools", "--search", "issue", "--probe", status=0).out
