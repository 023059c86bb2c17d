"""What a server offers, and what is known when it could not be asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from mcpbudget.core.values import as_object
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.gemini.schema_risks import risks_in

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
CHARS_PER_TOKEN = 4
API_LIMIT = 512  # declarations in one request
API_CAUTION = 128

# Gemini CLI adds this argument to every tool. Only the length of its description matters here.
ADDED_ARGUMENT = "wait_for_previous"
_ADDED_SCHEMA = {"type": "boolean", "description": "." * 204}


@dataclass(frozen=True)
class Tool:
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
        return str((self.definition or {}).get("description", ""))


@dataclass(frozen=True)
class Catalog:
    tools: tuple[Tool, ...]
    source: Literal["probe", "file", "lock", "verify"] = "probe"
    taken_at: float | None = None
    resources: bool = False
    paged: bool = False
    past_first_page: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    # "lost": Gemini CLI fails the same way. Otherwise it may get further than we did.
    kind: Literal["lost", "gave-up", "login"]
    cause: str
    fix: str
    stderr: tuple[str, ...] = ()
    timeout_ms: float | None = None  # the server's own time-out, when that was the cause


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog | None = None
    failure: Failure | None = None
    fresh: bool = False  # probed in this run
    stale_lock: bool = False


def tool_from(definition: dict[str, Any], scrub: Callable[[Any], Any] = lambda it: it) -> Tool:
    """Measures a well-formed tool; `scrub` then takes secrets out of the text that is kept."""
    schema = _with_nullable(definition["inputSchema"])
    properties = {**as_object(schema.get("properties")), ADDED_ARGUMENT: _ADDED_SCHEMA}
    declaration = {
        "name": "",
        "description": definition.get("description", ""),
        "parametersJsonSchema": {**schema, "properties": properties},
    }
    kept = {**scrub(definition), "name": definition["name"]}
    hints = as_object(kept.get("annotations"))
    return Tool(
        definition["name"],
        stringified_length(declaration),
        {key: hints[key] for key in (*HINTS, "title") if key in hints},
        tuple(scrub(risks_in(schema))),
        kept,
    )


def malformation(tool: Any) -> str | None:
    """Why Gemini CLI rejects this entry of `tools/list`, and with it the whole server."""
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        return "has no name"
    annotations, execution = as_object(tool.get("annotations")), as_object(tool.get("execution"))
    typed: list[tuple[dict[str, Any], str, type, str]] = [
        *((tool, key, str, "text") for key in ("description", "title")),
        *((tool, key, dict, "an object") for key in ("annotations", "execution", "_meta")),
        *((annotations, key, bool, "true or false") for key in HINTS),
        (annotations, "title", str, "text"),
        (tool, "icons", list, "a list"),
    ]
    for owner, key, kind, expected in typed:
        if key in owner and not isinstance(owner[key], kind):
            return f"has a {key} that is not {expected}"
    if execution.get("taskSupport", "optional") not in ("required", "optional", "forbidden"):
        return "has an unknown taskSupport"
    for key in ("inputSchema", "outputSchema") if "outputSchema" in tool else ("inputSchema",):
        schema = as_object(tool.get(key))
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if schema.get("type") != "object":
            return f'has an {key} without "type": "object"'
        if type(properties) is not dict or any(
            not isinstance(it, dict | list) for it in properties.values()
        ):
            return f"has an {key} with a property that is not an object"
        if type(required) is not list or not all(isinstance(it, str) for it in required):
            return f"has an {key} whose required is not a list of names"
    return None


def _with_nullable(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_nullable(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {key: _with_nullable(item) for key, item in value.items()}
    types = result.get("type")
    if isinstance(types, list) and len(types) == 2 and "null" in types:
        other = types[1 - types.index("null")]
        if isinstance(other, str):
            result |= {"type": other, "nullable": True}
    return result
