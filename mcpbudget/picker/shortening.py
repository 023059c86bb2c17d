"""Cuts names that are wider than the list, and keeps what tells them apart."""

from collections.abc import Collection
from itertools import takewhile

from textual.content import Content

from mcpbudget.core.values import grouped

_CONTEXT = 4  # the characters that stay before a difference
_LEAST_ROOM = 16


def shortened(names: Collection[str], room: int) -> dict[str, str]:
    """Each name within `room` cells. It loses its middle, unless that is where it differs."""
    alike = grouped((_without_middle(name, room), name) for name in names)
    short = {}
    for cut, group in alike.items():
        if len(group) == 1 or room < _LEAST_ROOM:
            short.update(dict.fromkeys(group, cut))
            continue
        head = _start(cut, room // 4) + "…"
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        start = max(0, len(list(shared)) - _CONTEXT)
        rests = shortened([name[start:] for name in group], room - _width(head))
        short.update({name: head + rests[name[start:]] for name in group})
    return short


def _without_middle(name: str, room: int) -> str:
    if _width(name) <= room:
        return name
    head = _start(name, room // 2) + "…"
    return head + _start(name[::-1], room - _width(head))[::-1]


def _start(text: str, room: int) -> str:
    start = text[: max(0, room)]
    while start and _width(start) > room:
        start = start[:-1]
    return start


def _width(text: str) -> int:
    return Content(text).cell_length
