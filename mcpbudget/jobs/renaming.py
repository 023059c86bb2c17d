"""The project's profiles and lock, after a fix has renamed a server."""

from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.folders import CONFIG_NAME
from mcpbudget.core.source import Source, display_path
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.probe.lock import render_lock
from mcpbudget.profiles.load import profile_paths
from mcpbudget.project import Project
from mcpbudget.rules.renaming import rename_in_settings


def renamed_references(project: Project, old: str, new: str) -> dict[Path, bytes]:
    """The new contents of each file that names the server."""
    edits = {}
    for path in profile_paths(project.files, _own_profile_folders(project)).values():
        source = project.files.source(path)
        if source is None:
            continue
        if path.suffix == ".json":
            text = _in_json_profile(source, old, new)
        else:
            text = _in_toml_profile(source, old, new)
        if text != source.text:
            edits[path] = text.encode(source.encoding, "surrogateescape")
    if old in project.lock:
        entries = dict(project.lock)
        entries[new] = entries.pop(old)
        edits[project.lock_path] = render_lock(entries)
    return edits


def _own_profile_folders(project: Project) -> list[Path]:
    """The profiles of a folder above go with that folder's settings, which keep the old name."""
    folder = project.config.profile_folders[0]
    config_path = project.config.path or project.root / CONFIG_NAME
    if folder.is_relative_to(project.folder) or config_path.parent == project.folder:
        return [folder]
    return []


def _in_json_profile(source: Source, old: str, new: str) -> str:
    document = jsonc.parse(source, any_encoding=True)
    if not isinstance(document.root.value, dict):
        return source.text
    return rename_in_settings(source.text, old, new)


def _in_toml_profile(source: Source, old: str, new: str) -> str:
    file = TomlFile(source)
    # Dotted keys can name the server on several lines, and only the first has a known place.
    while ("servers", old) in file.places:
        place = file.places["servers", old]
        text = file.source.text
        file = TomlFile(Source(source.path, text[: place.start] + new + text[place.end :]))
    servers = file.values.get("servers")
    if isinstance(servers, dict) and old in servers:
        message = f"{display_path(source.path)} names it in an inline table"
        raise UserError(message, "rename it by hand")
    return file.source.text
