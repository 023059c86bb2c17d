"""The names that the shell offers for servers and tools. Completing one starts nothing."""

from mcpbudget.core.errors import UserError
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.project import open_project


def complete_server(incomplete: str) -> list[str]:
    return _offered([server.name for server in _servers()], incomplete)


def complete_tool(incomplete: str) -> list[str]:
    """SERVER/TOOL. The servers come first, so that the list stays short."""
    servers = _servers()
    names = []
    for server in servers:
        if incomplete.startswith(f"{server.name}/"):
            names += [f"{server.name}/{tool.name}" for tool in server.tools]
    if names:
        return _offered(names, incomplete)
    matching = [server for server in servers if server.name.startswith(incomplete)]
    if len(matching) == 1 and matching[0].tools:
        return complete_tool(f"{matching[0].name}/")
    return _offered([f"{server.name}/" for server in matching], incomplete)


def complete_pattern(incomplete: str) -> list[str]:
    """A server's name, or a tool's own."""
    names = []
    for server in _servers():
        names.append(server.name)
        names += [tool.name for tool in server.tools]
    return _offered(list(dict.fromkeys(names)), incomplete)


def _servers() -> list[ServerOutcome]:
    try:
        return open_project().predict().servers
    except (UserError, OSError):
        return []


def _offered(names: list[str], incomplete: str) -> list[str]:
    """A shell may expand what it is given, so a name with a special character is left out."""
    offered = []
    for name in names:
        is_plain = all(character.isalnum() or character in "_-./@+" for character in name)
        if is_plain and name.startswith(incomplete):
            offered.append(name)
    return offered
