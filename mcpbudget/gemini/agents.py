"""Sub-agents, and the MCP tools that each gets when it is invoked. None is in the main request."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_object
from mcpbudget.gemini.agent_validation import faults, is_remote
from mcpbudget.gemini.catalog import Knowledge
from mcpbudget.gemini.connection import connection_of
from mcpbudget.gemini.layers import Layer
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import Problem
from mcpbudget.gemini.server_switches import switch_off
from mcpbudget.gemini.servers import Entry, Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.jsonc import Document
from mcpbudget.jsonc.front_matter import parse_front_matter

_BUILT_IN_AGENTS = ("codebase_investigator", "cli_help", "generalist")
# An agent's server has its own spelling for three keys, and ignores the spelling of the settings.
_SETTINGS_KEYS = {
    "http_url": "httpUrl",
    "include_tools": "includeTools",
    "exclude_tools": "excludeTools",
}


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    origin: str  # "project", "user" or "extension"
    location: Location
    tool_names: dict[str, Location] | None  # None for every tool of the main session
    servers: tuple[Server, ...]  # its own


@dataclass(frozen=True, kw_only=True)
class AgentOutcome:
    agent: Agent
    inherited: list[ToolOutcome]  # from the servers of the main session
    servers: list[ServerOutcome]  # its own
    exact: bool

    @property
    def tools(self) -> list[ToolOutcome]:
        tools = list(self.inherited)
        for server in self.servers:
            tools += server.loaded
        return tools

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.tools)


def with_agents(setup: Setup, files: Files, paths: dict[Path, str]) -> Setup:
    """The setup with the agents that `paths` define, each given with its origin."""
    agents: dict[str, Agent] = {}
    problems = list(setup.problems)
    for path, origin in paths.items():
        document = _valid_definition(files, path, problems)
        if document is None or is_remote(document.root.value):
            continue
        name = document.root.value["name"]
        if setup.settings.get("agents", "overrides", name, "enabled") is False:
            continue
        if name in agents or name in _BUILT_IN_AGENTS:
            message = f"Gemini CLI ignores this sub-agent, since another is named {name}"
            if name in agents and agents[name].origin == "project" and origin != "project":
                message += ", once you have accepted the project's"
            problems.append(Problem("agent", message, "rename it", document.locate(("name",))))
            continue
        agents[name] = _agent(document, origin, setup, files)
        problems += _ignored_keys(document)
    return replace(setup, agents=tuple(agents.values()), problems=tuple(problems))


def agent_outcome(
    agent: Agent, main: Prediction, knowledge_of: Callable[[Server], Knowledge]
) -> AgentOutcome:
    knowledge = {server.name: knowledge_of(server) for server in agent.servers}
    own = predict(replace(main.setup, servers=agent.servers), knowledge)
    inherited = [tool for tool in main.loaded if _takes(agent, tool.server, tool.gemini_name)]
    exact = own.exact
    for server in main.having("unknown", "bounded"):
        if _may_take_from(agent, server.name):
            exact = False
    return AgentOutcome(agent=agent, inherited=inherited, servers=own.servers, exact=exact)


def _takes(agent: Agent, server: str, sent_name: str) -> bool:
    if agent.tool_names is None:
        return True
    return any(name in agent.tool_names for name in ("*", "mcp_*", f"mcp_{server}_*", sent_name))


def _may_take_from(agent: Agent, server: str) -> bool:
    names = agent.tool_names or ()
    return _takes(agent, server, "") or any(name.startswith(f"mcp_{server}_") for name in names)


def _valid_definition(files: Files, path: Path, problems: list[Problem]) -> Document | None:
    if path.is_symlink():
        message = "Gemini CLI does not read a sub-agent through a symlink"
        problems.append(Problem("agent", message, "put the file itself here", whole_file(path)))
        return None
    try:
        source = files.source(path)
        if source is None:
            return None
        if not source.encoding.startswith("utf-8"):
            raise UserError("it is not saved as UTF-8", "save it as UTF-8", whole_file(path))
        document = parse_front_matter(source)
        errors = list(faults(document))
    except UserError as error:
        errors = [error]
    for fault in errors:
        problems.append(Problem.of("agent", fault, "Gemini CLI rejects this sub-agent"))
    return None if errors else document


def _agent(document: Document, origin: str, setup: Setup, files: Files) -> Agent:
    values = document.root.value
    layer = Layer(origin, document, values)
    servers = []
    for name, written in values.get("mcp_servers", {}).items():
        config = _as_in_settings(written)
        entry = Entry(layer, ("mcp_servers", name), config)
        connection = connection_of(config, setup.places.folder)
        servers.append(Server(name=name, config=config, entries=(entry,), connection=connection))
    return Agent(
        name=values["name"],
        origin=origin,
        location=document.locate(("name",)),
        tool_names=dict(layer.items(("tools",))) if "tools" in values else None,
        servers=switch_off(servers, files, setup.places, setup.launch, setup.settings, []),
    )


def _as_in_settings(written: dict[str, Any]) -> dict[str, Any]:
    config = {}
    for key, value in written.items():
        if key not in _SETTINGS_KEYS.values():
            config[_SETTINGS_KEYS.get(key, key)] = value
    return config


def _ignored_keys(document: Document) -> Iterator[Problem]:
    for name, written in as_object(document.root.value.get("mcp_servers")).items():
        for agent_key, settings_key in _SETTINGS_KEYS.items():
            if settings_key in written:
                message = f"a sub-agent's server ignores {settings_key}"
                place = document.locate(("mcp_servers", name, settings_key))
                yield Problem("agent", message, f"write {agent_key}", place)
