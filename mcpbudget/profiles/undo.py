"""Takes a profile out of the settings again, and keeps the edits made while it was active."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.source import Source, encode
from mcpbudget.gemini.keys import LAUNCH_KEYS
from mcpbudget.gemini.narrowing import REPLACED_KEYS
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.jsonc import Node, edit
from mcpbudget.profiles.plan import EMPTY_SETTINGS
from mcpbudget.profiles.store import Snapshot, Switch

_ADDED_TO: tuple[Pointer, ...] = (("mcp", "excluded"), ("policyPaths",))


@dataclass(frozen=True)
class Own:
    """The user's own settings."""

    data: bytes | None
    conflicts: tuple[str, ...] = ()  # what both the user and the profile changed


def own_settings(path: Path, snapshot: Snapshot) -> Own:
    switch, data = snapshot.switch, snapshot.data
    if switch is None:
        return Own(data)
    base = None if switch.base is None else encode(switch.base)
    if data is None or data in (base, encode(switch.applied)):
        return Own(base)
    try:
        current = jsonc.parse(Source.decode(path, data), any_encoding=True)
    except UserError as error:
        error.message = f"your edits cannot be told from the profile's: {error.message}"
        raise
    merge = _Merge(switch, current)
    is_empty = base is None and "".join(merge.text.split()) == "{}"
    return Own(None if is_empty else encode(merge.text), tuple(dict.fromkeys(merge.conflicts)))


class _Merge:
    """Three ways: the base, what we applied to it, and what the user made of that."""

    def __init__(self, switch: Switch, current: jsonc.Document) -> None:
        self.base = jsonc.parse_text(switch.base or EMPTY_SETTINGS)
        self.applied = jsonc.parse_text(switch.applied)
        self.current = current
        self.replaces_whole = switch.stands_in
        self.text = current.source.text
        self.conflicts: list[str] = []
        self.revert(())
        before, now, after = (
            Counter(edit.comments_in(it)) for it in (switch.applied, current.source.text, self.text)
        )
        if now - before - after:
            self.conflicts.append("a comment")

    def nodes(self, pointer: Pointer) -> tuple[Node | None, Node | None, Node | None]:
        return self.base.find(pointer), self.applied.find(pointer), self.current.find(pointer)

    def revert(self, pointer: Pointer) -> None:
        base, applied, current = self.nodes(pointer)
        ours = applied and self.applied.raw(applied)
        if (base and self.base.raw(base)) == ours:
            return
        if (current and self.current.raw(current)) == ours:
            self.restore(pointer)
        elif self.replaces_whole and len(pointer) == 1 and pointer[0] in REPLACED_KEYS:
            self.restore(pointer)
            self.replay(pointer)
        elif applied and current and _is_object(applied) and _is_object(current):
            for key in {**(base.children if base else {}), **applied.children}:
                self.revert((*pointer, key))
            if not (base and _is_object(base)) and self.is_empty(pointer):
                self.restore(pointer)
        elif pointer in _ADDED_TO and applied and current and isinstance(current.value, list):
            self.take_out(pointer, base, applied, current)
        elif _value(current) == _value(applied):
            self.restore(pointer)
        elif base and not current and (renamed := self.new_name(pointer)):
            self.text = edit.set_value(self.text, renamed, edit.Raw(self.base.raw(base)))
        elif _value(current) != _value(base):
            self.conflicts.append(dotted(pointer) or "the whole file")
            if pointer[-1:] == ("includeTools",):
                self.restore(pointer)
                if base:  # without a list of the user's own, every tool loads again anyway
                    self.keep_additions(pointer, base, applied, current)

    def restore(self, pointer: Pointer) -> None:
        if base := self.base.find(pointer):
            self.text = edit.set_value(self.text, pointer, edit.Raw(self.base.raw(base)))
        else:
            self.text = edit.remove(self.text, pointer)

    def new_name(self, pointer: Pointer) -> Pointer | None:
        """Where an entry stands that the user renamed, and left as it was otherwise."""
        _, applied, current = self.nodes(pointer[:-1])
        if pointer[:-1] == ("mcpServers",) and applied and current:
            written = _value(self.applied.find(pointer))
            for key, entry in current.children.items():
                if key not in applied.children and _value(entry) == written:
                    return (*pointer[:-1], key)
        return None

    def keep_additions(
        self, pointer: Pointer, base: Node | None, applied: Node | None, current: Node | None
    ) -> None:
        known = [*_items(base), *_items(applied)]
        if added := [item for item in _items(current) if item not in known]:
            self.text = edit.extend(self.text, pointer, added)

    def take_out(self, pointer: Pointer, base: Node | None, applied: Node, current: Node) -> None:
        """Removes the items that we added to a list, and leaves the user's."""
        own = [base.value] if base and isinstance(base.value, str) else _items(base)
        ours = [item for item in applied.value if item not in own]
        theirs = [item for item in current.value if item not in ours]
        if current.value != applied.value:
            self.conflicts.append(dotted(pointer))
        if theirs == own and not (base and isinstance(base.value, list)):
            self.restore(pointer)
            return
        for index, item in reversed(list(enumerate(current.value))):
            # Beside a path of the user's, their policy folder still has to be named.
            if item in ours and item != USER_POLICIES:
                self.text = edit.remove(self.text, (*pointer, index))

    def replay(self, pointer: Pointer) -> None:
        """Repeats on the base those edits that are not about the profile's own values."""
        base, applied, current = self.nodes(pointer)
        if _value(current) == _value(applied) or _value(current) == _value(base):
            return
        if _value(base) == _value(applied) and not (base and current and _is_object(current)):
            new = current and edit.Raw(self.current.raw(current))
            self.text = (
                edit.set_value(self.text, pointer, new) if new else edit.remove(self.text, pointer)
            )
        elif current and applied and _is_same_thing(pointer, base, applied, current):
            for key in {**applied.children, **current.children}:
                self.replay((*pointer, key))
        else:
            self.conflicts.append(dotted(pointer))
            # What the user switched off stays off.
            if pointer[-1] in ("excluded", "excludeTools"):
                self.keep_additions(pointer, base, applied, current)

    def is_empty(self, pointer: Pointer) -> bool:
        document = jsonc.parse_text(self.text)
        node = document.find(pointer)
        return node is not None and "".join(document.raw(node).split()) == "{}"


def _value(node: Node | None) -> list[object]:
    """Wrapped, so that a missing value differs from null."""
    return [node.value] if node else []


def _items(node: Node | None) -> list[object]:
    return node.value if node and isinstance(node.value, list) else []


def _is_object(node: Node) -> bool:
    return isinstance(node.value, dict)


def _is_same_thing(pointer: Pointer, base: Node | None, applied: Node, current: Node) -> bool:
    """Trust in the profile's server must not pass to another server of the same name."""
    if not (_is_object(applied) and _is_object(current)):
        return False
    if not (base and _is_object(base)):
        return len(pointer) == 1
    is_entry = pointer[:-1] == ("mcpServers",)
    return not is_entry or all(base.value.get(key) == applied.value.get(key) for key in LAUNCH_KEYS)
