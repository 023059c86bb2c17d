"""What SERVER, SERVER/TOOL or TOOL stands for in a flag, and how that changes a profile."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.servers import Server
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.load import Profile, Selection, escape_glob
from mcpbudget.profiles.selection import choose, is_glob

_SEARCH_ADVICE = "`mcpbudget tools --search TEXT` finds a tool by what it does"


class ToolId(NamedTuple):
    server: str
    name: str

    def __str__(self) -> str:
        return f"{self.server}/{self.name}"


@dataclass(kw_only=True)
class Changes:
    """What an edit asks for. Whole servers are changed first, and a dropped tool stays dropped."""

    added_servers: list[str] = field(default_factory=list)
    dropped_servers: list[str] = field(default_factory=list)
    added_tools: list[ToolId] = field(default_factory=list)
    dropped_tools: list[ToolId] = field(default_factory=list)

    @property
    def servers(self) -> list[str]:
        """Every server that is concerned, once."""
        names = [*self.added_servers, *self.dropped_servers]
        names += [tool.server for tool in (*self.added_tools, *self.dropped_tools)]
        return list(dict.fromkeys(names))

    def then(self, later: "Changes") -> "Changes":
        """Both, where the later ones have the last word."""
        servers = {*later.added_servers, *later.dropped_servers}
        tools = {*later.added_tools, *later.dropped_tools}
        tools.update(t for t in (*self.added_tools, *self.dropped_tools) if t.server in servers)
        return Changes(
            **{
                key: [item for item in items if item not in servers | tools] + getattr(later, key)
                for key, items in vars(self).items()
            }
        )

    @classmethod
    def stored(cls, record: Mapping[str, Any]) -> "Changes":
        values = record.get("changes", {})
        return cls(
            added_servers=values.get("added_servers", []),
            dropped_servers=values.get("dropped_servers", []),
            added_tools=[ToolId(*pair) for pair in values.get("added_tools", [])],
            dropped_tools=[ToolId(*pair) for pair in values.get("dropped_tools", [])],
        )

    def __str__(self) -> str:
        """What follows a profile's name."""
        added = listing(map(str, (*self.added_servers, *self.added_tools)), 6)
        dropped = listing(map(str, (*self.dropped_servers, *self.dropped_tools)), 6)
        return (added and f" with {added}") + (dropped and f" without {dropped}")


def obstacle(server: ServerOutcome, tool: ToolOutcome) -> str | None:
    """Why no profile can name this tool."""
    if tool.concealed:
        return "its name holds a secret, which is never copied"
    return _setting_against(server, tool)


def _setting_against(server: ServerOutcome, tool: ToolOutcome) -> str | None:
    if tool.reason is None or narrowing.is_mode_or_collision(tool.reason):
        return None
    if narrowing.can_widen(server, tool.reason):
        return None
    return tool.reason.text


def _kept_names(
    profile: Profile, base: Prediction, server_name: str, selection: Selection | None
) -> list[str]:
    """The known tools that a table keeps, without those that the settings forbid."""
    server = base.by_name.get(server_name)
    if selection is None or server is None or server.status == "off":
        return []
    names = choose(replace(profile, servers={server_name: selection}), base).chosen[server_name]
    if names is None:
        return narrowing.names_passing_filters(server)
    forbidden = {tool.name for tool in server.tools if _setting_against(server, tool)}
    return [name for name in names if name not in forbidden]


def kept_tools(profile: Profile, base: Prediction) -> list[ToolId]:
    return [
        ToolId(server, name)
        for server, selection in profile.servers.items()
        for name in _kept_names(profile, base, server, selection)
    ]


def gone_tools(profile: Profile, base: Prediction) -> list[ToolId]:
    """The tools that the profile names in full, and that their server no longer offers."""
    known = {server.name for server in base.having("loaded") if server.has_whole_catalog}
    offered = {ToolId(tool.server, tool.name) for tool in base.tools}
    written = dict.fromkeys(_written_tools(profile))
    return [tool for tool in written if tool.server in known and tool not in offered]


def changed_tables(
    profile: Profile, base: Prediction, changes: Changes, optional: Collection[str]
) -> dict[str, Selection]:
    """The profile's tables after the changes. A new one is optional for the `optional` servers."""
    tables = dict(profile.servers)
    for server in changes.servers:
        editor = TableEditor(
            profile=profile, base=base, server=server, is_optional=server in optional
        )
        table = editor.changed(changes)
        if table is None:
            tables.pop(server, None)
        else:
            tables[server] = table
    return tables


