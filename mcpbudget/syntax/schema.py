"""Validation against the JSON Schemas in `mcpbudget/schemas`."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import did_you_mean, listing

# The keys and list indexes that lead from the top of a document to one value.
Pointer = tuple[str | int, ...]

SCHEMAS = Path(__file__).parent.parent / "schemas"

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}
_TYPE_WORDING = {
    "object": "an object",
    "array": "a list",
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}
_ANNOTATIONS = {"$schema", "title", "description", "default"}


class Violation(NamedTuple):
    """A value that does not fit its schema. It is never quoted, because it may be a secret."""

    pointer: Pointer
    message: str
    expected: str = ""  # what the value should be, such as "a whole number"
    known_keys: tuple[str, ...] = ()  # set when the last key of the pointer is unknown

    @property
    def fix(self) -> str:
        known = self.known_keys
        if known:
            choices = f"remove it; the keys here are {listing(known, len(known))}"
            return did_you_mean(str(self.pointer[-1]), known, choices)
        return f"make it {self.expected}" if self.expected else "add it"


@cache
def load_schema(name: str) -> dict[str, Any]:
    return dict(json.loads((SCHEMAS / f"{name}.schema.json").read_bytes()))


def dotted(pointer: Pointer) -> str:
    """A pointer as people write it, such as `servers.repo.args[0]`."""
    text = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in pointer)
    return text.removeprefix(".")


def violations(value: object, schema_name: str) -> list[Violation]:
    """Everything in `value` that does not fit the schema, with one violation for each place."""
    return violations_of(value, load_schema(schema_name))


def violations_of(
    value: object, schema: dict[str, Any], whole: str = "the top level"
) -> list[Violation]:
    if plainly_valid(value, schema):
        return []
    from jsonschema import Draft202012Validator

    by_pointer: dict[Pointer, Violation] = {}
    for error in Draft202012Validator(schema).iter_errors(value):
        for violation in _explain(error, whole):
            by_pointer.setdefault(violation.pointer, violation)
    return list(by_pointer.values())


def plainly_valid(value: Any, schema: Any) -> bool:
    """A quick check that avoids the slow import of jsonschema for most valid values.

    True means that the value is valid. False means only that jsonschema has to decide.
    """
    if isinstance(schema, bool):
        return schema
    for keyword in schema:
        if keyword not in _ANNOTATIONS and not _satisfies(value, keyword, schema):
            return False
    return True


def _satisfies(value: Any, keyword: str, schema: dict[str, Any]) -> bool:
    """Checks one keyword of a schema. No value satisfies a keyword that is not handled here."""
    constraint = schema[keyword]
    match keyword:
        case "type":
            if isinstance(value, str):  # which may be of a subclass
                return "string" in _type_names(constraint)
            return any(type(value) in _PYTHON_TYPES[name] for name in _type_names(constraint))
        case "enum":
            if isinstance(value, str):
                return value in constraint
            # The types are compared too, because True == 1 in Python.
            return any(type(value) is type(choice) and value == choice for choice in constraint)
        case "pattern":
            return not isinstance(value, str) or re.search(constraint, value) is not None
        case "minimum":
            return isinstance(value, int | float) and value >= constraint
        case "maximum":
            return isinstance(value, int | float) and value <= constraint
        case "items":
            return all(plainly_valid(item, constraint) for item in as_list(value))
        case "required":
            return not isinstance(value, dict) or value.keys() >= set(constraint)
        case "properties":
            for key, member in as_object(value).items():
                if key in constraint and not plainly_valid(member, constraint[key]):
                    return False
            return True
        case "additionalProperties":
            known_keys = schema.get("properties", {})
            for key, member in as_object(value).items():
                if key not in known_keys and not plainly_valid(member, constraint):
                    return False
            return True
    return False


def _type_names(constraint: str | list[str]) -> list[str]:
    """The `type` keyword holds either one name or a list of names."""
    if isinstance(constraint, str):
        return [constraint]
    return constraint


def _explain(error: Any, whole: str) -> list[Violation]:
    """Rewords an error from jsonschema, whose own messages quote the value."""
    pointer = tuple(error.absolute_path)
    if error.validator == "additionalProperties":
        known = tuple(error.schema["properties"])
        unknown = [key for key in error.instance if key not in known]
        return [Violation((*pointer, key), f'unknown key "{key}"', "", known) for key in unknown]
    name = dotted(pointer) or whole
    if error.validator == "required":
        missing = [key for key in error.validator_value if key not in error.instance]
        return [Violation(pointer, f"{name} has no {missing[0]}")]
    expected = _expectation(error.validator, error.validator_value)
    return [Violation(pointer, f"{name} must be {expected}", expected=expected)]


def _expectation(keyword: str, constraint: Any) -> str:
    """The words that complete "it must be ..."."""
    if keyword == "type":
        return " or ".join(_TYPE_WORDING[name] for name in _type_names(constraint))
    if keyword == "enum":
        return " or ".join(json.dumps(choice) for choice in constraint)
    if keyword == "minimum":
        return f"at least {constraint}"
    return f"at most {constraint}"
