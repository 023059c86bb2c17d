"""Finding and reading profiles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Location, Source, display_path, encode, whole_file
from mcpbudget.core.storage import digest
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini import keys

_SUFFIXES = (".toml", ".json")  # in order of precedence


@dataclass(frozen=True)
class Selection:
    """One server's table in a TOML profile. An empty table keeps the server as it is configured."""

    include: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    read_only: bool = False


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A TOML profile chooses among the configured tools. A JSON profile brings its own servers."""

    name: str
    file: TomlFile | jsonc.Document
    description: str = ""
    budget: int | None = None
    max_tokens: int | None = None
    servers: dict[str, Selection] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.file.source.path

    @property
    def digest(self) -> str:
        """A hash that shows edits. A TOML profile's comments and description do not count."""
        if isinstance(self.file, TomlFile):
            return digest({**self.file.values, "description": ""})
        return digest(encode(self.file.source.text))

    def locate(self, server: str, key: str | None = None, item: str | None = None) -> Location:
        """The place of a server in the profile, of one of its keys, or of an item in that key."""
        if isinstance(self.file, jsonc.Document):
            return self.file.locate((keys.SERVERS, server))
        pointer: Pointer = ("servers", server)
        if key:
            pointer = (*pointer, key)
        if item:
            return self.file.locate_text(pointer, item)
        return self.file.locate(pointer)


def check_name(name: str) -> None:
    if not _is_valid_name(name):
        fix = "use letters, digits, dashes, dots and underscores, with no folder"
        raise UserError(f'"{name}" cannot be the name of a profile', fix)


def profile_paths(files: Files, folders: Sequence[Path]) -> dict[str, Path]:
    """Each profile's file, sorted by name. The first folder wins, and in a folder TOML wins."""
    paths: dict[str, Path] = {}
    for folder in folders:
        children = list(files.children(folder))
        for suffix in _SUFFIXES:
            for path in children:
                if path.suffix == suffix and _is_valid_name(path.stem):
                    paths.setdefault(path.stem, path)
    return dict(sorted(paths.items()))


def load_profile(files: Files, folders: Sequence[Path], name: str) -> Profile:
    check_name(name)
    paths = profile_paths(files, folders)
    if name in paths:
        source = files.source(paths[name])
        if source is not None:
            return parse_profile(source)
    message = f'there is no profile "{name}" in {display_path(folders[0])}'
    fix = "`mcpbudget init` writes one"
    if paths:
        fix = f"the profiles are {listing(paths, 9)}"
    raise UserError(message, did_you_mean(name, paths.keys() - {name}, fix))


def parse_profile(source: Source) -> Profile:
    if source.path.suffix == ".json":
        return _parse_json_profile(source)
    return _parse_toml_profile(source)


def _parse_json_profile(source: Source) -> Profile:
    document = jsonc.parse(source, any_encoding=True)
    if not isinstance(document.root.value, dict):
        fix = "make it a Gemini settings file, with mcpServers"
        raise UserError("the profile does not hold an object", fix, whole_file(source.path))
    return Profile(name=source.path.stem, file=document)


def _parse_toml_profile(source: Source) -> Profile:
    file = TomlFile(source)
    file.validate("profile")
    tables = file.values.get("servers", {})
    return Profile(
        name=source.path.stem,
        file=file,
        description=file.values.get("description", ""),
        budget=_whole_number(file.values.get("budget")),
        max_tokens=_whole_number(file.values.get("max_tokens")),
        servers={name: Selection(**table) for name, table in tables.items()},
    )


def _whole_number(value: float | None) -> int | None:
    """JSON Schema accepts 40.0 as an integer, so a valid profile may hold a float."""
    if value is None:
        return None
    return int(value)


def _is_valid_name(name: str) -> bool:
    return re.fullmatch(r"\w[\w.+-]{0,99}", name) is not None
