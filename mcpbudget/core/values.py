"""Reading JSON values whose type is not certain, and grouping values."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def as_object(value: Any) -> dict[str, Any]:
    """The value if it is an object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The value if it is a list, and otherwise an empty one."""
    return value if isinstance(value, list) else []


def strings(value: Any) -> list[str]:
    """The strings in a list. Any other value has none."""
    return [item for item in as_list(value) if isinstance(item, str)]


def json_object(data: bytes) -> dict[str, Any]:
    """Empty if the data is not an object in JSON."""
    try:
        return as_object(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def grouped(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, list[_Value]]:
    """The values by their keys, both in the order in which they come."""
    groups: dict[_Key, list[_Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
