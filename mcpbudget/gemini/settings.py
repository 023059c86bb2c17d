"""The four settings files, and what they say together."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_list
from mcpbudget.gemini.places import Places, only_root_can_write
from mcpbudget.gemini.problems import Problem, fatal
from mcpbudget.gemini.variables import expand
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.schema import Pointer, dotted

SYSTEM_ORIGINS = ("system", "system-defaults")
_MISSING: Any = object()

# In a file that lacks one of these settings, its older key stands in for it.
_OLDER_KEYS: dict[Pointer, Pointer] = {
    ("general", "defaultApprovalMode"): ("tools", "approvalMode"),
    ("general", "plan", "enabled"): ("experimental", "plan"),
}

# Each row is a setting, the types that make Gemini CLI crash as it starts, and the right type.
# Other wrong types only cause a warning.
_CRASHES: tuple[tuple[tuple[str, ...], tuple[type, ...], str], ...] = (
    (("tools",), (type(None), list), "an object"),
    (("security",), (type(None),), "an object"),
    (("advanced",), (type(None),), "an object"),
    (("tools", "core"), (str, dict, int, float, bool), "a list"),
    (("tools", "allowed"), (dict, int, float, bool), "a list"),
    (("tools", "exclude"), (dict, int, float, bool), "a list"),
    (("mcp", "excluded"), (dict, int, float, bool), "a list"),
    (("mcp", "allowed"), (dict, int, float, bool), "a list"),
)


class Layer(NamedTuple):
    """One JSON file that Gemini CLI reads, such as a settings file or an extension's manifest."""

    origin: str  # "system-defaults", "user", "project", "system" or "extension"
    document: jsonc.Document
    values: dict[str, Any]  # with variables expanded

    def get(self, pointer: Pointer, default: Any = None) -> Any:
        value: Any = self.values
        for key in pointer:
            if not _has_member(value, key):
                return default
            value = value[key]
        return value

    def key_for(self, pointer: Pointer) -> Pointer:
        """Where this file would have the setting: under its own key, or else its older one."""
        if self.get(pointer, _MISSING) is _MISSING:
            return _OLDER_KEYS.get(pointer, pointer)
        return pointer

    def clears(self, pointer: Pointer) -> bool:
        """Whether a section above the setting is not an object, and so replaces weaker files'."""
        for length in range(1, len(pointer)):
            if not isinstance(self.get(pointer[:length], {}), dict):
                return True
        return False

    def items(self, pointer: Pointer) -> Iterator[tuple[str, Location]]:
        """The strings of a list, each with its place."""
        for index, item in enumerate(as_list(self.get(pointer))):
            if isinstance(item, str):
                yield item, self.document.locate((*pointer, index))


def _has_member(container: Any, key: str | int) -> bool:
    if isinstance(container, dict):
        return key in container
    return isinstance(container, list) and key in range(len(container))


