"""Gemini CLI's command line, as far as it decides which tools are sent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

APPROVAL_MODES = ("default", "auto_edit", "yolo", "plan")

_SUBCOMMANDS = "mcp extensions extension skills skill hooks hook gemma models".split()
_FLAGS_THAT_EXIT = (
    "--help",
    "--version",
    "--list-extensions",
    "--list-models",
    "--list-sessions",
    "--delete-session",
)
_ALIASES = {
    "-h": "--help",
    "-v": "--version",
    "-l": "--list-extensions",
    "-m": "--model",
    "-p": "--prompt",
    "-i": "--prompt-interactive",
    "-e": "--extensions",
    "-y": "--yolo",
    "-s": "--sandbox",
    "-r": "--resume",
    "-o": "--output-format",
    "-w": "--worktree",
    "--experimental-acp": "--acp",
}
_FLAGS_WITH_VALUE = {
    "--model",
    "--prompt",
    "--prompt-interactive",
    "--approval-mode",
    "--policy",
    "--admin-policy",
    "--allowed-mcp-server-names",
    "--allowed-tools",
    "--extensions",
    "--resume",
    "--output-format",
    "--worktree",
    "--include-directories",
    "--session-id",
    "--session-file",
    "--delete-session",
    "--fake-responses",
    "--fake-responses-non-strict",
    "--record-responses",
}


@dataclass(frozen=True)
class Launch:
    """How Gemini CLI is started. The default is an interactive session without flags."""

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
    sandbox: bool = False

    def arguments(self) -> list[str]:
        """The flags that give this launch, apart from how the session is opened."""
        values_by_flag = {
            "--allowed-mcp-server-names": self.allowed_servers,
            "--extensions": self.extensions,
            "--policy": self.policies,
            "--admin-policy": self.admin_policies,
            "--allowed-tools": self.allowed_tools,
            "--approval-mode": (self.approval_mode,),
            "--model": (self.model,),
        }
        arguments = []
        for flag, values in values_by_flag.items():
            for value in values:
                if value:
                    arguments.append(f"{flag}={value}")
        if self.skip_trust:
            arguments.append("--skip-trust")
        return arguments


def split_commas(values: Iterable[str] | None) -> tuple[str, ...]:
    """The items of a flag that may be repeated, and whose values may be separated by commas."""
    items = []
    for value in values or ():
        for part in value.split(","):
            item = part.strip()
            if item:
                items.append(item)
    return tuple(items)


def from_arguments(args: Sequence[str], env: Mapping[str, str], *, terminal: bool) -> Launch:
    """The launch that `gemini ARGS` gives. `terminal` says whether it runs in a terminal."""
    flags, words = _scan(args)
    in_ci = env.get("CI") == "true" or env.get("GITHUB_ACTIONS") == "true"
    has_prompt = bool(words) or "--prompt" in flags
    stays_open = "--prompt-interactive" in flags or "--acp" in flags
    approval_mode = _last_value(flags, "--approval-mode")
    if approval_mode is None and _is_on(flags, "--yolo"):
        approval_mode = "yolo"
    return Launch(
        allowed_servers=split_commas(flags.get("--allowed-mcp-server-names")),
        extensions=split_commas(flags.get("--extensions")),
        policies=split_commas(flags.get("--policy")),
        admin_policies=split_commas(flags.get("--admin-policy")),
        allowed_tools=split_commas(flags.get("--allowed-tools")),
        approval_mode=approval_mode,
        model=_last_value(flags, "--model"),
        headless=not stays_open and (not terminal or in_ci or has_prompt),
        acp=_is_on(flags, "--acp"),
        skip_trust=_is_on(flags, "--skip-trust"),
        ignore_env=_is_on(flags, "--ignore-env"),
        sandbox=_is_on(flags, "--sandbox"),
    )


def subcommand(args: Sequence[str]) -> str | None:
    """The subcommand that `gemini ARGS` runs, such as `mcp`."""
    _, words = _scan(args)
    if words and words[0] in _SUBCOMMANDS:
        return words[0]
    return None


def starts_chat(args: Sequence[str]) -> bool:
    """False for a subcommand, and for a flag that prints something and exits."""
    flags, _ = _scan(args)
    if any(_is_on(flags, flag) for flag in _FLAGS_THAT_EXIT):
        return False
    return subcommand(args) is None


def _last_value(flags: dict[str, list[str]], flag: str) -> str | None:
    values = flags.get(flag)
    if not values:
        return None
    return values[-1] or None


def _is_on(flags: dict[str, list[str]], flag: str) -> bool:
    return flag in flags and _last_value(flags, flag) != "false"


def _scan(args: Sequence[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The values of each flag, and the other words, which are a prompt or a subcommand."""
    flags: dict[str, list[str]] = {}
    words = []
    open_flag = None  # the flag that the next value belongs to
    for arg in args:
        if arg == "--":
            break
        if arg.startswith("-"):
            written, equals, value = arg.partition("=")
            for flag in _long_names(written):
                flags.setdefault(flag, [])
                open_flag = flag
            if equals and open_flag:
                flags[open_flag].append(value)
            if equals or open_flag not in _FLAGS_WITH_VALUE:
                open_flag = None
        elif open_flag:
            flags[open_flag].append(arg)
            open_flag = None
        else:
            words.append(arg)
    return flags, words


def _long_names(written: str) -> list[str]:
    """The flags in one argument: `-ym` holds `--yolo` and `--model`."""
    if written.startswith("--"):
        return [_long_name(written)]
    return [_long_name(f"-{letter}") for letter in written[1:]]


def _long_name(flag: str) -> str:
    if flag in _ALIASES:
        return _ALIASES[flag]
    # `--approvalMode` is accepted for `--approval-mode`.
    name = ""
    for letter in flag:
        if letter.isupper():
            name += f"-{letter.lower()}"
        else:
            name += letter
    return name
