"""How a server's table changes when tools are added to a profile, or dropped from it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.load import Profile, Selection, escape_glob
from mcpbudget.profiles.selection import choose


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
        for tool in (*self.added_tools, *self.dropped_tools):
            names.append(tool.server)
        return list(dict.fromkeys(names))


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


def kept_names(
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
    tools = []
    for server, selection in profile.servers.items():
        for name in kept_names(profile, base, server, selection):
            tools.append(ToolId(server, name))
    return tools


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
        if old:
            return Selection(include=include, optional=old.optional)
        return Selection(include=include, optional=self.is_optional)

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
        if is_emptied:
            return None
        return changed

    def _kept(self, table: Selection) -> list[str]:
        return kept_names(self.profile, self.base, self.server, table)

    def _has_catalog(self) -> bool:
        server = self.base.by_name.get(self.server)
        return server is not None and server.status == "loaded"

    def _is_inherited(self) -> bool:
        return any(self.server in file.values.get("servers", {}) for file in self.profile.parents)


def _by_name(table: Selection, wanted: list[str]) -> Selection:
    """Lists every tool, where `read_only` or a glob in `exclude` keeps a wanted one out.

    Only lifting that rule would let in other tools too, now or once the server adds them.
    """
    entries = [escape_glob(name) for name in wanted]
    include = [entry for entry in table.include or [] if entry in entries]
    exclude = []
    for pattern in table.exclude:
        if not any(fnmatchcase(name, pattern) for name in wanted):
            exclude.append(pattern)
    include = list(dict.fromkeys([*include, *entries]))
    return Selection(include=include, exclude=exclude, optional=table.optional)


def _without_names(patterns: list[str], names: list[str]) -> list[str]:
    spellings = set(names)
    spellings.update(escape_glob(name) for name in names)
    return [pattern for pattern in patterns if pattern not in spellings]
