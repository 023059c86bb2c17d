"""Which tools are ticked, and how that differs from the profile."""

from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.changes import Changes, ToolId, kept_tools, obstacle
from mcpbudget.profiles.load import Profile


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
        self._whole_at_first = set()
        for name, selection in profile.servers.items():
            if not self.by_server.setdefault(name, []) and selection.include != []:
                self._whole_at_first.add(name)
        self._ticked_at_first = self.tools.keys() & kept_tools(profile, base)
        self.ticked = set(self._ticked_at_first)
        self.whole = set(self._whole_at_first)
        self._cleared: set[str] = set()

    @property
    def tokens(self) -> int:
        return sum(self.tools[tool].tokens for tool in self.ticked)

    @property
    def uncounted(self) -> list[str]:
        """The ticked servers that may load tools which are not known."""
        return [server.name for server in self.base.having("unknown") if server.name in self.whole]

    @property
    def is_changed(self) -> bool:
        return self.ticked != self._ticked_at_first or self.whole != self._whole_at_first

    def ticked_of(self, server: str) -> list[ToolId]:
        return [tool for tool in self.by_server[server] if tool in self.ticked]

    def obstacle(self, tool: ToolId) -> str | None:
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
        missing = []
        for name in narrowing.names_passing_filters(self.base.by_name[server]):
            tool = ToolId(server, name)
            if tool not in self.ticked and not self.obstacle(tool):
                missing.append(tool)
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
