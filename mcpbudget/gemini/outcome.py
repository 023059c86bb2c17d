"""The result of a prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mcpbudget.gemini.catalog import CHARS_PER_TOKEN, Knowledge, Tool
from mcpbudget.gemini.policy import Policy, PolicyRule
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup

# "bounded": no catalog, but at most the tools that the settings name can load.
Status = Literal["loaded", "bounded", "unknown", "failed", "off"]


@dataclass(slots=True, eq=False)
class ToolOutcome:
    server: str
    name: str
    gemini_name: str
    offered: Tool | None  # None when only its name is known
    reason: Reason | None = None  # why it is not sent
    rule: PolicyRule | None = None  # the rule that decides, if the tool gets that far

    @property
    def loaded(self) -> bool:
        return self.reason is None

    @property
    def approved(self) -> bool:
        """Whether the model may call it without asking."""
        return self.loaded and self.rule is not None and self.rule.decision == "allow"

    @property
    def chars(self) -> int:
        return self.offered.size + len(self.gemini_name) if self.offered else 0

    @property
    def tokens(self) -> int:
        return self.chars // CHARS_PER_TOKEN


@dataclass(frozen=True, eq=False)
class ServerOutcome:
    configured: Server
    status: Status
    knowledge: Knowledge
    tools: list[ToolOutcome]

    @property
    def name(self) -> str:
        return self.configured.name

    @property
    def loaded(self) -> list[ToolOutcome]:
        return [tool for tool in self.tools if tool.loaded]

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.loaded)


@dataclass(frozen=True, eq=False)
class Prediction:
    setup: Setup
    policy: Policy
    servers: list[ServerOutcome]
    builtins: list[str]
    collisions: list[list[ToolOutcome]]

    @cached_property
    def tools(self) -> list[ToolOutcome]:
        return [tool for server in self.servers for tool in server.tools]

    @cached_property
    def loaded(self) -> list[ToolOutcome]:
        return [tool for tool in self.tools if tool.loaded]

    @cached_property
    def by_name(self) -> dict[str, ServerOutcome]:
        return {server.name: server for server in self.servers}

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.loaded)

    @property
    def exact(self) -> bool:
        return not self.having("bounded", "unknown")

    def having(self, *statuses: Status) -> list[ServerOutcome]:
        return [server for server in self.servers if server.status in statuses]

    def heaviest_first(self) -> list[ServerOutcome]:
        order = ("loaded", "bounded", "unknown", "failed", "off")
        return sorted(
            self.servers, key=lambda it: (-it.tokens, order.index(it.status), -len(it.loaded))
        )
