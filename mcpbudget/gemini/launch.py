"""Gemini CLI's command line, as far as it decides which tools are sent."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from mcpbudget.gemini.releases import has

APPROVAL_MODES = ("default", "auto_edit", "yolo", "plan")
NO_SERVER = "mcpbudget-no-server"  # an empty list of servers would allow them all

_SUBCOMMANDS = "mcp extensions extension skills skill hooks hook gemma models".split()
_FLAGS_THAT_EXIT = ("help", "version", "list-extensions", "list-models", "list-sessions")
_SHORT_FLAGS = {
    "d": "debug",
    "e": "extensions",
    "h": "help",
    "i": "prompt-interactive",
    "l": "list-extensions",
    "m": "model",
    "o": "output-format",
    "p": "prompt",
    "r": "resume",
    "s": "sandbox",
    "v": "version",
    "w": "worktree",
    "y": "yolo",
}
# These take the next word, also one such as "-1 is returned".
_NEEDS_VALUE = """
    model prompt prompt-interactive approval-mode policy admin-policy allowed-mcp-server-names
    allowed-tools extensions output-format include-directories session-id session-file
""".split()
# These take the next word only if it is true or false. Any other flag takes one that is no flag.
_GLOBAL_SWITCHES = ("debug", "help", "version")
_SWITCHES = (
    *_GLOBAL_SWITCHES,
    *_FLAGS_THAT_EXIT,
    *"yolo sandbox acp experimental-acp skip-trust screen-reader".split(),
    *"raw-output accept-raw-output-risk".split(),
)
_NEGATIVE_NUMBER = r"-(\d+(\.\d+)?|\.\d+)"

# The values of each flag by its long name, in their order. A switch is "true" or "false".
Flags = dict[str, list[str]]


class Launch(NamedTuple):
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
    worktree: bool = False
    release: str | None = None  # None if no Gemini CLI is installed, or none is looked for
    has_editor_servers: bool = False  # an editor brings servers, which replace those of one name

    @property
    def joins_lists(self) -> bool:
        """Whether mcp.allowed and mcp.excluded count in every layer, or only in the strongest."""
        return has(self.release, "joined lists") and not self.acp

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
        arguments = [
            f"{flag}={value}"
            for flag, values in values_by_flag.items()
            for value in values
            if value
        ]
        if self.skip_trust:
            arguments.append("--skip-trust")
        return arguments


def split_commas(values: Iterable[str] | None) -> tuple[str, ...]:
    """The items of a flag that may be repeated, and whose values may be separated by commas."""
    return tuple(item.strip() for item in ",".join(values or ()).split(",") if item.strip())


def from_arguments(args: Sequence[str], env: Mapping[str, str], *, terminal: bool) -> Launch:
    """The launch that `gemini ARGS` gives. `terminal` says whether it runs in a terminal."""
    flags, _ = _scan(args, _SWITCHES, _NEEDS_VALUE)
    in_ci = env.get("CI") == "true" or env.get("GITHUB_ACTIONS") == "true"
    is_one_shot = bool(_last(flags, "prompt")) or "-p" in args or "--prompt" in args
    acp = _is_on(flags, "acp") or _is_on(flags, "experimental-acp")
    stays_open = acp or bool(_last(flags, "prompt-interactive"))
    approval_mode = _last(flags, "approval-mode")
    if approval_mode is None and _is_on(flags, "yolo"):
        approval_mode = "yolo"
    return Launch(
        allowed_servers=split_commas(flags.get("allowed-mcp-server-names")),
        extensions=split_commas(flags.get("extensions")),
        policies=split_commas(flags.get("policy")),
        admin_policies=split_commas(flags.get("admin-policy")),
        allowed_tools=split_commas(flags.get("allowed-tools")),
        approval_mode=approval_mode,
        model=_last(flags, "model"),
        headless=not stays_open and (not terminal or in_ci or is_one_shot),
        acp=acp,
        skip_trust=_is_on(flags, "skip-trust"),
        ignore_env=_is_on(flags, "ignore-env"),
        sandbox=_is_on(flags, "sandbox"),
        worktree="worktree" in flags,
    )


def subcommand(args: Sequence[str]) -> str | None:
    """The subcommand that `gemini ARGS` runs. It is found before the chat's flags are known."""
    _, words = _scan(args, _GLOBAL_SWITCHES, ())
    if words and words[0] in _SUBCOMMANDS:
        return words[0]
    return None


def starts_chat(args: Sequence[str]) -> bool:
    """False for a subcommand, and for a flag that prints something and exits."""
    flags, _ = _scan(args, _SWITCHES, _NEEDS_VALUE)
    if any(_is_on(flags, flag) for flag in _FLAGS_THAT_EXIT) or _last(flags, "delete-session"):
        return False
    return subcommand(args) is None


def has_prompt(args: Sequence[str]) -> bool:
    flags, words = _scan(args, _SWITCHES, _NEEDS_VALUE)
    return bool(words or flags.keys() & {"prompt", "prompt-interactive"})


def resuming(args: Sequence[str], session: str) -> list[str]:
    """The same flags for a chat that goes on, without the prompt that opened it."""
    kept = []
    for name, values in _scan(args, _SWITCHES, _NEEDS_VALUE)[0].items():
        if name not in ("prompt-interactive", "resume", "session-id", "session-file"):
            for value in values:
                is_bare = not value or (name in _SWITCHES and value == "true")
                kept.append(f"--{name}" if is_bare else f"--{name}={value}")
    return [*kept, "--resume", session]


def _last(flags: Flags, flag: str) -> str | None:
    return flags.get(flag, [""])[-1] or None


def _is_on(flags: Flags, flag: str) -> bool:
    return _last(flags, flag) == "true"


def _scan(
    args: Sequence[str], switches: Collection[str], needs_value: Collection[str]
) -> tuple[Flags, list[str]]:
    """The flags, and the other words, which are a prompt or a subcommand."""
    flags: Flags = {}
    words = []
    rest = deque(args)
    while rest and rest[0] != "--":
        arg = rest.popleft()
        if not _is_flag(arg):
            words.append(arg)
            continue
        names, value = _flags_in(arg)
        if value is None and rest and _takes(names[-1], rest[0], switches, needs_value):
            value = rest.popleft()
        for name in names:
            flags.setdefault(name, []).append("true" if name in switches else "")
        if value is not None:
            flags[names[-1]][-1] = value
    return flags, words


def _is_flag(arg: str) -> bool:
    return bool(re.match(r"--?[^-]", arg)) and not re.fullmatch(_NEGATIVE_NUMBER, arg)


def _takes(flag: str, word: str, switches: Collection[str], needs_value: Collection[str]) -> bool:
    if flag in switches:
        return word in ("true", "false")
    if flag in needs_value:
        return not re.match(r"-\D", word)
    return word != "--" and not _is_flag(word)


def _flags_in(arg: str) -> tuple[list[str], str | None]:
    """The flags in one argument, as `-ym` holds two, and the value that it gives the last."""
    if arg.startswith("--"):
        written, equals, value = arg[2:].partition("=")
        name = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", written)
        name = _SHORT_FLAGS.get(name, name)
        if equals:
            return [name], value
        if name.startswith("no-"):
            return [_SHORT_FLAGS.get(name[3:], name[3:])], "false"
        return [name], None
    letters, value = re.findall(r"(?s)-(.[A-Za-z]*)(.*)", arg)[0]
    names = [_SHORT_FLAGS.get(letter, letter) for letter in letters]
    return names, value.removeprefix("=") if value else None
