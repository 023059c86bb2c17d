"""What a rule is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from mcpbudget.core.source import Location
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.setup import Setup

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Autofix:
    """An edit of the file that the finding points at."""

    summary: str
    edit: Callable[[str], str]
    safe: bool = False  # it needs no judgement
    renames: tuple[str, str] | None = None  # a server's old and new name


@dataclass(frozen=True)
class Finding:
    message: str
    fix: str
    location: Location | None = None
    server: str | None = None
    details: tuple[str, ...] = ()
    autofix: Autofix | None = None
    plural: str = ""  # the message after a list of servers, when several have this finding
    # A rule leaves these two to the registry, unless a case calls for another severity.
    severity: Severity | None = None
    rule: str = ""


@dataclass(frozen=True)
class Budget:
    tools: int
    tokens: int | None = None

    def holds(self, prediction: Prediction) -> bool:
        within_tokens = self.tokens is None or prediction.tokens <= self.tokens
        return within_tokens and len(prediction.loaded) <= self.tools


@dataclass(frozen=True)
class Context:
    prediction: Prediction
    budget: Budget
    now: float = 0
    profile: str | None = None
    narrowed: frozenset[str] = frozenset()  # the servers whose tools the profile chose
    profile_findings: tuple[Finding, ...] = ()
    called: frozenset[str] | None = None  # the sent names in the project's chats
    fitting_profile: tuple[str, int] | None = None  # its name and its number of tools

    @property
    def setup(self) -> Setup:
        return self.prediction.setup

    @property
    def active(self) -> Iterator[ServerOutcome]:
        """The servers that Gemini CLI starts."""
        return (server for server in self.prediction.servers if server.status != "off")


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    check: Callable[[Context], Iterable[Finding]]
    summary: str
    explanation: str
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Result:
    prediction: Prediction
    budget: Budget
    findings: tuple[Finding, ...]
    profile: str | None = None
    strict: bool = False

    @property
    def ok(self) -> bool:
        failing = ("error", "warning") if self.strict else ("error",)
        return not any(finding.severity in failing for finding in self.findings)
