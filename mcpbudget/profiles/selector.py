"""What SERVER, SERVER/TOOL or TOOL stands for, in any flag that adds or drops tools."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.servers import Server
from mcpbudget.profiles.changes import Changes, ToolId, kept_tools, obstacle
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selection import is_glob

_SEARCH_ADVICE = "`mcpbudget tools --search TEXT` finds a tool by what it does"


def changes_for(
    profile: Profile,
    base: Prediction,
    added: Sequence[str],
    dropped: Sequence[str],
    flags: tuple[str, str] = ("--add", "--drop"),
) -> Changes:
    """Each item is SERVER, SERVER/TOOL or TOOL, where TOOL may be a glob."""
    add, drop = flags
    changes = Changes()
    offered = [ToolId(tool.server, tool.name) for tool in base.tools]
    addable = _addable(base)
    for item in added:
        if item in base.by_name:
            _require_on(base, item, f"{add} {item}")
            changes.added_servers.append(item)
            continue
        found = _Finder(add, base, list(base.by_name), offered).find(item, addable)
        changes.added_tools += _only_addable(base, found, addable, f"{add} {item}")

    # What the profile names can be dropped even if its server, or the tool, is gone.
    written = _written_tools(profile)
    servers = [*base.by_name, *profile.servers]
    finder = _Finder(drop, base, servers, [*offered, *written])
    kept = {*kept_tools(profile, base), *written, *changes.added_tools}
    for item in dropped:
        if item in servers:
            changes.dropped_servers.append(item)
        else:
            changes.dropped_tools += finder.find(item, kept)
    return changes


def servers_meant(
    profile: Profile, base: Prediction, added: Sequence[str], dropped: Sequence[str]
) -> list[Server]:
    """The servers without a catalog among whose tools the items have to be looked for."""
    names: set[str] = set()
    for items, candidates in ((added, base.by_name), (dropped, profile.servers)):
        for item in items:
            server, _ = split_item(item, base.by_name)
            if item not in base.by_name:
                names.update([server] if server else candidates)
    unknown = base.having("unknown", "bounded", "failed")
    return [server.configured for server in unknown if server.name in names]


class _Finder:
    """Looks up the tools that one value of a flag names."""

    def __init__(
        self, flag: str, base: Prediction, servers: list[str], tools: list[ToolId]
    ) -> None:
        self._flag = flag
        self._base = base
        self._servers = list(dict.fromkeys(servers))
        self._tools = list(dict.fromkeys(tools))

    def find(self, item: str, preferred: set[ToolId]) -> list[ToolId]:
        """Where several servers have the name, only the `preferred` tools compete."""
        server, pattern = split_item(item, self._servers)
        tools = [tool for tool in self._tools if server in (None, tool.server)]
        found = [tool for tool in tools if tool.name == pattern]
        if not found:
            found = [tool for tool in tools if sent_name(tool.server, tool.name) == pattern]
        if not found and is_glob(pattern):
            found = [tool for tool in tools if fnmatchcase(tool.name, pattern)]
        if not found:
            raise self._not_found(item, tools)
        found = [tool for tool in found if tool in preferred] or found
        if len({tool.server for tool in found}) > 1:
            candidates = listing([str(tool) for tool in found], 20)
            message = f"{self._flag} {item}: several servers have such a tool: {candidates}"
            raise UserError(message, "write it as SERVER/TOOL")
        return found

    def _not_found(self, item: str, tools: list[ToolId]) -> UserError:
        server, name = split_item(item, self._servers)
        lead = f"{self._flag} {item}"
        if server is None and "/" in item:
            typed = item.partition("/")[0]
            fix = did_you_mean(typed, self._servers, "`mcpbudget check` lists the servers")
            return UserError(f'{lead}: there is no server "{typed}"', fix)
        unknown = []
        for outcome in self._base.having("unknown", "bounded", "failed"):
            if server in (None, outcome.name):
                unknown.append(outcome.name)
        if server in self._base.by_name:
            _require_on(self._base, str(server), lead)
        if server and unknown:
            return UserError(f"{lead}: the tools of {server} are not known", "add --probe")
        meant = ToolNames(tool.name for tool in tools).meant_by(name)
        proposals = [f'"{tool}"' for tool in tools if tool.name in meant]
        fix = _SEARCH_ADVICE
        if proposals:
            fix = f"did you mean {' or '.join(proposals[:3])}?"
        elif unknown:
            fix = f"add --probe, since the tools of {listing(unknown)} are not known"
        if server:
            return UserError(f'{lead}: {server} has no tool "{name}"', fix)
        fix = did_you_mean(name, self._servers, fix)
        return UserError(f'{lead}: there is no server or tool "{name}"', fix)


def _addable(base: Prediction) -> set[ToolId]:
    tools = set()
    for server in base.servers:
        for tool in server.tools:
            if not obstacle(server, tool):
                tools.add(ToolId(server.name, tool.name))
    return tools


def _only_addable(
    base: Prediction, found: list[ToolId], addable: set[ToolId], lead: str
) -> list[ToolId]:
    """A glob passes over the tools that cannot load, unless it matches no others."""
    usable = [tool for tool in found if tool in addable]
    if usable:
        return usable
    server = base.by_name[found[0].server]
    tool = next(tool for tool in server.tools if tool.name == found[0].name)
    message = f"{lead}: a profile cannot add this tool: {obstacle(server, tool)}"
    if tool.reason:
        raise Refusal(message, "change that setting", tool.reason.location)
    raise Refusal(message, f"add all of {server.name}, which keeps it as it is configured")


def _require_on(base: Prediction, server: str, lead: str) -> None:
    off = base.by_name[server].configured.off
    if off:
        raise Refusal(f"{lead}: {server} is off: {off.text}", "switch it on there", off.location)


def _written_tools(profile: Profile) -> list[ToolId]:
    tools = []
    for server, selection in profile.servers.items():
        for pattern in selection.include or []:
            if not is_glob(pattern):
                tools.append(ToolId(server, pattern))
    return tools


def split_item(item: str, servers: Iterable[str]) -> tuple[str | None, str]:
    """The server and the tool of SERVER/TOOL. Either name may hold a slash itself.

    If the item starts with none of the servers, all of it counts as the tool.
    """
    for server in sorted(servers, key=len, reverse=True):
        if item.startswith(f"{server}/"):
            return server, item.removeprefix(f"{server}/")
    return None, item
