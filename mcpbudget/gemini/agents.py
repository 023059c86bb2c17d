"""Sub-agents, and the MCP tools that each gets when it is invoked. None is in the main request."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import did_you_mean
from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES
from mcpbudget.gemini.connection import connection_of
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.merging import switch_off
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem
from mcpbudget.gemini.servers import Agent, Entry, Server
from mcpbudget.gemini.settings import Layer, Settings
from mcpbudget.syntax.jsonc import Document
from mcpbudget.syntax.schema import Pointer, violations
from mcpbudget.syntax.yaml import parse_front_matter

_BUILT_IN_AGENTS = ("codebase_investigator", "cli_help", "generalist")
# An agent's server has its own spelling for three keys, and ignores the spelling of the settings.
_SETTINGS_KEYS = {
    "http_url": "httpUrl",
    "include_tools": "includeTools",
    "exclude_tools": "excludeTools",
}
_REMOTE_CARD_KEYS = ("agent_card_url", "agent_card_json")
_REMOTE_KEYS = ("kind", "name", "description", "display_name", "auth", *_REMOTE_CARD_KEYS)
_BUILT_IN_NAMES = {*CLASS_NAMES, *ALIASES, "read_many_files", "get_internal_docs", "complete_task"}
_BUILT_IN_NAMES -= {"list_background_processes", "read_background_output"}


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
        if document is None or _is_remote(document.root.value):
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
        errors = list(_faults(document))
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


_MCP_NAME = r"mcp_[A-Za-z0-9.:-]+_(?:\*|(?!_+$)[\w.:-]+)"
_NAMES_IN_OTHER_CLIENTS = {
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "replace",
    "Bash": "run_shell_command",
    "Grep": "grep_search",
    "Glob": "glob",
    "LS": "list_directory",
    "WebFetch": "web_fetch",
    "WebSearch": "google_web_search",
    "TodoWrite": "write_todos",
}


class _NoToolError(UserError):
    tool: str


def _is_remote(values: Any) -> bool:
    """A remote agent runs elsewhere, and gets none of this session's tools."""
    if isinstance(values, list):
        return True
    fields = as_object(values)
    return fields.get("kind") == "remote" or any(key in fields for key in _REMOTE_CARD_KEYS)


def _faults(document: Document) -> Iterator[UserError]:
    values = document.root.value
    if isinstance(values, list):
        for index, item in enumerate(values):
            yield from _remote_faults(document, (index,), as_object(item))
    elif _is_remote(values):
        yield from _remote_faults(document, (), values)
    else:
        yield from _local_faults(document)


def _local_faults(document: Document) -> Iterator[UserError]:
    for violation in violations(document.root.value, "gemini-agent"):
        yield UserError(violation.message, violation.fix, document.locate(violation.pointer))
    values = as_object(document.root.value)
    yield from _name_faults(document, (), values)
    if values.get("description") == "":
        place = document.locate(("description",))
        yield UserError("its description is empty", "say what the agent is for", place)
    for index, name in enumerate(as_list(values.get("tools"))):
        if isinstance(name, str) and not _is_tool_name(name):
            place = document.locate(("tools", index))
            error = _NoToolError(f'"{name}" is not the name of a tool', _tool_name_fix(name), place)
            error.tool = name
            yield error


def _remote_faults(document: Document, at: Pointer, values: dict[str, Any]) -> Iterator[UserError]:
    for key in values:
        if key not in _REMOTE_KEYS:
            fix = did_you_mean(key, _REMOTE_KEYS, "remove it")
            yield UserError(f'a remote agent has no key "{key}"', fix, document.locate((*at, key)))
    cards = [key for key in _REMOTE_CARD_KEYS if key in values]
    if len(cards) != 1 or "name" not in values:
        message = "a remote agent needs a name, and either agent_card_url or agent_card_json"
        yield UserError(message, "give it those", document.locate(at))
    yield from _name_faults(document, at, values)


def _name_faults(document: Document, at: Pointer, values: dict[str, Any]) -> Iterator[UserError]:
    name = values.get("name")
    if isinstance(name, str) and not re.fullmatch("[a-z0-9_-]+", name):
        fix = "use only small letters, digits, dashes and underscores"
        yield UserError("its name is not valid", fix, document.locate((*at, "name")))


def _is_tool_name(name: str) -> bool:
    if name in _BUILT_IN_NAMES or name in ("*", "mcp_*") or name.startswith("discovered_tool_"):
        return True
    return re.fullmatch(_MCP_NAME, name, re.ASCII) is not None


def _tool_name_fix(name: str) -> str:
    if name in _NAMES_IN_OTHER_CLIENTS:
        return f"write {_NAMES_IN_OTHER_CLIENTS[name]}"
    qualified = re.fullmatch(r"(.+?)(?:(?:__|/)(.+))?", name.removeprefix("mcp__"))
    if qualified and (qualified[2] or name.startswith("mcp__")):
        server = qualified[1]
        tool = qualified[2] or "*"
        meant = sent_name(server, "") + "*" if tool == "*" else sent_name(server, tool)
        if _is_tool_name(meant):
            return f"write {meant}"
    otherwise = "write a tool of a server as mcp_SERVER_TOOL; `mcpbudget tools` lists the names"
    return did_you_mean(name, _BUILT_IN_NAMES, otherwise)
