"""Picks short strings out of JSON that is too large to hold in memory."""

import re
from collections.abc import Collection, Iterable, Iterator

CHUNK = 2**20

_LONGEST_KEPT = 1024
_DEEPEST = 1000
_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)("|\\?\Z)|[{}\[\]:,]', re.DOTALL)


def objects_at(
    chunks: Iterable[bytes], paths: Collection[tuple[str, ...]], keys: Collection[str]
) -> Iterator[dict[str, str]]:
    """The `keys` of each object reached by one of `paths`. Lists do not count in a path."""
    parents: list[tuple[tuple[str, ...], dict[str, str]]] = []
    key: str | None = None
    text = ""
    for mark, string in _tokens(chunks):
        if mark == b'"':
            text = string.decode("utf-8", "replace")
            if parents and key is not None and key in keys:
                parents[-1][1][key] = text
        elif mark in b"{[" and len(parents) < _DEEPEST:
            path = parents[-1][0] if parents else ()
            parents.append((path if key is None else (*path, key), {}))
        elif mark in b"}]" and parents:
            path, members = parents.pop()
            if members and path in paths:
                yield members
        key = text if mark == b":" else None


def _tokens(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    carried = b""
    for chunk in chunks:
        data, carried = carried + chunk, b""
        for match in _TOKEN.finditer(data):
            if match[2] is None:
                yield match[0], b""
                continue
            body = match[1] if match.end(1) - match.start(1) <= _LONGEST_KEPT else b"..."
            if match[2] == b'"':
                yield b'"', body
            else:
                carried = b'"' + body + match[2]
