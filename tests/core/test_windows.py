"""What goes wrong only on Windows. `make windows` runs these under Wine."""

import ctypes
import json
import sys
from contextlib import contextmanager

import pytest
from support import SETTINGS, STUB, eventually, is_alive, needed, stub, windows

pytestmark = [windows, pytest.mark.launch]

SHIM = f'@"{sys.executable}" -S "{STUB}" %*\r\n'
NPM_SHIM = r"""@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%" FLAG "%dp0%\lib\main.js" %*
"""
AWKWARD = [
    'why does "make & echo X" fail',
    "a=1&b=2",
    '"a > b.txt',
    "",
    "c d\\",
    "!OS! ^(|)",
    "日本",
]


def tools_of(box, entry, **options):
    box.servers({"s": entry})
    return box.check("--probe", **options).loaded


@pytest.mark.parametrize("flag", ["", "--no-warnings=DEP0040"])
@pytest.mark.parametrize("start", [("run", "--"), ("gemini",)])
def test_any_prompt_reaches_npms_gemini_whole(box, start, flag):
    needed("node")
    box.write("../npm dir/gemini.cmd", NPM_SHIM.replace("FLAG", flag).replace("\n", "\r\n"))
    script = "console.log(JSON.stringify([...process.execArgv, ...process.argv.slice(2)]))"
    box.write("../npm dir/lib/main.js", script)
    box.put_on_path(box.root / "npm dir")
    args = ["--", *AWKWARD, "two\nlines", "%OS% 50%"]
    assert box.run(*start, *args, status=0).json == [*flag.split(), *args]


def test_another_batch_file_gets_its_arguments_whole_or_is_not_started(box):
    box.program("../a & b/gemini", "import json, sys; print(json.dumps(sys.argv[1:]))")
    box.put_on_path(box.root / "a & b")
    assert box.run("gemini", "mcp", *AWKWARD, status=0).json == ["mcp", *AWKWARD]
    assert not box.path("b.txt").exists()
    for args in (["mcp", "a\nb"], ["-p", "a\nb"]):
        done = box.run("gemini", *args, status=2)
        assert (done.out, "line break" in done.err) == ("", True)


def test_a_servers_shim_gets_its_arguments_whole(box):
    box.write("../bin dir/server.cmd", SHIM)
    entry = {"command": "server", "args": ["a=x&y", "b"], "env": {"Path": f"{box.root}/bin dir"}}
    assert tools_of(box, entry) == ["mcp_s_a", "mcp_s_b"]
    box.servers({"s": {**entry, "args": ["a\nb"]}})
    assert "line break" in box.run("probe").text


@pytest.mark.parametrize("command", [".\\local.cmd", "./local", "local"])
def test_a_relative_command_is_found_from_cwd(box, command):
    box.write("sub/local.cmd", SHIM)
    assert tools_of(box, {"command": command, "args": ["a"], "cwd": "sub"}) == ["mcp_s_a"]


def test_the_names_of_variables_ignore_case(box):
    box.write(".env", "mine=lost\nOther=b")
    entry = stub("${Mine}", "$oTHER", "--from-env", "LATER", env={"LATER": "%third%"})
    loaded = tools_of(box, entry, env={"MINE": "a", "Third": "c"})
    assert loaded == ["mcp_s_a", "mcp_s_b", "mcp_s_c"]


def test_a_probe_ends_a_process_whose_parent_has_left(box):
    box.program(
        "detach",
        "import subprocess as s, sys\n"
        "sleep = [sys.executable, '-c', 'import time; time.sleep(600)']\n"
        "helper = s.Popen(sleep, stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL)\n"
        "open('pid', 'w').write(str(helper.pid))",
    )
    box.write("server.cmd", f"@call .\\detach.cmd\r\n{SHIM}")
    assert tools_of(box, {"command": "server", "args": ["a"]}) == ["mcp_s_a"]
    eventually(lambda: not is_alive(int(box.read("pid"))))


@contextmanager
def held_open(path, *, shared):
    kernel = ctypes.WinDLL("kernel32")
    handle = kernel.CreateFileW(str(path), ctypes.c_uint(0x80000000), int(shared), None, 3, 0, None)
    try:
        yield
    finally:
        kernel.CloseHandle(handle)


@pytest.mark.parametrize("readable", [False, True])
def test_settings_that_another_program_has_open_get_that_as_the_cause(box, readable):
    box.servers({"s": stub("a", "b")})
    box.profile("p", '[servers.s]\ninclude = ["a"]')
    before = json.loads(box.read())
    with held_open(box.path(SETTINGS), shared=readable):
        done = box.run("use", "p", "--via", "settings")
    assert (done.status != 0, "open in another program" in " ".join(done.text.split())) == (
        True,
    ) * 2
    assert json.loads(box.read()) == before
