"""A tool as `lint` sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.source import Location
from mcpbudget.gemini.javascript import as_object

Places = Mapping[str, Location]  # where each server is defined

_LONGEST_READ = 20_000


@dataclass(frozen=True, eq=False)
class Subject:
    server: str
    name: str
    description: str
    definition: dict[str, Any]

    @classmethod
    def of(cls, server: str, definition: dict[str, Any]) -> "Subject":
        text = definition.get("description")
        text = text.strip()[:_LONGEST_READ] if isinstance(text, str) else ""
        return cls(server, definition["name"], text, definition)

    @property
    def schema(self) -> dict[str, Any]:
        return as_object(self.definition.get("inputSchema"))
