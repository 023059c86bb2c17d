"""Both ways of applying a profile hold in every kind of launch of the real Gemini CLI."""

import shutil
import subprocess

import pytest
from forked import command_line
from scripted import call_every_tool, on_terminal
from support import QUIET, USER, needed, posix, stub

from mcpbudget.real.fake_api import FakeApi

pytestmark = pytest.mark.launch


@pytest.fixture(params=["launch", "settings"])
def command(request, box, gemini):
    """Starts Gemini CLI under a profile that keeps two of a user's tools, one of them approved."""
    servers = {
        "a": stub("asks", "runs", "wipe", "--calls", str(box.root / "calls")),
        "b": stub("z"),
    }
    settings = {"tools": {"allowed": ["mcp_a_runs"]}, "experimental": {"worktrees": True}}
    box.servers(servers, USER, **QUIET, **settings)
    box.write("~/.gemini/trustedFolders.json", {str(box.root): "TRUST_FOLDER"})
    box.profile("p", '[servers.a]\ninclude = ["asks", "runs"]')
    if shutil.which("git"):
        for words in ("init", "add profiles", "commit -m first"):
            git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words.split()]
            subprocess.run(git, cwd=box.work, env=box.env, check=True, capture_output=True)
    box.run("use", "p", "--via", request.param, status=0)
    return command_line(["gemini"]) if request.param == "launch" else [gemini]


def outcomes(box, command, **options):
    return call_every_tool(command, box.work, box.env, box.root / "calls", **options)


@pytest.mark.parametrize(
    ("flags", "running"),
    [([], ["runs"]), (["--yolo"], ["asks", "runs"]), (["--worktree=w", "-y"], ["asks", "runs"])],
)
def test_headless(box, command, flags, running):
    if "--worktree=w" in flags:
        needed("git")
    expected = {f"mcp_a_{name}": ["runs"] for name in running}
    assert outcomes(box, [*command, *flags], headless=True) == expected
    assert box.path(".gemini/worktrees/w").exists() == ("--worktree=w" in flags)


@posix
def test_on_a_terminal(box, command):
    calls = [{"functionCall": {"name": f"mcp_a_{n}", "args": {"id": n}}} for n in ("runs", "asks")]
    with FakeApi(calls) as api:
        env = {**box.env, **api.env, "GEMINI_MODEL": "gemini-2.5-flash"}
        screen = on_terminal([*command, "a prompt"], box.work, env, asks_for_permission)
    sent = [tool["name"] for tool in api.declarations if tool["name"].startswith("mcp_")]
    assert (sent, asks_for_permission(screen)) == (["mcp_a_asks", "mcp_a_runs"], True)
    assert box.read("../calls").split() == ['{"id":', '"runs"}']


def asks_for_permission(screen):
    return "Allow execution" in screen


def test_in_an_editor_that_starts_elsewhere_and_opens_a_chat_much_later(box, command):
    def meanwhile():
        for folder in box.home.glob("mcpbudget-*"):
            shutil.rmtree(folder)
        box.edit('"mcp_a_runs"', "", USER)

    box.env["TMPDIR"] = box.env["TEMP"] = str(box.home)
    options = {"headless": False, "start_in": box.home, "meanwhile": meanwhile}
    assert outcomes(box, command, **options) == {"mcp_a_asks": ["asks"], "mcp_a_runs": ["asks"]}
