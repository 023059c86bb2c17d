"""What a server offers, and what is known when it could not be asked."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from mcpbudget.core.values import as_object
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.gemini.schema_risks import risks_in

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
CHARS_PER_TOKEN = 4
API_LIMIT = 512  # declarations in one request
API_CAUTION = 128

# Gemini CLI adds this argument to every tool. For a size, only its description's length matters.
ADDED_ARGUMENT = "wait_for_previous"
ADDED_DESCRIPTION_LENGTH = 204

_KEPT_ANNOTATIONS = (*HINTS, "title")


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

    @property
    def description(self) -> str:
        if self.definition is None:
            return ""
        return str(self.definition.get("description", ""))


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


def _unchanged(value: Any) -> Any:
    return value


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


def tool_from(definition: dict[str, Any], scrub: Callable[[Any], Any] = _unchanged) -> Tool:
    """Measures a well-formed tool; `scrub` then takes secrets out of the text that is kept."""
    schema = _with_nullable(definition["inputSchema"])
    declaration = declaration_of("", definition, "." * ADDED_DESCRIPTION_LENGTH)
    scrubbed = {**scrub(definition), "name": definition["name"]}
    annotations = as_object(scrubbed.get("annotations"))
    return Tool(
        name=definition["name"],
        size=stringified_length(declaration),
        annotations={key: annotations[key] for key in _KEPT_ANNOTATIONS if key in annotations},
        risks=tuple(scrub(risks_in(schema))),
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
