"""Checks on our model of the policy engine that a closed policy does its job, in every session.

It reads the rules as they were loaded from the files, so it also covers how they were written.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mcpbudget.gemini.closure import Chosen, Kept, kept_by, other_tool_of
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.names import MAX_LENGTH, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import USER_TIER, PolicyRule, strength_of
from mcpbudget.gemini.policy_files import HIGHEST_PRIORITY
from mcpbudget.gemini.rule_chains import (
    ANY_OTHER_TOOL,
    SESSIONS,
    Chain,
    RuleIndex,
    Verdicts,
    deciding_rules,
    verdicts,
)

_STRICTNESS = {"allow": 0, "ask_user": 1, "deny": 2}
_LATER_SERVER = "\0"


@dataclass(frozen=True, kw_only=True)
class ChangedDecision:
    """Kept tools that would not ask, run or be denied as they do without the profile."""

    server: str
    is_looser: bool  # some call may need less approval than before


@dataclass(frozen=True, kw_only=True)
class Leak:
    """A way for a tool that the profile does not name to be sent."""

    server: str | None  # None for a server that is added later
    rule: PolicyRule | None  # None if no rule stands in the tool's way


def has_denial(prediction: Prediction) -> bool:
    """Whether a closed policy is in force. The policies of format 1 only listed tools to deny."""
    rules = prediction.setup.policy_rules
    return any(rule.source == "profile" and rule.tool == "mcp_*" for rule in rules)


def changed_decisions(
    own_rules: Iterable[PolicyRule], after: Prediction, chosen: Chosen
) -> list[ChangedDecision]:
    """`own_rules` are the rules without the profile."""
    old_index = RuleIndex(own_rules)
    new_index = RuleIndex(after.setup.policy_rules)
    # Most tools of a server share their chains, which then need comparing only once.
    comparisons: set[tuple[str, Chain, Chain]] = set()
    for server, name in _kept_names(kept_by(chosen, after, old_index.rules)):
        comparisons.add((server, old_index.chain(server, name), new_index.chain(server, name)))
    looser_by_server: dict[str, bool] = {}
    for server, old_chain, new_chain in comparisons:
        for mode, headless in SESSIONS:
            old = verdicts(old_chain, mode, headless=headless)
            new = verdicts(new_chain, mode, headless=headless)
            if old != new:
                looser_by_server[server] = looser_by_server.get(server) or _is_looser(old, new)
    changes = []
    for server, is_looser in sorted(looser_by_server.items()):
        changes.append(ChangedDecision(server=server, is_looser=is_looser))
    return changes


def leaks(after: Prediction, chosen: Chosen) -> list[Leak]:
    """At most one for each server."""
    index = RuleIndex(after.setup.policy_rules)
    unbeatable_names = _named_by_unbeatable_rules(index)
    found = []
    for server in after.servers:
        wanted = chosen.get(server.name, [])
        if server.status == "off" or wanted is None:
            continue
        names = _other_names(server, wanted, unbeatable_names)
        found += _first_leak(index, server.name, names)
    if not after.setup.launch.allowed_servers:
        for leak in _first_leak(index, _LATER_SERVER, [other_tool_of(_LATER_SERVER)]):
            found.append(Leak(server=None, rule=leak.rule))
    return found


def _kept_names(kept: Kept) -> Iterator[tuple[str, str]]:
    for name, server in kept.tools.items():
        yield server, name
    for server in kept.whole_servers:
        if sent_name(server, "") == f"mcp_{server}_":
            yield server, other_tool_of(server)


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


def _named_by_unbeatable_rules(index: RuleIndex) -> list[str]:
    strongest_of_ours = strength_of(USER_TIER, HIGHEST_PRIORITY)
    names = []
    for rule in index.rules:
        if rule.strength >= strongest_of_ours and rule.decision != "deny" and "*" not in rule.tool:
            names.append(rule.tool)
    return names


def _other_names(server: ServerOutcome, wanted: list[str], rule_names: list[str]) -> list[str]:
    """Sent names that stand for all the tools that pass the server's filters and are not kept."""
    filters = Filters(server.configured)
    prefix = sent_name(server.name, "")
    names = [ANY_OTHER_TOOL, ANY_OTHER_TOOL * MAX_LENGTH, *(filters.included or ())]
    names += [tool.name for tool in server.tools]
    names += [name.removeprefix(prefix) for name in rule_names if name.startswith(prefix)]
    kept = {sent_name(server.name, name) for name in wanted}
    sent_names = [sent_name(server.name, name) for name in names if not filters.reason(name)]
    return [name for name in sent_names if name not in kept]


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
