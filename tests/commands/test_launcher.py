"""A chat that the hook started changes its tools, and goes on."""

import json
import shlex

import pytest
from chat import Chat, RecordingApi
from forked import command_line
from support import QUIET, USER, eventually, posix, stub

from mcpbudget.gemini.launch import resuming

pytestmark = posix
MCPBUDGET = shlex.join(command_line([]))
# It records what a typed command prints, as Gemini CLI does, in a chat of its own.
GEMINI = """
import hashlib, os, subprocess, sys, tomllib
from pathlib import Path
if "--version" in sys.argv:
    sys.exit(print("0.72.0"))
policy = "".join(Path(arg[9:]).read_text() for arg in sys.argv if "launch-" in arg)
kept = str([rule for rule in tomllib.loads(policy).get("rule", ()) if rule["decision"] != "deny"])
tools = [name for name in ("read", "more", "delete_all") if f"mcp_a_{name}" in kept]
print("OPEN", *tools, "|", *[arg for arg in sys.argv[1:] if "--policy" not in arg], "|", flush=True)
chats = Path.home() / ".gemini/tmp" / hashlib.sha256(os.getcwdb()).hexdigest() / "chats"
chats.mkdir(parents=True, exist_ok=True)
while (line := input()) != "/quit":
    said = subprocess.getoutput(line)
    print(said, "RAN", flush=True)
    (chats / "session-mine.jsonl").write_text('{"sessionId":"mine"}\\n' + said)
    (chats / "session-other.jsonl").write_text('{"sessionId":"other"}\\n')
sys.exit(7)
"""


@pytest.fixture
def project(box):
    box.servers({"a": stub("read", "more", "delete_all")}, USER, **QUIET)
    box.profile("small", '[servers.a]\ninclude = ["read"]')
    box.profile("large", '[servers.a]\ninclude = ["read", "more", "delete_all"]')
    box.env["MCPBUDGET_VIA"] = "launch"
    box.run("use", "small", status=0)


@pytest.fixture
def chat(box, project):
    box.program("../bin/gemini", GEMINI)
    box.put_on_path(box.root / "bin")
    with Chat(command_line(["gemini", "-m", "x", "-i", "first"]), box.work, box.env) as chat:
        chat.sees("OPEN read |")
        yield chat


def active(box):
    return box.run("status", "--format", "json").json["tools"]["a"]


@pytest.mark.parametrize(
    ("args", "kept"),
    [
        ("hello there -y", "--yolo"),
        ("-i hello -m x --resume 3", "--model=x"),
        ("-yi hello --session-id 1 -e a -e b", "--yolo --extensions=a --extensions=b"),
        ("--no-sandbox -r", "--sandbox=false"),
    ],
)
def test_a_resumed_chat_keeps_the_flags_and_not_the_prompt(args, kept):
    assert resuming(args.split(), "ID") == [*kept.split(), "--resume", "ID"]


@pytest.mark.parametrize("command", ["use large", "use --with a --yes", "edit --add a"])
@pytest.mark.parametrize("answer", ["y", ""])
def test_tools_are_added_only_after_a_yes(box, chat, command, answer):
    chat.send(f"{MCPBUDGET} {command}")
    assert "a/delete_all (destructive)" in chat.sees("[y/N]")
    assert active(box) == ["read"]
    chat.send(answer)
    tools = ["read", "more", "delete_all"] if answer else ["read"]
    assert chat.sees("--resume mine |").count(f"OPEN {' '.join(tools)} |") == 1
    assert active(box) == tools
    chat.send("/quit")
    assert chat.process.wait(30) == 7


@pytest.mark.parametrize(("answer", "tools"), [("y", "read more delete_all "), ("n", "")])
def test_a_chat_that_started_without_tools_can_switch_too(box, project, answer, tools):
    box.program("../bin/gemini", GEMINI)
    box.put_on_path(box.root / "bin")
    box.edit("[servers.a]", "budget = 0\n[servers.a]", "profiles/small.toml")
    with Chat(command_line(["gemini"]), box.work, box.env) as chat:
        chat.sees("with no MCP tools?")
        chat.send("y")
        chat.sees("no-server |")
        chat.send(f"{MCPBUDGET} use large")
        assert "a/read (" in chat.sees("[y/N]")
        chat.send(answer)
        screen = chat.sees("--resume mine |")
    assert f"OPEN {tools}|" in screen
    assert ("no-server" in screen, "error" in screen) == (answer == "n", False)


def test_a_profile_that_was_widened_behind_the_users_back_needs_a_yes(box, chat):
    box.edit('"read"', '"read", "more"', "profiles/small.toml")
    chat.send(f"{MCPBUDGET} use small")
    chat.sees("[y/N]")
    chat.send("n")
    chat.sees("OPEN read |")


def test_a_mistake_is_told_in_the_chat_and_fewer_tools_need_no_yes(chat):
    chat.send(f"{MCPBUDGET} use nothing")
    assert "Switch" not in chat.sees("RAN")
    chat.send(f"{MCPBUDGET} use --without read")
    assert "[y/N]" not in chat.sees("OPEN |")


def test_where_the_chat_cannot_be_found_the_change_follows_quit(chat):
    chat.send(f"{MCPBUDGET} use --without read >/dev/null")
    chat.sees("RAN")
    chat.send("/quit")
    chat.sees("--resume latest |")


def test_a_signal_reaches_gemini_cli(chat):
    chat.process.terminate()
    assert chat.process.wait(30) == -15


def test_the_real_chat_on_the_screen_goes_on_with_the_new_tools(box, project, gemini):
    with RecordingApi([{"text": f"Reply {n}."} for n in range(4)]) as api:
        env = {**box.env, **api.env, "GEMINI_MODEL": "gemini-2.5-flash"}
        del env["GEMINI_CLI_NO_RELAUNCH"]
        with Chat(command_line(["gemini", "-i", "forgotten"]), box.work, env) as chat:
            chat.sees("Reply 0.")
            chat.type("/clear")
            chat.type("remembered")
            chat.sees("Reply 1.")
            chat.type("!", f"{MCPBUDGET} use --with more")
            chat.sees("[y/N]")
            chat.send("y")
            chat.sees("Reply 1.")
            chat.type("again")
            chat.sees("Reply 2.")
    assert api.mcp_tools() == [["mcp_a_read"], ["mcp_a_read"], ["mcp_a_more", "mcp_a_read"]]
    history = json.dumps(api.requests[-1]["contents"])
    assert ("remembered" in history, "forgotten" in history) == (True, False)


def test_a_switch_that_the_real_model_asks_for_can_be_declined(box, project, gemini):
    call = {"name": "run_shell_command", "args": {"command": f"{MCPBUDGET} use large"}}
    with RecordingApi([{"functionCall": call}, *[{"text": "Done."}] * 3]) as api:
        env = {**box.env, **api.env, "GEMINI_MODEL": "gemini-2.5-flash"}
        with Chat(command_line(["gemini", "-y", "-i", "go"]), box.work, env) as chat:
            chat.sees("[y/N]")
            chat.send("n")
            chat.sees("Type your message")
            chat.type("again")
            eventually(
                lambda: chat.read() and "again" in json.dumps(api.requests[-1]["contents"][-1])
            )
    assert (api.mcp_tools()[-1], active(box)) == (["mcp_a_read"], ["read"])
