"""The result of a prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from mcpbudget.gemini.catalog import CHARS_PER_TOKEN, Knowledge, Tool
from mcpbudget.gemini.policy import Policy, PolicyRule
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Agent, Server
from mcpbudget.gemini.setup import Setup

_INSTRUCTIONS_FRAME = 135  # the characters that Gemini CLI puts around a server's instructions

# loaded: the server's tools are known.
# bounded: there is no catalog, but only the tools that a filter or a policy names can load.
# unknown: there is no catalog, and any tool could load.
# failed: Gemini CLI starts the server, but gets no tools from it.
# off: Gemini CLI does not start the server.
Status = Literal["loaded", "bounded", "unknown", "failed", "off"]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ToolOutcome:
    """Whether one tool is sent. Outcomes compare by identity, as a server may list a name twice."""

    server: str
    name: str  # as the server lists it
    gemini_name: str  # as Gemini CLI sends it
    offered: Tool | None  # None when only its name is known
    reason: Reason | None = None  # why it is not sent
    rule: PolicyRule | None = None  # the deciding rule; None if the tool is dropped before policies
    concealed: bool = False  # its names are shown with a variable or a mask in place of a secret

    @property
    def loaded(self) -> bool:
        return self.reason is None

    @property
    def approved(self) -> bool:
        """Whether the model may call it without asking."""
        return self.loaded and self.rule is not None and self.rule.decision == "allow"

    @property
    def label(self) -> str:
        return f"{self.server}/{self.name}"

    @property
    def definition(self) -> dict[str, Any] | None:
        """None if it is not known, as for a tool from the lock."""
        return self.offered.definition if self.offered else None

    @property
    def description(self) -> str:
        return str((self.definition or {}).get("description", ""))

    @property
    def annotations(self) -> Mapping[str, Any]:
        return self.offered.annotations if self.offered else {}

    @property
    def risks(self) -> tuple[str, ...]:
        return self.offered.risks if self.offered else ()

    @property
    def chars(self) -> int:
        """The length of its declaration, or 0 if only its name is known."""
        return self.offered.size + len(self.gemini_name) if self.offered else 0

    @property
    def tokens(self) -> int:
        return self.chars // CHARS_PER_TOKEN


@dataclass(frozen=True, eq=False, repr=False)
class ServerOutcome:
    """One server and all its known tools, whether they are sent or not."""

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

    @property
    def has_whole_catalog(self) -> bool:
        """A catalog from `verify` lacks the tools that were filtered out."""
        catalog = self.knowledge.catalog
        return catalog is not None and catalog.source != "verify" and not catalog.paged

    @property
    def instruction_tokens(self) -> int:
        """What its instructions add to the request, even if none of its tools is sent."""
        catalog = self.knowledge.catalog
        if self.status != "loaded" or catalog is None or not catalog.instructions:
            return 0
        return (catalog.instructions + len(self.name) + _INSTRUCTIONS_FRAME) // CHARS_PER_TOKEN


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What Gemini CLI sends for one setup."""

    setup: Setup
    policy: Policy
    servers: list[ServerOutcome]
    builtins: list[str]  # the names of the built-in tools that are sent
    collisions: list[list[ToolOutcome]]  # tools that share a sent name; the last of each group wins
    agents: tuple["AgentOutcome", ...] = ()  # apart from the main request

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
    def instruction_tokens(self) -> int:
        return sum(server.instruction_tokens for server in self.servers)

    @property
    def exact(self) -> bool:
        """Whether nothing that decides which MCP tools are sent is unknown."""
        return not self.having("bounded", "unknown")

    def having(self, *statuses: Status) -> list[ServerOutcome]:
        return [server for server in self.servers if server.status in statuses]

    def heaviest_first(self) -> list[ServerOutcome]:
        """The servers by tokens, then by status, then by how many tools they load."""
        return sorted(self.servers, key=_report_order)


def _report_order(server: ServerOutcome) -> tuple[int, int, int]:
    return -server.tokens, get_args(Status).index(server.status), -len(server.loaded)


class AgentOutcome(NamedTuple):
    agent: Agent
    inherited: list[ToolOutcome]  # from the servers of the main session
    servers: list[ServerOutcome]  # its own
    exact: bool

    @property
    def tools(self) -> list[ToolOutcome]:
        return [*self.inherited, *(tool for server in self.servers for tool in server.loaded)]

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.tools)
