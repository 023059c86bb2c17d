"""Shapes of a tool's schema that the Gemini API is reported to answer with HTTP 400."""

from collections.abc import Iterator
from typing import Any

from mcpbudget.core.values import as_object, strings

MAX_NESTING = 32

_NAMED = ("properties", "patternProperties")
_NESTED = ("items", "prefixItems", "additionalProperties")
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")


def risks_in(root: dict[str, Any]) -> list[str]:
    found: set[str] = set()
    heights: dict[int, int | None] = {}  # None while a schema is being visited

    def height(schema: dict[str, Any], declared: frozenset[str], hops: int) -> int:
        if id(schema) in heights:
            if heights[id(schema)] is None:
                found.add("cyclic references")
            return heights[id(schema)] or 0
        if hops > 4 * MAX_NESTING:
            return MAX_NESTING + 1
        heights[id(schema)] = None
        declared |= frozenset(as_object(schema.get("properties")))
        beside = list(_schemas(schema, _ALTERNATIVES))
        if isinstance(reference := schema.get("$ref"), str):
            if (target := _resolve(root, reference)) is None:
                found.add(f"a $ref that does not resolve ({reference[:80]})")
            beside += [target] if isinstance(target, dict) else []
        missing = [name for name in strings(schema.get("required")) if name not in declared]
        if missing and not beside:
            found.add(f"required naming an undeclared property ({min(missing)[:80]})")
        below = [it for key in _NAMED for it in as_object(schema.get(key)).values()]
        below = [it for it in below if isinstance(it, dict)] + list(_schemas(schema, _NESTED))
        tallest = max(
            [1]
            + [height(it, declared, hops + 1) for it in beside]
            + [1 + height(it, frozenset(), hops + 1) for it in below]
        )
        heights[id(schema)] = tallest
        return tallest

    if height(root, frozenset(), 0) > MAX_NESTING:
        found.add(f"nesting deeper than {MAX_NESTING}")
    return sorted(found)


def _schemas(schema: dict[str, Any], keys: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for value in map(schema.get, keys):
        yield from (
            it for it in (value if isinstance(value, list) else [value]) if type(it) is dict
        )


def _resolve(root: dict[str, Any], reference: str) -> Any:
    from urllib.parse import unquote

    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Any = root
    for part in reference.split("/")[1:]:
        key = unquote(part).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = as_object(target).get(key)
    return target
