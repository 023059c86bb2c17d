"""A parsed document, in which every value knows its place."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Location, Source


@dataclass(slots=True, eq=False)
class Node:
    value: Any
    start: int
    end: int
    children: dict[str | int, "Node"] = field(default_factory=dict)
    key_span: tuple[int, int] | None = None

    @property
    def head(self) -> int:
        """Where the member begins: at its key, if it has one."""
        return self.key_span[0] if self.key_span else self.start

    def walk(self, pointer: Pointer = ()) -> Iterator[tuple[Pointer, "Node"]]:
        yield pointer, self
        for key, child in self.children.items():
            yield from child.walk((*pointer, key))


@dataclass(frozen=True, eq=False)
class Document:
    source: Source
    root: Node
    overridden: list[tuple[Pointer, Node]]  # members that a later duplicate key replaces

    def find(self, pointer: Pointer) -> Node | None:
        node = self.root
        for key in pointer:
            if key not in node.children:
                return None
            node = node.children[key]
        return node

    def locate(self, pointer: Pointer) -> Location:
        """The place of a key or a list item, or else of its nearest parent."""
        node = self.find(pointer)
        if node is None:
            return self.locate(pointer[:-1])
        return self.source.at(*(node.key_span or (node.start, node.end)))

    def pointer_at(self, offset: int) -> Pointer:
        """The innermost member that holds this place."""
        holding = (at for at, node in self.root.walk() if node.head <= offset < node.end)
        return max(holding, key=len, default=())

    def raw(self, node: Node) -> str:
        return self.source.text[node.start : node.end]
