"""The project's profiles and lock, after a fix has renamed servers."""

from collections.abc import Mapping
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.config import CONFIG_NAME
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Source, display_path
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.jsonc.edit import Editor
from mcpbudget.probe.lock import render_lock
from mcpbudget.profiles.load import profile_paths
from mcpbudget.project import Project
from mcpbudget.rules.renaming import rename_in_settings


def renamed_references(project: Project, new_names: Mapping[str, str]) -> dict[Path, bytes]:
    """The new contents of each file that names one of the servers."""
    edits = {}
    for path in profile_paths(project.files, _own_profile_folders(project)).values():
        source = project.files.source(path)
        if source is None:
            continue
        if path.suffix == ".json":
            text = _in_json_profile(source, new_names)
        else:
            text = _in_toml_profile(source, new_names)
        if text != source.text:
            edits[path] = text.encode(source.encoding, "surrogateescape")
    locked = [old for old in new_names if old in project.lock]
    if locked:
        entries = dict(project.lock)
        for old in locked:
            entries[new_names[old]] = entries.pop(old)
        edits[project.lock_path] = render_lock(entries)
    return edits


def _own_profile_folders(project: Project) -> list[Path]:
    """The profiles of a folder above go with that folder's settings, which keep the old name."""
    folder = project.config.profile_folders[0]
    config_path = project.config.path or project.root / CONFIG_NAME
    if folder.is_relative_to(project.folder) or config_path.parent == project.folder:
        return [folder]
    return []


def _in_json_profile(source: Source, new_names: Mapping[str, str]) -> str:
    document = jsonc.parse(source, any_encoding=True)
    if not isinstance(document.root.value, dict):
        return source.text
    editor = Editor(source.text)
    rename_in_settings(editor, new_names)
    return editor.text


def _in_toml_profile(source: Source, new_names: Mapping[str, str]) -> str:
    file = TomlFile(source)
    # Dotted keys can name the server on several lines, and only the first has a known place.
    while any(("servers", old) in file.places for old in new_names):
        file = TomlFile(Source(source.path, _with_first_places_renamed(file, new_names)))
    servers = file.values.get("servers")
    if isinstance(servers, dict) and not servers.keys().isdisjoint(new_names):
        message = f"{display_path(source.path)} names it in an inline table"
        raise UserError(message, "rename it by hand")
    return file.source.text


def _with_first_places_renamed(file: TomlFile, new_names: Mapping[str, str]) -> str:
    splices = []
    for old, new in new_names.items():
        place = file.places.get(("servers", old))
        if place:
            splices.append((place.start, place.end, new))
    text = file.source.text
    pieces = []
    position = 0
    for start, end, new in sorted(splices):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]
