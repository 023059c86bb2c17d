"""Policy rules, and which of them decides about a tool."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcpbudget.core.source import Location

Decision = Literal["allow", "ask_user", "deny"]

EXTENSION_TIER, USER_TIER, ADMIN_TIER = 2, 4, 5


@dataclass(frozen=True)
class PolicyRule:
    tool: str  # a sent name, `*`, `mcp_*` or `mcp_<server>_*`
    decision: Decision
    strength: float
    source: str  # "default", "policy" for a file, or the name of a setting
    location: Location | None = None
    server: str | None = None
    written_tool: str = ""  # before the server's name was put in front
    modes: tuple[str, ...] = ()
    interactive: bool | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    on_arguments: bool = False

    def matches(self, name: str, server: str | None, annotations: Mapping[str, Any]) -> bool:
        if self.server is not None and (server is None or self.server not in ("*", server)):
            return False
        return self._names(name, server) and all(
            key in annotations and annotations[key] == value
            for key, value in self.annotations.items()
        )

    def _names(self, name: str, server: str | None) -> bool:
        if self.tool in ("*", name):
            return True
        if server is None:
            return False
        prefix = f"mcp_{server}_"
        if self.tool == f"{prefix}*":
            return name.startswith(prefix)
        return self.tool in ("mcp_*", prefix + name)


class Policy:
    """The rules that apply in one mode, indexed so that many rules cost little."""

    def __init__(self, rules: Iterable[PolicyRule], mode: str, *, headless: bool) -> None:
        self._fallback = PolicyRule("*", "deny" if headless else "ask_user", 0, "default")
        self._by_tool: dict[str, list[tuple[int, PolicyRule]]] = {}
        self.rules = [
            rule
            for rule in sorted(rules, key=lambda rule: -rule.strength)
            if (not rule.modes or mode in rule.modes)
            and rule.interactive in (None, not headless)
            # Such a rule stops some calls, so the tool is still sent.
            and not (rule.on_arguments and rule.decision == "deny")
        ]
        for rank, rule in enumerate(self.rules):
            self._by_tool.setdefault(rule.tool, []).append((rank, rule))

    def decide(
        self, name: str, server: str | None = None, annotations: Mapping[str, Any] | None = None
    ) -> PolicyRule:
        keys = ("*", name, "mcp_*", f"mcp_{server}_*", f"mcp_{server}_{name}")
        candidates = (ranked for key in keys for ranked in self._by_tool.get(key, ()))
        matching = (it for it in candidates if it[1].matches(name, server, annotations or {}))
        return min(matching, key=lambda ranked: ranked[0], default=(0, self._fallback))[1]


def qualified(server: str, tool: str) -> str:
    """The name that a rule with `mcpName` looks for. It is neither cut nor rewritten."""
    return "mcp_*" if server == tool == "*" else f"mcp_{server}_{tool}"
