"""What users see: every command on the examples, as text and JSON, the flags and the API."""

import dataclasses
import inspect
import re
import shlex
import shutil

import pytest
from support import ROOT, posix
from typer.main import get_command

import mcpbudget
from mcpbudget.commands.main import _build_app

SESSIONS = {
    "look": ["check", "tools", "tools 'git_*'", "tools --search 'read a file'", "lint", "rules"],
    "switch": ["profiles", "profiles review", "use review", "status", "check", "use --off"],
    "choose": ["use triage --via launch", "status", "check --all-profiles"],
    "make": ["init", "suggest log --task 'show the git log'", "edit review --drop git_log"],
    "errors": ["explain 'At most 512 function declarations'", "rules over-budget", "use nothing"],
    "broken": ["check broken", "check broken --diff", "probe --lock --check"],
}


@posix
@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize("name", SESSIONS)
def test_commands_on_the_examples(box, snapshot, name, format):
    shutil.copytree(ROOT / "examples", box.work, dirs_exist_ok=True)
    shutil.copytree(ROOT / "profiles", box.path("profiles"))
    box.edit('"../profiles"', '"profiles"', "mcpbudget.toml")
    box.env["PATH"] = ""  # no server can start
    box.write("~/.gemini/trustedFolders.json", {str(box.root): "TRUST_FOLDER"})
    said = ""
    for line in SESSIONS[name]:
        done = box.run(*shlex.split(line), "--format", format)
        said += f"$ {line} [{done.status}]\n{done.text}\n"
    snapshot(f"pinned-{name}-{format}", said.replace(str(box.root), "ROOT"))


def test_flags(snapshot):
    lines = []
    for name, command in sorted(get_command(_build_app([])).commands.items()):
        flags = [flag for option in command.params for flag in option.opts if flag[0] == "-"]
        lines.append(f"{name}: {' '.join(sorted(flags))}\n")
    snapshot("pinned-flags", "".join(lines))


def test_python_api(snapshot):
    lines = [re.sub(r"mcpbudget\.api\.", "", f"check{inspect.signature(mcpbudget.check)}\n")]
    for name in ("Report", "Server", "Tool", "Finding"):
        fields = [field.name for field in dataclasses.fields(getattr(mcpbudget, name))]
        lines.append(f"{name}: {' '.join(fields)}\n")
    snapshot("pinned-api", f"{' '.join(mcpbudget.__all__)}\n{''.join(lines)}")
