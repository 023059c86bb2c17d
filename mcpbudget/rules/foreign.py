"""A cheap test for what `other_clients` explains, so that most checks never import it."""

from typing import Any

from mcpbudget.core.schema import Pointer, load_schema
from mcpbudget.core.values import as_object
from mcpbudget.gemini.foreign_keys import TRANSPORT_KEYS
from mcpbudget.gemini.layers import Layer
from mcpbudget.rules.finding import Finding

# A finding, with the places that it accounts for.
Explained = tuple[Finding, list[Pointer]]


def foreign_findings(layer: Layer) -> list[Explained]:
    if _is_plain(layer):
        return []
    from mcpbudget.rules.other_clients import explained_in

    return list(explained_in(layer))


def entry_schemas() -> dict[str, Any]:
    """The schema of each key that a server's entry may have."""
    servers = load_schema("gemini-settings")["properties"]["mcpServers"]
    return as_object(servers["additionalProperties"]["properties"])


def _is_plain(layer: Layer) -> bool:
    """Whether the entries have Gemini CLI's form, and no command or URL is anywhere else."""
    known = entry_schemas()
    in_entries = 0
    for value in as_object(layer.get(("mcpServers",))).values():
        entry = as_object(value)
        if entry.keys() - known.keys() or not isinstance(entry.get("command", ""), str):
            return False
        if entry.get("type", "stdio") not in known["type"]["enum"]:
            return False
        in_entries += len(entry.keys() & TRANSPORT_KEYS)
    text = layer.document.source.text
    return in_entries == sum(text.count(f'"{key}"') for key in TRANSPORT_KEYS)
