"""Asking real servers, and surviving bad ones."""

import json
import signal
import socket
import subprocess
import sys

import pytest
from support import MCPBUDGET, REPO, SECRET, eventually, faulty, is_alive, posix, stub


def statuses(done):
    by_name = {}
    for server in done.json["servers"]:
        by_name[server["name"]] = (server["status"], server["tool_count"])
    return by_name


@pytest.mark.slow
def test_real_stdio_servers(box):
    git = {"command": sys.executable, "args": ["-m", "mcp_server_git"]}
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    box.servers({"git": git, "time": time})
    done = box.check("--probe", status=0)
    assert statuses(done) == {"git": ("loaded", 12), "time": ("loaded", 2)}
    assert "mcp_git_git_status" in done.loaded
    assert box.check().loaded == done.loaded


def test_real_http_and_sse_servers(box):
    http, sse = box.remote("http", SECRET), box.remote("sse")
    login = {"headers": {"Authorization": "Bearer $PASS ", "X-Team": "café"}}
    box.servers(
        {
            "a": {"httpUrl": http, **login},
            "b": {"url": http, **login},
            "c": {"url": sse, "type": "sse"},
            "fallback": {"url": sse},
            "missing": {"httpUrl": f"{sse}/nowhere"},
        }
    )
    done = box.check("--probe", env={"PASS": SECRET}, status=1)
    assert done.loaded == [f"mcp_{name}_lookup" for name in ("a", "b", "c", "fallback")]
    assert "HTTP 404" in done.json["findings"][0]["message"]


@pytest.mark.slow
def test_a_login_is_unknown_until_a_file_gives_the_tools(box):
    box.servers({"tracker": {"httpUrl": box.remote("http", SECRET)}})
    done = box.check("--probe", status=1)
    assert (statuses(done), done.rules) == ({"tracker": ("unknown", None)}, ["unknown-tool-count"])
    tools = [{"name": "find", "inputSchema": {"type": "object"}}]
    box.write("reply.json", {"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}})
    box.run("probe", "tracker", "--from", "reply.json", status=0)
    assert box.check("--probe", status=0).loaded == ["mcp_tracker_find"]


def test_a_probe_lists_tools_and_calls_none(box):
    box.servers({"a": faulty("log", "methods")})
    box.run("probe", status=0)
    assert box.read("methods").split() == ["initialize", "notifications/initialized", "tools/list"]


def test_the_cache_follows_what_starts_the_server(box):
    box.servers({"repo": stub(*REPO)})
    box.run("probe", status=0)
    box.servers({"renamed": stub(*REPO, excludeTools=["read_file"])})
    assert statuses(box.check()) == {"renamed": ("loaded", 3)}
    box.servers({"repo": stub(*REPO, "one_more")})
    assert statuses(box.check()) == {"repo": ("unknown", None)}


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b'{"version": 1, "catalog": {"tools": [1]}}'])
def test_a_damaged_cache_is_ignored(box, damage):
    box.servers({"repo": stub(*REPO)})
    box.run("probe")
    next(box.home.rglob("catalogs/*.json")).write_bytes(damage)
    assert box.check().rules == ["unknown-tool-count"]
    box.check("--probe", status=0)


def test_nothing_starts_unasked(box):
    box.servers(
        {"on": stub("--touch", "on"), "off": stub("--touch", "off")}, mcp={"excluded": ["off"]}
    )
    for command in ("check", "tools", "profiles", "lint", "init"):
        box.run(command)
    assert not box.path("on").exists()
    box.run("probe", status=0)
    box.run("probe", "off", status=1)
    assert (box.path("on").exists(), box.path("off").exists()) == (True, False)


def test_an_undecided_folder_needs_consent(box):
    box.trust(None)
    box.servers(
        {"a": stub("--touch", "started", env={"KEY": SECRET})},
        security={"folderTrust": {"enabled": False}},  # a project cannot vouch for itself
    )
    box.write(".env", "GEMINI_CLI_TRUST_WORKSPACE=true\n")
    error = box.run("check", "--probe", status=2).err
    assert "This would start" in error
    assert SECRET not in error
    assert not box.path("started").exists()
    box.run("check", "--probe", "--trust", status=0)
    assert box.path("started").exists()


@posix
@pytest.mark.parametrize(("answer", "starts"), [("y\n", True), ("\n", False)])
def test_a_terminal_is_asked(box, answer, starts):
    box.trust(None)
    box.servers({"slow": stub("--touch", "started")})
    done = box.in_terminal("probe", answer=answer)
    assert "Go ahead? [y/N]" in done.out
    assert box.path("started").exists() == starts == ("waiting for slow" in done.out)


def test_a_distrusted_folder_starts_nothing_even_with_trust(box):
    box.trust("DO_NOT_TRUST")
    box.servers({"a": stub("--touch", "started")})
    assert box.check("--probe", "--trust").rules == ["untrusted-folder"]
    box.run("probe", "--isolated", "--trust", status=1)
    assert not box.path("started").exists()


