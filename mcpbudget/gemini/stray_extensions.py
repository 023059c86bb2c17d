"""Extensions, and settings of extensions, that Gemini CLI passes over without a word."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.layers import read_object
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem


def unread_extensions(
    files: Files, places: Places, folder: Path, installed: Sequence[Extension]
) -> Iterator[Problem]:
    """The extensions in a folder that is never read, unless they are installed as well."""
    if same_file(folder, places.user_folder / "extensions"):
        return
    installed_names = [extension.name for extension in installed]
    for child in files.children(folder):
        try:
            manifest = read_object(files, child / keys.MANIFEST)
        except UserError:
            continue
        if manifest is None or manifest.root.value.get("name") in installed_names:
            continue
        yield Problem(
            "ignored",
            "this extension does not load from here: only ~/.gemini/extensions is read",
            "if you trust it, run `gemini extensions link` or `gemini extensions install` "
            "with the path of its folder",
            manifest.locate(("name",)),
        )


def settings_without_variable(extension: Extension) -> Iterator[Problem]:
    manifest = extension.manifest
    for index, setting in enumerate(as_list(manifest.get(("settings",)))):
        if as_object(setting).get("envVar"):
            continue
        yield Problem(
            "ignored",
            f"a setting of extension {extension.name} has no envVar, "
            "so its value never reaches a server",
            'add "envVar" with the name of the variable that the server reads, '
            f"then run `gemini extensions config {extension.name}`",
            manifest.document.locate(("settings", index)),
        )
