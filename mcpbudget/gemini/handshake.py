"""What Gemini CLI tells a server about itself, and which answers to `initialize` it accepts."""

from pathlib import Path
from typing import Any

from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.connection import CLIENT_NAME

# Gemini CLI offers the first, and accepts any of them in return.
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07")

_CAPABILITIES = ("tools", "prompts", "resources", "logging", "completions", "experimental", "tasks")


def initialize_params() -> dict[str, Any]:
    return {
        "protocolVersion": PROTOCOL_VERSIONS[0],
        "capabilities": {"roots": {"listChanged": True}},
        "clientInfo": {"name": CLIENT_NAME, "version": MODELLED_RELEASE},
    }


def roots_result(folder: Path) -> dict[str, Any]:
    """The answer to a server's `roots/list`."""
    return {"roots": [{"uri": folder.as_uri(), "name": folder.name}]}


def is_initialize_result(result: dict[str, Any]) -> bool:
    """Whether the fields of a server's answer to `initialize` have the types that MCP requires."""
    capabilities = result.get("capabilities")
    server_info = result.get("serverInfo")
    if not isinstance(capabilities, dict) or not isinstance(server_info, dict):
        return False
    for text in (
        result.get("protocolVersion"),
        server_info.get("name"),
        server_info.get("version"),
    ):
        if not isinstance(text, str):
            return False
    for name in _CAPABILITIES:
        if not _is_capability(capabilities.get(name)):
            return False
    return isinstance(result.get("instructions"), str | None)


def _is_capability(value: Any) -> bool:
    if not isinstance(value, dict):
        return value is None
    return all(isinstance(value.get(flag), bool | None) for flag in ("listChanged", "subscribe"))
