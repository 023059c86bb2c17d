"""`explain`: what a pasted error means here, and which tool calls have failed.

Nothing of the paste is in the result, so no secret in it can be shown.
"""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.checks.project import check_as
from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import SHORTEST_IN_NAME, Redactor
from mcpbudget.diagnose.failed_calls import CallCause, FailedCalls, read_failures
from mcpbudget.diagnose.known_errors import (
    KnownError,
    errors_in,
    indexes_in,
    is_failed_request,
    names_server,
)
from mcpbudget.gemini.history import chat_files
from mcpbudget.gemini.order import doubt_about, possible_orders
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.probe.target import targets_of
from mcpbudget.project import Limits, Project
from mcpbudget.rules.finding import Finding


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A tool that an error may be about."""

    sent_name: str
    tool: ToolOutcome | None  # None for a built-in tool

    @property
    def risks(self) -> tuple[str, ...]:
        return self.tool.risks if self.tool else ()


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """An index in the error, with the tools that can stand there or the reason for not knowing."""

    index: int
    candidates: list[Candidate] = field(default_factory=list)
    doubt: str | None = None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    errors: list[KnownError]
    declarations: list[Declaration]
    suspects: list[Candidate] = field(default_factory=list)  # their schemas fit the error
    servers: list[str] = field(default_factory=list)  # the configured ones that the error names
    profile: str | None = None
    findings: list[Finding] = field(default_factory=list)  # of `check`, where they may be the cause
    is_failed_request: bool = False


def explain_error(project: Project, text: str, profile: str | None) -> Explanation:
    errors = errors_in(text)
    indexes = indexes_in(text)
    try:
        result = check_as(project, profile, Limits())
        result.prediction.setup.require_start()
    except UserError:
        if profile:
            raise
        # Broken settings may be the very error that was pasted.
        doubt = "`mcpbudget check` finds an error that has to be fixed first"
        declarations = [Declaration(index=index, doubt=doubt) for index in indexes]
        return Explanation(errors=errors, declarations=declarations)

    prediction = result.prediction
    servers = [name for name in prediction.by_name if names_server(text, name)]
    findings = [finding for finding in result.findings if finding.server in servers]
    if not servers and all(error.vague or error.id == "no-servers" for error in errors):
        findings = list(result.findings)
    return Explanation(
        findings=findings,
        is_failed_request=is_failed_request(text),
        errors=errors,
        declarations=_declarations(prediction, indexes),
        suspects=_suspects(prediction, errors),
        servers=servers,
        profile=result.profile,
    )


def _declarations(prediction: Prediction, indexes: list[int]) -> list[Declaration]:
    orders = possible_orders(prediction)
    tools = {tool.gemini_name: tool for tool in prediction.loaded}
    declarations = []
    for index in indexes:
        doubt = doubt_about(prediction, index)
        if doubt:
            declarations.append(Declaration(index=index, doubt=doubt))
            continue
        names = dict.fromkeys(order[index] for order in orders)
        candidates = [Candidate(sent_name=name, tool=tools.get(name)) for name in names]
        declarations.append(Declaration(index=index, candidates=candidates))
    return declarations


def _suspects(prediction: Prediction, errors: list[KnownError]) -> list[Candidate]:
    beginnings = tuple(beginning for error in errors for beginning in error.risks)
    return [
        Candidate(sent_name=tool.gemini_name, tool=tool)
        for tool in prediction.loaded
        if any(risk.startswith(beginnings) for risk in tool.risks)
    ]


def failed_calls(project: Project, damaged: list[Path]) -> FailedCalls:
    if project.places.isolated:
        message = "--isolated does not read your chats, which --history needs"
        raise UserError(message, "leave out --isolated")
    failures = read_failures(chat_files(project.places), damaged)
    # A server may put one of its credentials into the name of a tool.
    targets = targets_of(project.setup, project.setup.servers)
    redactor = Redactor([own for target in targets for own in target.credentials], SHORTEST_IN_NAME)
    groups: Counter[tuple[str, CallCause]] = Counter()
    for (name, cause), calls in failures.groups.items():
        groups[redactor.text(name), cause] += calls
    return FailedCalls(groups=groups, total=failures.total)
