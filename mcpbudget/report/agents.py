"""The sub-agents of a report. Their tools count against no budget."""

from typing import TYPE_CHECKING, Any

from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, listing
from mcpbudget.report.style import Style
from mcpbudget.report.summary import server_cells

if TYPE_CHECKING:
    from mcpbudget.gemini.agents import AgentOutcome

_NAME_WIDTH = 26
_MOST_TOOLS_NAMED = 200


def table(outcomes: "list[AgentOutcome]", style: Style) -> str:
    rows = [["SUB-AGENT", "FROM", "MCP TOOLS", "TOKENS", "OWN SERVERS"]]
    for outcome in outcomes:
        tokens = _tokens(outcome)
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


def tool_lists(outcomes: "list[AgentOutcome]", style: Style) -> str:
    lines = []
    for outcome in outcomes:
        names = [tool.gemini_name for tool in outcome.tools]
        unknown = [server.name for server in outcome.servers if server.status == "unknown"]
        line = f"Sub-agent {outcome.agent.name}: {listing(names, _MOST_TOOLS_NAMED) or 'no known MCP tool'}."
        for name in unknown:
            line += f" `mcpbudget probe {name}` asks its own server."
        lines.append(style.wrap(line))
    return "\n".join(lines)


def fields(outcome: "AgentOutcome") -> dict[str, Any]:
    return {
        "name": outcome.agent.name,
        "origin": outcome.agent.origin,
        "file": display_path(outcome.agent.location.path),
        "exact": outcome.exact,
        "tools": [tool.gemini_name for tool in outcome.tools],
        "estimated_tokens": _tokens(outcome),
    }


def _tokens(outcome: "AgentOutcome") -> int:
    return sum(tool.tokens for tool in outcome.tools)
