"""What the picker says about the row under the cursor."""

from textual.content import Content

from mcpbudget.core.source import display_place
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.picker.facts import Facts
from mcpbudget.picker.labels import RISK_STYLES, plain
from mcpbudget.picker.outline import Row
from mcpbudget.picker.ticks import Ticks
from mcpbudget.profiles.changes import ToolId
from mcpbudget.report.arguments import listed_arguments
from mcpbudget.report.style import harmless

_LONGEST_DESCRIPTION = 3000
_MOST_ARGUMENTS = 30
_RISK_WORDS = {"read": "Only reads", "write": "Writes", "destructive": "Destructive"}
_RISK_SOURCES = {"annotation": ", as its server says", "guess": " (a guess)"}


def details(row: Row, ticks: Ticks, facts: Facts) -> Content:
    if isinstance(row, ToolId):
        lines = _about_tool(row, ticks, facts)
    else:
        lines = _about_server(row, ticks)
    return Content("\n").join(lines)


def _about_tool(tool: ToolId, ticks: Ticks, facts: Facts) -> list[Content]:
    """What is short comes first, since a description can fill the pane."""
    outcome = ticks.tools[tool]
    lines = [_summary(tool, outcome, facts)]
    obstacle = ticks.obstacle(tool)
    if obstacle:
        lines.append(plain(f"A profile cannot add it: {obstacle}{_place(outcome)}.", "bold"))
    elif outcome.reason:
        lines.append(plain(f"It is not sent today: {outcome.reason.text}{_place(outcome)}."))
    look_alikes = []
    for other in facts.look_alikes(tool):
        look_alikes.append(f"{other} (ticked)" if other in ticks.ticked else str(other))
    if look_alikes:
        lines.append(plain(f"Reads like {listing(look_alikes, 3)}.", "ansi_cyan"))
    if outcome.offered is None or outcome.offered.definition is None:
        return [*lines, Content("Its description is not known; `mcpbudget probe` gets it.")]
    description = outcome.offered.description
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[:_LONGEST_DESCRIPTION] + "…"
    for line in description.splitlines():
        if line.strip():
            lines.append(Content(harmless(" ".join(line.split()))))
    return lines + _arguments(outcome)


def _summary(tool: ToolId, outcome: ToolOutcome, facts: Facts) -> Content:
    risk = facts.risk(tool)
    rest = f"{_RISK_SOURCES[risk.source]}."
    if outcome.approved:
        rest += " Runs without confirmation."
    if outcome.tokens:
        rest += f" {about(outcome.tokens)} tokens."
    if facts.has_history:
        rest += f" {count(facts.calls(tool), 'call')} in your chats."
    return Content.assemble((_RISK_WORDS[risk.level], RISK_STYLES[risk.level]), rest)


def _place(outcome: ToolOutcome) -> str:
    if outcome.reason and outcome.reason.location:
        return f" ({display_place(outcome.reason.location)})"
    return ""


def _arguments(outcome: ToolOutcome) -> list[Content]:
    arguments = listed_arguments(outcome)
    lines = []
    for argument in arguments[:_MOST_ARGUMENTS]:
        line = Content.assemble("• ", plain(argument.name, "bold"))
        if argument.traits:
            line += plain(f" ({argument.traits})", "dim")
        lines.append(line + plain(f" {argument.description}"))
    if len(arguments) > _MOST_ARGUMENTS:
        lines.append(Content(f"• and {len(arguments) - _MOST_ARGUMENTS:,} more"))
    return lines


def _about_server(name: str, ticks: Ticks) -> list[Content]:
    server = ticks.base.by_name.get(name)
    if server is None:
        return [Content("The profile names this server, but it is not configured here.")]
    if server.configured.off:
        return [plain(f"This server is off: {server.configured.off.text}.")]
    tools = ticks.by_server[name]
    lines = []
    if server.knowledge.failure:
        lines.append(plain(f"At the last probe, this server {server.knowledge.failure.cause}."))
    if not tools:
        lines.append(Content("No tool is known. To see them, start again with --probe."))
        lines.append(Content("A tick keeps the server as it is configured, with all its tools."))
        return lines
    size = count(len(tools), "tool")
    tokens = sum(ticks.tools[tool].tokens for tool in tools)
    if tokens:
        size += f", {about(tokens)} tokens in all"
    lines.append(Content(f"{size}. Ticking the server ticks every tool that it sends today."))
    ticked = [tool.name for tool in ticks.ticked_of(name)]
    if ticked:
        lines.append(Content(harmless(f"Ticked: {listing(ticked, 20)}.")))
    else:
        lines.append(Content(harmless(f"It has {listing([tool.name for tool in tools], 12)}.")))
    return lines
