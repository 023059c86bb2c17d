"""The report that `check` prints for a person."""

from collections.abc import Iterable, Sequence

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import display_path, display_place
from mcpbudget.core.words import about, listing
from mcpbudget.gemini.outcome import AgentOutcome, Prediction
from mcpbudget.report.quoting import excerpt
from mcpbudget.report.style import Style, paragraphs
from mcpbudget.report.summary import (
    as_one,
    by_cause,
    instructions_cell,
    new_findings,
    server_cells,
    verdict,
)
from mcpbudget.rules.finding import Finding, Result

_PLACES_SHOWN = 6
_NAME_WIDTH = 26
_MOST_TOOLS_NAMED = 200

FINDINGS_SHOWN = 3


def render(result: Result, style: Style, profiles: Sequence[Result] = ()) -> str:
    """The servers, then the findings, then a verdict for the settings, each step and profile."""
    blocks = []
    verdicts = []
    for part, found in new_findings(result.parts):
        blocks += [_tables(part, style), findings(found, style)]
        verdicts.append(verdict_line(part, style))
    for checked in profiles:
        blocks.append(findings(checked.findings, style))
        # The active profile has its verdict above, with the findings that it does not repeat.
        if checked.findings or checked.profile != result.profile or not result.findings:
            verdicts.append(verdict_line(checked, style))
    blocks.append("\n".join(verdicts))
    return paragraphs(*blocks)


def _tables(result: Result, style: Style) -> str:
    tables = servers(result.prediction, style)
    if result.prediction.agents:
        tables = paragraphs(tables, table(result.prediction.agents, style))
    if result.step and tables:
        return style.wrap(f"In {result.step}:") + "\n" + tables
    return tables


def servers(prediction: Prediction, style: Style) -> str:
    """The table of servers, with bars that compare their tokens with the heaviest one's."""
    ordered = prediction.heaviest_first()
    if not ordered:
        return _no_servers(prediction, style)
    most_tokens = ordered[0].tokens
    heading = ["SERVER", "FROM", "TOOLS", "TOKENS"]
    has_instructions = prediction.instruction_tokens > 0
    if has_instructions:
        heading.append("INSTRUCTIONS")
    rows = [[*heading, ""]]
    for server in ordered:
        name, origin, tools, tokens = server_cells(server)
        row = [style.cut(name, _NAME_WIDTH), origin, tools]
        if has_instructions:
            row += [tokens, instructions_cell(server)]
        elif tokens:
            row.append(tokens)
        if tokens:
            row.append(style.bar(server.tokens / most_tokens))
        rows.append(row)
    return style.table(rows, right=list(range(3, len(heading))))


def _no_servers(prediction: Prediction, style: Style) -> str:
    setup = prediction.setup
    if not setup.starts:
        return ""
    if setup.settings.layer("project") or setup.places.own_extension:
        return style.wrap("No MCP server is configured.")
    path = display_path(setup.places.project_settings)
    return style.wrap(f"No MCP server is configured, and there is no {path}.")


def findings(found: Iterable[Finding], style: Style) -> str:
    """A block for each finding. Findings that differ only in their server share one."""
    blocks = [_block(group, style) for group in by_cause(found)]
    return paragraphs(*blocks)


def _headlines(found: Iterable[Finding], style: Style) -> list[str]:
    """The same in brief: for each block its message and, if it has just one, its place."""
    lines = []
    for group in by_cause(found):
        first = group[0]
        message = as_one(group).message
        if len(group) == 1 and first.location:
            message += f" ({display_place(first.location)})"
        severity = first.severity or "note"
        lines.append(style.wrap(message, lead=f"{severity}[{first.rule}]: ", colour=severity))
    return lines


def verdict_line(result: Result, style: Style) -> str:
    colour = "ok" if result.ok else "bold"
    lines = style.wrap(verdict(result), indent="").split("\n")
    return "\n".join(style.paint(line, colour) for line in lines)


