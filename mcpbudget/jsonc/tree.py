"""A parsed document, in which every value knows its place."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Location, Source


@dataclass(slots=True, eq=False)
class Node:
    """A value and its offsets in the text. Its children are found by key or by list index."""

    value: Any
    start: int
    end: int
    children: dict[str | int, "Node"] = field(default_factory=dict)
    key_span: tuple[int, int] | None = None  # set for a member of an object

    @property
    def head(self) -> int:
        """Where the member begins: at its key, if it has one."""
        if self.key_span:
            return self.key_span[0]
        return self.start

    def walk(self, pointer: Pointer = ()) -> Iterator[tuple[Pointer, "Node"]]:
        """This node and all the nodes in it, each with its pointer, parents first."""
        yield pointer, self
        for key, child in self.children.items():
            yield from child.walk((*pointer, key))


@dataclass(frozen=True, eq=False)
class Document:
    """A parsed file: its text and the tree of its values."""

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
        if node.key_span:
            return self.source.at(*node.key_span)
        return self.source.at(node.start, node.end)

    def pointer_at(self, offset: int) -> Pointer:
        """The innermost member that contains this offset."""
        innermost: Pointer = ()
        for pointer, node in self.root.walk():
            if node.head <= offset < node.end and len(pointer) > len(innermost):
                innermost = pointer
        return innermost

    def raw(self, node: Node) -> str:
        """The value as it is written, with any comments inside it."""
        return self.source.text[node.start : node.end]
