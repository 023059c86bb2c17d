"""Servers that are defined in files that Gemini CLI never reads."""

from collections.abc import Iterator
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.source import Location, Source
from mcpbudget.core.values import as_object
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem

_MISNAMED_SETTINGS = (
    "mcp.json",
    "mcp_config.json",
    "mcp-config.json",
    "mcp_servers.json",
    "settings.local.json",
    "settings.jsonc",
    "config.json",
)
_FILES_OF_OTHER_CLIENTS = (
    ".mcp.json",
    "mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".roo/mcp.json",
    ".kiro/settings/mcp.json",
    ".zed/settings.json",
    "opencode.json",
)
# The settings are often shared, and `trust` would approve calls once Gemini CLI reads it.
_INTO_SETTINGS = (
    'under mcpServers in .gemini/settings.json, without "trust" and with $NAME for any credential'
)


def stray_servers(files: Files, places: Places, *, other_clients: bool) -> Iterator[Problem]:
    """A problem for each set of servers that the user probably expects Gemini CLI to load."""
    for path in _likely_files(files, places, other_clients=other_clients):
        if not files.exists(path):
            continue
        if same_file(path, places.project_settings) or same_file(path, places.user_settings):
            continue
        message = "Gemini CLI never reads the servers here"
        if path.parent == places.folder / ".gemini":
            fix = f"move those that you need {_INTO_SETTINGS}"
        elif path.parent == places.user_folder:
            fix = f"copy those that you need {_INTO_SETTINGS.replace('.gemini', '~/.gemini')}"
        elif path.is_relative_to(places.folder):
            fix = f"leave this file for other clients; copy those that you need {_INTO_SETTINGS}"
        else:
            message = "these servers do not load: a parent folder's settings are not read"
            fix = "start Gemini CLI in that folder"
        for place in _places_of_servers(files, path):
            yield Problem("ignored", message, fix, place)


def _likely_files(files: Files, places: Places, *, other_clients: bool) -> Iterator[Path]:
    for name in _MISNAMED_SETTINGS:
        yield places.folder / ".gemini" / name
    if other_clients:
        for name in _FILES_OF_OTHER_CLIENTS:
            yield places.folder / name
        if not places.isolated and places.folder != places.home:
            yield from (places.user_folder / name for name in _MISNAMED_SETTINGS)
    if not places.isolated and not files.exists(places.project_settings):
        for parent in places.folder.parents:
            yield parent / ".gemini" / "settings.json"


def _places_of_servers(files: Files, path: Path) -> Iterator[Location]:
    try:
        source = files.source(path)
        if source is None:
            return
        # Its encoding does not matter, since Gemini CLI never reads it.
        document = jsonc.parse(Source(path, source.text))
    except UserError:
        return
    for key in ("mcpServers", "servers", "context_servers", "mcp"):
        if key == "mcp" and path.name != "opencode.json":
            continue  # Elsewhere it holds Gemini CLI's own lists.
        if as_object(document.root.value).get(key):
            yield document.locate((key,))
