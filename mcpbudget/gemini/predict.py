"""Predicts which tools are sent, and why the others are not. It touches no file or process.

A tool must pass, in this order: its server's switches, the server's own filters, the policy, and
the names that are hidden everywhere. Then a later tool with the same sent name may overwrite it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from mcpbudget.core.secrets import is_masked_name
from mcpbudget.core.values import grouped
from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES, is_usable, registered_builtins
from mcpbudget.gemini.catalog import HINTS, Knowledge, Tool
from mcpbudget.gemini.names import MAX_LENGTH, bare_name, sent_name
from mcpbudget.gemini.outcome import AgentOutcome, Prediction, ServerOutcome, Status, ToolOutcome
from mcpbudget.gemini.policy import Policy, PolicyRule
from mcpbudget.gemini.problems import Problem, Reason
from mcpbudget.gemini.servers import Agent, Filters, Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import Expanded, part_of

_PAST_FIRST_PAGE = Reason("paged", "past the first page of the server's list")
_DENIAL_TEXTS = {
    "policy": "denied by a policy",
    "profile": "denied by the policy of a profile",
    "tools.core": "not in tools.core",
}

# Every MCP tool has this class in Gemini CLI, and settings may exclude a tool by its class.
_MCP_CLASS_NAME = "DiscoveredMCPTool"

# Tool names that no rule mentions: one that is sent whole, and one that is cut.
_UNMENTIONED_NAMES = ("\0", "\0" * MAX_LENGTH)


def predict(setup: Setup, knowledge: Mapping[str, Knowledge]) -> Prediction:
    """The outcome of every tool, given what is known about each server, by its name."""
    policy = Policy(setup.policy_rules, setup.mode, headless=setup.launch.headless)
    if not setup.starts:
        return Prediction(setup=setup, policy=policy, servers=[], builtins=[], collisions=[])

    registered = registered_builtins(setup.settings, setup.model, setup.launch.release)
    hidden = _hidden_names(setup, policy, registered)
    session = _Session(setup, policy, hidden, knowledge)
    servers = [
        session.server_outcome(server, knowledge.get(server.name, Knowledge()))
        for server in setup.servers
    ]
    servers, collisions = _resolve_collisions(servers)

    catalogs = [server.knowledge.catalog for server in servers if server.status == "loaded"]
    has_resources = any(catalog and catalog.resources for catalog in catalogs)
    builtins = []
    for name in sorted(registered):
        if name in hidden or CLASS_NAMES[name] in hidden:
            continue
        if is_usable(name, setup.settings, setup.mode, resources=has_resources):
            builtins.append(name)
    return Prediction(setup, policy, servers, builtins, collisions)


class _Session:
    """The policy and the hidden names of one Gemini CLI session, applied to a server at a time."""

    def __init__(
        self,
        setup: Setup,
        policy: Policy,
        hidden: Mapping[str, Reason],
        knowledge: Mapping[str, Knowledge],
    ) -> None:
        self.setup = setup
        self.policy = policy
        self.hidden = hidden
        self.knowledge = knowledge

    @cached_property
    def offered_names(self) -> set[str]:
        """The sent names of the tools that the servers which start are known to offer."""
        names: set[str] = set()
        for server in self.setup.active:
            catalog = self.knowledge.get(server.name, Knowledge()).catalog
            if catalog:
                names.update(sent_name(server.name, tool.name) for tool in catalog.tools)
        return names

    def server_outcome(self, server: Server, knowledge: Knowledge) -> ServerOutcome:
        filters = Filters(server)
        catalog = knowledge.catalog
        tools = []
        status: Status = "off" if server.off else "loaded"

        if catalog:
            for tool in catalog.tools:
                if tool.name:
                    dropped = server.off or filters.reason(tool.name)
                    tools.append(self._tool_outcome(server.name, tool.name, tool, dropped))
            tools += [
                self._tool_outcome(server.name, name, None, _PAST_FIRST_PAGE)
                for name in catalog.past_first_page
            ]
        elif not server.off:
            status, names = self._without_catalog(server, filters, knowledge)
            tools += [
                self._tool_outcome(server.name, name, None, filters.reason(name)) for name in names
            ]
        return ServerOutcome(configured=server, status=status, knowledge=knowledge, tools=tools)

    def _without_catalog(
        self, server: Server, filters: Filters, knowledge: Knowledge
    ) -> tuple[Status, list[str]]:
        """The status of a server whose tools were not listed, and the names that could load."""
        if knowledge.failure and knowledge.failure.kind == "lost":
            return "failed", []
        names = filters.included
        if names is None:
            names = _names_the_policy_admits(self.policy, server.name, self.offered_names)
        if names is None:
            return "unknown", []
        if not names:
            return "loaded", []  # nothing can load, whatever the server offers
        return "bounded", names

    def _tool_outcome(
        self, server: str, name: str, offered: Tool | None, dropped: Reason | None
    ) -> ToolOutcome:
        """`dropped` says why the tool never reaches the policy, if it does not."""
        gemini_name = sent_name(server, name)
        reason = dropped
        rule = None
        if not dropped:
            rule = _deciding_rule(self.policy, server, gemini_name, offered)
            reason = self._why_hidden(server, gemini_name, rule)
        concealed = is_masked_name(name)
        if isinstance(name, Expanded):
            # No server has listed this name, so the variable may hold anything.
            prefix = sent_name(server, "")
            name = name.typed.removeprefix(prefix)
            gemini_name = prefix + name
            concealed = True
        return ToolOutcome(
            server=server,
            name=name,
            gemini_name=gemini_name,
            offered=offered,
            reason=reason,
            rule=rule,
            concealed=concealed,
        )

    def _why_hidden(self, server: str, gemini_name: str, rule: PolicyRule) -> Reason | None:
        if rule.decision == "deny":
            return _denial(rule, self.setup)
        for name in (gemini_name, _MCP_CLASS_NAME, bare_name(server, gemini_name)):
            if name in self.hidden:
                return self.hidden[name]
        return None


def _deciding_rule(
    policy: Policy, server: str, gemini_name: str, offered: Tool | None
) -> PolicyRule:
    if offered:
        return policy.decide(gemini_name, server, offered.annotations)
    without_hints = policy.decide(gemini_name, server)
    if without_hints.decision != "deny":
        return without_hints
    # A tool that is known only by name may have a hint that lets it through.
    for hint in HINTS:
        for value in (True, False):
            with_hint = policy.decide(gemini_name, server, {hint: value})
            if with_hint.decision != "deny":
                return with_hint
    return without_hints


def _names_the_policy_admits(policy: Policy, server: str, offered: set[str]) -> list[str] | None:
    """The server's tools that rules let through by name, or None if other tools could load too."""
    for name in _UNMENTIONED_NAMES:
        if _deciding_rule(policy, server, sent_name(server, name), None).decision != "deny":
            return None
    prefix = sent_name(server, "")
    names = []
    for rule in policy.rules:
        if rule.tool in offered:
            continue  # mcp_gh_get_pr is gh's get_pr, and no sign that gh_get has a tool called pr
        if rule.decision != "deny" and rule.tool.startswith(prefix) and "*" not in rule.tool:
            names.append(part_of(rule.tool, rule.tool.removeprefix(prefix)))
    return list(dict.fromkeys(names))


