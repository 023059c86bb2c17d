"""Takes a profile out of the settings again, and keeps the edits made while it was active.

This is a three-way merge of these versions of the file:

- base: the user's own settings, before the profile was applied;
- applied: the settings as the profile wrote them;
- current: the settings now, with the user's edits.
"""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import source_of
from mcpbudget.core.source import encode
from mcpbudget.core.values import as_list
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.store import EMPTY_SETTINGS, Snapshot, Switch
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.edit import Editor, Raw, comments_in
from mcpbudget.syntax.jsonc import Document, Node
from mcpbudget.syntax.schema import Pointer, dotted


class Own(NamedTuple):
    """The user's own settings: the file as it would be with no profile active."""

    data: bytes | None  # None if there would be no file
    conflicts: tuple[str, ...] = ()  # what both the user and the profile changed


def own_settings(path: Path, snapshot: Snapshot) -> Own:
    """Take the active profile, if there is one, out of the snapshot's settings."""
    switch = snapshot.switch
    if switch is None:
        return Own(snapshot.data)
    base = None if switch.base is None else encode(switch.base)
    if snapshot.data is None or snapshot.data in (base, encode(switch.applied)):
        return Own(base)
    try:
        current = jsonc.parse(source_of(path, snapshot.data), any_encoding=True)
    except UserError as error:
        error.message = f"your edits cannot be told from the profile's: {error.message}"
        raise
    merge = _Merge(switch, current)
    merge.revert(())
    merged = merge.editor.text
    conflicts = list(dict.fromkeys(merge.conflicts))
    if _loses_a_comment(switch.applied, current.source.text, merged):
        conflicts.append("a comment")
    if base is None and _is_empty_object(merged):
        return Own(None, tuple(conflicts))
    return Own(encode(merged), tuple(conflicts))


class _Merge:
    """Starts from the current text, and edits the profile's changes out of it."""

    def __init__(self, switch: Switch, current: Document) -> None:
        self.base = jsonc.parse_text(switch.base or EMPTY_SETTINGS)
        self.applied = jsonc.parse_text(switch.applied)
        self.current = current
        self.is_json_profile = switch.stands_in
        self.editor = Editor(current.source.text)
        self.conflicts: list[str] = []

    def revert(self, pointer: Pointer) -> None:
        """Undo what the profile did at this place and below it."""
        applied_text = _text_at(self.applied, pointer)
        if _text_at(self.base, pointer) == applied_text:
            return  # the profile changed nothing here
        if _text_at(self.current, pointer) == applied_text:
            self._copy_from(self.base, pointer)  # the user changed nothing here
            return
        _, applied, current = self._nodes(pointer)
        if self._is_replaced_key(pointer):
            self._copy_from(self.base, pointer)
            self._replay(pointer)
        elif _is_object(applied) and _is_object(current):
            self._revert_members(pointer)
        elif pointer in narrowing.EXTENDED_LISTS and applied and _is_list(current):
            self._remove_added_items(pointer)
        else:
            self._revert_value(pointer)

    def _revert_members(self, pointer: Pointer) -> None:
        base, applied, _ = self._nodes(pointer)
        for key in _members(base) | _members(applied):
            self.revert((*pointer, key))
        if _is_object(base):
            return
        # The profile created this object, so it stays only if the user put something in it.
        remainder = self.editor.raw(pointer)
        if remainder is not None and _is_empty_object(remainder):
            self._copy_from(self.base, pointer)

    def _remove_added_items(self, pointer: Pointer) -> None:
        """Remove the items that the profile added to a list, and leave the user's."""
        base, applied, current = self._nodes(pointer)
        if not _have_same_value(current, applied):
            self._add_conflict(pointer)
        base_items = _items(base)
        if base and isinstance(base.value, str):
            base_items = [base.value]
        profile_items = _keys(_items(applied)) - _keys(base_items)
        user_items = [item for item in _items(current) if _key(item) not in profile_items]
        if user_items == base_items and not _is_list(base):
            self._copy_from(self.base, pointer)  # only the profile needed a list here
            return
        # From the end, so that a removal does not shift the items still to come.
        for index, item in reversed(list(enumerate(_items(current)))):
            # Once the user names a policy path, their policy folder has to stay named too.
            if _key(item) in profile_items and item != USER_POLICIES:
                self.editor.remove((*pointer, index))

    def _revert_value(self, pointer: Pointer) -> None:
        """Settle a value that both sides changed, and that cannot be merged piece by piece."""
        base, applied, current = self._nodes(pointer)
        if _have_same_value(current, applied):
            self._copy_from(self.base, pointer)  # the user changed only its layout
            return
        if base and not current:
            renamed = self._find_renamed_server(pointer)
            if renamed:
                self.editor.set_value(renamed, Raw(self.base.raw(base)))
                return
        if _have_same_value(current, base):
            return  # the user has undone it already
        self._add_conflict(pointer)
        if narrowing.is_include_list(pointer):
            self._copy_from(self.base, pointer)
            if base:  # without a list of the user's own, every tool loads again anyway
                self._keep_user_additions(pointer)

    def _find_renamed_server(self, pointer: Pointer) -> Pointer | None:
        """The new place of a server's entry that the user renamed and did not otherwise change."""
        entry = self.applied.find(pointer) if narrowing.is_server_entry(pointer) else None
        name = self._new_servers.get(_key(entry.value)) if entry else None
        return None if name is None else (keys.SERVERS, name)

    @cached_property
    def _new_servers(self) -> dict[Hashable, str | int]:
        """The names that the user has added to the servers, by their entries."""
        _, applied, current = self._nodes((keys.SERVERS,))
        names: dict[Hashable, str | int] = {}
        for name, entry in _members(current).items():
            if name not in _members(applied):
                names.setdefault(_key(entry.value), name)
        return names

    def _replay(self, pointer: Pointer) -> None:
        """Repeat the user's edits in a key that a JSON profile replaced, now that it is restored.

        An edit of a value that the profile brought has no place in the base, and is a conflict.
        """
        base, applied, current = self._nodes(pointer)
        if _have_same_value(current, applied) or _have_same_value(current, base):
            return
        has_members_to_merge = base is not None and _is_object(current)
        if _have_same_value(base, applied) and not has_members_to_merge:
            self._copy_from(self.current, pointer)
        elif _can_replay_members(pointer, base, applied, current):
            for key in _members(applied) | _members(current):
                self._replay((*pointer, key))
        else:
            self._add_conflict(pointer)
            if narrowing.is_exclude_list(pointer):
                self._keep_user_additions(pointer)  # what the user switched off stays off

    def _keep_user_additions(self, pointer: Pointer) -> None:
        """Append the items that the user added to a list, after the base's list was restored."""
        base, applied, current = self._nodes(pointer)
        earlier_items = _keys(_items(base) + _items(applied))
        added = [item for item in _items(current) if _key(item) not in earlier_items]
        if added:
            self.editor.extend(pointer, added)

    def _copy_from(self, version: Document, pointer: Pointer) -> None:
        """Write the value as that version spells it, or remove it if that version has none."""
        raw = _text_at(version, pointer)
        if raw is None:
            self.editor.remove(pointer)
        else:
            self.editor.set_value(pointer, Raw(raw))

    def _is_replaced_key(self, pointer: Pointer) -> bool:
        return self.is_json_profile and len(pointer) == 1 and pointer[0] in narrowing.REPLACED_KEYS

    def _add_conflict(self, pointer: Pointer) -> None:
        self.conflicts.append(dotted(pointer) or "the whole file")

    def _nodes(self, pointer: Pointer) -> tuple[Node | None, Node | None, Node | None]:
        return self.base.find(pointer), self.applied.find(pointer), self.current.find(pointer)


