"""A server's own `includeTools` and `excludeTools`."""

from typing import Any

from mcpbudget.core.secrets import is_masked_name, may_be_masked_as
from mcpbudget.core.values import as_list, strings
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.variables import part_of


class Filters:
    """Decides which of a server's tools pass its two lists."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._exclude_setting = server.config.get("excludeTools")
        self._excluded_names = set(strings(self._exclude_setting))
        self._not_included = Reason(
            "includeTools", "not in includeTools", server.locate("includeTools")
        )
        self.included: list[str] | None = None  # None if the server has no includeTools
        self._admitted_names: set[str] = set()
        include_setting = server.config.get("includeTools")
        if truthy(include_setting):
            entries = _leading_strings(include_setting)
            # An entry may carry arguments, as in "search(query)".
            names = [part_of(entry, entry.partition("(")[0]) for entry in entries]
            self.included = list(dict.fromkeys(names))
            self._admitted_names = {*entries, *names}

    def reason(self, name: str) -> Reason | None:
        """Why the tool is left out, or None if it passes."""
        if is_masked_name(name):
            name = self._unmasked(name)
        if self._is_excluded(name):
            return Reason("excludeTools", "excludeTools", self._server.locate("excludeTools", name))
        if self.included is not None and name not in self._admitted_names:
            return self._not_included
        return None

    def _unmasked(self, masked: str) -> str:
        """The name in the lists that a masked one stands for, or else one that is in neither."""
        for name in (*self._excluded_names, *self._admitted_names):
            if may_be_masked_as(name, masked):
                return name
        return "\0"

    def _is_excluded(self, name: str) -> bool:
        if isinstance(self._exclude_setting, list):
            return name in self._excluded_names
        if isinstance(self._exclude_setting, str):
            return name in self._exclude_setting  # Any part of the string counts.
        return truthy(self._exclude_setting)


def _leading_strings(include_setting: Any) -> list[str]:
    """Gemini CLI gives up on a tool when it meets an entry that is not text."""
    entries = []
    for entry in as_list(include_setting):
        if not isinstance(entry, str):
            break
        entries.append(entry)
    return entries
