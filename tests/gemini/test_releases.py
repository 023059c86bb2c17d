"""Other releases of Gemini CLI: their recordings, and what mcpbudget does about each."""

import json
import shlex

import pytest
from predicted import report_for
from record import case_named
from record_releases import RECORDED
from support import QUIET, REPO, USER, listed, posix, stub
from workspace import laid_out

pytestmark = posix
RECORDINGS = json.loads(RECORDED.read_bytes())


def install(root, release, script="echo STARTED $*"):
    """An npm package of that release. Gives the folder to put on PATH."""
    folder = root / "package" / "bundle"
    folder.mkdir(parents=True, exist_ok=True)
    package = {"name": "@google/gemini-cli", "version": release}
    (folder.parent / "package.json").write_text(json.dumps(package))
    (folder / "gemini").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "gemini").chmod(0o755)
    return folder


@pytest.fixture
def installed(box):
    box.servers({"repo": stub(*REPO), "other": stub("x")})
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]')

    def put_on_path(*package):
        box.env["PATH"] = f"{install(box.root, *package)}:{box.env['PATH']}"

    return put_on_path


@pytest.mark.thorough
@pytest.mark.parametrize("key", RECORDINGS)
def test_the_prediction_agrees_with_an_earlier_release(key):
    release, name = key.split()
    case = case_named(name)
    with laid_out(case) as space:
        space.env["PATH"] = f"{install(space.root, release)}:{space.env['PATH']}"
        report = report_for(case, space)
    expected = RECORDINGS[key]
    loaded = sorted(tool["gemini_name"] for tool in report["tools"] if tool["loaded"])
    assert report["release"] == release
    assert (loaded, report["builtin_tools"]) == (
        expected.get("mcp", []),
        expected.get("builtin", []),
    )
    # Sizes are modelled on the newest release alone.
    assert report["totals"]["declaration_chars"] == pytest.approx(
        expected.get("mcp_chars", 0), rel=0.01
    )


def test_a_wrapper_is_asked_once_and_not_in_the_project(box):
    box.write("../bin/gemini", "#!/bin/sh\npwd >> ~/asked; echo 0.51.0").chmod(0o755)
    box.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"
    for command in ("check", "status"):
        assert box.run(command, "--format", "json").json["release"] == "0.51.0"
    assert box.read("~/asked") == f"{box.home}\n"
    assert box.check("--isolated").json["release"] is None


def test_an_old_release_is_not_exact_and_gets_no_profile(box, installed):
    installed("0.30.1")
    done = box.check("--probe")
    assert (done.json["totals"]["exact"], "other-release" in done.rules) == (False, True)
    for command in (["use", "p"], ["run", "p", "--force"]):
        said = box.run(*command, status=1).text
        assert ("npm install -g" in said, "STARTED" in said) == (True, False)


def test_a_step_has_the_release_that_it_names(box):
    step = (
        "uses: google-github-actions/run-gemini-cli@v0\n        with: {gemini_cli_version: 0.30.1}"
    )
    box.write(".github/workflows/a.yml", f"jobs:\n  a:\n    steps:\n      - {step}\n")
    done = box.check(".github/workflows/a.yml")
    assert (done.json["release"], "other-release" in done.rules) == ("0.30.1", True)


def test_where_the_proof_cannot_run_the_launch_goes_on_without_the_flag(box, installed):
    installed("0.99.0")
    assert "Trying profiles" in box.run("use", "p", "--via", "launch", status=0).err
    done = box.run("gemini", "-y", status=0)
    assert ("STARTED --policy" in done.out, "--allowed" in done.out) == (True, False)
    assert ("could not be tried" in done.err, "Trying" in done.err) == (True, False)


def test_a_release_that_passes_the_proof_has_its_other_servers_stopped(box, installed, gemini):
    installed("0.99.0", f'[ -z "$ECHO" ] && exec {shlex.quote(gemini)} "$@"; echo $*')
    assert "2 of 2" in box.run("use", "p", "--via", "launch", status=0).err
    assert "--allowed-mcp-server-names=repo" in box.run("gemini", "-y", env={"ECHO": "1"}).out


def test_a_release_that_ignores_policies_fails_the_proof(box, installed, gemini):
    without_policies = 'for a; do shift; case $a in --policy=*) ;; *) set -- "$@" "$a";; esac; done'
    installed("0.99.0", f'{without_policies}; exec {shlex.quote(gemini)} "$@"')
    assert "sends tools that the policy denies" in box.run("use", "p", status=1).out
    assert "Trying" not in box.run("run", "p", status=1).err


def test_verify_knows_that_an_editor_has_only_the_projects_lists(box, gemini):
    box.servers({"a": stub("x")}, USER, mcp={"excluded": ["a"]}, **QUIET)
    box.servers({"b": stub("y"), "c": stub("z")}, mcp={"excluded": ["b"]})
    assert "2 of 2 tools" in box.run("verify", status=0).out


def test_a_written_profile_brings_back_no_server_that_the_user_excludes(box):
    box.servers({"a": listed("x")}, USER, mcp={"excluded": ["later"]})
    box.servers({"b": listed("y")})
    box.trust(None)
    box.profile("p", "[servers.a]")
    box.run("use", "p", status=0)
    assert json.loads(box.read())["mcp"]["excluded"] == ["b", "later"]
    box.edit('"later"', '"a"', USER)
    assert "brings back a" in box.run("check", status=1).out
