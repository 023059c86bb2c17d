"""The table that `tools` prints."""

from collections.abc import Mapping, Sequence

from mcpbudget.core.source import display_place
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.gemini.problems import Reason
from mcpbudget.report.style import Style
from mcpbudget.report.summary import server_cells


def render(
    shown: Sequence[tuple[ServerOutcome, Sequence[ToolOutcome]]],
    calls: Mapping[str, int] | None,
    style: Style,
) -> str:
    blocks = []
    for server, tools in shown:
        name, origin, amount, tokens = server_cells(server)
        amount = f"off: {_why(server.configured.off)}" if server.configured.off else amount
        if server.status == "unknown":
            amount += "; `mcpbudget probe` asks for its tools"
        heading = style.wrap(f"{name} ({origin}): {amount}" + (tokens and f", {tokens} tokens"))
        blocks.append(style.paint(heading, "bold"))
        rows = [["  TOOL", "TOKENS", *["CALLS"] * (calls is not None), "SENT AS"]]
        for tool in sorted(tools, key=lambda tool: (not tool.loaded, -tool.tokens)):
            used = [] if calls is None else [f"{calls.get(tool.gemini_name, 0):,}"]
            fate = f"not sent: {_why(tool.reason)}" if tool.reason else tool.gemini_name
            size = f"~{tool.tokens:,}" if tool.offered else "?"
            rows.append([f"  {style.cut(tool.name, 56)}", size, *used, fate])
        if tools:
            blocks[-1] += "\n" + style.table(rows, right=range(1, len(rows[0]) - 1))
    return "\n\n".join(blocks)


def _why(reason: Reason) -> str:
    return f"{reason.text} ({display_place(reason.location)})" if reason.location else reason.text
