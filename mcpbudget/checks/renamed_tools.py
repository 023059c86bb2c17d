"""Finds the tools that a server has renamed, and gives the profiles their new names."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import is_masked_name
from mcpbudget.core.source import Source, display_path
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.profiles.load import escape_glob
from mcpbudget.profiles.selection import is_glob
from mcpbudget.syntax.toml import TomlFile


class Rename(NamedTuple):
    server: str  # as the profile names it
    key: str  # include or exclude
    old: str
    new: str

    def summary(self, path: Path) -> str:
        return f'replace "{self.old}" with {self.new} in {display_path(path)}'


class Successors:
    """A server's tools, for looking up what an old name has become."""

    def __init__(self, server: ServerOutcome) -> None:
        self.is_personal = server.configured.origin != "project"
        self._offered = dict.fromkeys(tool.name for tool in server.tools)
        self._names = ToolNames(self._offered)

    def of(self, name: str) -> str | None:
        """None unless the name is gone, and just one tool can be meant by it."""
        if name in self._offered or is_glob(name):
            return None
        meant = self._names.meant_by(name)
        if len(meant) != 1 or is_masked_name(meant[0]):
            return None
        return meant[0]


def renames_in_profile(source: Source, servers: dict[str, Successors]) -> Iterator[Rename]:
    try:
        file = TomlFile(source)
        file.validate("profile")
    except UserError:
        return  # `check --all-profiles` reports it
    for server, table in file.values.get("servers", {}).items():
        for key in ("include", "exclude") if server in servers else ():
            for old in dict.fromkeys(table.get(key, ())):
                new = servers[server].of(old)
                if new:
                    yield Rename(server, key, old, new)


def with_renames(source: Source, renames: list[Rename]) -> bytes:
    """Each name is replaced where it stands, so that it keeps its comment."""
    try:
        document = tomlkit.parse(source.text)
        for rename in renames:
            names = document.get("servers", {})[rename.server][rename.key]
            new = escape_glob(rename.new)
            while rename.old in names:
                if new in names:
                    names.remove(rename.old)
                else:
                    names[names.index(rename.old)] = new
    except TOMLKitError as error:
        raise UserError("the profile's layout cannot be kept", "rename it by hand") from error
    return document.as_string().encode(source.encoding, "surrogateescape")