def error(failure: UserError, style: Style) -> str:
    """An error that stops a command, laid out like a finding."""
    finding = Finding(
        message=hide_tokens(failure.message),
        fix=hide_tokens(failure.fix),
        location=failure.location,
        severity="error",
    )
    return _block([finding], style)


def _block(group: list[Finding], style: Style) -> str:
    """The message, the places, the details and the fix of a finding, or of a group of them."""
    first = group[0]
    severity = first.severity or "note"
    lead = f"{severity}[{first.rule}]: " if first.rule else f"{severity}: "
    lines = [style.wrap(as_one(group).message, lead=lead, colour=severity)]
    lines += _places(group, severity, style)
    for detail in first.details:
        lines.append(style.wrap(detail, lead="  ", indent="    "))
    lines.append(style.wrap(_fix(group), lead="  fix: ", indent="       ", colour="bold"))
    return "\n".join(lines)


def _places(group: list[Finding], severity: str, style: Style) -> list[str]:
    """A single finding is quoted, and a group lists its places. Notes show less of both."""
    locations = [finding.location for finding in group if finding.location]
    is_grouped = len(group) > 1
    if is_grouped and severity == "note":
        return []
    arrow = style.paint("-->", "dim")
    lines = [f"  {arrow} {style.text(display_place(place))}" for place in locations[:_PLACES_SHOWN]]
    if locations and not is_grouped and severity != "note":
        lines += excerpt(locations[0], style, severity)
    return lines


def _fix(group: list[Finding]) -> str:
    """The advice, followed by the flag that applies it, if one does."""
    advice = group[0].fix
    for finding in group:
        if finding.autofix and finding.autofix.safe:
            return f"{advice} [--fix]"
        if finding.autofix:
            return f"{advice} [--unsafe-fixes]"
    return advice


def table(outcomes: Sequence[AgentOutcome], style: Style) -> str:
    rows = [["SUB-AGENT", "FROM", "MCP TOOLS", "TOKENS", "OWN SERVERS"]]
    for outcome in outcomes:
        tokens = outcome.tokens
        own_servers = []
        for server in outcome.servers:
            name, _, tools, _ = server_cells(server)
            own_servers.append(f"{name} ({tools})")
        rows.append(
            [
                style.cut(outcome.agent.name, _NAME_WIDTH),
                outcome.agent.origin,
                str(len(outcome.tools)) if outcome.exact else "unknown",
                about(tokens) if tokens and outcome.exact else "",
                ", ".join(own_servers),
            ]
        )
    return style.table(rows, right=[3])


def tool_lists(outcomes: Sequence[AgentOutcome], style: Style) -> str:
    lines = []
    for outcome in outcomes:
        names = [tool.gemini_name for tool in outcome.tools]
        unknown = [server.name for server in outcome.servers if server.status == "unknown"]
        known = listing(names, _MOST_TOOLS_NAMED) or "no known MCP tool"
        line = f"Sub-agent {outcome.agent.name}: {known}."
        for name in unknown:
            line += f" `mcpbudget probe {name}` asks its own server."
        lines.append(style.wrap(line))
    return "\n".join(lines)


def brief_findings(findings: Iterable[Finding], style: Style) -> str:
    """The messages of the first few errors and warnings."""
    problems = [finding for finding in findings if finding.severity != "note"]
    if not problems:
        return ""
    problems.sort(key=lambda finding: finding.severity != "error")
    lines = _headlines(problems, style)
    closing = "`mcpbudget check` says what to do."
    if len(lines) == 1:
        closing = style.wrap(problems[0].fix, "  fix: ", " " * 7, "bold")
    elif len(lines) > FINDINGS_SHOWN:
        closing = f"`mcpbudget check` shows {len(lines) - FINDINGS_SHOWN} more, and what to do."
    return "\n".join([*lines[:FINDINGS_SHOWN], closing])
