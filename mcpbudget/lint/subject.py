"""A tool as `lint` sees it."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.source import Location
from mcpbudget.core.values import as_object

ServerLocations = Mapping[str, Location]  # where each server is defined, by its name

_DESCRIPTION_CHARS_READ = 20_000


def normalized_text(value: Any) -> str:
    """The trimmed text in NFC, since macOS may write é as two characters. Empty for non-text."""
    if not isinstance(value, str):
        return ""
    return unicodedata.normalize("NFC", value.strip())


@dataclass(frozen=True, eq=False)
class LintedTool:
    """A tool to be scored. Apart from its name, its definition may be malformed."""

    server: str
    name: str
    description: str
    definition: dict[str, Any]

    @classmethod
    def of(cls, server: str, definition: dict[str, Any]) -> "LintedTool":
        description = normalized_text(definition.get("description"))
        return cls(
            server=server,
            name=definition["name"],
            description=description[:_DESCRIPTION_CHARS_READ],
            definition=definition,
        )

    @property
    def schema(self) -> dict[str, Any]:
        return as_object(self.definition.get("inputSchema"))
