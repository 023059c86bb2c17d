"""The rule for sub-agents that Gemini CLI rejects, or that do not get a tool they name."""

from collections.abc import Iterator

from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.rules.finding import Context, Finding, Rule


def _invalid_agent(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "agent":
            tools = context.prediction.tools
            sent = [tool.gemini_name for tool in tools if tool.name == problem.tool]
            remedy = f"write {' or '.join(sent)}" if sent else problem.fix
            yield Finding(message=problem.message, fix=remedy, location=problem.location)
    for agent in context.setup.agents:
        own_prefixes = tuple(sent_name(server.name, "") for server in agent.servers)
        for name, location in (agent.tool_names or {}).items():
            if "*" in name or name.startswith(own_prefixes):
                continue
            fix = _fix_if_not_offered(context.prediction, name)
            if fix:
                message = (
                    f"the sub-agent {agent.name} names {name}, which its server does not offer"
                )
                yield Finding(message=message, fix=fix, location=location)


def _fix_if_not_offered(prediction: Prediction, name: str) -> str | None:
    """None unless every server that the name could belong to is known to lack the tool."""
    owners = [
        server for server in prediction.servers if name.startswith(sent_name(server.name, ""))
    ]
    if not owners or not all(server.knowledge.catalog for server in owners):
        return None
    if any(tool.gemini_name == name for server in owners for tool in server.tools):
        return None
    from mcpbudget.core.tool_names import ToolNames

    server = owners[0]
    offered = ToolNames([tool.name for tool in server.tools])
    proposals = offered.meant_by(name.removeprefix(sent_name(server.name, "")))
    if proposals:
        return f"write {sent_name(server.name, proposals[0])}"
    return "remove the name, but keep the tools key: without it the sub-agent gets every tool"


INVALID_AGENT = Rule(
    id="invalid-agent",
    severity="warning",
    check=_invalid_agent,
    summary="Gemini CLI rejects a sub-agent, or ignores a part of it",
    explanation=(
        "A sub-agent is a Markdown file in .gemini/agents, of the project, the user or an "
        "extension. One unknown key or one invalid tool name rejects the whole file. Its keys "
        "have underscores, and it names tools as they are sent."
    ),
    before='tools: ["mcp__docs__resolve"]',
    after='tools: ["mcp_docs_resolve"]',
)
