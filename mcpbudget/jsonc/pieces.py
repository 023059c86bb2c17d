"""JSON text cut into pieces that can be changed one by one, and joined to give the text again."""

from dataclasses import dataclass
from typing import Any

from mcpbudget.jsonc import layout
from mcpbudget.jsonc.parse import parse_text, skip_trivia
from mcpbudget.jsonc.tree import Document, Node


@dataclass(slots=True, eq=False, kw_only=True)
class Member:
    """A value with all the text around it, from one comma or bracket to the next."""

    raw: str  # the value as it is written, until `container` takes its place
    indent: str  # of the line on which the member begins
    before: str = ""
    key: str | None = None
    written_key: str = ""
    colon: str = ""  # all that is between the key and the value
    after: str = ""
    parsed: tuple[Document, Node] | None = None  # where `raw` comes from, if it has been parsed
    container: "Container | None" = None

    def replace(self, raw: str) -> None:
        self.raw = raw
        self.parsed = None
        self.container = None

    def opened(self) -> "Container | None":
        """The object or list in pieces, or None if the value is neither."""
        if self.container is None and self.raw.startswith(("{", "[")):
            document, node = self._parse()
            self.container = _cut(document, node, self._value_indent())
        return self.container

    def value(self) -> Any:
        if self.container is not None:
            return self.container.value()
        _, node = self._parse()
        return node.value

    def value_text(self) -> str:
        if self.container is None:
            return self.raw
        return self.container.text()

    def text(self) -> str:
        return self.before + self.written_key + self.colon + self.value_text() + self.after

    def _value_indent(self) -> str:
        return layout.indent_after(self.colon, self.indent)

    def _parse(self) -> tuple[Document, Node]:
        if self.parsed is None:
            document = parse_text(self.raw)
            self.parsed = (document, document.root)
        return self.parsed


class Container:
    """An object or a list. Its members include those that a later duplicate key overrides."""

    def __init__(self, *, is_object: bool, is_multiline: bool, indent: str) -> None:
        self.is_object = is_object
        self.is_multiline = is_multiline
        self.indent = indent  # of the line with the opening bracket
        self.members: list[Member] = []
        self.filler = ""  # the whitespace and comments between the brackets, if it has no members
        self._by_key: dict[str, list[Member]] = {}
        self._values: list[Any] | None = None  # of a list in which a name has been looked for

    def get(self, key: str | int) -> Member | None:
        if isinstance(key, str):
            namesakes = self._by_key.get(key)
            return namesakes[-1] if namesakes else None
        if self.is_object or not 0 <= key < len(self.members):
            return None
        return self.members[key]

    def index_of(self, name: str) -> int | None:
        """Where a list has this string first."""
        if self.is_object:
            return None
        if self._values is None:
            self._values = self.value()
        try:
            return self._values.index(name)
        except ValueError:
            return None

    def forget_values(self) -> None:
        self._values = None

    def insert(self, index: int, member: Member) -> None:
        self.members.insert(index, member)
        if self._values is not None:
            self._values.insert(index, member.value())
        if member.key is not None:
            self._by_key.setdefault(member.key, []).append(member)

    def take(self, index: int) -> Member:
        member = self.members.pop(index)
        if self._values is not None:
            del self._values[index]
        if member.key is not None:
            self._by_key[member.key].remove(member)
        return member

    def rename(self, member: Member, key: str) -> None:
        assert member.key is not None
        self._by_key[member.key].remove(member)
        member.key = key
        member.written_key = layout.one_line(key)
        namesakes = self._by_key.setdefault(key, [])
        namesakes.append(member)
        if len(namesakes) > 1:
            namesakes.sort(key=self.members.index)

    def value(self) -> Any:
        if self.is_object:
            return {member.key: member.value() for member in self.members}
        return [member.value() for member in self.members]

    def text(self) -> str:
        inside = self.filler + ",".join([member.text() for member in self.members])
        if self.is_object:
            return "{" + inside + "}"
        return "[" + inside + "]"


def whole(text: str) -> Member:
    """The file as one piece, which is cut further only where it is edited."""
    document = parse_text(text)
    root = document.root
    before = text[: root.start]
    return Member(
        before=before,
        raw=document.raw(root),
        after=text[root.end :],
        indent=layout.indent_after("\n" + before, ""),
        parsed=(document, root),
    )


def _cut(document: Document, node: Node, indent: str) -> Container:
    text = document.source.text
    container = Container(
        is_object=isinstance(node.value, dict),
        is_multiline=text.find("\n", node.start, node.end) >= 0,
        indent=indent,
    )
    if not node.children:
        container.filler = text[node.start + 1 : node.end - 1]
    start = node.start + 1
    previous_head = start
    for key, child in node.written_members():
        indent = layout.indent_after(text[previous_head : child.head], indent)
        end = skip_trivia(text, child.end)
        member = Member(
            before=text[start : child.head],
            raw=document.raw(child),
            after=text[child.end : end],
            indent=indent,
            parsed=(document, child),
        )
        if child.key_span:
            _, key_end = child.key_span
            member.key = str(key)
            member.written_key = text[child.head : key_end]
            member.colon = text[key_end : child.start]
        container.insert(len(container.members), member)
        start = end + 1
        previous_head = child.head
    return container
