"""The name under which a tool is sent."""

import re

MAX_LENGTH = 63
_KEPT = 30
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_.:-]")


def full_name(server: str, tool: str) -> str:
    """The sent name before it is cut."""
    name = f"{server}_{tool}"
    name = name if name.startswith("mcp_") else f"mcp_{name}"
    return _FORBIDDEN.sub(lambda match: "__" if ord(match[0]) > 0xFFFF else "_", name)


def sent_name(server: str, tool: str) -> str:
    name = full_name(server, tool)
    return name if len(name) <= MAX_LENGTH else f"{name[:_KEPT]}...{name[-_KEPT:]}"


def bare_name(server: str, sent: str) -> str:
    """The second name that `tools.exclude` matches."""
    prefix = sent_name(server, "")
    return sent.removeprefix(prefix) if sent.startswith(prefix) else prefix + sent
