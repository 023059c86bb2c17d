"""Retells a prediction under a profile, so that each outcome has the cause that a person knows.

What the profile hides is hidden by the profile, whichever setting does the work. What it keeps is
decided by the user's own rule, not by the copy of that rule in the profile's policy.
"""

from collections.abc import Callable
from dataclasses import replace

from mcpbudget.core.source import Location
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import Reason
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.closure import Chosen


def with_own_causes(
    prediction: Prediction,
    own_rules: tuple[PolicyRule, ...],
    chosen: Chosen,
    name: str,
    locate: Callable[[str], Location] | None,
) -> Prediction:
    """`own_rules` are the rules without the profile. `locate` finds a server in the profile."""
    knowledge = {server.name: server.knowledge for server in prediction.servers}
    under_own_rules = predict(prediction.setup._replace(policy_rules=own_rules), knowledge)
    replacements: dict[ToolOutcome, ToolOutcome] = {}
    servers = []
    for server in prediction.servers:
        location = locate(server.name) if locate else None
        reason = Reason("profile", f"not in profile {name}", location)
        own = under_own_rules.by_name[server.name]
        tools = _tools_with_causes(server, own, chosen.get(server.name, []), reason)
        replacements.update(zip(server.tools, tools, strict=True))
        configured = server.configured
        is_left_out = server.name not in chosen
        if is_left_out and configured.off and narrowing.is_server_list(configured.off):
            configured = configured._replace(off=reason)
        servers.append(replace(server, configured=configured, tools=tools))
    collisions = [[replacements[tool] for tool in group] for group in prediction.collisions]
    return replace(
        prediction, policy=under_own_rules.policy, servers=servers, collisions=collisions
    )


def _tools_with_causes(
    server: ServerOutcome, own: ServerOutcome, wanted: list[str] | None, reason: Reason
) -> list[ToolOutcome]:
    wanted_names = set(wanted or ())
    own_outcomes = {tool.name: tool for tool in own.tools}
    tools = []
    for tool in server.tools:
        if wanted is None or tool.name in wanted_names:
            tools.append(_with_own_rule(tool, own_outcomes.get(tool.name)))
        else:
            tools.append(replace(tool, reason=reason) if tool.reason else tool)
    return tools


def _with_own_rule(tool: ToolOutcome, own: ToolOutcome | None) -> ToolOutcome:
    if not (own and own.rule and tool.rule) or own.rule.decision != tool.rule.decision:
        return tool
    if tool.reason and tool.reason.code == "profile" and own.reason:
        return replace(tool, rule=own.rule, reason=own.reason)
    return replace(tool, rule=own.rule)
