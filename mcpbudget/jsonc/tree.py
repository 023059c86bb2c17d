"""A parsed document, in which every value knows its place."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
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
    replaces: "Node | None" = None  # the member before it with the same key

    @property
    def head(self) -> int:
        """Where the member begins: at its key, if it has one."""
        if self.key_span:
            return self.key_span[0]
        return self.start

    def written_members(self) -> list[tuple[str | int, "Node"]]:
        """The members in the order of the text, with those that a duplicate key overrides."""
        members = []
        for key, child in self.children.items():
            namesake: Node | None = child
            while namesake is not None:
                members.append((key, namesake))
                namesake = namesake.replaces
        return sorted(members, key=lambda member: member[1].start)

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
        heads, pointers = self._members_in_order
        index = bisect_right(heads, offset) - 1
        if index < 0:
            return ()
        # The last member that begins by this offset is the one, or it is inside the one.
        pointer = pointers[index]
        node = self.root
        for depth, key in enumerate(pointer):
            node = node.children[key]
            if offset >= node.end:
                return pointer[:depth]
        return pointer

    @cached_property
    def _members_in_order(self) -> tuple[list[int], list[Pointer]]:
        pointers_by_head = {node.head: pointer for pointer, node in self.root.walk()}
        heads = sorted(pointers_by_head)
        return heads, [pointers_by_head[head] for head in heads]

    def raw(self, node: Node) -> str:
        """The value as it is written, with any comments inside it."""
        return self.source.text[node.start : node.end]
