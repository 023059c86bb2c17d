"""The options that commands share."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mcpbudget.commands.console import can_ask, confirm, tell
from mcpbudget.core.errors import UserError
from mcpbudget.gemini.launch import Launch, split_commas
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.profiles.current import profile_names
from mcpbudget.project import Limits, Project, open_project


def complete_server(incomplete: str) -> list[str]:
    return _offered([server.name for server in _servers()], incomplete)


def complete_tool(incomplete: str) -> list[str]:
    """SERVER/TOOL. The servers come first, so that the list stays short."""
    servers = _servers()
    names = []
    for server in servers:
        if incomplete.startswith(f"{server.name}/"):
            names += [f"{server.name}/{tool.name}" for tool in server.tools]
    if names:
        return _offered(names, incomplete)
    matching = [server for server in servers if server.name.startswith(incomplete)]
    if len(matching) == 1 and matching[0].tools:
        return complete_tool(f"{matching[0].name}/")
    return _offered([f"{server.name}/" for server in matching], incomplete)


def complete_pattern(incomplete: str) -> list[str]:
    """A server's name, or a tool's own."""
    servers = _servers()
    names = [server.name for server in servers]
    names += [tool.name for server in servers for tool in server.tools]
    return _offered(list(dict.fromkeys(names)), incomplete)


def _servers() -> list[ServerOutcome]:
    try:
        return open_project(may_ask_gemini=False).predict().servers
    except (UserError, OSError):
        return []


def _offered(names: list[str], incomplete: str) -> list[str]:
    """A shell may expand what it is given, so a name with a special character is left out."""
    return [
        name for name in names if re.fullmatch(r"[\w./@+-]*", name) and name.startswith(incomplete)
    ]


@dataclass(frozen=True, eq=False, repr=False)
class WriteConsent:
    allow_write: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Let a link or profiles_dir lead to this file or folder."),
    ] = None

    def __call__(self, target: Path) -> bool:
        for allowed in self.allow_write or ():
            if target.is_relative_to(os.path.realpath(allowed)):
                return True
        if not can_ask():
            return False
        tell(f"A link or a setting of this project leads the write to {target}")
        return confirm("Write there?")


def complete_profile(incomplete: str) -> list[str]:
    with suppress(UserError, OSError):
        return _offered(profile_names(open_project(may_ask_gemini=False)), incomplete)
    return []


_gemini_flag = partial(Option, rich_help_panel="How Gemini CLI is started")

Format = Annotated[Literal["text", "json"], Option("--format", help="How to report.")]
ProbeFirst = Annotated[bool, Option("--probe", help="Ask the servers for their tools first.")]
Strict = Annotated[bool, Option("--strict", help="Let warnings fail too.")]
GeminiModel = Annotated[
    str | None, _gemini_flag("--model", "-m", metavar="NAME", help="The model.")
]
AsProfile = Annotated[
    str | None,
    Option(metavar="NAME", help="As this profile would make it.", autocompletion=complete_profile),
]


@dataclass(frozen=True, eq=False, repr=False)
class LimitOptions(Limits):
    budget: Annotated[
        int | None, Option(min=0, metavar="N", help="The most MCP tools. 40 unless configured.")
    ] = None
    max_tokens: Annotated[
        int | None, Option(min=0, metavar="N", help="The most estimated tokens.")
    ] = None
    strict: Strict = False


@dataclass(frozen=True, eq=False, repr=False)
class Scope:
    """Which files are read, and how Gemini CLI would be started."""

    isolated: Annotated[bool, Option("--isolated", help="Read the project's files only.")] = False
    allowed_mcp_server_names: Annotated[
        list[str] | None, _gemini_flag(metavar="NAMES", help="Start only these servers.")
    ] = None
    extensions: Annotated[
        list[str] | None,
        _gemini_flag("--extensions", "-e", metavar="NAMES", help="Load only these extensions."),
    ] = None
    policy: Annotated[
        list[str] | None, _gemini_flag(metavar="PATH", help="Read this policy in place of yours.")
    ] = None
    approval_mode: Annotated[
        Literal["default", "auto_edit", "yolo", "plan"] | None,
        _gemini_flag(metavar="MODE", help="default, auto_edit, yolo or plan."),
    ] = None
    headless: Annotated[bool, _gemini_flag("--headless", help="As `gemini -p` would run.")] = False
    skip_trust: Annotated[
        bool, _gemini_flag("--skip-trust", help="Let your own servers start in this folder.")
    ] = False

    def project(self, path: Path | None = None, writes: WriteConsent | None = None) -> Project:
        consent = writes or WriteConsent()
        return open_project(path, self.launch(), isolated=self.isolated, allows_write=consent)

    def project_with_model(self, model: str | None) -> Project:
        return open_project(None, self.launch()._replace(model=model), isolated=self.isolated)

    def launch(self) -> Launch:
        return Launch(
            allowed_servers=split_commas(self.allowed_mcp_server_names),
            extensions=split_commas(self.extensions),
            policies=split_commas(self.policy),
            approval_mode=self.approval_mode,
            headless=self.headless,
            skip_trust=self.skip_trust,
        )


With = Annotated[
    list[str] | None,
    Option("--with", metavar="SERVER/TOOL", help="Add a tool.", autocompletion=complete_tool),
]
Without = Annotated[
    list[str] | None,
    Option(
        "--without", metavar="SERVER/TOOL", help="Leave a tool out.", autocompletion=complete_tool
    ),
]


Ask = Annotated[
    bool | None,
    Option("--ask/--no-ask", help="Let your Gemini choose for the task, in one request."),
]
