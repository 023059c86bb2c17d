"""Edits JSON text, and leaves everything else as it was typed."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.syntax.jsonc import COMMENT, Document, Node, parse_text, repaired, skip_trivia
from mcpbudget.syntax.schema import Pointer, dotted

_LONGEST_ONE_LINE_LIST = 72
# Strings are matched too, so that a // inside one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(rf'"(?:[^"\\]|\\.)*+"|({COMMENT})', re.DOTALL)
_WHITESPACE = " \t\r\n"


class Raw(str):
    """JSON text that is inserted as it is."""


def _one_line(value: Any) -> str:
    """The value as JSON without line breaks."""
    if isinstance(value, Raw):
        return value
    if isinstance(value, dict):
        members = [f"{_one_line(key)}: {_one_line(member)}" for key, member in value.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_one_line(item) for item in value) + "]"
    needs_escapes = not str(value).isprintable()
    return json.dumps(value, ensure_ascii=needs_escapes)


def _indent_after(text: str, earlier: str) -> str:
    """The indent of the last line of `text`, or `earlier` if no line begins in it."""
    _, line_break, line = text.rpartition("\n")
    return line.removesuffix(line.lstrip(" \t")) if line_break else earlier


class Layout:
    """The line ends and the indent of a file."""

    def __init__(self, text: str) -> None:
        self.has_lines = "\n" in text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        first_indented = re.search(r'\n([ \t]+)"', text)
        self.indent_unit = first_indented[1] if first_indented else "  "

    def indented(self, value: Any, indent: str) -> str:
        """The value as JSON in this style, to start on a line that has this indent."""
        if not isinstance(value, dict | list) or not value:
            return _one_line(value)
        inner_indent = indent + self.indent_unit
        if isinstance(value, dict):
            members = []
            for key, member in value.items():
                members.append(f"{_one_line(key)}: {self.indented(member, inner_indent)}")
            return "{" + self._line_each(members, indent) + "}"
        items = [self.indented(item, inner_indent) for item in value]
        joined = ", ".join(items)
        if len(joined) < _LONGEST_ONE_LINE_LIST:
            return "[" + joined + "]"
        return "[" + self._line_each(items, indent) + "]"

    def _line_each(self, members: list[str], indent: str) -> str:
        """What goes between two brackets when each member has a line of its own."""
        line_start = self.newline + indent + self.indent_unit
        return line_start + f",{line_start}".join(members) + self.newline + indent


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
        return _indent_after(self.colon, self.indent)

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
        member.written_key = _one_line(key)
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


def _whole(text: str) -> Member:
    """The file as one piece, which is cut further only where it is edited."""
    document = parse_text(text)
    root = document.root
    before = text[: root.start]
    return Member(
        before=before,
        raw=document.raw(root),
        after=text[root.end :],
        indent=_indent_after("\n" + before, ""),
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
        indent = _indent_after(text[previous_head : child.head], indent)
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


class Editor:
    """Makes any number of edits with one parse. Each edit sees the result of those before it."""

    def __init__(self, text: str) -> None:
        self._original = text
        self._is_parsed = False  # a text that `repair` has not yet mended cannot be
        self.edit_count = 0  # an edit that finds nothing to do is not counted

    @cached_property
    def _root(self) -> Member:
        self._is_parsed = True
        return _whole(self._original)

    @cached_property
    def _style(self) -> Layout:
        return Layout(self._original)

    @property
    def text(self) -> str:
        if not self._is_parsed:
            return self._original
        return self._root.text()

    def has(self, pointer: Pointer) -> bool:
        return self._find(pointer) is not None

    def value(self, pointer: Pointer) -> Any:
        """The value at this place, or None if there is none."""
        member = self._find(pointer)
        if member is None:
            return None
        return member.value()

    def raw(self, pointer: Pointer) -> str | None:
        """The value as it is written, with any comments inside it."""
        member = self._find(pointer)
        if member is None:
            return None
        return member.value_text()

    def lists(self, pointer: Pointer, name: str) -> bool:
        """Whether there is a list at this place, with this name in it."""
        container = self._container(pointer)
        return container is not None and container.index_of(name) is not None

    def repair(self, fix: str) -> None:
        """Corrects every syntax error that has this fix. It comes before any other edit."""
        self._original = repaired(self._original, fix)
        self.edit_count += 1

    def set_value(self, pointer: Pointer, value: Any) -> None:
        """Replaces a value, or adds it with any missing parent objects."""
        member, missing = self._nearest(pointer)
        if any(isinstance(key, int) for key in missing):
            raise UserError(f"there is no list item for {dotted(pointer)}", "add the item first")
        self.edit_count += 1
        container = member.opened() if missing else None
        if container and container.is_object:
            self._append(container, str(missing[0]), _nested(missing[1:], value))
            return
        # The member is the value itself, or a parent that is not an object and has to become one.
        member.replace(self._style.indented(_nested(missing, value), member.indent))
        replaced = pointer[: len(pointer) - len(missing)]
        parent = self._container(replaced[:-1])
        if replaced and parent:
            parent.forget_values()

    def set_values(self, values: dict[Pointer, str]) -> None:
        for pointer, value in values.items():
            self.set_value(pointer, value)

    def extend(self, pointer: Pointer, items: list[Any]) -> None:
        """Adds to the end of a list, which is created if it is missing."""
        container = self._container(pointer)
        if container is None or container.is_object:
            self.set_value(pointer, items)
            return
        for item in items:
            self._append(container, None, Raw(_one_line(item)))
            self.edit_count += 1

    def remove(self, pointer: Pointer) -> None:
        """Removes a member and its comma. Comments around it stay, and so does a duplicate key."""
        container = self._container(pointer[:-1])
        member = self._find(pointer)
        if not pointer or container is None or member is None:
            return
        self.edit_count += 1
        index = pointer[-1]
        if isinstance(index, str):
            index = container.members.index(member)
        container.take(index)
        member.after = _comments_around(member.colon) + member.after
        if index < len(container.members):
            _close_gap(member, container.members[index])
        elif container.members:
            container.members[-1].after += _left_by_last(member)
        else:
            container.filler = _left_by_last(member)
            container.is_multiline = "\n" in container.filler

    def rename_key(self, pointer: Pointer, key: str) -> None:
        container = self._container(pointer[:-1])
        member = self._find(pointer)
        if container is None or member is None or member.key is None:
            return
        container.rename(member, key)
        self.edit_count += 1

    def move(self, pointer: Pointer, target: Pointer, *, merge: bool = False) -> None:
        """Moves a value to a free place. With `merge`, a list there gains the items it lacks."""
        member = self._find(pointer)
        if member is None or pointer == target:
            return
        if self.has(target):
            if merge:
                self._merge_lists(pointer, target)
        elif pointer[:-1] == target[:-1]:
            self.rename_key(pointer, str(target[-1]))
        else:
            self.remove(pointer)
            self.set_value(target, Raw(member.value_text()))

    def replace_item(self, pointer: Pointer, old: str, new: list[str]) -> None:
        """Replaces one name in a list with others, leaving out those that the list already has."""
        container = self._container(pointer)
        index = container.index_of(old) if container else None
        if container is None or index is None:
            return
        new_names = [name for name in new if container.index_of(name) is None]
        if not new_names:
            self.remove((*pointer, index))
            return
        self.edit_count += 1
        replaced = container.take(index)
        members = [
            Member(before=" ", raw=_one_line(name), indent=replaced.indent) for name in new_names
        ]
        members[0].before = replaced.before
        members[-1].after = replaced.after
        for member in reversed(members):
            container.insert(index, member)

    def _merge_lists(self, pointer: Pointer, target: Pointer) -> None:
        items = self.value(pointer)
        existing = self.value(target)
        if isinstance(items, list) and isinstance(existing, list):
            self.remove(pointer)
            self.extend(target, [item for item in items if item not in existing])

    def _nearest(self, pointer: Pointer) -> tuple[Member, Pointer]:
        """The last member on the way to `pointer`, and the keys that are missing from there."""
        member = self._root
        for depth, key in enumerate(pointer):
            container = member.opened()
            child = container.get(key) if container else None
            if child is None:
                return member, pointer[depth:]
            member = child
        return member, ()

    def _find(self, pointer: Pointer) -> Member | None:
        member, missing = self._nearest(pointer)
        if missing:
            return None
        return member

    def _container(self, pointer: Pointer) -> Container | None:
        member = self._find(pointer)
        if member is None:
            return None
        return member.opened()

    def _append(self, container: Container, key: str | None, value: Any) -> None:
        member = self._new_member(container, value)
        if key is not None:
            member.key = key
            member.written_key = _one_line(key)
            member.colon = ": "
        # The member goes after any closing comment, but its comma goes right after the last value.
        closing = container.filler
        container.filler = ""
        if container.members:
            closing = container.members[-1].after
            container.members[-1].after = ""
        comments = closing.rstrip(_WHITESPACE)
        member.before = comments + member.before
        member.after += closing[len(comments) :]
        container.insert(len(container.members), member)
        if "\n" in member.before:
            container.is_multiline = True

    def _new_member(self, container: Container, value: Any) -> Member:
        """A new last member, with the whitespace around it."""
        style = self._style
        indent = container.indent + style.indent_unit
        if container.members and container.members[-1].indent != container.indent:
            indent = container.members[-1].indent
        if container.is_multiline:
            raw = style.indented(value, indent)
            return Member(before=style.newline + indent, raw=raw, indent=indent)
        if container.members:
            return Member(before=" ", raw=_one_line(value), indent=container.indent)
        # An empty {} is spread over several lines, unless it is part of a file written on one line.
        root = self._root.container
        is_spread = container is root or style.has_lines or (root and root.is_multiline)
        if container.is_object and is_spread:
            return Member(
                before=style.newline + indent,
                raw=style.indented(value, indent),
                after=style.newline + container.indent,
                indent=indent,
            )
        return Member(raw=_one_line(value), indent=container.indent)


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _nested(keys: Pointer, value: Any) -> Any:
    """Wraps a value in objects: the keys a and b give `{a: {b: value}}`."""
    for key in reversed(keys):
        value = {key: value}
    return value


def _comments_around(colon: str) -> str:
    """The text between a key and its value without the colon, if there is a comment in it."""
    if "/" not in colon:
        return ""
    position = skip_trivia(colon, 0)
    return colon[:position] + colon[position + 1 :]


def _close_gap(removed: Member, following: Member) -> None:
    """Hands on the comments of a removed member. Its line goes if nothing else is on it."""
    rest = removed.after + following.before
    if _starts_with_line_break(rest):
        following.before = removed.before.rstrip(_WHITESPACE) + rest
    else:
        following.before = removed.before + rest.lstrip(" ")


def _left_by_last(removed: Member) -> str:
    """What stays of the text around a last member when it is removed."""
    comments = removed.before.rstrip(_WHITESPACE)
    starts_its_line = "\n" in removed.before[len(comments) :]
    if starts_its_line and not _starts_with_line_break(removed.after):
        # The rest of the line stays where it is. It could otherwise end up in a // comment.
        return removed.before + removed.after
    return comments + removed.after


def _starts_with_line_break(text: str) -> bool:
    """A carriage return alone is no line break, since it does not end a // comment."""
    return text.lstrip(" \t\r").startswith("\n")
