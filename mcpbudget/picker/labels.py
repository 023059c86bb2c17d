"""The lines of the list, and the bar above it. Nothing here is parsed as markup."""

import math

from textual.content import Content

from mcpbudget.core.words import about, count
from mcpbudget.picker.facts import Facts
from mcpbudget.picker.outline import Outline, Row
from mcpbudget.picker.ticks import Ticks
from mcpbudget.profiles.changes import ToolId
from mcpbudget.report.risks import mark
from mcpbudget.report.style import harmless
from mcpbudget.rules.finding import Budget

RISK_STYLES = {"read": "ansi_green", "write": "ansi_yellow", "destructive": "bold ansi_red"}
COLUMN_TITLES = Content("risk (? = guess)  tokens ")

_BAR_CELLS = 16
_LONGEST_TEXT = 300
_RISK_WIDTH = 16
_CALLS_WIDTH = 11
_TOKENS_WIDTH = 9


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

    def line(self, row: Row, width: int) -> Content:
        if isinstance(row, ToolId):
            left = self._tool_name(row)
            right = self._tool_columns(row)
        else:
            left = self._server_name(row)
            right = self._server_columns(row)
        room = max(1, width - right.cell_length - 1)
        return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)

    def _tool_name(self, tool: ToolId) -> Content:
        box = "[ ]"
        style = ""
        if tool in self._ticks.ticked:
            box = "[x]"
            style = "bold"
        elif self._ticks.obstacle(tool):
            box = " - "
            style = "dim"
        server = Content()
        if self._outline.query:
            server = plain(f"{tool.server}/", "dim")
        return Content.assemble("    ", (box, style), " ", server, plain(tool.name, style))

    def _tool_columns(self, tool: ToolId) -> Content:
        risk = self._facts.risk(tool)
        outcome = self._ticks.tools[tool]
        return Content.assemble(
            self._calls(self._facts.calls(tool)),
            (mark(risk).ljust(_RISK_WIDTH), RISK_STYLES[risk.level]),
            _tokens(outcome.tokens),
        )

    def _server_name(self, server: str) -> Content:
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
        return Content.assemble(f"{arrow} {box} ", plain(server, "bold"))

    def _server_columns(self, server: str) -> Content:
        tools = self._ticks.by_server[server]
        if not tools:
            return Content.styled(self._why_no_tools(server).ljust(_RISK_WIDTH + _TOKENS_WIDTH))
        ticked = self._ticks.ticked_of(server)
        return Content.assemble(
            self._calls(sum(self._facts.calls(tool) for tool in tools)),
            f"{len(ticked)} of {len(tools)} ticked".ljust(_RISK_WIDTH),
            _tokens(sum(self._ticks.tools[tool].tokens for tool in ticked)),
        )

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
    tools = len(ticks.ticked)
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