def _can_replay_members(
    pointer: Pointer, base: Node | None, applied: Node | None, current: Node | None
) -> bool:
    """Whether edits inside the profile's object also make sense inside the base's."""
    if applied is None or not _is_object(applied) or not _is_object(current):
        return False
    if base is None or not _is_object(base):
        # A top-level key can be created to hold them, but a server of the profile's cannot.
        return len(pointer) == 1
    if narrowing.is_server_entry(pointer):
        # Trust in the profile's server must not pass to another server of the same name.
        return narrowing.is_same_server(base.value, applied.value)
    return True


def _loses_a_comment(applied: str, current: str, merged: str) -> bool:
    """Whether a comment that the user wrote while the profile was active is gone."""
    written = Counter(comments_in(current)) - Counter(comments_in(applied))
    lost = written - Counter(comments_in(merged))
    return bool(lost)


def _text_at(document: Document, pointer: Pointer) -> str | None:
    node = document.find(pointer)
    return document.raw(node) if node else None


def _members(node: Node | None) -> dict[str | int, Node]:
    return node.children if node else {}


def _items(node: Node | None) -> list[object]:
    return as_list(node and node.value)


def _have_same_value(first: Node | None, second: Node | None) -> bool:
    """Two missing values are the same, and a missing value differs from null."""
    if first is None or second is None:
        return first is second
    return bool(first.value == second.value)


def _key(value: object) -> Hashable:
    """A form of a value that can be in a set, and is equal where the values are equal."""
    if isinstance(value, dict):
        return frozenset((name, _key(member)) for name, member in value.items())
    if isinstance(value, list):
        return tuple(_key(item) for item in value)
    return value


def _keys(values: list[object]) -> set[Hashable]:
    return {_key(value) for value in values}


def _is_object(node: Node | None) -> bool:
    return node is not None and isinstance(node.value, dict)


def _is_list(node: Node | None) -> bool:
    return node is not None and isinstance(node.value, list)


def _is_empty_object(text: str) -> bool:
    """An object that holds a comment is not empty."""
    return "".join(text.split()) == "{}"
