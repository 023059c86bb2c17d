"""Finds the servers that a headless run starts, but takes no tool from."""

from collections.abc import Iterator

from mcpbudget.core.words import listing
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.gemini.policy import Policy
from mcpbudget.rules.finding import Context, Finding


def dropped_servers(context: Context) -> Iterator[Finding]:
    servers = []
    for server in context.prediction.having("loaded", "bounded"):
        if context.is_left_out(server.name):
            continue
        if _lacks_only_confirmation(server, context.prediction.policy):
            servers.append(server)
    if not servers:
        return
    names = listing(server.name for server in servers)
    example = sent_name(servers[0].name, "") + "TOOL"
    yield Finding(
        message=f"a headless run gets no tool of {names}, since nobody can confirm the calls",
        fix=(
            f'add a policy rule with toolName = ["{example}"] for the tools that may run without '
            'asking, decision = "allow", priority = 100 and interactive = false'
        ),
        location=servers[0].configured.location,
    )


def _lacks_only_confirmation(server: ServerOutcome, policy: Policy) -> bool:
    if server.loaded:
        return False
    if server.knowledge.catalog or Filters(server.configured).included is not None:
        return any(tool.reason and tool.reason.code == "mode" for tool in server.tools)
    any_tool = sent_name(server.name, "\0")
    return policy.decide(any_tool, server.name).source == "default"
