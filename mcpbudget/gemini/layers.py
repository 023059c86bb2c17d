"""The four settings files, and what they say together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcpbudget import jsonc
from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_object
from mcpbudget.gemini.places import Places, only_root_can_write
from mcpbudget.gemini.problems import Problem, fatal
from mcpbudget.gemini.variables import expand

SYSTEM_ORIGINS = ("system", "system-defaults")
_MISSING: Any = object()

# Other wrong types only cause a warning. These make Gemini CLI crash as it starts.
_CRASHES: tuple[tuple[Pointer, tuple[type, ...], str], ...] = (
    (("tools",), (type(None), list), "an object"),
    (("tools", "core"), (str, dict, int, float, bool), "a list"),
    (("tools", "allowed"), (dict, int, float, bool), "a list"),
    (("tools", "exclude"), (dict, int, float, bool), "a list"),
    (("mcp", "excluded"), (dict, int, float, bool), "a list"),
    (("mcp", "allowed"), (dict, int, float, bool), "a list"),
)


@dataclass(frozen=True)
class Layer:
    origin: str
    document: jsonc.Document
    values: dict[str, Any]  # with variables expanded

    def get(self, pointer: Pointer, default: Any = None) -> Any:
        value: Any = self.values
        for key in pointer:
            keys = range(len(value)) if isinstance(value, list) else as_object(value)
            if key not in keys:
                return default
            value = value[key]
        return value

    def items(self, pointer: Pointer) -> Iterator[tuple[str, Location]]:
        """The strings of a list, each with its place."""
        value = self.get(pointer)
        for index, item in enumerate(value if isinstance(value, list) else ()):
            if isinstance(item, str):
                yield item, self.document.locate((*pointer, index))


@dataclass(frozen=True)
class Settings:
    layers: tuple[Layer, ...]  # weakest first

    def expanded(self, env: Mapping[str, str]) -> "Settings":
        return Settings(
            tuple(replace(it, values=expand(it.document.root.value, env)) for it in self.layers)
        )

    def without_project(self) -> "Settings":
        return Settings(tuple(layer for layer in self.layers if layer.origin != "project"))

    def layer(self, origin: str) -> Layer | None:
        return next((layer for layer in self.layers if layer.origin == origin), None)

    def strongest(self, *pointer: str) -> Layer | None:
        having = (it for it in reversed(self.layers) if it.get(pointer, _MISSING) is not _MISSING)
        return next(having, None)

    def get(self, *pointer: str) -> Any:
        layer = self.strongest(*pointer)
        return layer.get(pointer) if layer else None

    def flag(self, *pointer: str, default: bool = False) -> bool:
        return as_flag(self.get(*pointer), default)

    def where(self, *pointer: str) -> Location | None:
        layer = self.strongest(*pointer)
        return layer.document.locate(pointer) if layer else None

    def items(self, *pointer: str) -> dict[str, Location]:
        """A list that the strongest layer replaces."""
        layer = self.strongest(*pointer)
        return dict(layer.items(pointer)) if layer else {}

    def union(self, *pointer: str) -> dict[str, Location]:
        """A list that adds up over the layers."""
        return {item: place for layer in self.layers for item, place in layer.items(pointer)}


def as_flag(value: Any, default: bool = False) -> bool:
    if value is None:
        return default
    return value.lower() not in ("", "false") if isinstance(value, str) else bool(value)


def read_settings(files: Files, places: Places, problems: list[Problem]) -> Settings:
    paths = {
        "system-defaults": places.system_defaults,
        "user": places.user_settings,
        "project": places.project_settings,
        "system": places.system_settings,
    }
    if places.isolated:
        paths = {"project": places.project_settings}
    elif same_file(places.project_settings, places.user_settings):
        del paths["user" if places.project_settings in files.overlay else "project"]
    layers = (_read_layer(files, origin, path, problems) for origin, path in paths.items())
    return Settings(tuple(layer for layer in layers if layer))


def crashes(settings: Settings) -> Iterator[Problem]:
    for pointer, types, expected in _CRASHES:
        keys = tuple(map(str, pointer))
        value = settings.get(*keys)
        if settings.strongest(*keys) and isinstance(value, types) and value not in (0, ""):
            cause = f"{dotted(pointer)} is not {expected}"
            yield fatal(cause, f"make it {expected}, or remove it", settings.where(*keys))


def read_object(files: Files, path: Path, *, comments: bool = True) -> jsonc.Document | None:
    """A JSON file that holds an object, or None if there is no such file."""
    source = files.source(path)
    if source is None:
        return None
    document = jsonc.parse(source, comments=comments)
    if not isinstance(document.root.value, dict):
        start = document.root.start
        place = source.at(start, start + 1)
        raise UserError("the file does not hold an object", "put the settings in { }", place)
    return document


def _read_layer(files: Files, origin: str, path: Path, problems: list[Problem]) -> Layer | None:
    if origin in SYSTEM_ORIGINS and files.exists(path) and not only_root_can_write(path):
        message = "Gemini CLI skips this system file, since not only root can write it"
        fix = "give the file and its folders to root, with no group or other write access"
        problems.append(Problem("ignored", message, fix, whole_file(path)))
        return None
    try:
        document = read_object(files, path)
    except UserError as error:
        too_big = isinstance(error, LimitError)
        consequence = "cannot be checked" if too_big else "Gemini CLI will not start"
        problems.append(Problem.of("fatal", error, consequence))
        return None
    return Layer(origin, document, document.root.value) if document else None
