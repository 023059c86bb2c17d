"""A server's own `includeTools` and `excludeTools`."""

from itertools import takewhile

from mcpbudget.core.values import strings
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server


class Filters:
    def __init__(self, server: Server) -> None:
        self._server = server
        include, self._exclude = map(server.config.get, ("includeTools", "excludeTools"))
        self._excluded = set(strings(self._exclude))
        self._not_included = Reason(
            "includeTools", "not in includeTools", server.locate("includeTools")
        )
        self.included: list[str] | None = None
        self._admitted: set[str] = set()
        if truthy(include):
            # Gemini CLI gives up on a tool when it meets an entry that is not text.
            listed = include if isinstance(include, list) else []
            entries = list(takewhile(lambda entry: isinstance(entry, str), listed))
            self.included = list(dict.fromkeys(entry.partition("(")[0] for entry in entries))
            self._admitted = {*entries, *self.included}

    def reason(self, name: str) -> Reason | None:
        if self._is_excluded(name):
            return Reason("excludeTools", "excludeTools", self._server.locate("excludeTools", name))
        if self.included is not None and name not in self._admitted:
            return self._not_included
        return None

    def _is_excluded(self, name: str) -> bool:
        if isinstance(self._exclude, list):
            return name in self._excluded
        if isinstance(self._exclude, str):
            return name in self._exclude
        return truthy(self._exclude)
