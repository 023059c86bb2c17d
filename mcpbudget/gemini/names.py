"""The name under which a tool is sent."""

import re
from collections.abc import Container

MAX_LENGTH = 63
KEPT_AT_EACH_END = 30
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_.:-]")


def full_name(server: str, tool: str) -> str:
    """The sent name before it is cut."""
    name = f"{server}_{tool}"
    if not name.startswith("mcp_"):
        name = f"mcp_{name}"
    # JavaScript replaces each UTF-16 unit, and a character such as an emoji has two.
    return _FORBIDDEN.sub(lambda found: "__" if ord(found[0]) > 0xFFFF else "_", name)


def sent_name(server: str, tool: str) -> str:
    """The name that the model sees. A long one loses its middle."""
    name = full_name(server, tool)
    if len(name) <= MAX_LENGTH:
        return name
    return f"{name[:KEPT_AT_EACH_END]}...{name[-KEPT_AT_EACH_END:]}"


def bare_name(server: str, sent: str) -> str:
    """The second name that `tools.exclude` matches: the sent name without the server's prefix.

    If the prefix was lost when the name was cut, Gemini CLI adds it instead.
    """
    prefix = sent_name(server, "")
    if sent.startswith(prefix):
        return sent.removeprefix(prefix)
    return prefix + sent


def owner_of(sent: str, servers: Container[str]) -> str | None:
    """If the servers a and a_b both exist, `mcp_a_b_c` is taken to be a tool of a_b."""
    name = sent.removeprefix("mcp_") if sent.startswith("mcp_") else ""
    while "_" in name:
        name, _, _ = name.rpartition("_")
        if name in servers:
            return name
    return None
