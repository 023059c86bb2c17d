"""A tool as `lint` sees it."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.source import Location
from mcpbudget.core.values import as_object

Places = Mapping[str, Location]  # where each server is defined

_LONGEST_READ = 20_000


def prose(value: Any) -> str:
    """Composed, since macOS may write é as two characters."""
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else ""


@dataclass(frozen=True, eq=False)
class Subject:
    server: str
    name: str
    description: str
    definition: dict[str, Any]

    @classmethod
    def of(cls, server: str, definition: dict[str, Any]) -> "Subject":
        text = definition.get("description")
        return cls(server, definition["name"], prose(text)[:_LONGEST_READ], definition)

    @property
    def schema(self) -> dict[str, Any]:
        return as_object(self.definition.get("inputSchema"))