@pytest.mark.slow
def test_each_fault_has_its_cause_and_the_rest_are_counted(box):
    causes = {
        "hang": "timed out",
        "die": "status 3",
        "endless": "larger than 10 MB",
        "flood": "filled stderr",
        "pages": "lists its tools in pages",
    }
    box.servers({name: faulty(name) for name in causes} | {"gone": {"command": "gone"}})
    done = box.check("--probe", "--timeout", "4", status=1)
    messages = {
        finding["server"]: finding["message"] for finding in reversed(done.json["findings"])
    }
    for name, cause in {**causes, "gone": "not found"}.items():
        assert cause in messages[name]
    assert done.loaded == ["mcp_pages_tool2"]
    assert statuses(done)["hang"] == ("unknown", None)
    assert statuses(done)["die"] == ("failed", 0)


@posix
@pytest.mark.parametrize("name", [None, "SIGINT", "SIGTERM", "SIGQUIT", "SIGALRM", "SIGXCPU"])
@pytest.mark.slow
def test_no_process_outlives_us(box, name):
    box.servers({"a": faulty("stubborn", "pids")})
    command = [*MCPBUDGET, "probe", "--timeout", "60" if name else "2"]
    process = box.spawn(
        command,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(getattr(signal, name or "SIGINT"), signal.SIG_DFL),
    )
    pids = eventually(lambda: box.path("pids").exists() and box.read("pids").split())
    status = 1
    if name:
        process.send_signal(getattr(signal, name))
        status = 128 + getattr(signal, name)
    assert process.wait(30) == status
    assert not any(is_alive(int(pid)) for pid in pids)


CTRL_C_DURING_THE_IMPORT = """
import runpy, signal, sys

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def press(event, arguments):
    if event == "import" and arguments[0] == "httpx2":
        {moment}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(press)
runpy.run_module("mcpbudget")
"""


@posix
@pytest.mark.parametrize("moment", ["exec('signal.raise_signal(signal.SIGINT)')", "Finalised()"])
@pytest.mark.slow
def test_ctrl_c_is_clean_where_python_mishandles_an_exception(box, moment):
    box.write("pressing.py", CTRL_C_DURING_THE_IMPORT.format(moment=moment))
    command = [sys.executable, "-m", "pressing", "probe", "--timeout", "600"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        box.servers({"a": faulty("hang"), "b": {"httpUrl": url}})
        process = box.spawn(command, stderr=subprocess.PIPE)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130


def test_secrets_reach_neither_the_output_nor_the_cache(box):
    env = {"API_KEY": "$FROM_SHELL"}
    box.servers(
        {"a": faulty("die", "--token", SECRET[::-1], env=env), "b": faulty("leak", env=env)}
    )
    shell = {"FROM_SHELL": SECRET}
    said = box.run("check", "--probe", env=shell).text
    said += box.run("probe", "b", "--output", "-", env=shell, status=0).text
    assert "bad key ***" in said
    assert "Uses the key ***" in said
    said += "".join(data.decode() for data, _ in box.tree(box.home).values())
    assert SECRET not in said
    assert SECRET[::-1] not in said


def test_a_command_can_be_dumped_without_settings(box):
    entry = stub(*REPO)
    box.run("probe", "--output", "tools.json", "--", entry["command"], *entry["args"], status=0)
    assert len(json.loads(box.read("tools.json"))["tools"]) == len(REPO)
    box.write("notes.txt", "mine")
    box.run("probe", "--output", "notes.txt", "--", entry["command"], *entry["args"], status=2)
    assert box.read("notes.txt") == "mine"


def test_a_secret_is_masked_when_it_is_printed_escaped(box):
    box.servers({"a": faulty("die", "--password", "zebra\"\\'ö-horse")})
    assert "horse" not in box.run("probe", status=1).text


PRINT_IMPORTS_AT_EXIT = """
import atexit, runpy, sys

atexit.register(lambda: print(*sys.modules, file=sys.stderr))
runpy.run_module("mcpbudget")
"""


def test_a_stdio_probe_imports_no_heavy_library(box):
    box.servers({"repo": stub(*REPO)})
    command = [sys.executable, "-c", PRINT_IMPORTS_AT_EXIT, "probe"]
    process = box.spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    imported = set(process.communicate(timeout=60)[1].decode().split())
    assert process.returncode == 0
    assert "mcpbudget.probe.stdio" in imported
    assert not imported & {"mcp", "pydantic", "anyio", "asyncio", "httpx2"}


@posix
@pytest.mark.parametrize(("answer", "status", "said"), [("y\n", 0, "4 of 4"), ("\n", 1, "unknown")])
def test_a_first_check_on_a_terminal_offers_to_probe(box, answer, status, said):
    box.trust(None)
    box.servers({"repo": stub(*REPO, "--touch", "../started")})
    assert "Probe now?" not in box.run("check", status=1).text
    done = box.in_terminal("check", answer=answer)
    assert (done.status, box.path("../started").exists()) == (status, status == 0)
    assert done.out.count("[y/N]") == 1
    assert "stub_server.py" in done.out
    assert said in done.out.partition("[y/N]")[2]
