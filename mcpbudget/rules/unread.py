"""Servers and extensions in files that Gemini CLI never reads, and settings that it passes over."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.source import Location, Source
from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.settings import read_if_valid
from mcpbudget.gemini.setup import Setup
from mcpbudget.rules.finding import Context, Finding
from mcpbudget.syntax import jsonc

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


def _stray_servers(files: Files, places: Places, paths: Iterable[Path]) -> Iterator[Finding]:
    """A finding for each set of servers that the user probably expects Gemini CLI to load."""
    for path in paths:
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
            yield Finding(message, fix, place)


def _likely_files(
    files: Files, places: Places, *, other_clients: bool, parents: bool
) -> Iterator[Path]:
    for name in _MISNAMED_SETTINGS:
        yield places.folder / ".gemini" / name
    if other_clients:
        for name in _FILES_OF_OTHER_CLIENTS:
            yield places.folder / name
        if not places.isolated and places.folder != places.home:
            yield from (places.user_folder / name for name in _MISNAMED_SETTINGS)
    if parents and not places.isolated and not files.exists(places.project_settings):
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


def unread_files(context: Context) -> list[Finding]:
    setup = context.setup
    places = setup.places
    found: list[Finding] = []
    if context.subject.kind != "step":  # other clients' files are the project's matter
        found += _unread_extensions(context.files, setup, places.folder / ".gemini" / "extensions")
    manifest = places.folder / keys.MANIFEST
    is_installed = any(same_file(each.folder, places.folder) for each in setup.installed)
    if context.subject.kind == "project" and not is_installed and context.files.exists(manifest):
        message = "this folder is an extension, whose servers load only once it is installed"
        found.append(Finding(message, f"run `mcpbudget check {keys.MANIFEST}`", severity="note"))
    if not places.isolated:
        found += _unread_extensions(context.files, setup, places.user_folder / "extension")
    for extension in setup.extensions:
        found += _settings_without_variable(extension)
    # Other clients' files are mentioned only when nothing else explains why there is no server.
    has_cause = any(problem.effect != "agent" for problem in setup.problems)
    if context.subject.kind != "step":
        other_clients = not (setup.servers or has_cause or found)
        # For a profile, server-in-parent-folder names the servers that it needs.
        parents = context.subject.kind != "profile"
        paths = _likely_files(context.files, places, other_clients=other_clients, parents=parents)
        found += _stray_servers(context.files, places, paths)
    return found


def _unread_extensions(files: Files, setup: Setup, folder: Path) -> Iterator[Finding]:
    """The extensions in a folder that is never read, unless they are installed as well."""
    if not files.exists(folder) or same_file(folder, setup.places.user_folder / "extensions"):
        return
    installed_names = [extension.name for extension in setup.installed]
    for child in files.children(folder):
        manifest = read_if_valid(files, child / keys.MANIFEST)
        if manifest is None or manifest.root.value.get("name") in installed_names:
            continue
        yield Finding(
            "this extension does not load from here: only ~/.gemini/extensions is read",
            "if you trust it, run `gemini extensions link` or `gemini extensions install` "
            "with the path of its folder",
            manifest.locate(("name",)),
        )


def _settings_without_variable(extension: Extension) -> Iterator[Finding]:
    manifest = extension.manifest
    for index, setting in enumerate(as_list(manifest.get(("settings",)))):
        if as_object(setting).get("envVar"):
            continue
        yield Finding(
            f"a setting of extension {extension.name} has no envVar, "
            "so its value never reaches a server",
            'add "envVar" with the name of the variable that the server reads, '
            f"then run `gemini extensions config {extension.name}`",
            manifest.document.locate(("settings", index)),
        )
