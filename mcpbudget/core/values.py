"""Reading JSON values whose type is not certain."""

from typing import Any


def as_object(value: Any) -> dict[str, Any]:
    """The value if it is an object, and otherwise an empty one."""
    if isinstance(value, dict):
        return value
    return {}


def as_list(value: Any) -> list[Any]:
    """The value if it is a list, and otherwise an empty one."""
    if isinstance(value, list):
        return value
    return []


def strings(value: Any) -> list[str]:
    """The strings in a list. Any other value has none."""
    return [item for item in as_list(value) if isinstance(item, str)]
