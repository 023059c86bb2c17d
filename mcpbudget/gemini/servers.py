"""An MCP server as the settings and the extensions configure it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from mcpbudget.core.secrets import is_masked_name, may_be_masked_as
from mcpbudget.core.source import Location
from mcpbudget.core.values import as_list, strings
from mcpbudget.gemini.connection import Connection
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.javascript import truthy
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.settings import Layer, Settings, as_flag
from mcpbudget.gemini.variables import part_of
from mcpbudget.syntax.schema import Pointer


@dataclass(frozen=True, repr=False)
class Entry:
    """One file's definition of a server."""

    layer: Layer
    pointer: Pointer
    values: dict[str, Any]  # with variables expanded

    @property
    def written(self) -> Any:
        """The entry before variables are expanded."""
        return self.layer.document.value(self.pointer)

    @cached_property
    def item_indexes(self) -> dict[tuple[str, str | None], int]:
        """Where each string or null first is in the entry's lists, by the list's key and itself."""
        indexes: dict[tuple[str, str | None], int] = {}
        for key, value in self.values.items():
            for index, item in enumerate(as_list(value)):
                if item is None or isinstance(item, str):
                    indexes.setdefault((key, item), index)
        return indexes

    def locate(self, *pointer: str | int) -> Location:
        """The place of the entry, or of a value inside it."""
        return self.layer.document.locate((*self.pointer, *pointer))


class Server(NamedTuple):
    """A server, once every file that defines it has been taken into account."""

    name: str
    config: dict[str, Any]  # the values of its entries, merged
    entries: tuple[Entry, ...]  # those in force: one from settings, one from an extension, or both
    shadowed: tuple[Entry, ...] = ()  # those that a stronger entry replaced
    extension: Extension | None = None
    connection: Connection | None = None  # None if it has no command or URL
    off: Reason | None = None  # why Gemini CLI does not start it

    @property
    def origin(self) -> str:
        """The settings layer that defines it, or "extension"."""
        if self.extension:
            return "extension"
        return self.entries[0].layer.origin

    @property
    def location(self) -> Location:
        return self.entries[0].locate()

    @property
    def trusted(self) -> bool:
        """Whether `trust` approves its tools. An extension cannot trust its own server."""
        entry = self.entries[0]
        return entry.layer.origin != "extension" and as_flag(entry.values.get("trust"))

    @property
    def timeout_ms(self) -> float | None:
        try:
            return float(self.config["timeout"])
        except (KeyError, TypeError, ValueError, OverflowError):
            return None

    def locate(self, key: str, item: str | None = None) -> Location:
        """The place of `item` in the list under `key`, or else of the key, or of the server."""
        for entry in self.entries:
            if (key, item) in entry.item_indexes:
                return entry.locate(key, entry.item_indexes[key, item])
        for entry in self.entries:
            if key in entry.values:
                return entry.locate(key)
        return self.location


def comparable_name(name: str) -> str:
    """A server's name, for the places where Gemini CLI ignores case and surrounding spaces."""
    return name.strip().lower()


def allowed_servers(settings: Settings, launch: Launch) -> list[str]:
    """The names that are in every layer's `mcp.allowed`. An empty result allows every server."""
    if not launch.joins_lists:
        return list(settings.items("mcp", "allowed"))
    # The first list decides how the names are spelled, and the system's comes first.
    layers = sorted(settings.layers, key=lambda layer: layer.origin != "system")
    values = [layer.get(("mcp", "allowed")) for layer in layers]
    allowed, *others = [strings(value) for value in values if isinstance(value, list)] or [[]]
    for names in others:
        also_allowed = {comparable_name(name) for name in names}
        allowed = [name for name in allowed if comparable_name(name) in also_allowed]
    return allowed


class Agent(NamedTuple):
    name: str
    origin: str  # "project", "user" or "extension"
    location: Location
    tool_names: dict[str, Location] | None  # None for every tool of the main session
    servers: tuple[Server, ...]  # its own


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
            # Gemini CLI gives up on a tool when it meets an entry that is not text.
            entries = list(takewhile(lambda item: isinstance(item, str), as_list(include_setting)))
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
