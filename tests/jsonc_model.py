"""What the JSONC parser and editor should do, said with the standard `json` module."""

import json
import re
from collections import Counter

import pytest

from mcpbudget.core.errors import UserError
from mcpbudget.syntax.edit import Editor

INVALID = object()
KEYS = ["a", "b", "c", "", 'q"', "日本", "\u2028", 0, 1, 7]
NAMES = [[], ["a"], ["b", "c"], ["x", "// y", "\udc80"], ["long" * 9, "longer" * 9]]
VALUES = [None, 1.5, "/* no */", {}, {"a": {"b": []}}, [{"a": 1}], *NAMES]
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|(//[^\n]*|/\*.*?(?:\*/|\Z))', re.DOTALL)
# What JavaScript's \s matches. Gemini CLI blanks out the rest of a comment.
_NOT_SPACE = re.compile("[^\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]")


class Pairs(list):
    """An object as a list of [key, value], which keeps the order and any duplicate keys."""


def without_comments(text):
    return _TOKEN.sub(lambda match: _NOT_SPACE.sub(" ", match[0]) if match[1] else match[0], text)


def comments(text):
    return Counter(comment.strip() for comment in _TOKEN.findall(text) if comment)


def read(text):
    def refuse(constant):
        raise ValueError(constant)

    def pairs(members):
        return Pairs(list(member) for member in members)

    try:
        return json.loads(without_comments(text), parse_constant=refuse, object_pairs_hook=pairs)
    except ValueError:
        return INVALID


def typed(value):
    """A form in which true differs from 1, and an object from a list."""
    if isinstance(value, list):
        return (type(value), [typed(item) for item in value])
    return (type(value), value)


def positions(value):
    """The index of each member that counts, by its key."""
    if isinstance(value, Pairs):
        return {key: index for index, (key, _) in enumerate(value)}
    if isinstance(value, list):
        return {index: index for index in range(len(value))}
    return {}


class Model:
    """The editor's methods on plain values. `top` holds the file's value as its only item."""

    def __init__(self, text):
        self.top = [read(text)]

    def slot(self, pointer):
        """The list that holds the value, its index there, and the keys that are missing."""
        holder, index = self.top, 0
        for depth, key in enumerate(pointer):
            value = holder[index]
            if key not in positions(value):
                return holder, index, pointer[depth:]
            holder, index = value, positions(value)[key]
            if isinstance(value, Pairs):
                holder, index = value[index], 1
        return holder, index, ()

    def get(self, pointer):
        holder, index, missing = self.slot(pointer)
        return INVALID if missing else holder[index]

    def put(self, pointer, value):
        holder, index, missing = self.slot(pointer)
        if any(isinstance(key, int) for key in missing):
            raise IndexError
        for key in reversed(missing):
            value = Pairs([[key, value]])
        if missing and isinstance(holder[index], Pairs):
            holder[index] += value
        else:
            holder[index] = value

    def set_value(self, pointer, value):
        self.put(pointer, read(json.dumps(value)))

    def extend(self, pointer, items):
        if type(self.get(pointer)) is list:
            self.get(pointer).extend(items)
        else:
            self.set_value(pointer, items)

    def remove(self, pointer):
        if pointer and self.get(pointer) is not INVALID:
            parent = self.get(pointer[:-1])
            del parent[positions(parent)[pointer[-1]]]

    def rename_key(self, pointer, key):
        if pointer and isinstance(pointer[-1], str) and self.get(pointer) is not INVALID:
            pair, _, _ = self.slot(pointer)
            pair[0] = key

    def move(self, pointer, target):
        value = self.get(pointer)
        if value is INVALID or self.get(target) is not INVALID:
            return
        if pointer[:-1] == target[:-1]:
            self.rename_key(pointer, target[-1])
        else:
            self.remove(pointer)
            self.put(target, value)

    def replace_item(self, pointer, old, new):
        items = self.get(pointer)
        if type(items) is list and old in items:
            index = items.index(old)
            items[index : index + 1] = [name for name in new if name not in items]


def choose_pointer(rng, model):
    pointer = ()
    for _ in range(rng.choice([1, 1, 2, 2, 3, 4, 0])):
        keys = list(positions(model.get(pointer)))
        if not keys and rng.choice([True, True, False]):
            break
        pointer += (rng.choice(keys * 12 + KEYS),)
    return pointer


def choose_edit(rng, model):
    """The name of one of the editor's methods, and its arguments."""
    pointer = choose_pointer(rng, model)
    key = rng.choice(KEYS[:7])
    edits = [
        ("remove", pointer),
        ("set_value", pointer, rng.choice(VALUES)),
        ("set_value", (*pointer, key), rng.choice(VALUES)),
        ("extend", pointer, rng.choice(NAMES)),
        ("rename_key", pointer, key),
        ("replace_item", pointer, key, rng.choice(NAMES)),
    ]
    if pointer and isinstance(pointer[-1], str):
        edits.append(("move", pointer, rng.choice([(key,), ("c", key), (*pointer[:-1], key)])))
    return rng.choice(edits)


def comments_at_stake(editor, name, pointer, *arguments):
    """The comments inside what an edit removes or replaces, which may go with it."""
    if name in ("rename_key", "replace_item"):
        return Counter()
    if name == "move":
        return comments_at_stake(editor, "set_value", *arguments)
    if name == "remove":
        return comments(editor.raw(pointer) or "")
    nearest = pointer
    while not editor.has(nearest):
        nearest = nearest[:-1]
    raw = editor.raw(nearest)
    is_added_to_object = nearest != pointer and raw.startswith("{")
    is_added_to_list = nearest == pointer and name == "extend" and raw.startswith("[")
    if is_added_to_object or is_added_to_list:
        return Counter()
    return comments(raw)


def check_edits(text, rng, number):
    """Each edit, all in one editor, gives the intended value and keeps the other comments."""
    model = Model(text)
    editor = Editor(text)
    for _ in range(number):
        name, *arguments = choose_edit(rng, model)
        before = editor.text
        at_stake = comments_at_stake(Editor(before), name, *arguments)
        try:
            getattr(model, name)(*arguments)
        except IndexError:
            with pytest.raises(UserError):
                getattr(editor, name)(*arguments)
            assert editor.text == before
            continue
        getattr(editor, name)(*arguments)
        story = (before, name, arguments, editor.text)
        assert typed(read(editor.text)) == typed(model.get(())), story
        assert not comments(before) - at_stake - comments(editor.text), story
        assert not comments(editor.text) - comments(before), story
