"""Renames servers in a settings file, and in the lists there that refer to them."""

from collections.abc import Container, Iterator, Mapping

from mcpbudget.core.schema import Pointer
from mcpbudget.core.values import as_list, as_object
from mcpbudget.jsonc.edit import Editor

_SERVER_LISTS = (("mcp", "allowed"), ("mcp", "excluded"))
_TOOL_LISTS = (
    ("tools", "core"),
    ("tools", "allowed"),
    ("tools", "exclude"),
    ("tools", "confirmationRequired"),
)


def rename_in_settings(editor: Editor, new_names: Mapping[str, str]) -> None:
    """Give servers new names, which `new_names` has under the old ones."""
    for pointer, server in _strings_in(editor, _SERVER_LISTS):
        if server in new_names:
            editor.set_value(pointer, new_names[server])

    servers = {*as_object(editor.value(("mcpServers",))), *new_names}
    longest = max((len(name) for name in servers), default=0)
    for pointer, tool in _strings_in(editor, _TOOL_LISTS):
        owner = _owner(tool[: len("mcp__") + longest], servers)
        if owner is not None and owner in new_names:
            own_name = tool.removeprefix(f"mcp_{owner}_")
            editor.set_value(pointer, f"mcp_{new_names[owner]}_{own_name}")

    for old, new in new_names.items():
        editor.rename_key(("mcpServers", old), new)


def _owner(tool: str, servers: Container[str]) -> str | None:
    """If the servers a and a_b both exist, `mcp_a_b_c` is taken to be a tool of a_b."""
    if not tool.startswith("mcp_"):
        return None
    name = tool.removeprefix("mcp_")
    while "_" in name:
        name, _, _ = name.rpartition("_")
        if name in servers:
            return name
    return None


def _strings_in(editor: Editor, lists: tuple[Pointer, ...]) -> Iterator[tuple[Pointer, str]]:
    """Each string in these lists, with its pointer."""
    for pointer in lists:
        for index, item in enumerate(as_list(editor.value(pointer))):
            if isinstance(item, str):
                yield (*pointer, index), item
