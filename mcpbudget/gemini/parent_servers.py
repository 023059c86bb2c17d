"""The servers in the settings of the folders above, which Gemini CLI does not read."""

from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.folders import folders_upwards
from mcpbudget.core.storage import home_folder
from mcpbudget.core.values import as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.layers import read_object
from mcpbudget.gemini.setup import Setup


def servers_only_above(setup: Setup) -> dict[str, Path]:
    """Each server that is missing here, with the nearest folder of the repository that has it."""
    places = setup.places
    here = {server.name for server in setup.servers}
    folders: dict[str, Path] = {}
    for folder in folders_upwards(str(places.folder), str(home_folder(setup.env)))[1:]:
        path = Path(folder, keys.PROJECT_SETTINGS)
        if same_file(path, places.user_settings):
            continue
        for name in _server_names(path):
            if name not in here:
                folders.setdefault(name, Path(folder))
    return folders


def _server_names(path: Path) -> list[str]:
    try:
        document = read_object(Files(), path)
    except UserError:
        return []  # a check in that folder reports it
    if document is None:
        return []
    return list(as_object(document.root.value.get(keys.SERVERS)))
