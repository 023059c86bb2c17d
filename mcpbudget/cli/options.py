"""The options that commands share."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mcpbudget.cli.writing import WriteConsent
from mcpbudget.core.errors import UserError
from mcpbudget.gemini.launch import Launch, split_commas
from mcpbudget.profiles.current import profile_names
from mcpbudget.project import Limits, Project


def complete_profile(incomplete: str) -> list[str]:
    with suppress(UserError, OSError):
        return [name for name in profile_names(Project()) if name.startswith(incomplete)]
    return []


Format = Annotated[Literal["text", "json"], Option("--format", help="How to report.")]
ProbeFirst = Annotated[bool, Option("--probe", help="Ask the servers for their tools first.")]
Strict = Annotated[bool, Option("--strict", help="Let warnings fail too.")]
GeminiModel = Annotated[str | None, Option("--model", "-m", metavar="NAME", help="As for gemini.")]
AsProfile = Annotated[
    str | None,
    Option(metavar="NAME", help="As this profile would make it.", autocompletion=complete_profile),
]


@dataclass(frozen=True)
class LimitOptions(Limits):
    budget: Annotated[
        int | None, Option(min=0, metavar="N", help="The most MCP tools. 40 unless configured.")
    ] = None
    max_tokens: Annotated[
        int | None, Option(min=0, metavar="N", help="The most estimated tokens.")
    ] = None
    strict: Strict = False


@dataclass(frozen=True)
class Scope:
    """Which files are read, and how Gemini CLI would be started."""

    isolated: Annotated[bool, Option("--isolated", help="Read the project's files only.")] = False
    allowed_mcp_server_names: Annotated[
        list[str] | None, Option(metavar="NAMES", help="As for gemini.")
    ] = None
    extensions: Annotated[
        list[str] | None, Option("--extensions", "-e", metavar="NAMES", help="As for gemini.")
    ] = None
    policy: Annotated[list[str] | None, Option(metavar="PATH", help="As for gemini.")] = None
    approval_mode: Annotated[
        Literal["default", "auto_edit", "yolo", "plan"] | None,
        Option(metavar="MODE", help="As for gemini: default, auto_edit, yolo or plan."),
    ] = None
    headless: Annotated[bool, Option("--headless", help="As `gemini -p` would run.")] = False
    skip_trust: Annotated[
        bool, Option("--skip-trust", help="As for gemini: your own servers may start here.")
    ] = False

    def project(self, path: Path | None = None, writes: WriteConsent | None = None) -> Project:
        consent = writes or WriteConsent()
        return Project(path, self.launch(), isolated=self.isolated, allows_write=consent)

    def project_with_model(self, model: str | None) -> Project:
        return self.project().with_launch(replace(self.launch(), model=model))

    def launch(self) -> Launch:
        return Launch(
            allowed_servers=split_commas(self.allowed_mcp_server_names),
            extensions=split_commas(self.extensions),
            policies=split_commas(self.policy),
            approval_mode=self.approval_mode,
            headless=self.headless,
            skip_trust=self.skip_trust,
        )
