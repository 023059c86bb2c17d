"""Which replies of a server Gemini CLI accepts. None may be null."""

import re
from contextlib import suppress
from typing import Any

from mcpbudget.gemini.catalog import HINTS
from mcpbudget.syntax.schema import violations_of

# Gemini CLI offers the first, and accepts any of them in return.
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07")

# A server's `timeout` applies to these. Prompts and resources get a minute whatever it says.
REQUESTS_WITH_OWN_TIMEOUT = ("initialize", "tools/list")
# If a server announces a change and lists the same tools, Gemini CLI asks once more this late.
REFRESH_RETRY_SECONDS = 0.5
LONGEST_LINE_BYTES = 10 * 2**20
# Gemini CLI never reads a server's stderr. Its buffers take about this much more than a pipe does.
STDERR_BYTES_BUFFERED = 256 * 2**10
Schema = dict[str, Any]


def _object(needed: Schema | None = None, /, **optional: Schema) -> Schema:
    needed = needed or {}
    return {"type": "object", "required": list(needed), "properties": needed | optional}


def _envelope(required: Schema, **optional: Schema) -> Schema:
    """A JSON-RPC message, which may have no other keys."""
    schema = _object({"jsonrpc": {"enum": ["2.0"]}, **required}, **optional)
    return {**schema, "additionalProperties": False}


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_NUMBER = {"type": "number"}
_OBJECT = {"type": "object"}
_CONTAINER = {"type": ["object", "array"]}  # JavaScript counts a list as an object
_ID = {"type": ["string", "integer"]}

_RELATED_TASK = {"io.modelcontextprotocol/related-task": _object({"taskId": _TEXT})}
_BODY = _object(_meta=_object(progressToken=_ID, **_RELATED_TASK))
_REQUEST = _envelope({"method": _TEXT}, id=_ID, params=_BODY)  # without an id, a notification
_RESULT = _envelope({"id": _ID, "result": _BODY})
_ERROR = _envelope({"error": _object({"code": {"type": "integer"}, "message": _TEXT})}, id=_ID)
_CANCELLATION = _object({"params": _object(requestId=_ID, reason=_TEXT)})
_STEP = _object({"progressToken": _ID, "progress": _NUMBER}, total=_NUMBER, message=_TEXT)
_PROGRESS = _object({"params": _STEP})

_ICON = _object(
    {"src": _TEXT}, mimeType=_TEXT, sizes=_list_of(_TEXT), theme={"enum": ["light", "dark"]}
)
_DESCRIBED = {"title": _TEXT, "description": _TEXT, "icons": _list_of(_ICON)}
_TOOL_SCHEMA = _object(
    {"type": {"enum": ["object"]}}, properties=_map_of(_CONTAINER), required=_list_of(_TEXT)
)
_TOOL = _object(
    {"name": _TEXT, "inputSchema": _TOOL_SCHEMA},
    outputSchema=_TOOL_SCHEMA,
    annotations=_object(title=_TEXT, **dict.fromkeys(HINTS, _FLAG)),
    execution=_object(taskSupport={"enum": ["required", "optional", "forbidden"]}),
    _meta=_OBJECT,
    **_DESCRIBED,
)
_PROMPT = _object(
    {"name": _TEXT},
    arguments=_list_of(_object({"name": _TEXT}, description=_TEXT, required=_FLAG)),
    _meta=_OBJECT,
    **_DESCRIBED,
)
_RESOURCE = _object(
    {"name": _TEXT, "uri": _TEXT},
    mimeType=_TEXT,
    size=_NUMBER,
    annotations=_object(
        audience=_list_of({"enum": ["user", "assistant"]}),
        priority={"type": "number", "minimum": 0, "maximum": 1},
        lastModified=_TEXT,
    ),
    _meta=_OBJECT,
    **_DESCRIBED,
)
_CAPABILITIES = _object(
    tools=_object(listChanged=_FLAG),
    prompts=_object(listChanged=_FLAG),
    resources=_object(listChanged=_FLAG, subscribe=_FLAG),
    logging=_CONTAINER,
    completions=_CONTAINER,
    experimental=_map_of(_CONTAINER),
    extensions=_map_of(_CONTAINER),
    tasks=_object(
        list=_CONTAINER, cancel=_CONTAINER, requests=_object(tools=_object(call=_CONTAINER))
    ),
)
_SERVER_INFO = _object({"name": _TEXT, "version": _TEXT}, websiteUrl=_TEXT, **_DESCRIBED)
_RESULTS = {
    "initialize": _object(
        {"protocolVersion": _TEXT, "capabilities": _CAPABILITIES, "serverInfo": _SERVER_INFO},
        instructions=_TEXT,
    ),
    # `malformation` checks each tool, so that a finding can name it.
    "tools/list": _object({"tools": {"type": "array"}}, nextCursor=_TEXT),
    "prompts/list": _object({"prompts": _list_of(_PROMPT)}, nextCursor=_TEXT),
    "resources/list": _object({"resources": _list_of(_RESOURCE)}, nextCursor=_TEXT),
}
_MOMENT = r"(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)"


def message_flaw(message: dict[str, Any]) -> str | None:
    """Why Gemini CLI does not take this for a JSON-RPC message."""
    reply = _ERROR if "error" in message and "result" not in message else _RESULT
    return _first_flaw(message, _REQUEST if "method" in message else reply)


def notification_flaw(notification: dict[str, Any]) -> str | None:
    """Why Gemini CLI counts a well-formed notification as an error."""
    schemas = {"notifications/progress": _PROGRESS, "notifications/cancelled": _CANCELLATION}
    return _first_flaw(notification, schemas.get(notification["method"], _OBJECT))


def result_flaw(method: str, result: dict[str, Any]) -> str | None:
    """Why Gemini CLI rejects this result of a request."""
    flaw = _first_flaw(result, _RESULTS[method], "the result")
    if flaw or method != "resources/list":
        return flaw
    for index, resource in enumerate(result["resources"]):
        moment = resource.get("annotations", {}).get("lastModified")
        if moment is not None and not _is_moment(moment):
            field = f"resources[{index}].annotations.lastModified"
            return f"{field} must be a time with its zone, such as 2026-01-31T09:30:00Z"
    return None


def malformation(tool: Any) -> str | None:
    """Why Gemini CLI rejects this entry of `tools/list`, and with it the whole server."""
    return _first_flaw(tool, _TOOL, "the tool")


def _first_flaw(value: Any, schema: Schema, name: str = "the message") -> str | None:
    return next((violation.message for violation in violations_of(value, schema, name)), None)


def _is_moment(text: str) -> bool:
    from datetime import date

    match = re.fullmatch(_MOMENT, text, re.ASCII)
    with suppress(ValueError):
        return bool(match and date.fromisoformat(match[1]))
    return False
