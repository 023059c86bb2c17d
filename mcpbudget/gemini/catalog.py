"""What a server offers, and what is known when it could not be asked."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mcpbudget.core.values import as_list, as_object, strings
from mcpbudget.gemini.javascript import stringified_length

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
CHARS_PER_TOKEN = 4
API_LIMIT = 512  # declarations in one request
API_CAUTION = 128

# Gemini CLI adds this argument to every tool. For a size, only its description's length matters.
ADDED_ARGUMENT = "wait_for_previous"
ADDED_DESCRIPTION_LENGTH = 204

_KEPT_ANNOTATIONS = (*HINTS, "title")
MAX_NESTING = 32

_MAX_STEPS = 4 * MAX_NESTING  # keeps a long chain of references from overflowing the stack
_LONGEST_QUOTE = 80
_MOST_INVALID_PARTS = 3

_PROPERTY_KEYWORDS = ("properties", "patternProperties")
_ITEM_KEYWORDS = ("items", "prefixItems", "additionalProperties")
_ALTERNATIVE_KEYWORDS = ("anyOf", "oneOf", "allOf")


class Tool(NamedTuple):
    """One tool that a server lists."""

    name: str
    size: int  # characters of its declaration, without those of the sent name
    annotations: Mapping[str, Any] = {}
    risks: tuple[str, ...] = ()
    definition: dict[str, Any] | None = None  # as listed, without secrets; a lock has none

    @property
    def read_only(self) -> bool:
        return self.annotations.get("readOnlyHint") is True


class Catalog(NamedTuple):
    """The tools of one server, and where that list came from."""

    tools: tuple[Tool, ...]
    source: Literal["probe", "file", "lock", "verify"] = "probe"
    taken_at: float | None = None
    resources: bool = False  # the server also offers resources
    paged: bool = False  # the list has more than one page
    past_first_page: tuple[str, ...] = ()  # the names of the tools on the later pages
    instructions: int = 0  # characters of the server's instructions, which go in the prompt
    instructions_digest: str | None = None


class Failure(NamedTuple):
    """Why a server gave no list of tools.

    If the kind is "lost", Gemini CLI fails in the same way. Otherwise it may get further.
    """

    kind: Literal["lost", "gave-up", "login"]
    cause: str
    fix: str
    stderr: tuple[str, ...] = ()
    timeout_ms: float | None = None  # the server's own time-out, when that was the cause
    has_refused: bool = False  # it ran, and then exited or answered HTTP 400


class Knowledge(NamedTuple):
    """What is known about one server: its tools, a failure, both or neither."""

    catalog: Catalog | None = None
    failure: Failure | None = None
    fresh: bool = False  # probed in this run
    stale_lock: bool = False


def declaration_of(
    sent_name: str, definition: dict[str, Any], added_description: str
) -> dict[str, Any]:
    """A well-formed tool as Gemini CLI declares it to the model."""
    listed = _with_nullable(definition["inputSchema"])
    # Gemini CLI's MCP client moves the keys that it validates to the front.
    first = {key: listed[key] for key in ("type", "properties", "required") if key in listed}
    schema = {**first, **listed}
    added = {"type": "boolean", "description": added_description}
    properties = {**as_object(schema.get("properties")), ADDED_ARGUMENT: added}
    return {
        "name": sent_name,
        "description": definition.get("description", ""),
        "parametersJsonSchema": {**schema, "properties": properties},
    }


def tool_from(
    definition: dict[str, Any], scrub: Callable[[Any], Any] = lambda value: value
) -> Tool:
    """Measures a well-formed tool; `scrub` then takes secrets out of the text that is kept."""
    schema = _with_nullable(definition["inputSchema"])
    declaration = declaration_of("", definition, "." * ADDED_DESCRIPTION_LENGTH)
    scrubbed = {**scrub(definition), "name": definition["name"]}
    annotations = as_object(scrubbed.get("annotations"))
    return Tool(
        name=definition["name"],
        size=stringified_length(declaration),
        annotations={key: annotations[key] for key in _KEPT_ANNOTATIONS if key in annotations},
        risks=tuple(scrub([*_risks_in(schema), *_invalid_parts(definition["inputSchema"])])),
        definition=scrubbed,
    )


def _with_nullable(value: Any) -> Any:
    """Rewrites each `"type": [T, "null"]` as `"type": T, "nullable": true`, like Gemini CLI."""
    if isinstance(value, list):
        return [_with_nullable(item) for item in value]
    if not isinstance(value, dict):
        return value
    schema = {key: _with_nullable(item) for key, item in value.items()}
    match schema.get("type"):
        case ["null", str(other_type)] | [str(other_type), "null"]:
            schema["type"] = other_type
            schema["nullable"] = True
    return schema


def _risks_in(root: dict[str, Any]) -> list[str]:
    """A phrase for each risky shape in a tool's input schema."""
    walk = _SchemaWalk(root)
    if walk.height(root, frozenset(), steps=0) > MAX_NESTING:
        walk.risks.add(f"nesting deeper than {MAX_NESTING}")
    return sorted(walk.risks)


def _invalid_parts(schema: dict[str, Any]) -> Iterator[str]:
    is_draft_4 = "draft-04" in str(schema.get("$schema"))
    with suppress(RecursionError):  # such nesting is a risk of its own
        for error in islice(_validator().iter_errors(schema), _MOST_INVALID_PARTS):
            place = ".".join(map(str, error.path))[-_LONGEST_QUOTE:]
            if place.endswith("items") and isinstance(error.instance, list):
                yield f"a list as items at {place}, which the API is reported to reject"
            elif not (is_draft_4 and "exclusiveM" in place):
                value = json.dumps(error.instance, ensure_ascii=False)
                shown = value if len(value) <= _LONGEST_QUOTE else "a value"
                yield f"invalid JSON Schema, {shown} at {place}, which the API might accept"


@cache
def _validator() -> "Validator":
    """Draft 7's schema is quick to apply. It gets the later drafts' way of nesting schemas."""
    from jsonschema import Draft7Validator

    meta = {key: value for key, value in Draft7Validator.META_SCHEMA.items() if key[0] != "$"}
    known = meta["properties"]
    later = {"$defs": known["definitions"], "prefixItems": known["allOf"], "items": {"$ref": "#"}}
    return Draft7Validator({**meta, "properties": known | later})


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
    members = [own for key in _PROPERTY_KEYWORDS for own in as_object(schema.get(key)).values()]
    children = [member for member in members if isinstance(member, dict)]
    return children + _schemas_under(schema, _ITEM_KEYWORDS)


def _schemas_under(schema: dict[str, Any], keywords: tuple[str, ...]) -> list[dict[str, Any]]:
    """The schemas under keywords that hold either one schema or a list of them."""
    values = [schema.get(keyword) for keyword in keywords]
    return [own for value in values for own in as_list(value) or [value] if isinstance(own, dict)]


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
