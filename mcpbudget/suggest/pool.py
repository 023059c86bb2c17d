"""The tools that a draft chooses among, after `--server` and `--without`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from mcpbudget.core.errors import UserError
from mcpbudget.core.words import did_you_mean
from mcpbudget.gemini.outcome import Prediction, ToolOutcome

_SEE_TOOLS = "`mcpbudget tools` lists what there is to choose from"


def pool(
    prediction: Prediction, servers: Sequence[str], without: Sequence[str]
) -> list[ToolOutcome]:
    """Only tools that load are in it, so a draft never undoes a filter."""
    known_servers = [server.name for server in prediction.servers]
    for name in servers:
        if name not in known_servers:
            fix = did_you_mean(name, known_servers, _SEE_TOOLS)
            raise UserError(f'--server: there is no server "{name}"', fix)
    for pattern in without:
        _require_match(pattern, prediction)

    tools = []
    for tool in prediction.loaded:
        if servers and tool.server not in servers:
            continue
        if not any(_matches(pattern, _names(tool)) for pattern in without):
            tools.append(tool)
    return tools


def _require_match(pattern: str, prediction: Prediction) -> None:
    """A typo would let in the very tool that was to stay out."""
    names = []
    for server in prediction.servers:
        names.append(server.name)
        for tool in server.tools:
            names += _names(tool)
    if not _matches(pattern, names):
        fix = did_you_mean(pattern, names, _SEE_TOOLS)
        raise UserError(f'--without: "{pattern}" matches no server and no known tool', fix)


def _names(tool: ToolOutcome) -> list[str]:
    return [tool.server, tool.name, f"{tool.server}/{tool.name}"]


def _matches(pattern: str, names: list[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
