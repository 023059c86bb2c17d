"""The mark of a switched settings file: it names a policy that mcpbudget wrote."""

import re
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import source_of
from mcpbudget.core.source import Location, encode
from mcpbudget.core.values import as_list
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import USER_POLICIES

FOLDER = ".mcpbudget"
_POLICY_NAME = r"policy-[0-9a-f]{12}\.toml"


def marks_in(path: Path, data: bytes | None) -> dict[str, Location]:
    """The file names of our policies that the settings name, in their order, with their places."""
    if FOLDER.encode() not in (data or b"").replace(b"\0", b""):
        return {}
    source = source_of(path, data or b"")
    marks = {}
    try:
        document = jsonc.parse(source, any_encoding=True)
    except UserError:
        # A half-written edit does not end a switch.
        for match in re.finditer(rf"\.mcpbudget/({_POLICY_NAME})", source.text):
            marks[match[1]] = source.at(*match.span())
        return marks
    for index, written in enumerate(policy_paths(document)):
        name = policy_name(written)
        if name:
            marks[name] = document.locate((keys.POLICY_PATHS, index))
    return marks


def without_marks(path: Path, data: bytes, names: tuple[str, ...]) -> bytes:
    """The settings without these policies. Nothing else tells a profile's work from a person's."""
    from mcpbudget.jsonc.edit import Editor

    document = jsonc.parse(source_of(path, data), any_encoding=True)
    paths = policy_paths(document)
    editor = Editor(document.source.text)
    remaining = [written for written in paths if policy_name(written) not in names]
    if remaining in ([], [USER_POLICIES]):
        editor.remove((keys.POLICY_PATHS,))
        return encode(editor.text)
    # From the end, so that a removal does not shift the items still to come.
    for index, written in reversed(list(enumerate(paths))):
        if policy_name(written) in names:
            editor.remove((keys.POLICY_PATHS, index))
    return encode(editor.text)


def policy_paths(document: jsonc.Document) -> list[object]:
    node = document.find((keys.POLICY_PATHS,))
    if node is None:
        return []
    if isinstance(node.value, str):
        return [node.value]
    return as_list(node.value)


def policy_name(written: object) -> str | None:
    """The file name in a policy path, if it is ours: in the project, or beside the record."""
    folders = rf"{re.escape(keys.FOLDER)}/\.mcpbudget|.*/mcpbudget(?:/state)?/switches"
    match = re.fullmatch(f"(?:{folders})/({_POLICY_NAME})", str(written))
    if match is None:
        return None
    return match[1]
