"""The hook and completion in a real PowerShell."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from support import REPO, USER, as_text, needed, posix, stub

from mcpbudget.commands.shell_init import SHELLS, script

pytestmark = pytest.mark.launch

HOOK = SHELLS["powershell"].startup_line
FAKE = """
import json, os, sys
piped = sys.stdin.buffer.read().hex() if "--read" in sys.argv else ""
print(json.dumps([*sys.argv[1:], piped]))
sys.exit(42 if "--fail" in sys.argv else 0)
"""


@pytest.fixture
def powershell(box):
    program = needed("pwsh")
    box.program("../fake/gemini", FAKE)
    box.put_on_path(box.root / "fake", sysconfig.get_path("scripts"))
    box.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    def run(*lines):
        command = [program, "-NoProfile", "-File", box.write("../script.ps1", "\n".join(lines))]
        done = subprocess.run(command, cwd=box.work, env=box.env, input=b"", capture_output=True)
        return as_text(done.stdout).splitlines(), as_text(done.stderr)

    return run


@posix  # on Windows, it is the plain batch file that loses some of these
def test_the_hook_changes_nothing(powershell):
    lines = [
        """gemini -p "two words" 'say "hi"' "" 'C:\\a b\\' '$x & %PATH%' 日本語""",
        "gemini mcp add s docker -- run -e FOO image",
        "gemini -p:hello -m=pro '*' '~'",
        "$flags = '--model', 'm'; gemini $flags",
        r"printf 'a\r\n\377b' | gemini --read",
        "gemini --fail > $null; $?; $LASTEXITCODE",
    ]
    plain, _ = powershell(*lines)
    assert plain[-3:] == ['["--read", "610d0aff62"]', "False", "42"]
    assert powershell(HOOK, "$env:MCPBUDGET_HOOK", *lines) == (["powershell", *plain], "")


def test_a_choice_holds_and_the_hook_may_load_twice(box, powershell):
    box.servers({"repo": stub(*REPO)}, USER)
    box.profile("read", '[servers.repo]\ninclude = ["read_file"]')
    out, err = powershell(HOOK, HOOK, "mcpbudget use read > $null", "gemini -y")
    assert any(arg.startswith("--policy=") for arg in json.loads(out[0]))
    assert (err.startswith("mcpbudget: using read, 1 tool"), "no hook" in err) == (True, False)
    assert not box.path(".gemini").exists()


def test_a_function_of_the_users_is_kept_and_named(powershell):
    out, err = powershell("function gemini { 'mine' }", HOOK, "gemini", "$env:MCPBUDGET_HOOK")
    assert (out, "there is no hook" in err) == (["mine"], True)


@pytest.fixture
def launcher(box, monkeypatch):
    """Where `pip install --user` might put it, away from Python's own scripts."""
    name = "mcpbudget-gemini.exe" if os.name == "nt" else "mcpbudget-gemini"
    record = box.write("~/Zoë's/lib/mcpbudget-1.dist-info/RECORD", f"../bin/{name},,")
    monkeypatch.syspath_prepend(record.parents[1])
    path = box.write(f"~/Zoë's/bin/{name}", "")
    return shutil.copy(Path(sysconfig.get_path("scripts"), name), path)


def test_the_launcher_is_found_and_gemini_starts_once_it_is_gone(powershell, launcher):
    hook = script("powershell")
    assert hook.isascii()
    out, err = powershell(
        "$ExecutionContext.InvokeCommand.CommandNotFoundAction = {",
        "  if ($args[0] -eq 'unknown') { $args[1].CommandScriptBlock = { 'earlier' } } }",
        hook,
        "gemini -y",
        "Remove-Item -LiteralPath $alias:_mcpbudget_gemini",
        "gemini -y",
        "unknown",
    )
    assert (out, launcher.exists()) == (['["-y", ""]', '["-y", ""]', "earlier"], False)
    assert err == "mcpbudget cannot be run, so Gemini CLI starts without it.\n"


@posix  # on Windows, a failure would change the real policy and profile
def test_completion_leaves_the_execution_policy_alone(box, powershell):
    out, err = powershell("mcpbudget --install-completion", "$LASTEXITCODE", "Test-Path $PROFILE")
    assert (out, "--show-completion" in err) == (["2", "False"], True)
    out, _ = powershell(
        "mcpbudget --show-completion | Out-String | Invoke-Expression",
        "(TabExpansion2 'mcpbudget sugg' 14).CompletionMatches.CompletionText",
    )
    assert out == ["suggest"]
