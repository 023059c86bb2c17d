"""Validation against the JSON Schemas in `mcpbudget/schemas`."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Pointer = tuple[str | int, ...]

SCHEMAS = Path(__file__).parent.parent / "schemas"

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "an object"),
    "array": ((list,), "a list"),
    "string": ((str,), "text in quotes"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "null": ((type(None),), "null"),
}
_ANNOTATIONS = {"$schema", "title", "description", "default"}


@dataclass(frozen=True)
class Violation:
    """Worded without the offending value, which may be a secret."""

    pointer: Pointer
    message: str
    expected: str = ""
    known_keys: tuple[str, ...] = ()  # set when the last key of the pointer is unknown


@cache
def load_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())
    return schema


def dotted(pointer: Pointer) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in pointer)[1:]


def violations(value: object, schema_name: str) -> list[Violation]:
    schema = load_schema(schema_name)
    if plainly_valid(value, schema):
        return []
    from jsonschema import Draft202012Validator

    found: dict[Pointer, Violation] = {}
    for error in Draft202012Validator(schema).iter_errors(value):
        for violation in _explain(error):
            found.setdefault(violation.pointer, violation)
    return list(found.values())


def plainly_valid(value: Any, schema: Any) -> bool:
    """True only for valid values. It spares the common case jsonschema's slow import."""
    if isinstance(schema, bool):
        return schema
    return all(_holds(keyword, value, schema) for keyword in schema.keys() - _ANNOTATIONS)


def _holds(keyword: str, value: Any, schema: dict[str, Any]) -> bool:
    wanted, is_object = schema[keyword], isinstance(value, dict)
    match keyword:
        case "type":
            names = [wanted] if isinstance(wanted, str) else wanted
            return any(type(value) in _TYPES[name][0] for name in names)
        case "enum":
            return any(type(value) is type(choice) and value == choice for choice in wanted)
        case "minimum":
            return isinstance(value, int | float) and value >= wanted
        case "maximum":
            return isinstance(value, int | float) and value <= wanted
        case "items":
            return not isinstance(value, list) or all(plainly_valid(v, wanted) for v in value)
        case "required":
            return not is_object or all(key in value for key in wanted)
        case "properties":
            return not is_object or all(plainly_valid(value[k], wanted.get(k, True)) for k in value)
        case "additionalProperties":
            known = schema.get("properties", {})
            return not is_object or all(
                k in known or plainly_valid(value[k], wanted) for k in value
            )
    return False


def _explain(error: Any) -> list[Violation]:
    pointer, wanted = tuple(error.absolute_path), error.validator_value
    name = dotted(pointer) or "the top level"
    match error.validator:
        case "additionalProperties":
            known = tuple(error.schema["properties"])
            return [
                Violation((*pointer, key), f'unknown key "{key}"', known_keys=known)
                for key in error.instance
                if key not in known
            ]
        case "required":
            missing = next(key for key in wanted if key not in error.instance)
            return [Violation(pointer, f"{name} has no {missing}")]
        case "type":
            names = [wanted] if isinstance(wanted, str) else wanted
            expected = " or ".join(_TYPES[name][1] for name in names)
        case "enum":
            expected = " or ".join(json.dumps(choice) for choice in wanted)
        case "minimum":
            expected = f"at least {wanted}"
        case _:
            expected = f"at most {wanted}"
    return [Violation(pointer, f"{name} must be {expected}", expected)]
