"""Sub-agents, and the MCP tools that each gets when it is invoked. None is in the main request."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_object
from mcpbudget.gemini.agent_validation import faults, is_remote
from mcpbudget.gemini.connection import connection_of
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import Layer, Settings
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem
from mcpbudget.gemini.server_switches import switch_off
from mcpbudget.gemini.servers import Agent, Entry, Server
from mcpbudget.jsonc import Document
from mcpbudget.jsonc.front_matter import parse_front_matter

_BUILT_IN_AGENTS = ("codebase_investigator", "cli_help", "generalist")
# An agent's server has its own spelling for three keys, and ignores the spelling of the settings.
_SETTINGS_KEYS = {
    "http_url": "httpUrl",
    "include_tools": "includeTools",
    "exclude_tools": "excludeTools",
}


def read_agents(
    files: Files,
    places: Places,
    launch: Launch,
    settings: Settings,
    paths: dict[Path, str],
    problems: list[Problem],
) -> tuple[Agent, ...]:
    """The agents that `paths` define, each given with its origin."""
    agents: dict[str, Agent] = {}
    for path, origin in paths.items():
        document = _valid_definition(files, path, problems)
        if document is None or is_remote(document.root.value):
            continue
        name = document.root.value["name"]
        if settings.get("agents", "overrides", name, "enabled") is False:
            continue
        if name in agents or name in _BUILT_IN_AGENTS:
            message = f"Gemini CLI ignores this sub-agent, since another is named {name}"
            if name in agents and agents[name].origin == "project" and origin != "project":
                message += ", once you have accepted the project's"
            problems.append(Problem("agent", message, "rename it", document.locate(("name",))))
            continue
        agent = _agent(document, origin, places.folder)
        servers = switch_off(list(agent.servers), files, places, launch, settings, [])
        agents[name] = agent._replace(servers=servers)
        problems += _ignored_keys(document)
    return tuple(agents.values())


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
        consequence = "Gemini CLI rejects this sub-agent"
        if isinstance(fault, LimitError):
            consequence = "this sub-agent cannot be checked"
        problems.append(Problem.of("agent", fault, consequence))
    return None if errors else document


def _agent(document: Document, origin: str, folder: Path) -> Agent:
    values = document.root.value
    layer = Layer(origin, document, values)
    servers = []
    for name, written in values.get("mcp_servers", {}).items():
        config = _as_in_settings(written)
        entry = Entry(layer, ("mcp_servers", name), config)
        connection = connection_of(config, folder)
        servers.append(Server(name=name, config=config, entries=(entry,), connection=connection))
    return Agent(
        name=values["name"],
        origin=origin,
        location=document.locate(("name",)),
        tool_names=dict(layer.items(("tools",))) if "tools" in values else None,
        servers=tuple(servers),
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
