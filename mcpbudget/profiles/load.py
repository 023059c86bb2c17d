"""Finding and reading profiles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, Source, display_path, encode, whole_file
from mcpbudget.core.storage import digest
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.core.words import did_you_mean, listing

_SUFFIXES = (".toml", ".json")


@dataclass(frozen=True)
class Selection:
    include: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    read_only: bool = False


@dataclass(frozen=True)
class Profile:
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
        """Of what it means: a TOML profile's comments do not count."""
        if isinstance(self.file, TomlFile):
            return digest({**self.file.values, "description": ""})
        return digest(encode(self.file.source.text))

    def locate(self, server: str, key: str | None = None, item: str | None = None) -> Location:
        if isinstance(self.file, jsonc.Document):
            return self.file.locate(("mcpServers", server))
        pointer = ("servers", server, key) if key else ("servers", server)
        return self.file.locate_text(pointer, item) if item else self.file.locate(pointer)


def check_name(name: str) -> None:
    if not _is_name(name):
        fix = "use letters, digits, dashes, dots and underscores, with no folder"
        raise UserError(f'"{name}" cannot be the name of a profile', fix)


def profile_paths(files: Files, folders: Sequence[Path]) -> dict[str, Path]:
    """By name. The first folder wins, and in a folder TOML wins."""
    found: dict[str, Path] = {}
    for folder in folders:
        paths = [path for path in files.children(folder) if path.suffix in _SUFFIXES]
        for path in sorted(paths, key=lambda path: _SUFFIXES.index(path.suffix)):
            if _is_name(path.stem):
                found.setdefault(path.stem, path)
    return dict(sorted(found.items()))


def load_profile(files: Files, folders: Sequence[Path], name: str) -> Profile:
    check_name(name)
    paths = profile_paths(files, folders)
    if name not in paths or (source := files.source(paths[name])) is None:
        fix = f"the profiles are {listing(paths, 9)}" if paths else "`mcpbudget init` writes one"
        message = f'there is no profile "{name}" in {display_path(folders[0])}'
        raise UserError(message, did_you_mean(name, paths.keys() - {name}, fix))
    return parse_profile(source)


def parse_profile(source: Source) -> Profile:
    name = source.path.stem
    if source.path.suffix == ".json":
        document = jsonc.parse(source, any_encoding=True)
        if not isinstance(document.root.value, dict):
            fix = "make it a Gemini settings file, with mcpServers"
            raise UserError("the profile does not hold an object", fix, whole_file(source.path))
        return Profile(name, document)
    file = TomlFile(source)
    file.validate("profile")
    values = file.values
    servers = {key: Selection(**entry) for key, entry in values.get("servers", {}).items()}
    limits = (int(values[key]) if key in values else None for key in ("budget", "max_tokens"))
    return Profile(name, file, values.get("description", ""), next(limits), next(limits), servers)


def _is_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.+-]{0,99}", name))
