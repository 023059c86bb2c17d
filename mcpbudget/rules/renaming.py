"""Renames a server in a settings file, and in the lists there that refer to it."""

from collections.abc import Iterator

from mcpbudget.core.schema import Pointer
from mcpbudget.core.values import as_list, as_object
from mcpbudget.jsonc import Document, edit, parse_text

_SERVER_LISTS = (("mcp", "allowed"), ("mcp", "excluded"))
_TOOL_LISTS = (
    ("tools", "core"),
    ("tools", "allowed"),
    ("tools", "exclude"),
    ("tools", "confirmationRequired"),
)


def rename_in_settings(text: str, old: str, new: str) -> str:
    """Return the settings text with the server `old` renamed to `new`."""
    document = parse_text(text)
    for pointer, server in _strings_in(document, _SERVER_LISTS):
        if server == old:
            text = edit.set_value(text, pointer, new)

    # If the servers a and a_b both exist, `mcp_a_b_c` is taken to be a tool of a_b.
    servers = as_object(document.root.value.get("mcpServers"))
    longer_prefixes = tuple(f"mcp_{name}_" for name in servers if name.startswith(f"{old}_"))
    prefix = f"mcp_{old}_"
    for pointer, tool in _strings_in(document, _TOOL_LISTS):
        if tool.startswith(prefix) and not tool.startswith(longer_prefixes):
            text = edit.set_value(text, pointer, f"mcp_{new}_{tool.removeprefix(prefix)}")

    return edit.rename_key(text, ("mcpServers", old), new)


def _strings_in(document: Document, lists: tuple[Pointer, ...]) -> Iterator[tuple[Pointer, str]]:
    """Each string in these lists, with its pointer."""
    for pointer in lists:
        node = document.find(pointer)
        if node is None:
            continue
        for index, item in enumerate(as_list(node.value)):
            if isinstance(item, str):
                yield (*pointer, index), item
