"""What the picker is given, which rows it lists, and which tools are ticked."""

from collections.abc import Callable
from dataclasses import dataclass

from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.editing import Edited, Opened
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selector import Changes, ToolId, gone_tools, kept_tools, obstacle
from mcpbudget.rules.finding import Budget
from mcpbudget.tools.search import ToolSearch

Row = ToolId | str  # a tool, or a server's name

_FEW_TOOLS = 15


class Ticks:
    """A server whose tools are not known has one tick, for all of them."""

    def __init__(self, profile: Profile, base: Prediction) -> None:
        self.base = base
        self.tools: dict[ToolId, ToolOutcome] = {}
        self.by_server: dict[str, list[ToolId]] = {}
        for server in base.servers:
            listed = {}
            if server.status != "off":
                listed = {ToolId(server.name, tool.name): tool for tool in server.tools}
            self.tools.update(listed)
            self.by_server[server.name] = list(listed)
        gone = gone_tools(profile, base)
        self.gone = set(gone)  # these have a row and a tick, but are not among `tools`
        for tool in reversed(gone):
            self.by_server[tool.server].insert(0, tool)
        self._whole_at_first = set()
        for name, selection in profile.servers.items():
            if not self.by_server.setdefault(name, []) and selection.include != []:
                self._whole_at_first.add(name)
        self._ticked_at_first = (self.tools.keys() & kept_tools(profile, base)) | self.gone
        self.ticked = set(self._ticked_at_first)
        self.whole = set(self._whole_at_first)
        self._cleared: set[str] = set()

    @property
    def tokens(self) -> int:
        return sum(self.tools[tool].tokens for tool in self.ticked - self.gone)

    @property
    def uncounted(self) -> list[str]:
        """The ticked servers that may load tools which are not known."""
        return [server.name for server in self.base.having("unknown") if server.name in self.whole]

    @property
    def is_changed(self) -> bool:
        return self.ticked != self._ticked_at_first or self.whole != self._whole_at_first

    def ticked_of(self, server: str) -> list[ToolId]:
        return [tool for tool in self.by_server[server] if tool in self.ticked]

    def offered_by(self, server: str) -> list[ToolId]:
        return [tool for tool in self.by_server[server] if tool not in self.gone]

    def obstacle(self, tool: ToolId) -> str | None:
        if tool in self.gone:
            return "it no longer exists"
        return obstacle(self.base.by_name[tool.server], self.tools[tool])

    def toggle_tool(self, tool: ToolId) -> bool:
        """False if the tool cannot be ticked."""
        if tool in self.ticked:
            self.ticked.remove(tool)
            return True
        if self.obstacle(tool) and tool not in self._ticked_at_first:
            return False
        self.ticked.add(tool)
        return True

    def toggle_server(self, server: str) -> bool:
        """Ticks the tools that the settings load, or clears the server if they all are ticked."""
        if not self.by_server[server]:
            return self._toggle_whole(server)
        names = narrowing.names_passing_filters(self.base.by_name[server])
        unticked = {ToolId(server, name) for name in names} - self.ticked
        missing = [tool for tool in unticked if not self.obstacle(tool)]
        if missing:
            self.ticked.update(missing)
            return True
        ticked = self.ticked_of(server)
        self.ticked.difference_update(ticked)
        self._cleared.add(server)
        return bool(ticked)

    def changes(self) -> Changes:
        changes = Changes(
            added_servers=sorted(self.whole - self._whole_at_first),
            dropped_servers=sorted(self._whole_at_first - self.whole),
        )
        for server, tools in self.by_server.items():
            now = self.ticked_of(server)
            at_first = self._ticked_at_first.intersection(tools)
            if set(now) == at_first:
                continue
            if server in self._cleared:
                # Whoever starts a server afresh wants a list of its tools, not of exceptions.
                changes.dropped_servers.append(server)
                changes.added_tools += now
                continue
            changes.added_tools += [tool for tool in now if tool not in at_first]
            changes.dropped_tools += sorted(at_first.difference(now))
        return changes

    def _toggle_whole(self, server: str) -> bool:
        if server in self.whole:
            self.whole.remove(server)
            return True
        if server not in self._whole_at_first:
            outcome = self.base.by_name.get(server)
            if outcome is None or outcome.status == "off":
                return False
        self.whole.add(server)
        return True


@dataclass(frozen=True, kw_only=True)
class PickerInput:
    opened: Opened
    budget: Budget
    save: Callable[[Changes], Edited]
    usage: Usage | None = None
    offers_switch: bool = False
    is_draft: bool = False  # it is unsaved work even before a tick changes


class Outline:
    def __init__(self, ticks: Ticks) -> None:
        self._ticks = ticks
        self._ids = {outcome: tool for tool, outcome in ticks.tools.items()}
        self._search = ToolSearch(list(self._ids))
        self.query = ""
        self.only_ticked = False
        self.unfolded: set[str] = set()
        if len(ticks.tools) <= _FEW_TOOLS or len(ticks.by_server) == 1:
            self.unfolded = set(ticks.by_server)
        self.unfolded.update(tool.server for tool in ticks.gone)
        # The profile's servers come first, and stay there while ticks change.
        self._servers = sorted(ticks.by_server, key=lambda server: not self._is_ticked(server))

    def rows(self) -> list[Row]:
        if self.query:
            found = [self._ids[tool] for tool in self._search.find(self.query)]
            gone = [tool for tool in self._ticks.gone if self.query.lower() in str(tool).lower()]
            return [*self._shown([*found, *sorted(gone)])]
        rows: list[Row] = []
        for server in self._servers:
            if self.only_ticked and not self._is_ticked(server):
                continue
            rows.append(server)
            if server in self.unfolded:
                rows += self._shown(self._ticks.by_server[server])
        return rows

    def toggle_only_ticked(self) -> None:
        self.only_ticked = not self.only_ticked
        if self.only_ticked:
            self.unfolded.update(tool.server for tool in self._ticks.ticked)

    def _shown(self, tools: list[ToolId]) -> list[ToolId]:
        if self.only_ticked:
            return [tool for tool in tools if tool in self._ticks.ticked]
        return tools

    def _is_ticked(self, server: str) -> bool:
        return server in self._ticks.whole or bool(self._ticks.ticked_of(server))
