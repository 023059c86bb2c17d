"""Finding and reading profiles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from mcpbudget.config import is_profile
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, Source, display_path, encode, whole_file
from mcpbudget.core.storage import digest
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini import keys
from mcpbudget.profiles.active import NAME_PATTERN
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.schema import Pointer
from mcpbudget.syntax.toml import TomlFile


@dataclass(frozen=True)
class Selection:
    """One server's table in a TOML profile. An empty table keeps the server as it is configured."""

    include: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    read_only: bool = False
    optional: bool = False  # the server may be absent or off

    @property
    def is_as_configured(self) -> bool:
        return self.include is None and not self.exclude and not self.read_only

    @property
    def values(self) -> dict[str, Any]:
        """The keys that have to be written."""
        defaults = Selection()
        keys = ("optional", "read_only", "include", "exclude")
        return {
            key: getattr(self, key) for key in keys if getattr(self, key) != getattr(defaults, key)
        }


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A TOML profile chooses among the configured tools. A JSON profile brings its own servers."""

    name: str
    file: TomlFile | jsonc.Document
    parents: tuple[TomlFile, ...] = ()  # the files that it extends, nearest first
    description: str = ""
    budget: int | None = None
    max_tokens: int | None = None
    servers: dict[str, Selection] = field(default_factory=dict)
    written_names: dict[str, str] = field(default_factory=dict)  # where `servers` has the user's

    @property
    def path(self) -> Path:
        return self.file.source.path

    @property
    def is_json(self) -> bool:
        return isinstance(self.file, jsonc.Document)

    @property
    def values(self) -> dict[str, Any]:
        """What it keeps and its limits, as one TOML file without `extends` would hold them."""
        tables = {name: table.values for name, table in self.servers.items()}
        limits = {"budget": self.budget, "max_tokens": self.max_tokens}
        return {**_set_values(limits), "servers": tables}

    def with_server_names(self, names: Mapping[str, str]) -> "Profile":
        """With the user's names for its servers. A table under the user's name stays as it is."""
        written = {
            names[name]: name
            for name in self.servers
            if name in names and names[name] not in self.servers
        }
        own = {name: own_name for own_name, name in written.items()}
        servers = {own.get(name, name): table for name, table in self.servers.items()}
        return replace(self, servers=servers, written_names=written)

    def written_name(self, server: str) -> str:
        return self.written_names.get(server, server)

    def keeping(self, tools: Mapping[str, list[str] | None]) -> "Profile":
        """A TOML profile like this one that names just these tools."""
        return recorded_profile(self.path, {**self.values, "servers": tables_of(tools)})

    @property
    def digest(self) -> str:
        """A hash that shows edits. A TOML profile's comments and description do not count."""
        if isinstance(self.file, jsonc.Document):
            return digest(encode(self.file.source.text))
        contents = [{**file.values, "description": ""} for file in (self.file, *self.parents)]
        if self.written_names:
            contents.append(self.written_names)
        if len(contents) > 1:
            return digest(contents)
        return digest(contents[0])

    def locate(self, server: str, key: str | None = None, item: str | None = None) -> Location:
        """The place of a server in the profile, of one of its keys, or of an item in that key."""
        if isinstance(self.file, jsonc.Document):
            return self.file.locate((keys.SERVERS, server))
        server = self.written_name(server)
        pointer: Pointer = ("servers", server, key) if key else ("servers", server)
        files = (self.file, *self.parents)
        holder = next((own for own in files if server in own.values.get("servers", {})), self.file)
        return holder.locate_text(pointer, item) if item else holder.locate(pointer)

    def locate_budget(self) -> Location:
        """The line that sets the budget, or else the start of the profile."""
        for file in (self.file, *self.parents):
            if isinstance(file, TomlFile) and "budget" in file.values:
                return file.locate(("budget",))
        return self.file.locate(("budget",))


def recorded_profile(path: Path, values: Mapping[str, Any]) -> Profile:
    """A profile that is known by its values alone."""
    file = TomlFile(Source(path, ""))
    file.values = _set_values(values)
    file.validate("profile")
    return _merged_profile([file])


def tables_of(tools: Mapping[str, list[str] | None]) -> dict[str, Any]:
    """The tables that keep these tools of each server. None keeps a server as it is configured."""
    return {
        server: {} if names is None else {"include": [escape_glob(name) for name in names]}
        for server, names in tools.items()
    }


def _set_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        fix = "use letters, digits, dashes, dots and underscores, with no folder"
        raise UserError(f'"{name}" cannot be the name of a profile', fix)


