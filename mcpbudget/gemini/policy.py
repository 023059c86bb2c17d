"""Policy rules, and which of them decides about a tool."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcpbudget.core.source import Location

Decision = Literal["allow", "ask_user", "deny"]

# A rule of a higher tier beats every rule of a lower one, whatever their priorities.
DEFAULT_TIER = 1
EXTENSION_TIER = 2
USER_TIER = 4
ADMIN_TIER = 5


@dataclass(frozen=True, kw_only=True)
class PolicyRule:
    """One decision about one tool name or wildcard, and the conditions under which it holds."""

    tool: str  # a sent name, `*`, `mcp_*` or `mcp_<server>_*`
    decision: Decision
    strength: float  # the strongest rule that matches decides
    source: str  # "default", "policy" for a file, or the name of a setting
    location: Location | None = None
    server: str | None = None  # its `mcpName`
    written_tool: str = ""  # its `toolName`, before the server's name was put in front
    modes: tuple[str, ...] = ()  # empty for every mode
    interactive: bool | None = None  # None for both interactive and headless runs
    annotations: Mapping[str, Any] = field(default_factory=dict)  # those that a tool must have
    on_arguments: bool = False  # whether it holds only for calls with certain arguments

    def matches(self, name: str, server: str | None, annotations: Mapping[str, Any]) -> bool:
        """Whether the rule covers the tool with this sent name. A built-in tool has no server."""
        if not self._matches_server(server) or not self._matches_name(name, server):
            return False
        for key, value in self.annotations.items():
            if key not in annotations or annotations[key] != value:
                return False
        return True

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


class Policy:
    """The rules that apply in one mode, strongest first. Of equal rules, the first given wins."""

    def __init__(self, rules: Iterable[PolicyRule], mode: str, *, headless: bool) -> None:
        self.rules = [rule for rule in rules if _applies(rule, mode, headless=headless)]
        self.rules.sort(key=lambda rule: rule.strength, reverse=True)

        # With this index, a decision looks only at the few rules that could match.
        self._ranks_by_tool: dict[str, list[int]] = {}
        for rank, rule in enumerate(self.rules):
            self._ranks_by_tool.setdefault(rule.tool, []).append(rank)

        decision: Decision = "deny" if headless else "ask_user"
        self._fallback = PolicyRule(tool="*", decision=decision, strength=0, source="default")

    def decide(
        self, name: str, server: str | None = None, annotations: Mapping[str, Any] | None = None
    ) -> PolicyRule:
        """The strongest rule that matches the tool with this sent name."""
        patterns = ["*", name]
        if server is not None:
            patterns += ["mcp_*", f"mcp_{server}_*", f"mcp_{server}_{name}"]
        ranks: list[int] = []
        for pattern in patterns:
            ranks += self._ranks_by_tool.get(pattern, ())
        for rank in sorted(ranks):
            rule = self.rules[rank]
            if rule.matches(name, server, annotations or {}):
                return rule
        return self._fallback


def strength_of(tier: int, priority: int) -> float:
    return tier + priority / 1000


def qualified(server: str, tool: str) -> str:
    """The name that a rule with `mcpName` looks for. It is neither cut nor rewritten."""
    if server == "*" and tool == "*":
        return "mcp_*"
    return f"mcp_{server}_{tool}"


def _applies(rule: PolicyRule, mode: str, *, headless: bool) -> bool:
    if rule.modes and mode not in rule.modes:
        return False
    is_interactive = not headless
    if rule.interactive is not None and rule.interactive != is_interactive:
        return False
    # A denial that depends on the arguments stops only some calls, so the tool is still sent.
    return not (rule.on_arguments and rule.decision == "deny")
