"""One cause is shown and counted once, however many servers it affects."""

import json

import pytest
from support import SETTINGS, listed

NAMES = [f"s{number}" for number in range(21)]
UNTRUSTED = {"~/.gemini/trustedFolders.json": {"..": "DO_NOT_TRUST"}}
BROKEN_SWITCHES = {"~/.gemini/mcp-server-enablement.json": "{"}
TEAM_POLICY = '[[rule]]\ntoolName = "mcp_s0_a"\ndecision = "deny"\npriority = 500\n'
PROFILE = "".join(f'[servers.{name}]\ninclude = ["a"]\n' for name in NAMES)
STALE_LOCK = "version = 1\n" + "".join(f'[servers.{name}]\nlaunch = "old"\n' for name in NAMES)


def everywhere(entry):
    return {SETTINGS: {"mcpServers": dict.fromkeys(NAMES, entry)}}


CAUSES = {
    "unknown servers": (everywhere({"command": "x"}), [], "1 error."),
    "missing program": (everywhere({"command": "no-such-program"}), ["--probe"], "1 error."),
    "stale lock": ({**everywhere(listed("a")), "mcpbudget.lock": STALE_LOCK}, [], "1 warning."),
    "broken enablement file": ({**everywhere(listed("a")), **BROKEN_SWITCHES}, [], "1 warning."),
    "untrusted folder": (
        {**everywhere(listed("a")), **UNTRUSTED, ".gemini/policies/team.toml": TEAM_POLICY},
        [],
        "1 warning.",
    ),
    "unset variable": (
        {
            SETTINGS: {
                "mcpServers": {
                    "a": listed("a", env={"A": "$NOT_SET", "B": "$NOT_SET"}),
                    "b": listed("b", args=["${NOT_SET}"]),
                }
            }
        },
        [],
        "1 warning.",
    ),
}


def lay_out(box, files):
    for name, content in files.items():
        box.write(name, content)


@pytest.mark.parametrize("cause", CAUSES)
def test_people_see_a_cause_once(box, cause):
    files, args, tally = CAUSES[cause]
    lay_out(box, files)
    finding_starts = {
        "text": ("error[", "warning["),
        "markdown": ("| error ", "| warning "),
        "github": ("::error", "::warning"),
    }
    for format, starts in finding_starts.items():
        report = box.run("check", "--format", format, *args).out
        findings = [line for line in report.splitlines() if line.startswith(starts)]
        assert len(findings) == 1, report
        assert f". {tally}" in " ".join(report.split())


def test_programs_get_a_finding_for_each_server(box):
    lay_out(box, everywhere({"command": "x"}))
    assert [finding["server"] for finding in box.check().json["findings"]] == NAMES
    sarif = json.loads(box.run("check", "--format", "sarif").out)
    assert len(sarif["runs"][0]["results"]) == len(NAMES)


def test_a_profile_counts_a_cause_once(box):
    lay_out(box, everywhere({"command": "x"}))
    box.profile("p", "".join(f"[servers.{name}]\n" for name in NAMES))
    report = box.run("check", "--all-profiles", "--format", "github").out
    assert report.count("::error") == 2
    assert report.count("(profile p)") == 1


@pytest.mark.parametrize("files", [UNTRUSTED, BROKEN_SWITCHES])
def test_servers_of_a_profile_that_are_off_for_one_reason_are_one_error(box, files):
    lay_out(box, {**everywhere(listed("a")), **files})
    box.profile("p", PROFILE)
    assert box.run("check", "--profile", "p", "--format", "github").out.count("::error") == 1


def test_different_causes_stay_apart(box):
    box.servers({"a": listed("a", env={"A": "$ONE_THING"}), "b": listed("b", args=["$ANOTHER"])})
    assert "2 warnings." in box.run("check").out


def test_tools_says_why_a_server_failed(box):
    box.servers({"repo": {"command": "no-such-program"}})
    report = " ".join(box.run("tools", "--probe").out.split())
    assert "repo (project): failed: it could not start: command not found" in report
