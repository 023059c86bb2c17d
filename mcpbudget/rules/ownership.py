"""Which files are the user's to edit. Those of an extension or of the system are not."""

from pathlib import Path

from mcpbudget.gemini.places import Places
from mcpbudget.gemini.servers import Server

_OWN_ORIGINS = ("user", "project")


def is_editable(server: Server) -> bool:
    """Whether the server has an entry in force to which the user can add a filter."""
    if server.extension and server.extension.is_own:
        return True
    return server.entries[0].layer.origin in _OWN_ORIGINS


def is_renamable(server: Server) -> bool:
    """Whether every entry of this name is the user's. One that stays would start by itself."""
    if server.extension and server.extension.is_own:
        return True
    entries = (*server.entries, *server.shadowed)
    return all(entry.layer.origin in _OWN_ORIGINS for entry in entries)


def other_owner(path: Path, places: Places) -> str | None:
    """Who has to edit the file, unless that is the user."""
    if path == places.project_settings:
        return None
    if path in (places.system_settings, places.system_defaults):
        return "your administrator"
    if path.is_relative_to(places.system_policies):
        return "your administrator"
    extensions = places.user_folder / "extensions"
    is_in_an_extension = extensions in path.parent.parents
    if is_in_an_extension and not places.folder.is_relative_to(extensions):
        return "the extension's author"
    return None
