"""Trust and its flag, rules that are dropped, and what is sent beside the servers' tools."""

import sys

import pytest
from support import USER, listed, stub

from mcpbudget.gemini.connection import expand_again
from mcpbudget.gemini.patterns import why_rejected

POLICY = "~/.gemini/policies/p.toml"
TALKATIVE_SERVER = """
import json, sys
results = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "talkative", "version": "1"},
        "instructions": "x" * 861,
    },
    "tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]},
}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = results[request["method"]]
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def marking(box):
    """A server that leaves the file `ran` beside the project."""
    return stub("find", "--touch", str(box.root / "ran"), trust=True)


def test_a_headless_run_needs_trust_and_the_advice_gives_it(box):
    box.trust(None)
    box.servers({"repo": marking(box)})
    (finding,) = box.check("--probe", "--headless", status=1).json["findings"]
    assert (finding["rule"], finding["severity"]) == ("untrusted-folder", "error")
    assert not (box.root / "ran").exists()

    assert "GEMINI_CLI_TRUST_WORKSPACE=true" in finding["fix"]
    done = box.check("--probe", "--headless", env={"GEMINI_CLI_TRUST_WORKSPACE": "true"}, status=0)
    assert "untrusted-folder" not in done.rules
    assert done.loaded == ["mcp_repo_find"]


def test_an_isolated_headless_check_assumes_trust(box):
    box.trust(None)
    box.servers({"repo": listed("find", trust=True)})
    assert box.check("--isolated", "--headless", status=0).loaded == ["mcp_repo_find"]


def test_skip_trust_starts_only_the_users_servers(box):
    box.trust(None)
    box.servers({"repo": marking(box), "mine": marking(box)})
    box.servers({"mine": stub("page")}, USER)
    done = box.check("--probe", "--skip-trust", status=0)
    assert done.loaded == ["mcp_mine_page"]
    assert "untrusted-folder" in done.rules
    assert done.json["servers"][-1]["reason"] == "ignored with --skip-trust"
    assert not (box.root / "ran").exists()


def test_skip_trust_is_no_consent_to_the_servers_of_an_isolated_project(box):
    box.trust(None)
    box.servers({"repo": marking(box)})
    box.run("check", "--probe", "--skip-trust", "--isolated", status=2)
    assert not (box.root / "ran").exists()


def test_a_home_that_dotenv_moves_cannot_vouch_for_the_folder(box):
    box.trust(None)
    box.write(".gemini/.env", "GEMINI_CLI_HOME=fake\n")
    box.write("fake/.gemini/trustedFolders.json", {str(box.work): "TRUST_FOLDER"})
    box.write("fake/.gemini/settings.json", {"security": {"folderTrust": {"enabled": False}}})
    manifest = {"name": "kit", "version": "1", "mcpServers": {"kit": marking(box)}}
    box.write("fake/.gemini/extensions/kit/gemini-extension.json", manifest)
    assert "--trust" in box.run("check", "--probe", status=2).err
    assert not (box.root / "ran").exists()


def test_distrust_from_dotenv_is_traced_to_it(box):
    box.servers({"repo": listed("find")})
    dotenv = box.write(".env", "GEMINI_CLI_TRUST_WORKSPACE=false\n")
    (finding,) = box.check().json["findings"]
    assert "from the .env file" in finding["fix"]
    dotenv.unlink()
    assert box.check().rules == []


def test_a_dropped_rule_is_reported_and_not_copied_into_a_profile(box):
    box.servers({"repo": stub("find")}, USER)
    box.write(
        POLICY,
        '[[rule]]\ntoolName = "mcp_repo_find"\ndecision = "allow"\npriority = 100\n'
        'argsPattern = "^(?!.*main)"\n',
    )
    findings = box.check("--probe").json["findings"]
    (finding,) = [found for found in findings if found["rule"] == "ineffective-policy"]
    assert finding["line"] == 5

    box.profile("p", '[servers.repo]\ninclude = ["find"]\n')
    box.run("use", "p", status=0)
    copies = [path for path in box.root.rglob("*.toml") if "(?!" in path.read_text()]
    assert copies == [box.path(POLICY)]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?:one|two)?", "repeats a group"),
        (r'"path":"[^]a-z\d]{2,}', None),
        (r"\p{Greek}\x{10ffff}a{,3}", None),
        ("(?<=a)b", "is not valid"),
        ("[z-a]", "is not valid"),
        ("(a", "is not valid"),
        ("a)", "is not valid"),
        ("*a", "is not valid"),
        (r"a\Z", "is not valid"),
        ("(?P<n>a)(?P<n>b)", "is not valid"),
        ("(a*)+", "repeats a group"),
        (".{0,999}", None),
        (".{0,1000}", "has repetition counts"),
        ("(" * 2049, "is longer"),
    ],
    ids=range(14),
)
def test_patterns(pattern, cause):
    found = why_rejected(pattern, pattern)
    if cause is None:
        assert found is None
    else:
        assert found.startswith(cause)


def test_variables_that_refer_to_each_other_come_to_an_end():
    assert expand_again("z$A", {"A": "x$B", "B": "y$A"}).startswith("zxyxy")


def test_a_discovery_command_makes_the_total_inexact_and_is_not_run(box):
    command = f"{sys.executable} -c \"open('ran', 'w')\""
    box.servers({"repo": stub("find")}, tools={"discoveryCommand": command})
    done = box.check("--probe", status=0)
    assert done.json["totals"]["exact"] is False
    assert "discovered-tools" in done.rules
    assert not box.path("ran").exists()


def test_instructions_count_beside_the_tools_even_if_none_is_sent(box):
    entry = {"command": sys.executable, "args": ["-c", TALKATIVE_SERVER], "includeTools": []}
    box.servers({"repo": entry})
    report = box.check("--probe", "--max-tokens", "0", status=0).json
    assert report["totals"]["estimated_tokens"] == 0
    assert report["totals"]["instruction_tokens"] == 250  # (861 + len("repo") + 135) / 4
    assert report["servers"][0]["instruction_tokens"] == 250
    assert "INSTRUCTIONS" in box.run("check").out
    assert r"| \~250 |" in box.run("check", "--format", "markdown").out

    box.servers({"repo": entry}, mcp={"excluded": ["repo"]})
    assert box.check().json["totals"]["instruction_tokens"] == 0
