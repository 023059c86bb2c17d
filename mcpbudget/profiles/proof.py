"""Checks on our model of the policy engine that a closed policy does its job, in every session.

It reads the rules as they were loaded from the files, so it also covers how they were written.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcpbudget.gemini.names import MAX_LENGTH, bare_name, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import (
    ANY_OTHER_TOOL,
    SESSIONS,
    USER_TIER,
    Chain,
    PolicyRule,
    RuleIndex,
    Verdicts,
    deciding_rules,
    verdicts,
)
from mcpbudget.gemini.servers import Filters
from mcpbudget.profiles.closure import (
    Chosen,
    Kept,
    kept_by,
    may_be_tool_of,
    name_in_editor,
    name_meant_by,
    other_tool_of,
)

_STRICTNESS = {"allow": 0, "ask_user": 1, "deny": 2}
_LATER_SERVER = "\0"
_EDITOR_SESSIONS = [(mode, headless) for mode, headless in SESSIONS if not headless]

# A server, and the chain of some of its tools without the profile and with it.
_Comparison = tuple[str, Chain, Chain]


class ChangedDecision(NamedTuple):
    """Kept tools that would not ask, run or be denied as they do without the profile."""

    server: str
    is_looser: bool  # some call may need less approval than before
    only_in_editors: bool


class Leak(NamedTuple):
    """A way for a tool that the profile does not name to be sent."""

    server: str | None  # None for a server that is added later
    rule: PolicyRule | None  # None if no rule stands in the tool's way


def changed_decisions(
    own_rules: Iterable[PolicyRule], after: Prediction, chosen: Chosen
) -> list[ChangedDecision]:
    """`own_rules` are the rules without the profile."""
    old_index = RuleIndex(own_rules)
    new_index = RuleIndex(after.setup.policy_rules)
    kept = kept_by(chosen, after, old_index.rules)

    # Most tools of a server share their chains, which then need comparing only once.
    def comparison(server: str, seen_as: str, name: str) -> _Comparison:
        return server, old_index.chain(seen_as, name), new_index.chain(seen_as, name)

    whole = [server for server in kept.whole_servers if sent_name(server, "") == f"mcp_{server}_"]
    names = kept.tools | {other_tool_of(server): server for server in whole}
    in_terminals = {comparison(server, server, name) for name, server in names.items()}
    in_editors = {comparison(own, name_in_editor(own), name) for name, own in kept.known.items()}

    terminal_changes = _changed_servers(in_terminals, SESSIONS)
    editor_changes = _changed_servers(in_editors, _EDITOR_SESSIONS)
    return [
        ChangedDecision(
            server=server,
            is_looser=terminal_changes.get(server, False) or editor_changes.get(server, False),
            only_in_editors=server not in terminal_changes,
        )
        for server in sorted(terminal_changes | editor_changes)
    ]


def leaks(after: Prediction, chosen: Chosen) -> list[Leak]:
    """At most one for each server."""
    # A rule for a sub-agent decides its calls, but has no say in which tools are sent.
    index = RuleIndex(rule for rule in after.setup.policy_rules if rule.subagent is None)
    admitting = _admitting_rules(index, kept_by(chosen, after, index.rules))
    found = []
    for server in after.servers:
        wanted = chosen.get(server.name, [])
        if server.status == "off" or wanted is None:
            continue
        names = _other_names(server, wanted, admitting)
        found += _first_leak(index, server.name, names)
    if not after.setup.launch.allowed_servers:
        found += _leak_of_later_server(index, after, admitting)
    return found


def _changed_servers(
    comparisons: set[_Comparison], sessions: Sequence[tuple[str, bool]]
) -> dict[str, bool]:
    """The servers whose chains decide differently, each with whether the new one is looser."""
    looser_by_server: dict[str, bool] = {}
    for server, old_chain, new_chain in comparisons:
        for mode, headless in sessions:
            old = verdicts(old_chain, mode, headless=headless)
            new = verdicts(new_chain, mode, headless=headless)
            if old != new:
                looser_by_server[server] = looser_by_server.get(server) or _is_looser(old, new)
    return looser_by_server


def _is_looser(old: Verdicts, new: Verdicts) -> bool:
    """Each condition is looked at as if it alone were met."""
    old_decisions = dict(old)
    new_decisions = dict(new)
    for condition in old_decisions | new_decisions:
        before = old_decisions.get(condition, old_decisions[""])
        now = new_decisions.get(condition, new_decisions[""])
        if _STRICTNESS[now] < _STRICTNESS[before]:
            return True
    return False


def _admitting_rules(index: RuleIndex, kept: Kept) -> list[PolicyRule]:
    """Those that may stand above our denials, and that admit more than a kept tool."""
    rules = []
    for rule in index.rules:
        is_about_kept_tool = rule.source == "profile" or rule.tool in kept.known
        if rule.tier >= USER_TIER and rule.decision != "deny" and not is_about_kept_tool:
            rules.append(rule)
    return rules


def _other_names(server: ServerOutcome, wanted: list[str], rules: list[PolicyRule]) -> list[str]:
    """Sent names that stand for all the tools that pass the server's filters and are not kept."""
    filters = Filters(server.configured)
    names = [ANY_OTHER_TOOL, ANY_OTHER_TOOL * MAX_LENGTH, *(filters.included or ())]
    names += [tool.name for tool in server.tools]
    sent_names = [sent_name(server.name, name) for name in names if not filters.reason(name)]
    known = {tool.gemini_name for tool in server.tools}
    for rule in rules:
        name = name_meant_by(rule, server.name)
        # A name that would be cut or rewritten, such as a wildcard, is never sent as it is.
        can_be_sent = sent_name("mcp", name.removeprefix("mcp_")) == name
        is_new_tool = can_be_sent and name not in known and may_be_tool_of(server.name, name)
        if is_new_tool and not filters.reason(bare_name(server.name, name)):
            sent_names.append(name)
    kept = {sent_name(server.name, name) for name in wanted}
    return [name for name in sent_names if name not in kept]


def _leak_of_later_server(
    index: RuleIndex, after: Prediction, rules: list[PolicyRule]
) -> list[Leak]:
    """The server may have any name, also one that a rule mentions already."""
    tools = [(_LATER_SERVER, other_tool_of(_LATER_SERVER))]
    for rule in rules:
        if not rule.tool.startswith("mcp_") or rule.tool.startswith("mcp_*"):
            continue
        if rule.tool.endswith("_*"):
            server = rule.tool.removeprefix("mcp_").removesuffix("_*")
            tools.append((server, other_tool_of(server)))
        elif rule.server:
            tools.append((rule.server, rule.tool))
        elif not any(may_be_tool_of(name, rule.tool) for name in after.by_name):
            tools.append((_LATER_SERVER, rule.tool))
    for server, name in tools:
        if server not in after.by_name:
            for leak in _first_leak(index, server, [name]):
                return [Leak(server=None, rule=leak.rule)]
    return []


def _first_leak(index: RuleIndex, server: str, names: list[str]) -> list[Leak]:
    chains = dict.fromkeys(index.chain(server, name) for name in names)
    for chain in chains:
        for mode, headless in SESSIONS:
            decisions = {decision for _, decision in verdicts(chain, mode, headless=headless)}
            if decisions == {"deny"}:
                continue
            rules = deciding_rules(chain, mode, headless=headless)
            admitting = [rule for rule in rules if rule.decision != "deny"]
            return [Leak(server=server, rule=admitting[0] if admitting else None)]
    return []
