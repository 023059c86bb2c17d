"""Gemini CLI's command line, as far as it decides which tools are sent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

APPROVAL_MODES = ("default", "auto_edit", "yolo", "plan")
SUBCOMMANDS = ("mcp", "extensions", "extension", "skills", "skill", "hooks", "hook")

_SHORT = {
    "-m": "--model",
    "-p": "--prompt",
    "-i": "--prompt-interactive",
    "-e": "--extensions",
    "-y": "--yolo",
    "-r": "--resume",
    "-o": "--output-format",
    "-w": "--worktree",
    "--experimental-acp": "--acp",
}
_WITH_VALUE = {
    *("--model", "--prompt", "--prompt-interactive", "--approval-mode", "--policy"),
    *("--admin-policy", "--allowed-mcp-server-names", "--allowed-tools", "--extensions"),
    *("--resume", "--output-format", "--worktree", "--include-directories"),
    *("--session-id", "--session-file", "--delete-session"),
}


@dataclass(frozen=True)
class Launch:
    allowed_servers: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    admin_policies: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] = ()
    approval_mode: str | None = None
    model: str | None = None
    headless: bool = False
    acp: bool = False
    skip_trust: bool = False
    ignore_env: bool = False

    def arguments(self) -> list[str]:
        """The flags that give this launch, apart from how the session is opened."""
        lists = {
            "--allowed-mcp-server-names": self.allowed_servers,
            "--extensions": self.extensions,
            "--policy": self.policies,
            "--admin-policy": self.admin_policies,
            "--allowed-tools": self.allowed_tools,
            "--approval-mode": (self.approval_mode,),
            "--model": (self.model,),
        }
        return [f"{flag}={value}" for flag, values in lists.items() for value in values if value]


def split_commas(values: Iterable[str] | None) -> tuple[str, ...]:
    parts = (part.strip() for value in values or () for part in value.split(","))
    return tuple(part for part in parts if part)


def from_arguments(args: Sequence[str], env: Mapping[str, str], *, terminal: bool) -> Launch:
    flags, has_query = _scan(args)
    unattended = not terminal or "true" in (env.get("CI"), env.get("GITHUB_ACTIONS"))
    interactive = "--prompt-interactive" in flags or "--acp" in flags

    def last(flag: str) -> str | None:
        return (flags.get(flag) or [""])[-1] or None

    def switched_on(flag: str) -> bool:
        return flag in flags and last(flag) != "false"

    return Launch(
        allowed_servers=split_commas(flags.get("--allowed-mcp-server-names")),
        extensions=split_commas(flags.get("--extensions")),
        policies=split_commas(flags.get("--policy")),
        admin_policies=split_commas(flags.get("--admin-policy")),
        allowed_tools=split_commas(flags.get("--allowed-tools")),
        approval_mode=last("--approval-mode") or ("yolo" if switched_on("--yolo") else None),
        model=last("--model"),
        headless=not interactive and (unattended or has_query or "--prompt" in flags),
        acp=switched_on("--acp"),
        skip_trust=switched_on("--skip-trust"),
        ignore_env=switched_on("--ignore-env"),
    )


def _scan(args: Sequence[str]) -> tuple[dict[str, list[str]], bool]:
    """The values of each flag, and whether a prompt stands among them without a flag."""
    flags: dict[str, list[str]] = {}
    waiting, has_query = "", False
    for arg in args:
        if arg == "--":
            break
        if arg.startswith("-"):
            name, equals, value = arg.partition("=")
            names = [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]
            for name in names:
                waiting = _SHORT.get(name) or _dashed(name)
                flags.setdefault(waiting, [])
            if equals and waiting:
                flags[waiting].append(value)
            if equals or waiting not in _WITH_VALUE:
                waiting = ""
        elif waiting:
            flags[waiting].append(arg)
            waiting = ""
        else:
            has_query = True
    return flags, has_query


def _dashed(flag: str) -> str:
    """`--approvalMode` is accepted for `--approval-mode`."""
    return "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in flag)
