"""Every tool, loaded or not, with the reason. Nothing here touches a file or a process."""

from collections.abc import Mapping

from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES, is_usable, registered_builtins
from mcpbudget.gemini.catalog import HINTS, Knowledge, Tool
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.names import MAX_LENGTH, bare_name, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, Status, ToolOutcome
from mcpbudget.gemini.policy import Policy, PolicyRule
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup

# A tool that is known only by name may have any hints.
_POSSIBLE_HINTS = ({}, *({hint: value} for hint in HINTS for value in (True, False)))
_PAST_FIRST_PAGE = Reason("paged", "past the first page of the server's list")


def predict(setup: Setup, knowledge: Mapping[str, Knowledge]) -> Prediction:
    policy = Policy(setup.policy_rules, setup.mode, headless=setup.launch.headless)
    if not setup.starts:
        return Prediction(setup, policy, [], [], [])
    servers = [_listed(it, knowledge.get(it.name, Knowledge()), policy) for it in setup.servers]
    offered = [tool for server in servers for tool in server.loaded]
    registered = registered_builtins(setup.settings, setup.model)

    hidden = _excluded_names(setup)
    for name in registered:
        if (rule := policy.decide(name)).decision == "deny":
            hidden.setdefault(name, _denial(rule, setup, f"{name}, as the built-in tool: "))
    hidden |= {ALIASES[name]: why for name, why in hidden.items() if name in ALIASES}
    by_sent_name: dict[str, list[ToolOutcome]] = {}
    for tool in offered:
        tool.rule = _deciding_rule(policy, tool.server, tool.gemini_name, tool.offered)
        names = (tool.gemini_name, "DiscoveredMCPTool", bare_name(tool.server, tool.gemini_name))
        if tool.rule.decision == "deny":
            tool.reason = _denial(tool.rule, setup)
        else:
            tool.reason = next((hidden[name] for name in names if name in hidden), None)
        by_sent_name.setdefault(tool.gemini_name, []).append(tool)

    collisions = [it for it in by_sent_name.values() if len(it) > 1 and any(t.loaded for t in it)]
    for *losers, winner in collisions:
        why = Reason("collision", f"overwritten by {winner.name} of {winner.server}")
        for loser in losers:
            loser.reason = why

    catalogs = (server.knowledge.catalog for server in servers if server.status == "loaded")
    resources = any(catalog and catalog.resources for catalog in catalogs)
    builtins = [
        name
        for name in registered
        if not hidden.keys() & {name, CLASS_NAMES[name]}
        and is_usable(name, setup.settings, setup.mode, resources=resources)
    ]
    return Prediction(setup, policy, servers, sorted(builtins), collisions)


def _listed(server: Server, knowledge: Knowledge, policy: Policy) -> ServerOutcome:
    """The server's tools after its own switches and filters."""
    filters, catalog, failure = Filters(server), knowledge.catalog, knowledge.failure
    known: list[tuple[str, Tool | None]] = []
    status: Status = "loaded"
    if catalog:
        known = [(tool.name, tool) for tool in catalog.tools if tool.name]
    if server.off:
        status = "off"
    elif not catalog and failure and failure.kind == "lost":
        status = "failed"
    elif not catalog:
        names = filters.included if filters.included is not None else _exempt(server, policy)
        status = "unknown" if names is None else "bounded" if names else "loaded"
        known = [(name, None) for name in names or ()]
    tools = [
        ToolOutcome(
            server.name,
            name,
            sent_name(server.name, name),
            tool,
            server.off or filters.reason(name),
        )
        for name, tool in known
    ]
    tools += (
        ToolOutcome(server.name, name, sent_name(server.name, name), None, _PAST_FIRST_PAGE)
        for name in (catalog.past_first_page if catalog else ())
    )
    return ServerOutcome(server, status, knowledge, tools)


def _exempt(server: Server, policy: Policy) -> list[str] | None:
    """The tools that rules name, if the policy denies every other name. Otherwise None."""
    for stranger in ("\0", "\0" * MAX_LENGTH):
        rule = _deciding_rule(policy, server.name, sent_name(server.name, stranger), None)
        if rule.decision != "deny":
            return None
    prefix = sent_name(server.name, "")
    named = (rule.tool for rule in policy.rules if rule.decision != "deny")
    exact = (name for name in named if name.startswith(prefix) and "*" not in name)
    return list(dict.fromkeys(name.removeprefix(prefix) for name in exact))


def _deciding_rule(policy: Policy, server: str, name: str, tool: Tool | None) -> PolicyRule:
    if tool:
        return policy.decide(name, server, tool.annotations)
    rules = (policy.decide(name, server, hints) for hints in _POSSIBLE_HINTS)
    return next((rule for rule in rules if rule.decision != "deny"), policy.decide(name, server))


def _excluded_names(setup: Setup) -> dict[str, Reason]:
    hidden = {
        name: Reason("tools.exclude", "tools.exclude", place)
        for name, place in setup.settings.union("tools", "exclude").items()
    }
    for extension in setup.extensions:
        for name, place in extension.manifest.items(("excludeTools",)):
            text = f"excludeTools of extension {extension.name}"
            hidden.setdefault(name, Reason("extension-excludeTools", text, place))
    if setup.launch.acp:
        hidden["ask_user"] = Reason("mode", "ask_user is hidden in an ACP session")
    return hidden


def _denial(rule: PolicyRule, setup: Setup, lead: str = "") -> Reason:
    if rule.source != "default":
        texts = {"policy": "denied by a policy", "tools.core": "not in tools.core"}
        return Reason(rule.source, lead + texts.get(rule.source, rule.source), rule.location)
    if setup.mode == "plan" and not setup.launch.headless:
        place = setup.settings.where("general", "defaultApprovalMode")
        text = f"{lead}not read-only, in plan mode"
        return Reason("mode", text, None if setup.launch.approval_mode else place)
    return Reason("mode", f"{lead}needs confirmation, in a headless run")
