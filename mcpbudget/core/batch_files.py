"""The command line for a program on Windows, where many are batch files."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcpbudget.core.errors import CommandLineError

# A batch file that only starts Node.js on a script beside it, as npm writes it or in one line.
_NODE_SHIM = (
    r'(?is)(?:SET "_prog=node".* & "%_prog%"|\A(?:@echo off\s+)?@?node)'
    r' (?P<flags>[\w =.:\\-]*)"%(?:dp0%|~dp0)\\?(?P<script>[^"%]+)" %\*\s*\Z'
)
_PLAIN_WORD = r"[\w#$*+./:?@\\-]+"


def command_line(command: Sequence[str], env: Mapping[str, str], cwd: str) -> str:
    """Only a batch file needs cmd.exe, which cannot pass a line break, so a shim is passed over."""
    name, *args = command
    path = [folder.strip('"') for folder in os.get_exec_path(env)]
    program = _find(name, cwd, ["", *path], env) or name
    if not program.lower().endswith((".cmd", ".bat")) or not os.path.isfile(program):
        return subprocess.list2cmdline([program, *args])
    folder = os.path.dirname(program)
    shim = re.search(_NODE_SHIM, Path(program).read_text("utf-8", "replace"))
    node = _find("node.exe", folder, ["", *filter(os.path.isabs, path)], env)
    if shim and node:
        script = os.path.join(folder, shim["script"])
        return subprocess.list2cmdline([node, *shim["flags"].split(), script, *args])
    if any("\n" in arg or "\r" in arg for arg in args):
        message = f"an argument has a line break, which Windows cannot pass to {program}"
        raise CommandLineError(message, "put the text on one line, or pipe it in")
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(map(_for_cmd, [program, *args]))}"'


def program_endings(env: Mapping[str, str]) -> list[str]:
    return (env.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().split(";")


def _find(name: str, cwd: str, folders: list[str], env: Mapping[str, str]) -> str | None:
    endings = program_endings(env)
    if os.path.splitext(name)[1].lower() in endings:
        endings = [""]
    for folder in [""] if os.path.dirname(name) else folders:
        for ending in endings:
            path = os.path.abspath(os.path.join(cwd, folder, name + ending))
            if os.path.isfile(path):
                return path
    return None


def _for_cmd(word: str) -> str:
    """A doubled quote keeps cmd.exe inside the quotes, however often `%*` is parsed again."""
    if re.fullmatch(_PLAIN_WORD, word):
        return word
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # An empty part of %cd% after each percent sign keeps it from starting a variable.
    return '"' + word.replace("%", "%%cd:~,%") + '"'
