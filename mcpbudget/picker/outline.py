"""Which rows the list has: servers with their tools, or what a search finds."""

from mcpbudget.picker.ticks import Ticks
from mcpbudget.profiles.changes import ToolId
from mcpbudget.suggest.search import ToolSearch

Row = ToolId | str  # a tool, or a server's name

_FEW_TOOLS = 15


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
        # The profile's servers come first, and stay there while ticks change.
        self._servers = sorted(ticks.by_server, key=lambda server: not self._is_ticked(server))

    def rows(self) -> list[Row]:
        if self.query:
            found = [self._ids[tool] for tool in self._search.find(self.query)]
            return [*self._shown(found)]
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
