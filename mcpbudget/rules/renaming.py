"""Renames a server in a settings file, with the lists that refer to it."""

from mcpbudget.core.values import as_object
from mcpbudget.jsonc import edit, parse_text

_SERVER_LISTS = (("mcp", "allowed"), ("mcp", "excluded"))
_TOOL_LISTS = tuple(
    ("tools", key) for key in ("core", "allowed", "exclude", "confirmationRequired")
)


def rename_in_settings(text: str, old: str, new: str) -> str:
    document = parse_text(text)
    servers = as_object(document.root.value.get("mcpServers"))
    # `mcp_a_b_c` is taken to belong to the server a_b rather than to a.
    longer = tuple(f"mcp_{name}_" for name in servers if name.startswith(f"{old}_"))
    prefix = f"mcp_{old}_"
    for pointer in (*_SERVER_LISTS, *_TOOL_LISTS):
        node = document.find(pointer)
        for index, item in enumerate(node.value if node and type(node.value) is list else ()):
            if pointer in _SERVER_LISTS:
                text = edit.set_value(text, (*pointer, index), new) if item == old else text
            elif isinstance(item, str) and item.startswith(prefix) and not item.startswith(longer):
                renamed = f"mcp_{new}_{item.removeprefix(prefix)}"
                text = edit.set_value(text, (*pointer, index), renamed)
    return edit.rename_key(text, ("mcpServers", old), new)
