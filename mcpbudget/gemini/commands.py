"""What a server's command says about the way its arguments are read."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

FLAGS_FOR_A_FOLDER = ("--directory", "--prefix", "--cwd", "-C")
SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".php", ".jar", ".dll")

_INTERPRETERS = ("node", "python", "py", "ruby", "php", "java", "dotnet", "bash", "sh", "zsh")
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh", "wsl", "ssh")
_FLAGS_FOR_CODE = ("-c", "-lc", "-ic", "-e", "-m", "-p", "--eval")


def program_name(command: str) -> str:
    """`/usr/bin/python3.12` and `python.exe` both become `python`."""
    name = PureWindowsPath(command).name.lower()  # It splits at both kinds of slash.
    return name.removesuffix(".exe").rstrip("0123456789.")


def is_shell(command: str) -> bool:
    """Whether the program expands `~` and variables in its arguments by itself."""
    return program_name(command) in _SHELLS


def script_index(command: str, args: Sequence[str]) -> int | None:
    """Which argument is the file that an interpreter runs, if one clearly is."""
    if program_name(command) not in _INTERPRETERS:
        return None
    for index, arg in enumerate(args):
        if arg in _FLAGS_FOR_CODE:
            return None
        if arg.startswith("-"):
            continue
        if arg.endswith(SCRIPT_SUFFIXES):
            return index
        return None
    return None