def profile_paths(files: Files, folders: Sequence[Path]) -> dict[str, Path]:
    """Each profile's file, sorted by name. The first folder wins, and in a folder TOML wins."""
    paths: dict[str, Path] = {}
    for folder in folders:
        for path in sorted(files.children(folder), key=lambda path: path.suffix != ".toml"):
            if re.fullmatch(NAME_PATTERN, path.stem) and is_profile(files, path):
                paths.setdefault(path.stem, path)
    return dict(sorted(paths.items()))


class ProfileFolders:
    """Loads any number of profiles, with the user's `names` for servers. It lists folders once."""

    def __init__(
        self, files: Files, folders: Sequence[Path], names: Mapping[str, str] | None = None
    ) -> None:
        self.files = files
        self.folders = folders
        self._names = names or {}
        # Each profile's file, in the folders from the one at `start` on.
        self._paths_from = cache(lambda start: profile_paths(files, folders[start:]))
        self.paths = self._paths_from(0)

    def load(self, name: str) -> Profile:
        check_name(name)
        paths = self.paths
        source = self.files.source(paths[name]) if name in paths else None
        if source:
            return self.parse(source)
        other = self.folders[0] / f"{name}.json"
        if self.files.exists(other):
            fix = "a JSON profile is a Gemini settings file, with mcpServers"
            raise UserError("this file is not a profile", fix, whole_file(other))
        message = f'there is no profile "{name}" in {display_path(self.folders[0])}'
        fix = f"the profiles are {listing(paths, 9)}" if paths else "`mcpbudget init` writes one"
        raise UserError(message, did_you_mean(name, paths.keys() - {name}, fix))

    def parse(self, source: Source) -> Profile:
        if source.path.suffix != ".json":
            return _merged_profile(self._with_parents(source)).with_server_names(self._names)
        document = jsonc.parse(source, any_encoding=True)
        if not isinstance(document.root.value, dict):
            fix = "make it a Gemini settings file, with mcpServers"
            raise UserError("the profile does not hold an object", fix, whole_file(source.path))
        return Profile(name=source.path.stem, file=document)

    def _with_parents(self, source: Source) -> list[TomlFile]:
        """A TOML profile's file, then the one that it extends, and so on."""
        chain: dict[Path, TomlFile] = {}
        while source.path not in chain:
            file = chain[source.path] = TomlFile(source)
            file.validate("profile")
            if "extends" not in file.values:
                return list(chain.values())
            source = self._parent_of(file)
        names = " extends ".join(path.stem for path in (*chain, source.path))
        message = f"the profiles extend each other in a circle: {names}"
        raise UserError(message, "remove one extends", file.locate(("extends",)))

    def _parent_of(self, child: TomlFile) -> Source:
        """The search starts in the child's folder, so a project cannot change a user's profile."""
        name = child.values["extends"]
        path = child.source.path
        paths = self._paths_from(self.folders.index(path.parent) + (name == path.stem))
        source = self.files.source(paths[name]) if name in paths else None
        place = child.locate(("extends",))
        if source is None:
            message = f'there is no profile "{name}" for {path.stem} to extend'
            fix = "name a profile in the same folder or, unless you use --isolated, in your own"
            if name == path.stem:
                message = f'{name} cannot extend itself, and there is no other profile "{name}"'
            fix = did_you_mean(name, paths.keys() - {name, path.stem}, fix)
            raise UserError(message, fix, place)
        if source.path.suffix == ".json":
            message = f"{name} is a JSON profile, which cannot be extended"
            raise UserError(message, "extend a TOML profile, or name the servers here", place)
        return source


def _merged_profile(chain: list[TomlFile]) -> Profile:
    """A child's value, or its table for a server, replaces the parent's."""
    values: dict[str, Any] = {}
    tables: dict[str, Any] = {}
    for file in reversed(chain):
        values.update(file.values)
        tables.update(file.values.get("servers", {}))
    own, *parents = chain
    return Profile(
        name=own.source.path.stem,
        file=own,
        parents=tuple(parents),
        description=values.get("description", ""),
        # JSON Schema accepts 40.0 as an integer.
        budget=int(values["budget"]) if "budget" in values else None,
        max_tokens=int(values["max_tokens"]) if "max_tokens" in values else None,
        servers={name: Selection(**table) for name, table in tables.items()},
    )


def escape_glob(name: str) -> str:
    """Unescaped, a name such as `get*` would match other tools once the server dropped it."""
    return re.sub(r"[*?[]", r"[\g<0>]", name)
