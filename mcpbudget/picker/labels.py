"""The lines of the list, the bar above it and the details. Nothing here is parsed as markup."""

import math
from collections.abc import Mapping

from textual.content import Content

from mcpbudget.core.source import display_place
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.values import grouped
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.lint.similarity import similar_pairs
from mcpbudget.lint.subject import LintedTool
from mcpbudget.picker.shortening import shortened
from mcpbudget.picker.ticks import Outline, Row, Ticks
from mcpbudget.profiles.selector import ToolId
from mcpbudget.report.style import harmless
from mcpbudget.report.tools import listed_arguments, mark
from mcpbudget.rules.finding import Budget
from mcpbudget.tools.risk import Risk, risk_of

RISK_STYLES = {"read": "ansi_green", "write": "ansi_yellow", "destructive": "bold ansi_red"}
COLUMN_TITLES = Content("risk (? = guess)  tokens ")

_BAR_CELLS = 16
_LONGEST_TEXT = 300
_SERVER_INDENT = 6
_TOOL_INDENT = 8
_RISK_WIDTH = 16
_CALLS_WIDTH = 11
_TOKENS_WIDTH = 9
_LONGEST_DESCRIPTION = 3000
_MOST_ARGUMENTS = 30
_RISK_WORDS = {"read": "Only reads", "write": "Writes", "destructive": "Destructive"}
_RISK_SOURCES = {"annotation": ", as its server says", "guess": " (a guess)"}


class Facts:
    def __init__(self, tools: Mapping[ToolId, ToolOutcome], usage: Usage | None) -> None:
        self._tools = tools
        self._usage = usage
        self._risks: dict[ToolId, Risk] = {}
        self._look_alikes = _look_alikes(tools)

    @property
    def has_history(self) -> bool:
        return self._usage is not None

    def risk(self, tool: ToolId) -> Risk:
        if tool not in self._risks:
            self._risks[tool] = risk_of(self._tools[tool])
        return self._risks[tool]

    def calls(self, tool: ToolId) -> int:
        if self._usage is None:
            return 0
        return self._usage.calls[self._tools[tool].gemini_name]

    def look_alikes(self, tool: ToolId) -> list[ToolId]:
        """The closest comes first."""
        return self._look_alikes.get(tool, [])


def _look_alikes(tools: Mapping[ToolId, ToolOutcome]) -> dict[ToolId, list[ToolId]]:
    ids = {
        LintedTool.of(own.server, own.definition): tool
        for tool, own in tools.items()
        if own.definition
    }
    pairs = [(ids[pair.first], ids[pair.second]) for pair in similar_pairs(list(ids))]
    return grouped(way for first, second in pairs for way in ((first, second), (second, first)))


def plain(text: str, style: str = "") -> Content:
    """One line of text that a server or a file supplied."""
    return Content.styled(harmless(text[:_LONGEST_TEXT]), style)


def checkbox_columns(row: Row | None) -> range:
    if isinstance(row, ToolId):
        return range(4, 7)
    return range(2, 5)


class Labels:
    def __init__(self, ticks: Ticks, outline: Outline, facts: Facts) -> None:
        self._ticks = ticks
        self._outline = outline
        self._facts = facts
        self._shortened: dict[tuple[int, bool], dict[str, str]] = {}

    def line(self, row: Row, width: int) -> Content:
        """The name comes first, and the columns get the room that it leaves."""
        if isinstance(row, ToolId):
            left = self._tool_name(row, width - _TOOL_INDENT)
            choices = self._tool_columns(row)
        else:
            left = self._server_name(row, width - _SERVER_INDENT)
            choices = self._server_columns(row)
        fitting = (right for right in choices if left.cell_length + right.cell_length < width)
        right = next(fitting, Content())
        room = max(1, width - right.cell_length)
        return Content.assemble(left.truncate(room, ellipsis=True, pad=True), right)

    def _name(self, row: Row, room: int) -> str:
        name = self._full_name(row)
        if Content(name).cell_length <= room:
            return name
        key = (room, bool(self._outline.query))
        if key not in self._shortened:
            rows: list[Row] = [*self._ticks.by_server, *self._ticks.tools, *self._ticks.gone]
            self._shortened[key] = shortened({self._full_name(other) for other in rows}, room)
        return self._shortened[key][name]

    def _full_name(self, row: Row) -> str:
        if isinstance(row, ToolId) and not self._outline.query:
            return harmless(row.name)
        return harmless(str(row))

    def _tool_name(self, tool: ToolId, room: int) -> Content:
        box = "[ ]"
        style = ""
        if tool in self._ticks.ticked:
            box = "[x]"
            style = "bold"
        elif self._ticks.obstacle(tool) and tool not in self._ticks.gone:
            box = " - "
            style = "dim"
        name = self._name(tool, room)
        server = harmless(f"{tool.server}/")
        if not (self._outline.query and name.startswith(server)):
            server = ""
        return Content.assemble(
            "    ", (box, style), " ", (server, "dim"), (name.removeprefix(server), style)
        )

    def _tool_columns(self, tool: ToolId) -> list[Content]:
        """From the widest to the narrowest."""
        if tool in self._ticks.gone:
            texts = ("no longer exists".ljust(_RISK_WIDTH + _TOKENS_WIDTH), "gone ")
            return [Content.styled(text, "bold ansi_red") for text in texts]
        risk = self._facts.risk(tool)
        style = RISK_STYLES[risk.level]
        columns = Content.assemble(
            (mark(risk).ljust(_RISK_WIDTH), style), _tokens(self._ticks.tools[tool].tokens)
        )
        calls = self._calls(self._facts.calls(tool))
        return [Content.assemble(calls, columns), columns, Content.styled(f"{mark(risk)} ", style)]

    def _server_name(self, server: str, room: int) -> Content:
        tools = self._ticks.by_server[server]
        ticked = self._ticks.ticked_of(server)
        arrow = " "
        if tools:
            arrow = "▾" if server in self._outline.unfolded else "▸"
        box = "[ ]"
        if server in self._ticks.whole or (ticked and ticked == tools):
            box = "[x]"
        elif ticked:
            box = "[~]"
        return Content.assemble(f"{arrow} {box} ", (self._name(server, room), "bold"))

    def _server_columns(self, server: str) -> list[Content]:
        tools = self._ticks.offered_by(server)
        if not tools:
            reason = self._why_no_tools(server)
            return [Content(reason.ljust(_RISK_WIDTH + _TOKENS_WIDTH)), Content(f"{reason} ")]
        ticked = [tool for tool in tools if tool in self._ticks.ticked]
        share = f"{len(ticked)} of {len(tools)} ticked"
        tokens = _tokens(sum(self._ticks.tools[tool].tokens for tool in ticked))
        columns = Content.assemble(share.ljust(_RISK_WIDTH), tokens)
        calls = self._calls(sum(self._facts.calls(tool) for tool in tools))
        return [Content.assemble(calls, columns), columns, Content(f"{share} ")]

    def _why_no_tools(self, server: str) -> str:
        outcome = self._ticks.base.by_name.get(server)
        if outcome is None:
            return "not configured here"
        if outcome.status == "unknown":
            return "tools not known"
        if outcome.status in ("off", "failed"):
            return outcome.status
        return "no tools"

    def _calls(self, calls: int) -> str:
        if not self._facts.has_history:
            return ""
        text = count(calls, "call") if calls else ""
        return f"{text:>{_CALLS_WIDTH}}  "


