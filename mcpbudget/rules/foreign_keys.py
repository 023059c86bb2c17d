"""Keys that people write for other clients or older releases, and what Gemini CLI calls them."""

from mcpbudget.syntax.schema import Pointer

# Keys in a server's entry, each with the key that Gemini CLI reads instead.
IN_SERVER = {
    "enabledTools": "includeTools",
    "enabled_tools": "includeTools",
    "allowedTools": "includeTools",
    "allowed_tools": "includeTools",
    "tools": "includeTools",
    "disabledTools": "excludeTools",
    "disabled_tools": "excludeTools",
    "blockedTools": "excludeTools",
    "deniedTools": "excludeTools",
    "serverUrl": "url",
    "baseUrl": "url",
    "uri": "url",
    "endpoint": "url",
    "transport": "type",
    "transportType": "type",
    "environment": "env",
    "http_headers": "headers",
    "workingDirectory": "cwd",
    "working_directory": "cwd",
    "workingDir": "cwd",
    "arguments": "args",
    "cmd": "command",
    "envs": "env",
}
# The keys by which a server's entry is recognised, whichever client it was written for.
TRANSPORT_KEYS = ("command", "url", "httpUrl", "serverUrl")
MILLISECONDS_PER_UNIT = {
    "startup_timeout_sec": 1000,
    "tool_timeout_sec": 1000,
    "timeout_sec": 1000,
    "timeout_seconds": 1000,
    "timeoutSeconds": 1000,
    "startup_timeout_ms": 1,
    "timeout_ms": 1,
    "timeoutMs": 1,
}
# Keys with which other clients note where an entry came from.
BOOKKEEPING_KEYS = ("source", "gallery")
APPROVAL_KEYS = ("alwaysAllow", "autoApprove")
# Keys that switch a server on or off in other clients, each with the value that means off.
SWITCH_KEYS = {"disabled": True, "enabled": False, "isActive": False}

# Settings outside a server's entry, each with the setting that Gemini CLI reads instead.
ELSEWHERE: dict[Pointer, Pointer] = {
    ("servers",): ("mcpServers",),
    ("mcp_servers",): ("mcpServers",),
    ("context_servers",): ("mcpServers",),
    ("mcp", "servers"): ("mcpServers",),
    ("mcp", "mcpServers"): ("mcpServers",),
    ("allowMCPServers",): ("mcp", "allowed"),
    ("enabledMcpjsonServers",): ("mcp", "allowed"),
    ("excludeMCPServers",): ("mcp", "excluded"),
    ("disabledMcpjsonServers",): ("mcp", "excluded"),
    ("mcpServerCommand",): ("mcp", "serverCommand"),
    ("coreTools",): ("tools", "core"),
    ("excludeTools",): ("tools", "exclude"),
    ("allowedTools",): ("tools", "allowed"),
    ("tools", "coreTools"): ("tools", "core"),
    ("tools", "excludeTools"): ("tools", "exclude"),
    ("tools", "allowedTools"): ("tools", "allowed"),
}

# Naming a tool or a server in these also lets it run without confirmation.
APPROVING: tuple[Pointer, ...] = (("mcp", "allowed"), ("tools", "allowed"), ("tools", "core"))
