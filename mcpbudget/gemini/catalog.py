"""What a server offers, and what is known when it could not be asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.gemini.schema_risks import risks_in

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
CHARS_PER_TOKEN = 4
API_LIMIT = 512  # declarations in one request
API_CAUTION = 128

# Gemini CLI adds this argument to every tool. Only the length of its description matters here.
ADDED_ARGUMENT = "wait_for_previous"
_ADDED_SCHEMA = {"type": "boolean", "description": "." * 204}

# The optional fields of a tool and of its annotations, each with the type that it must have.
_TOOL_FIELDS: dict[str, type] = {
    "description": str,
    "title": str,
    "annotations": dict,
    "execution": dict,
    "_meta": dict,
    "icons": list,
}
_ANNOTATION_FIELDS: dict[str, type] = {**dict.fromkeys(HINTS, bool), "title": str}
_TYPE_NAMES = {str: "text", dict: "an object", bool: "true or false", list: "a list"}


@dataclass(frozen=True)
class Tool:
    """One tool that a server lists."""

    name: str
    size: int  # characters of its declaration, without those of the sent name
    annotations: dict[str, Any] = field(default_factory=dict)
    risks: tuple[str, ...] = ()
    definition: dict[str, Any] | None = None  # as listed, without secrets; a lock has none

    @property
    def read_only(self) -> bool:
        return self.annotations.get("readOnlyHint") is True

    @property
    def description(self) -> str:
        if self.definition is None:
            return ""
        return str(self.definition.get("description", ""))


@dataclass(frozen=True)
class Catalog:
    """The tools of one server, and where that list came from."""

    tools: tuple[Tool, ...]
    source: Literal["probe", "file", "lock", "verify"] = "probe"
    taken_at: float | None = None
    resources: bool = False  # the server also offers resources
    paged: bool = False  # the list has more than one page
    past_first_page: tuple[str, ...] = ()  # the names of the tools on the later pages
    instructions: int = 0  # characters of the server's instructions, which go in the prompt


@dataclass(frozen=True)
class Failure:
    """Why a server gave no list of tools.

    If the kind is "lost", Gemini CLI fails in the same way. Otherwise it may get further.
    """

    kind: Literal["lost", "gave-up", "login"]
    cause: str
    fix: str
    stderr: tuple[str, ...] = ()
    timeout_ms: float | None = None  # the server's own time-out, when that was the cause


@dataclass(frozen=True)
class Knowledge:
    """What is known about one server: its tools, a failure, both or neither."""

    catalog: Catalog | None = None
    failure: Failure | None = None
    fresh: bool = False  # probed in this run
    stale_lock: bool = False


def _unchanged(value: Any) -> Any:
    return value


def tool_from(definition: dict[str, Any], scrub: Callable[[Any], Any] = _unchanged) -> Tool:
    """Measures a well-formed tool; `scrub` then takes secrets out of the text that is kept."""
    schema = _with_nullable(definition["inputSchema"])
    properties = {**as_object(schema.get("properties")), ADDED_ARGUMENT: _ADDED_SCHEMA}
    declaration = {
        "name": "",
        "description": definition.get("description", ""),
        "parametersJsonSchema": {**schema, "properties": properties},
    }
    scrubbed = {**scrub(definition), "name": definition["name"]}
    annotations = as_object(scrubbed.get("annotations"))
    return Tool(
        name=definition["name"],
        size=stringified_length(declaration),
        annotations={key: annotations[key] for key in _ANNOTATION_FIELDS if key in annotations},
        risks=tuple(scrub(risks_in(schema))),
        definition=scrubbed,
    )


def malformation(tool: Any) -> str | None:
    """Why Gemini CLI rejects this entry of `tools/list`, and with it the whole server."""
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        return "has no name"
    annotations = as_object(tool.get("annotations"))
    wrong_type = _wrong_type(tool, _TOOL_FIELDS) or _wrong_type(annotations, _ANNOTATION_FIELDS)
    if wrong_type:
        return wrong_type
    task_support = as_object(tool.get("execution")).get("taskSupport", "optional")
    if task_support not in ("required", "optional", "forbidden"):
        return "has an unknown taskSupport"
    schema_keys = ["inputSchema"]
    if "outputSchema" in tool:
        schema_keys.append("outputSchema")
    for key in schema_keys:
        flaw = _schema_flaw(as_object(tool.get(key)))
        if flaw:
            return f"has an {key} {flaw}"
    return None


def _wrong_type(values: dict[str, Any], expected_types: dict[str, type]) -> str | None:
    for key, expected in expected_types.items():
        if key in values and not isinstance(values[key], expected):
            return f"has a {key} that is not {_TYPE_NAMES[expected]}"
    return None


def _schema_flaw(schema: dict[str, Any]) -> str | None:
    if schema.get("type") != "object":
        return 'without "type": "object"'
    if not _is_object_of_schemas(schema.get("properties", {})):
        return "with a property that is not an object"
    required = schema.get("required", [])
    if not isinstance(required, list) or strings(required) != required:
        return "whose required is not a list of names"
    return None


def _is_object_of_schemas(properties: Any) -> bool:
    if not isinstance(properties, dict):
        return False
    # JavaScript counts a list as an object.
    return all(isinstance(schema, dict | list) for schema in properties.values())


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