@dataclass(frozen=True, kw_only=True)
class TableEditor:
    """Changes one server's table as little as it can. None stands for no table."""

    profile: Profile
    base: Prediction
    server: str
    is_optional: bool  # for a new table

    def changed(self, changes: Changes) -> Selection | None:
        table = self.profile.servers.get(self.server)
        added = [tool.name for tool in changes.added_tools if tool.server == self.server]
        dropped = [tool.name for tool in changes.dropped_tools if tool.server == self.server]
        if self.server in changes.dropped_servers:
            table = None
        if self.server in changes.added_servers:
            if table is None or not self._kept(table):
                table = self._new_table(include=None)
            else:
                added = [*self._kept(Selection()), *added]
        added = [name for name in dict.fromkeys(added) if name not in dropped]
        if added:
            table = self._with(table or self._new_table(include=[]), added)
        if table and dropped:
            table = self._without(table, dropped)
        if table is None and self.server in self.profile.servers and self._is_inherited():
            # Without a table here, the parent's would count.
            return self._new_table(include=[])
        return table

    def _new_table(self, include: list[str] | None) -> Selection:
        old = self.profile.servers.get(self.server)
        return Selection(include=include, optional=old.optional if old else self.is_optional)

    def _with(self, table: Selection, names: list[str]) -> Selection:
        wanted = list(dict.fromkeys([*self._kept(table), *names]))
        table = replace(table, exclude=_without_names(table.exclude, names))
        if table.include is not None:
            matched = set(self._kept(Selection(include=table.include)))
            missing = [escape_glob(name) for name in names if name not in matched]
            table = replace(table, include=[*table.include, *missing])
        if set(self._kept(table)) == set(wanted):
            return table
        return _by_name(table, wanted)

    def _without(self, table: Selection, names: list[str]) -> Selection | None:
        changed = table
        if table.include is not None:
            changed = replace(table, include=_without_names(table.include, names))
        kept = self._kept(changed)
        dropped = set(names)
        still_kept = [escape_glob(name) for name in kept if name in dropped]
        changed = replace(changed, exclude=[*changed.exclude, *still_kept])
        if changed == table:
            return table
        is_emptied = changed.include == [] or (self._has_catalog() and not self._kept(changed))
        return None if is_emptied else changed

    def _kept(self, table: Selection) -> list[str]:
        return _kept_names(self.profile, self.base, self.server, table)

    def _has_catalog(self) -> bool:
        server = self.base.by_name.get(self.server)
        return server is not None and server.status == "loaded"

    def _is_inherited(self) -> bool:
        name = self.profile.written_name(self.server)
        return any(name in file.values.get("servers", {}) for file in self.profile.parents)


def _by_name(table: Selection, wanted: list[str]) -> Selection:
    """Lists every tool, where `read_only` or a glob in `exclude` keeps a wanted one out.

    Only lifting that rule would let in other tools too, now or once the server adds them.
    """
    entries = [escape_glob(name) for name in wanted]
    include = [entry for entry in table.include or [] if entry in entries]
    exclude = [
        pattern
        for pattern in table.exclude
        if not any(fnmatchcase(name, pattern) for name in wanted)
    ]
    include = list(dict.fromkeys([*include, *entries]))
    return Selection(include=include, exclude=exclude, optional=table.optional)


def _without_names(patterns: list[str], names: list[str]) -> list[str]:
    spellings = {*names, *map(escape_glob, names)}
    return [pattern for pattern in patterns if pattern not in spellings]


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
    addable = {
        ToolId(server.name, tool.name)
        for server in base.servers
        for tool in server.tools
        if not obstacle(server, tool)
    }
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
            server, _ = _split_item(item, base.by_name)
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
        server, pattern = _split_item(item, self._servers)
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
        server, name = _split_item(item, self._servers)
        lead = f"{self._flag} {item}"
        if server is None and "/" in item:
            typed = item.partition("/")[0]
            fix = did_you_mean(typed, self._servers, "`mcpbudget check` lists the servers")
            return UserError(f'{lead}: there is no server "{typed}"', fix)
        unknown = [
            outcome.name
            for outcome in self._base.having("unknown", "bounded", "failed")
            if server in (None, outcome.name)
        ]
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
    return [
        ToolId(server, pattern)
        for server, selection in profile.servers.items()
        for pattern in selection.include or []
        if not is_glob(pattern)
    ]


def _split_item(item: str, servers: Iterable[str]) -> tuple[str | None, str]:
    """The server and the tool of SERVER/TOOL. Either name may hold a slash itself.

    If the item starts with none of the servers, all of it counts as the tool.
    """
    for server in sorted(servers, key=len, reverse=True):
        if item.startswith(f"{server}/"):
            return server, item.removeprefix(f"{server}/")
    return None, item
