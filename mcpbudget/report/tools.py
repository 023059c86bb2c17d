"""The table that `tools` prints."""

from collections.abc import Mapping, Sequence

from mcpbudget.core.source import display_place
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.gemini.problems import Reason
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style
from mcpbudget.report.summary import server_cells

_NAME_WIDTH = 56


def render(
    shown: Sequence[tuple[ServerOutcome, Sequence[ToolOutcome]]],
    calls: Mapping[str, int] | None,
    style: Style,
) -> str:
    """A heading and a table for each server. `calls` adds a column, and is keyed by sent name."""
    blocks = []
    for server, tools in shown:
        block = style.paint(style.wrap(_heading(server)), "bold")
        if tools:
            block += "\n" + _table(tools, calls, style)
        blocks.append(block)
    return paragraphs(*blocks)


def _heading(server: ServerOutcome) -> str:
    name, origin, tools, tokens = server_cells(server)
    failure = server.knowledge.failure
    if server.configured.off:
        tools = f"off: {_reason_with_place(server.configured.off)}"
    heading = f"{name} ({origin}): {tools}"
    if failure and server.status in ("failed", "unknown"):
        heading += f": it {failure.cause}; {failure.fix}"
    elif server.status == "unknown":
        heading += "; `mcpbudget probe` asks for its tools"
    if tokens:
        heading += f", {tokens} tokens"
    return heading


def _table(tools: Sequence[ToolOutcome], calls: Mapping[str, int] | None, style: Style) -> str:
    """The tools that are sent come first, and the largest first among them."""
    if calls is None:
        rows = [["  TOOL", "TOKENS", "SENT AS"]]
        number_columns = [1]
    else:
        rows = [["  TOOL", "TOKENS", "CALLS", "SENT AS"]]
        number_columns = [1, 2]
    for tool in sorted(tools, key=lambda tool: (not tool.loaded, -tool.tokens)):
        row = [f"  {style.cut(tool.name, _NAME_WIDTH)}", _tokens_cell(tool)]
        if calls is not None:
            row.append(f"{calls.get(tool.gemini_name, 0):,}")
        row.append(_sent_as_cell(tool))
        rows.append(row)
    return style.table(rows, right=number_columns)


def _tokens_cell(tool: ToolOutcome) -> str:
    if not tool.offered:
        return "?"
    return f"~{tool.tokens:,}"


def _sent_as_cell(tool: ToolOutcome) -> str:
    if tool.reason:
        return f"not sent: {_reason_with_place(tool.reason)}"
    return tool.gemini_name


def _reason_with_place(reason: Reason) -> str:
    if not reason.location:
        return reason.text
    return f"{reason.text} ({display_place(reason.location)})"