def budget_bar(ticks: Ticks, budget: Budget) -> Content:
    """The bar follows the tools or the tokens, whichever is nearer to its limit."""
    tools = len(ticks.ticked - ticks.gone)
    tokens = ticks.tokens
    share = _share(tools, budget.tools)
    text = f"{count(tools, 'tool')} (budget {budget.tools:,}), {about(tokens)} tokens"
    if budget.tokens is not None:
        share = max(share, _share(tokens, budget.tokens))
        text += f" (max {budget.tokens:,})"
    if ticks.uncounted:
        text = f"at least {text}"
    if share > 1:
        return Content.assemble((" OVER BUDGET ", "bold reverse ansi_red"), " ", text)
    filled = math.ceil(share * _BAR_CELLS)
    empty = _BAR_CELLS - filled
    return Content.assemble(("█" * filled, "ansi_green"), ("░" * empty, "dim"), " ", text)


def _share(used: int, limit: int) -> float:
    if limit:
        return used / limit
    return math.inf if used else 0


def _tokens(tokens: int) -> Content:
    text = about(tokens) if tokens else ""
    return Content.styled(f"{text} ".rjust(_TOKENS_WIDTH), "dim")


def details(row: Row, ticks: Ticks, facts: Facts) -> Content:
    if isinstance(row, str):
        lines = _about_server(row, ticks)
    elif row in ticks.gone:
        lines = _about_gone_tool(row, ticks)
    else:
        lines = _about_tool(row, ticks, facts)
    return Content("\n").join(lines)


def _about_gone_tool(tool: ToolId, ticks: Ticks) -> list[Content]:
    lines = [plain(f"{tool.server} no longer has this tool. Untick it to take it out.", "bold")]
    meant = ToolNames(other.name for other in ticks.offered_by(tool.server)).meant_by(tool.name)
    if meant:
        lines.append(plain(f"It may now be {' or '.join(meant[:3])}.", "ansi_cyan"))
    return lines


def _about_tool(tool: ToolId, ticks: Ticks, facts: Facts) -> list[Content]:
    """What is short comes first, since a description can fill the pane."""
    outcome = ticks.tools[tool]
    lines = [_summary(tool, outcome, facts)]
    obstacle = ticks.obstacle(tool)
    if obstacle:
        lines.append(plain(f"A profile cannot add it: {obstacle}{_place(outcome)}.", "bold"))
    elif outcome.reason:
        lines.append(plain(f"It is not sent today: {outcome.reason.text}{_place(outcome)}."))
    look_alikes = [
        f"{other} (ticked)" if other in ticks.ticked else str(other)
        for other in facts.look_alikes(tool)
    ]
    if look_alikes:
        lines.append(plain(f"Reads like {listing(look_alikes, 3)}.", "ansi_cyan"))
    if outcome.definition is None:
        return [*lines, Content("Its description is not known; `mcpbudget probe` gets it.")]
    description = outcome.description
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[:_LONGEST_DESCRIPTION] + "…"
    lines += [
        Content(harmless(" ".join(line.split())))
        for line in description.splitlines()
        if line.strip()
    ]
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
    tools = ticks.offered_by(name)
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
