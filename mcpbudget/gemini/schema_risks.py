"""Shapes of a tool's schema that the Gemini API is reported to answer with HTTP 400."""

from typing import Any

from mcpbudget.core.values import as_object, strings

MAX_NESTING = 32

_MAX_STEPS = 4 * MAX_NESTING  # keeps a long chain of references from overflowing the stack
_LONGEST_QUOTE = 80

_PROPERTY_KEYWORDS = ("properties", "patternProperties")
_ITEM_KEYWORDS = ("items", "prefixItems", "additionalProperties")
_ALTERNATIVE_KEYWORDS = ("anyOf", "oneOf", "allOf")


def risks_in(root: dict[str, Any]) -> list[str]:
    """A phrase for each risky shape in a tool's input schema."""
    walk = _SchemaWalk(root)
    if walk.height(root, frozenset(), steps=0) > MAX_NESTING:
        walk.risks.add(f"nesting deeper than {MAX_NESTING}")
    return sorted(walk.risks)


class _SchemaWalk:
    """Visits each subschema once, measuring its nesting and noting the risks on the way."""

    def __init__(self, root: dict[str, Any]) -> None:
        self.risks: set[str] = set()
        self._root = root
        self._started: set[int] = set()  # the id() of each schema that was entered
        self._heights: dict[int, int] = {}  # by the id() of each schema that was finished

    def height(self, schema: dict[str, Any], declared: frozenset[str], steps: int) -> int:
        """How many levels the schema has.

        `declared` holds the properties that enclosing schemas declare for the same value, and
        `steps` counts the schemas between the root and this one.
        """
        identity = id(schema)
        if identity in self._heights:
            return self._heights[identity]
        if identity in self._started:
            self.risks.add("cyclic references")
            return 0
        if steps > _MAX_STEPS:
            return MAX_NESTING + 1
        self._started.add(identity)

        declared = declared.union(as_object(schema.get("properties")))
        same_level = self._same_level_schemas(schema)
        if not same_level:  # Otherwise one of them may declare what is required here.
            self._check_required(schema, declared)
        height = 1
        for alternative in same_level:
            height = max(height, self.height(alternative, declared, steps + 1))
        for child in _child_schemas(schema):
            height = max(height, 1 + self.height(child, frozenset(), steps + 1))
        self._heights[identity] = height
        return height

    def _same_level_schemas(self, schema: dict[str, Any]) -> list[dict[str, Any]]:
        """The other schemas that describe the same value: alternatives and a `$ref`'s target."""
        schemas = _schemas_under(schema, _ALTERNATIVE_KEYWORDS)
        reference = schema.get("$ref")
        if isinstance(reference, str):
            target = _resolve(self._root, reference)
            if target is None:
                self.risks.add(f"a $ref that does not resolve ({reference[:_LONGEST_QUOTE]})")
            elif isinstance(target, dict):
                schemas.append(target)
        return schemas

    def _check_required(self, schema: dict[str, Any], declared: frozenset[str]) -> None:
        undeclared = set(strings(schema.get("required"))) - declared
        if undeclared:
            name = min(undeclared)[:_LONGEST_QUOTE]
            self.risks.add(f"required naming an undeclared property ({name})")


def _child_schemas(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """The schemas of an object's properties and of a list's items."""
    children = []
    for keyword in _PROPERTY_KEYWORDS:
        for child in as_object(schema.get(keyword)).values():
            if isinstance(child, dict):
                children.append(child)
    return children + _schemas_under(schema, _ITEM_KEYWORDS)


def _schemas_under(schema: dict[str, Any], keywords: tuple[str, ...]) -> list[dict[str, Any]]:
    """The schemas under keywords that hold either one schema or a list of them."""
    schemas = []
    for keyword in keywords:
        value = schema.get(keyword)
        if isinstance(value, dict):
            schemas.append(value)
        elif isinstance(value, list):
            schemas.extend(item for item in value if isinstance(item, dict))
    return schemas


def _resolve(root: dict[str, Any], reference: str) -> Any:
    """The value that a reference such as `#/$defs/name` points to, or None."""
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
