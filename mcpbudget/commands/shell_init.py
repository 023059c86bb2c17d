"""`shell-init`: the hook, and what other commands say where it is missing."""

import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

from typer import Argument

from mcpbudget.core.storage import home_folder

ShellName = Literal["bash", "zsh", "fish", "powershell"]

_LAUNCHER = "mcpbudget-gemini"
_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")  # bash reads the first that exists


def shell_init(
    shell: Annotated[ShellName, Argument(metavar="SHELL", help="bash, zsh, fish or powershell.")],
) -> None:
    """Print the hook that makes `gemini` follow your profile.

    With the hook, `mcpbudget use NAME` changes no file in the project, and every launch is
    checked. Add the line for your shell to its start-up file, after any alias for gemini.

    \b
    Examples:
      eval "$(mcpbudget shell-init bash)"
      eval "$(mcpbudget shell-init zsh)"
      mcpbudget shell-init fish | source
      mcpbudget shell-init powershell | Out-String | Invoke-Expression
    """
    # As bytes, since Windows would add carriage returns, which Git Bash takes for text.
    sys.stdout.buffer.write(script(shell).encode())


class Shell(NamedTuple):
    script: str  # a file in the folder `shells`
    startup_file: str
    startup_line: str


SHELLS = {
    "bash": Shell("hook.sh", "~/.bashrc", 'eval "$(mcpbudget shell-init bash)"'),
    "zsh": Shell("hook.sh", "~/.zshrc", 'eval "$(mcpbudget shell-init zsh)"'),
    "fish": Shell("hook.fish", "~/.config/fish/config.fish", "mcpbudget shell-init fish | source"),
    "powershell": Shell(
        "hook.ps1",
        "$PROFILE",
        "mcpbudget shell-init powershell | Out-String | Invoke-Expression",
    ),
}


def script(name: ShellName) -> str:
    """The hook names this very Python, so that it can keep it from reading PYTHONPATH."""
    folder = Path(__file__).with_name("shells")
    text = (folder / SHELLS[name].script).read_text(encoding="utf-8")
    values = {"PYTHON": sys.executable, "PACKAGE": str(folder.parents[1])}
    if name == "powershell":
        values["LAUNCHER"] = _launcher()
    words = {key: _quoted(value, name) for key, value in values.items()}
    words |= {"SHELL": name, "FIND": "whence -p" if name == "zsh" else "type -P"}
    return re.sub("@([A-Z]+)@", lambda key: words[key[1]], text)


def _launcher() -> str:
    """Only the installer's record tells where it is, after `pip install --user` for one."""
    from importlib.metadata import distributions

    for distribution in distributions(name="mcpbudget"):
        for file in distribution.files or []:
            path = Path(str(file.locate()))
            if path.name.removesuffix(".exe") == _LAUNCHER and path.is_file():
                return str(path.resolve())
    return _LAUNCHER


def _quoted(text: str, shell: ShellName) -> str:
    if shell == "powershell":
        # In ASCII, since PowerShell reads our output in the console's code page.
        escaped = quote(text, safe="/\\: ", errors="surrogateescape")
        return f"([uri]::UnescapeDataString('{escaped}'))"
    if shell == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
    return shlex.quote(text)


def has_hook(env: Mapping[str, str]) -> bool:
    return bool(env.get("MCPBUDGET_HOOK"))


def missing_hook(env: Mapping[str, str]) -> list[str]:
    """What to say about a choice for launches, if `gemini` would not follow it in this shell."""
    if has_hook(env):
        return []
    shell = _likely_shell(env)
    return [
        "This shell has no hook, so `mcpbudget run` applies the profile and `gemini` does not.",
        f"For the hook, add this line to {shell.startup_file} and open a new terminal:",
        shell.startup_line,
    ]


def _likely_shell(env: Mapping[str, str]) -> Shell:
    name = PurePath(env.get("SHELL", "")).stem
    if name == "pwsh" or (not name and "PSMODULEPATH" in env):
        name = "powershell"
    shell = SHELLS.get(name, SHELLS["bash"])
    if shell is SHELLS["bash"] and sys.platform == "darwin":  # its terminals open login shells
        present = (file for file in _LOGIN_FILES if (home_folder(env) / file).exists())
        return shell._replace(startup_file=f"~/{next(present, _LOGIN_FILES[0])}")
    return shell
