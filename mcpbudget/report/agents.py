"""The sub-agents of a report. Their tools count against no budget."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcpbudget.core.words import about, listing
from mcpbudget.report.style import Style
from mcpbudget.report.summary import server_cells

if TYPE_CHECKING:
    from mcpbudget.gemini.outcome import AgentOutcome

_NAME_WIDTH = 26
_MOST_TOOLS_NAMED = 200


def table(outcomes: "Sequence[AgentOutcome]", style: Style) -> str:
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


def tool_lists(outcomes: "Sequence[AgentOutcome]", style: Style) -> str:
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
