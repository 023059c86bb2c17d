"""Why Gemini CLI rejects the definition of a sub-agent. One fault rejects the whole file."""

import re
from collections.abc import Iterator
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.schema import Pointer, Violation, violations
from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES
from mcpbudget.gemini.names import sent_name
from mcpbudget.jsonc import Document

_REMOTE_CARD_KEYS = ("agent_card_url", "agent_card_json")
_REMOTE_KEYS = ("kind", "name", "description", "display_name", "auth", *_REMOTE_CARD_KEYS)
_BUILT_IN_NAMES = {*CLASS_NAMES, *ALIASES, "read_many_files", "get_internal_docs", "complete_task"}
_BUILT_IN_NAMES -= {"list_background_processes", "read_background_output"}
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


def is_remote(values: Any) -> bool:
    """A remote agent runs elsewhere, and gets none of this session's tools."""
    if isinstance(values, list):
        return True
    fields = as_object(values)
    return fields.get("kind") == "remote" or any(key in fields for key in _REMOTE_CARD_KEYS)


def faults(document: Document) -> Iterator[UserError]:
    values = document.root.value
    if isinstance(values, list):
        for index, item in enumerate(values):
            yield from _remote_faults(document, (index,), as_object(item))
    elif is_remote(values):
        yield from _remote_faults(document, (), values)
    else:
        yield from _local_faults(document)


def _local_faults(document: Document) -> Iterator[UserError]:
    for violation in violations(document.root.value, "gemini-agent"):
        yield UserError(violation.message, _fix_for(violation), document.locate(violation.pointer))
    values = as_object(document.root.value)
    yield from _name_faults(document, (), values)
    if values.get("description") == "":
        place = document.locate(("description",))
        yield UserError("its description is empty", "say what the agent is for", place)
    for index, name in enumerate(as_list(values.get("tools"))):
        if isinstance(name, str) and not _is_tool_name(name):
            message = f'"{name}" is not the name of a tool'
            yield UserError(message, _tool_name_fix(name), document.locate(("tools", index)))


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


def _fix_for(violation: Violation) -> str:
    known = violation.known_keys
    if known:
        choices = f"remove it; the keys are {listing(known, len(known))}"
        return did_you_mean(str(violation.pointer[-1]), known, choices)
    if violation.expected:
        return f"make it {violation.expected}"
    return "add it"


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