class Settings(NamedTuple):
    """The settings files together. A stronger layer overrides a weaker one."""

    layers: tuple[Layer, ...]  # weakest first

    def expanded(self, env: Mapping[str, str]) -> "Settings":
        """The settings as written, with the variables of `env` filled in."""
        layers = (own._replace(values=expand(own.document.root.value, env)) for own in self.layers)
        return Settings(tuple(layers))

    def without_project(self) -> "Settings":
        return Settings(tuple(layer for layer in self.layers if layer.origin != "project"))

    def layer(self, origin: str) -> Layer | None:
        return next((layer for layer in self.layers if layer.origin == origin), None)

    def strongest(self, *pointer: str) -> Layer | None:
        """The strongest layer that has the setting, even if its value is null."""
        for layer in self.layers[::-1]:
            if layer.get(layer.key_for(pointer), _MISSING) is not _MISSING:
                return layer
            if layer.clears(pointer):
                break
        return None

    def get(self, *pointer: str) -> Any:
        layer = self.strongest(*pointer)
        if layer is None:
            return None
        return layer.get(layer.key_for(pointer))

    def flag(self, *pointer: str, default: bool = False) -> bool:
        return as_flag(self.get(*pointer), default)

    def where(self, *pointer: str) -> Location | None:
        """The place of the value that is in effect."""
        layer = self.strongest(*pointer)
        if layer is None:
            return None
        return layer.document.locate(layer.key_for(pointer))

    def items(self, *pointer: str) -> dict[str, Location]:
        """The strings of a list in the strongest layer that has it, each with its place."""
        layer = self.strongest(*pointer)
        if layer is None:
            return {}
        return dict(layer.items(pointer))

    def union(self, *pointer: str) -> dict[str, Location]:
        """The strings of a list in all the layers, each with its place."""
        locations: dict[str, Location] = {}
        for layer in self.layers:
            locations.update(layer.items(pointer))
        return locations

    def joined(self, *pointer: str) -> dict[str, Location]:
        """Like `union`, for a list that is merged: a single string joins a weaker file's list."""
        locations: dict[str, Location] = {}
        has_list = False
        for layer in self.layers:
            value = layer.get(pointer)
            if layer.clears(pointer):
                locations = {}
                has_list = False
            elif isinstance(value, list):
                locations.update(layer.items(pointer))
                has_list = True
            elif isinstance(value, str) and has_list:
                locations[value] = layer.document.locate(pointer)
        return locations


def as_flag(value: Any, default: bool = False) -> bool:
    """A setting as true or false. It may be text, since variables expand to text."""
    if value is None:
        return default
    if isinstance(value, str):
        return value.lower() not in ("", "false")
    return bool(value)


def read_settings(files: Files, places: Places, problems: list[Problem]) -> Settings:
    """The settings before variables are expanded. What is wrong is added to `problems`."""
    paths = _settings_paths(files, places)
    layers = [_read_layer(files, origin, path, problems) for origin, path in paths.items()]
    return Settings(tuple(layer for layer in layers if layer))


def _settings_paths(files: Files, places: Places) -> dict[str, Path]:
    """The path of each layer, weakest first."""
    if places.isolated:
        return {"project": places.project_settings}
    paths = {
        "system-defaults": places.system_defaults,
        "user": places.user_settings,
        "project": places.project_settings,
        "system": places.system_settings,
    }
    # In the home folder these are one file. It is read once, by the path that has a pending edit.
    if same_file(places.project_settings, places.user_settings):
        del paths["user" if places.project_settings in files.overlay else "project"]
    return paths


def crashes(settings: Settings) -> Iterator[Problem]:
    """The settings whose type stops Gemini CLI from starting."""
    for pointer, crashing_types, expected in _CRASHES:
        if settings.strongest(*pointer) is None:
            continue
        value = settings.get(*pointer)
        if isinstance(value, crashing_types) and value not in (False, 0, ""):
            cause = f"{dotted(pointer)} is not {expected}"
            yield fatal(cause, f"make it {expected}, or remove it", settings.where(*pointer))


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


def read_if_valid(files: Files, path: Path, *, comments: bool = True) -> jsonc.Document | None:
    """For a file whose faults do not matter here."""
    with suppress(UserError):
        return read_object(files, path, comments=comments)
    return None


def _read_layer(files: Files, origin: str, path: Path, problems: list[Problem]) -> Layer | None:
    if origin in SYSTEM_ORIGINS and files.exists(path) and not only_root_can_write(path):
        message = "Gemini CLI skips this system file, since users other than root can change it"
        fix = "give the file and its folders to root, with no group or other write access"
        problems.append(Problem("ignored", message, fix, whole_file(path)))
        return None
    try:
        document = read_object(files, path)
    except UserError as error:
        is_limit = isinstance(error, LimitError)
        consequence = "cannot be checked" if is_limit else "Gemini CLI will not start"
        problems.append(Problem.of("fatal", error, consequence))
        return None
    if document is None:
        return None
    return Layer(origin, document, document.root.value)
