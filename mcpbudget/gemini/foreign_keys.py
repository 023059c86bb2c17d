"""Keys that people write for other clients or older releases, and what Gemini CLI calls them."""

from mcpbudget.core.schema import Pointer

_INCLUDE = ("enabledTools", "enabled_tools", "allowedTools", "allowed_tools", "tools")
_EXCLUDE = ("disabledTools", "disabled_tools", "blockedTools", "deniedTools")

IN_SERVER = {
    **dict.fromkeys(_INCLUDE, "includeTools"),
    **dict.fromkeys(_EXCLUDE, "excludeTools"),
    **dict.fromkeys(("serverUrl", "baseUrl", "uri", "endpoint"), "url"),
    **dict.fromkeys(("transport", "transportType"), "type"),
    "environment": "env",
    "http_headers": "headers",
    "workingDirectory": "cwd",
}
APPROVAL_KEYS = ("alwaysAllow", "autoApprove")
SWITCH_KEYS = {"disabled": True, "enabled": False, "isActive": False}  # the value that means off

ELSEWHERE: dict[Pointer, Pointer] = {
    **{(key,): ("mcpServers",) for key in ("servers", "context_servers")},
    **{("mcp", key): ("mcpServers",) for key in ("servers", "mcpServers")},
    **{(key,): ("mcp", "allowed") for key in ("allowMCPServers", "enabledMcpjsonServers")},
    **{(key,): ("mcp", "excluded") for key in ("excludeMCPServers", "disabledMcpjsonServers")},
    ("mcpServerCommand",): ("mcp", "serverCommand"),
    **{
        (*parent, old): ("tools", new)
        for parent in ((), ("tools",))
        for old, new in (
            ("coreTools", "core"),
            ("excludeTools", "exclude"),
            ("allowedTools", "allowed"),
        )
    },
}

# Naming a tool or a server in these also lets it run without confirmation.
APPROVING: tuple[Pointer, ...] = (("mcp", "allowed"), ("tools", "allowed"), ("tools", "core"))
