"""Policy rules, and which of them decides about a tool."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcpbudget.core.source import Location
from mcpbudget.core.values import grouped
from mcpbudget.gemini.launch import APPROVAL_MODES

Decision = Literal["allow", "ask_user", "deny"]

# A rule of a higher tier beats every rule of a lower one, whatever their priorities.
DEFAULT_TIER = 1
EXTENSION_TIER = 2
USER_TIER = 4
ADMIN_TIER = 5

SAVED_APPROVAL_PRIORITY = 950  # of the rules that "Always allow" writes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PolicyRule:
    """One decision about one tool name or wildcard, and the conditions under which it holds."""

    tool: str  # a sent name, `*`, `mcp_*` or `mcp_<server>_*`
    decision: Decision
    strength: float  # the strongest rule that matches decides
    source: str  # "default", "policy" for a file, "profile" for ours, or a setting's name
    location: Location | None = None
    server: str | None = None  # its `mcpName`
    written_tool: str = ""  # its `toolName`, before the server's name was put in front
    modes: tuple[str, ...] = ()  # empty for every mode
    interactive: bool | None = None  # None for both interactive and headless runs
    annotations: Mapping[str, Any] = field(default_factory=dict)  # those that a tool must have
    arguments: Mapping[str, Any] = field(default_factory=dict)  # its keys that test a call's
    subagent: str | None = None  # the only agent whose calls it decides
    deny_message: str | None = None

    @property
    def tier(self) -> int:
        return int(self.strength)

    @property
    def priority(self) -> int:
        return round(self.strength % 1 * 1000)

    def holds_in(self, mode: str, *, headless: bool) -> bool:
        if self.modes and mode not in self.modes:
            return False
        return self.interactive is None or self.interactive != headless

    def names(self, name: str, server: str | None) -> bool:
        """Whether the rule is about the tool with this sent name, whatever its conditions."""
        return self._matches_server(server) and self._matches_name(name, server)

    def _matches_server(self, server: str | None) -> bool:
        if self.server is None:
            return True
        return server is not None and self.server in ("*", server)

    def _matches_name(self, name: str, server: str | None) -> bool:
        if self.tool in ("*", name):
            return True
        if server is None:
            return False
        prefix = f"mcp_{server}_"
        if self.tool == f"{prefix}*":
            return name.startswith(prefix)
        return self.tool in ("mcp_*", prefix + name)


class RuleIndex:
    """Rules, strongest first. Of equal rules, the first given wins."""

    def __init__(self, rules: Iterable[PolicyRule]) -> None:
        self.rules = sorted(rules, key=lambda rule: rule.strength, reverse=True)
        # With this index, a decision looks only at the few rules that could match.
        self._ranks_by_tool = grouped((rule.tool, rank) for rank, rule in enumerate(self.rules))

    def chain(self, server: str, sent_name: str) -> "Chain":
        """The matching rules, up to the first that holds without any condition."""
        chain = []
        for rule in self.naming(sent_name, server):
            chain.append(rule)
            if always_holds(rule):
                break
        return tuple(chain)

    def naming(self, name: str, server: str | None) -> Iterator[PolicyRule]:
        """The rules about the tool with this sent name, whatever their conditions."""
        ranks: set[int] = set()
        for pattern in _patterns_for(name, server):
            ranks.update(self._ranks_by_tool.get(pattern, ()))
        for rank in sorted(ranks):
            rule = self.rules[rank]
            if rule.names(name, server):
                yield rule


class Policy(RuleIndex):
    """The rules that apply in one mode."""

    def __init__(self, rules: Iterable[PolicyRule], mode: str, *, headless: bool) -> None:
        super().__init__(rule for rule in rules if _applies(rule, mode, headless=headless))
        decision: Decision = "deny" if headless else "ask_user"
        self._fallback = PolicyRule(tool="*", decision=decision, strength=0, source="default")

    def decide(
        self, name: str, server: str | None = None, annotations: Mapping[str, Any] | None = None
    ) -> PolicyRule:
        """The strongest rule that matches the tool with this sent name."""
        hints = (annotations or {}).items()
        matching = (rule for rule in self.naming(name, server) if rule.annotations.items() <= hints)
        return next(matching, self._fallback)


def _patterns_for(name: str, server: str | None) -> list[str]:
    """Every spelling with which a rule can be about the tool with this sent name."""
    if server is None:
        return ["*", name]
    return ["*", name, "mcp_*", f"mcp_{server}_*", f"mcp_{server}_{name}"]


def strength_of(tier: int, priority: int) -> float:
    return tier + priority / 1000


def qualified(server: str, tool: str) -> str:
    """The name that a rule with `mcpName` looks for. It is neither cut nor rewritten."""
    if server == "*" and tool == "*":
        return "mcp_*"
    return f"mcp_{server}_{tool}"


def _applies(rule: PolicyRule, mode: str, *, headless: bool) -> bool:
    if rule.subagent is not None or not rule.holds_in(mode, headless=headless):
        return False
    # A denial that depends on the arguments stops only some calls, so the tool is still sent.
    return not (rule.arguments and rule.decision == "deny")


# A tool name that no rule mentions, so only wildcards match it.
ANY_OTHER_TOOL = "\0"

# The rules that match a tool's name, strongest first.
Chain = tuple[PolicyRule, ...]
# What decides in one session: pairs of a condition and a decision. The last has no condition.
Verdicts = tuple[tuple[str, Decision], ...]

SESSIONS = [(mode, headless) for mode in APPROVAL_MODES for headless in (False, True)]


def always_holds(rule: PolicyRule) -> bool:
    return not rule.modes and rule.interactive is None and not _condition(rule)


def deciding_rules(chain: Chain, mode: str, *, headless: bool) -> list[PolicyRule]:
    """The rules that can decide in one session. One that repeats a condition never does."""
    by_condition: dict[str, PolicyRule] = {}
    for rule in chain:
        if rule.holds_in(mode, headless=headless):
            by_condition.setdefault(_condition(rule), rule)
        if "" in by_condition:
            break
    return list(by_condition.values())


def verdicts(chain: Chain, mode: str, *, headless: bool) -> Verdicts:
    """Two chains with equal verdicts decide alike, whatever the arguments and the annotations."""
    rules = deciding_rules(chain, mode, headless=headless)
    decisions: dict[str, Decision] = {_condition(rule): rule.decision for rule in rules}
    decisions.setdefault("", "deny" if headless else "ask_user")
    return tuple(decisions.items())


def _condition(rule: PolicyRule) -> str:
    """What the rule demands of a tool and a call, as text. Empty if it demands nothing."""
    if not rule.annotations and not rule.arguments and rule.subagent is None:
        return ""
    return repr((sorted(rule.annotations.items()), sorted(rule.arguments.items()), rule.subagent))