def _hidden_names(setup: Setup, policy: Policy, registered: list[str]) -> dict[str, Reason]:
    """The names that hide a tool, whether it is built in or comes from any of the servers."""
    hidden = {}
    for name, place in setup.settings.joined("tools", "exclude").items():
        hidden[name] = Reason("tools.exclude", "tools.exclude", place)
    for extension in setup.extensions:
        text = f"excludeTools of extension {extension.name}"
        for name, place in extension.manifest.items(("excludeTools",)):
            hidden.setdefault(name, Reason("extension-excludeTools", text, place))
    if setup.launch.acp:
        hidden["ask_user"] = Reason("mode", "ask_user is hidden in an ACP session")

    for name in registered:
        rule = policy.decide(name)
        if rule.decision == "deny" and name not in hidden:
            denial = _denial(rule, setup)
            hidden[name] = denial._replace(text=f"{name}, as the built-in tool: {denial.text}")

    hidden_aliases = {ALIASES[name]: hidden[name] for name in ALIASES if name in hidden}
    return hidden | hidden_aliases


def _denial(rule: PolicyRule, setup: Setup) -> Reason:
    """Why a deny rule hides a tool. For a rule that Gemini CLI ships, the mode is the reason."""
    if rule.source != "default":
        return Reason(rule.source, _DENIAL_TEXTS.get(rule.source, rule.source), rule.location)
    if setup.mode != "plan" or setup.launch.headless:
        return Reason("mode", "needs confirmation, in a headless run")
    place = None
    if not setup.launch.approval_mode:
        place = setup.settings.where("general", "defaultApprovalMode")
    return Reason("mode", "not read-only, in plan mode", place)


def _resolve_collisions(
    servers: list[ServerOutcome],
) -> tuple[list[ServerOutcome], list[list[ToolOutcome]]]:
    """The servers with their overwritten tools marked as such, and the groups that collide."""
    overwritten: dict[ToolOutcome, ToolOutcome] = {}
    collisions = []
    for *losers, winner in _colliding_groups(servers):
        reason = Reason("collision", f"overwritten by {winner.name} of {winner.server}")
        lost = {loser: replace(loser, reason=reason) for loser in losers}
        overwritten |= lost
        collisions.append([*lost.values(), winner])
    if not collisions:
        return servers, []

    resolved = []
    for server in servers:
        tools = [overwritten.get(tool, tool) for tool in server.tools]
        resolved.append(replace(server, tools=tools))
    return resolved, collisions


def _colliding_groups(servers: list[ServerOutcome]) -> list[list[ToolOutcome]]:
    """The tools that share a sent name, where at least one of them would be sent."""
    # A tool that reaches the policy takes up its name, even if the policy then hides it.
    registered = (tool for server in servers for tool in server.tools if tool.rule)
    groups = grouped((tool.gemini_name, tool) for tool in registered).values()
    return [group for group in groups if len(group) > 1 and any(tool.loaded for tool in group)]


def not_counted(setup: Setup) -> Prediction:
    """For a launch about which nothing can be said."""
    return predict(setup._replace(problems=(Problem("unknown", "", ""),)), {})


def agent_outcome(
    agent: Agent, main: Prediction, knowledge_of: Callable[[Server], Knowledge]
) -> AgentOutcome:
    knowledge = {server.name: knowledge_of(server) for server in agent.servers}
    own = predict(main.setup._replace(servers=agent.servers), knowledge)
    inherited = [tool for tool in main.loaded if _takes(agent, tool.server, tool.gemini_name)]
    unknown = main.having("unknown", "bounded")
    exact = own.exact and not any(_may_take_from(agent, server.name) for server in unknown)
    return AgentOutcome(agent=agent, inherited=inherited, servers=own.servers, exact=exact)


def _takes(agent: Agent, server: str, sent_name: str) -> bool:
    if agent.tool_names is None:
        return True
    return any(name in agent.tool_names for name in ("*", "mcp_*", f"mcp_{server}_*", sent_name))


def _may_take_from(agent: Agent, server: str) -> bool:
    names = agent.tool_names or ()
    return _takes(agent, server, "") or any(name.startswith(f"mcp_{server}_") for name in names)
