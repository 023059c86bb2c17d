"""What a rule is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem
from mcpbudget.gemini.releases import has
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.syntax.edit import Editor

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_OWN_ORIGINS = ("user", "project")


class Autofix(NamedTuple):
    """An edit of the file that the finding points at."""

    summary: str
    edit: Callable[[Editor], None]
    safe: bool = False  # --fix applies safe edits; the others need --unsafe-fixes
    renames: tuple[str, str] | None = None  # a server's old and new name


class Finding(NamedTuple):
    """One problem to report: what is wrong, where it is, and what to do about it."""

    message: str
    fix: str
    location: Location | None = None
    server: str | None = None
    details: tuple[str, ...] = ()  # further lines, shown below the message
    autofix: Autofix | None = None
    # When several servers have this finding, reports for people show and count it once, as their
    # names and then this text. JSON and SARIF keep a finding for each server.
    plural: str = ""
    # Whether this keeps the server from working. It then stands in for a failed probe.
    stops_server: Literal["surely", "maybe"] | None = None
    # `apply_rules` fills in these two. A rule sets the severity only to depart from its default.
    severity: Severity | None = None
    rule: str = ""

    @classmethod
    def of(cls, fault: Problem | UserError, rule: str = "") -> "Finding":
        return cls(fault.message, fault.fix, fault.location, rule=rule)

    @property
    def refusal(self) -> Refusal:
        return Refusal(self.message, self.fix, self.location)


class Budget(NamedTuple):
    """How many MCP tools may load and, optionally, how many tokens they may take."""

    tools: int
    tokens: int | None = None

    def holds(self, prediction: Prediction) -> bool:
        """Whether the tools that load stay within both limits."""
        if len(prediction.loaded) > self.tools:
            return False
        return self.tokens is None or prediction.tokens <= self.tokens


class Subject(NamedTuple):
    """What is being checked. It decides which advice can be followed."""

    kind: Literal["project", "profile", "step", "manifest"] = "project"
    # Moves a place in text that is only planned or embedded to one that a person can open.
    locate: Callable[[Finding], Location | None] | None = None
    optional: Collection[str] = ()  # the servers that a profile can do without
    is_inline: bool = False  # a step has its settings in the workflow
    unread: Sequence[Location] = ()  # the values that only a run of the workflow fills in


class Context(NamedTuple):
    """Everything that a rule may look at."""

    prediction: Prediction
    budget: Budget
    files: Files
    subject: Subject
    given: tuple[Finding, ...] = ()  # made by whoever read the profile or the workflow
    profile: str | None = None
    chosen: Mapping[str, list[str] | None] | None = None  # the profile's tools, by server
    called: frozenset[str] | None = None  # the full names of the tools used in the project's chats
    fitting_profile: tuple[str, int] | None = None  # a profile within budget, and its tool count
    # A profile's servers that an isolated check lacks, each with its number of tools if known.
    absent: Mapping[str, int | None] = {}

    @property
    def setup(self) -> Setup:
        return self.prediction.setup

    @property
    def active(self) -> list[ServerOutcome]:
        """The servers that Gemini CLI starts."""
        return [server for server in self.prediction.servers if server.status != "off"]

    @property
    def lock_command(self) -> str:
        """What makes the servers' tools known to a check that reads no cache."""
        if self.subject.kind == "manifest":
            return f"mcpbudget check {keys.MANIFEST} --probe"
        return "mcpbudget probe --lock" + (" --workflows" if self.subject.is_inline else "")

    def is_narrowed(self, server: str) -> bool:
        """Whether the profile chose among the server's tools."""
        return self.chosen is not None and self.chosen.get(server) is not None

    def is_left_out(self, server: str) -> bool:
        return self.chosen is not None and server not in self.chosen


class Rule(NamedTuple):
    """A check, with the text that `mcpbudget rules` and docs/rules.md show for it."""

    id: str
    severity: Severity  # the default, which mcpbudget.toml can change
    summary: str
    explanation: str
    check: Callable[[Context], Iterable[Finding]] | None = None  # None if its findings are given
    before: str = ""  # an example that breaks the rule
    after: str = ""  # the same example, corrected


class Result(NamedTuple):
    """A prediction with the findings about it, ready to be reported."""

    prediction: Prediction
    budget: Budget
    findings: tuple[Finding, ...]
    profile: str | None = None
    strict: bool = False
    step: str | None = None  # the step of a workflow that this is about
    steps: tuple["Result", ...] = ()  # the steps that were checked with it
    partial: bool = False  # the step has servers that the prediction lacks
    absent: Mapping[str, int | None] = {}  # as in `Context`

    @property
    def parts(self) -> tuple["Result", ...]:
        """What is reported. The result for one workflow only repeats one of its steps."""
        if self.step and self.steps:
            return self.steps
        return (self, *self.steps)

    @property
    def exact(self) -> bool:
        for setup in (part.prediction.setup for part in self.parts):
            if setup.discovers_tools or not has(setup.launch.release, "everything else"):
                return False
        is_whole = not (self.partial or self.absent)
        return self.prediction.exact and self.prediction.setup.starts and is_whole

    @property
    def ok(self) -> bool:
        """Whether the check passes. Errors fail it, and so do warnings when it is strict."""
        if not all(step.ok for step in self.steps):
            return False
        severities = {finding.severity for finding in self.findings}
        if self.strict and "warning" in severities:
            return False
        return "error" not in severities


def is_editable(server: Server) -> bool:
    """Whether the server has an entry in force to which the user can add a filter."""
    if server.extension and server.extension.is_own:
        return True
    return server.entries[0].layer.origin in _OWN_ORIGINS


def is_renamable(server: Server) -> bool:
    """Whether every entry of this name is the user's. One that stays would start by itself."""
    if server.extension and server.extension.is_own:
        return True
    entries = (*server.entries, *server.shadowed)
    return all(entry.layer.origin in _OWN_ORIGINS for entry in entries)


def other_owner(path: Path, places: Places) -> str | None:
    """Who has to edit the file, unless that is the user."""
    if path == places.project_settings:
        return None
    system_files = (places.system_settings, places.system_defaults)
    if path in system_files or path.is_relative_to(places.system_policies):
        return "your administrator"
    extensions = places.user_folder / "extensions"
    is_in_an_extension = extensions in path.parent.parents
    if is_in_an_extension and not places.folder.is_relative_to(extensions):
        return "the extension's author"
    return None
