"""The conversation with a server, as Gemini CLI holds it. It lists tools and never calls one."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini import handshake
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.javascript import string_length
from mcpbudget.gemini.target import Target
from mcpbudget.probe.channel import Channel, Message
from mcpbudget.probe.listing import ProbeError, catalog_from, is_too_deep, too_deep

Result = dict[str, Any]

_METHOD_NOT_FOUND = -32601

# Gemini CLI reads one page. We read a few more, only to name the tools that it misses.
_EXTRA_PAGES = 10
_EXTRA_PAGES_SECONDS = 2
_LONGEST_NAME = 200


class Conversation:
    """Asks one server what it offers, with one request open at a time."""

    def __init__(self, target: Target, channel: Channel, deadline: float) -> None:
        self.is_initialized = False
        self._target = target
        self._channel = channel
        self._deadline = deadline
        self._last_id = 0

    def discover(self) -> Catalog:
        """The server's catalog. Raises ProbeError if it fails, and TimeoutError at the deadline."""
        greeting = self._initialize()
        capabilities = greeting["capabilities"]
        if capabilities.get("prompts") is not None:
            self._list("prompts/list")  # Gemini CLI loses the server if this fails

        page = None
        if capabilities.get("tools") is not None:
            page = self._list("tools/list")
        if page is None:
            page = {"tools": []}
        catalog = catalog_from(page.get("tools"), self._target)

        if capabilities.get("resources") is not None:
            listed = self._list("resources/list") or {}
            catalog = replace(catalog, resources=bool(listed.get("resources")))
        if page.get("nextCursor"):
            missed = self._names_past_first_page(catalog, page["nextCursor"])
            catalog = replace(catalog, paged=True, past_first_page=missed)
        return replace(catalog, instructions=string_length(greeting.get("instructions") or ""))

    def _initialize(self) -> dict[str, Any]:
        """Does the handshake, and returns what the server says about itself."""
        reply = self._request("initialize", handshake.initialize_params())
        result = _result_of("initialize", reply)
        if not handshake.is_initialize_result(result):
            cause = "answered initialize with something that is not MCP"
            raise ProbeError(Failure("lost", cause, "check that this is an MCP server"))
        version = result["protocolVersion"]
        if version not in handshake.PROTOCOL_VERSIONS:
            cause = f"answered initialize with an unsupported protocol version: {version}"
            raise ProbeError(Failure("lost", cause, "try another release of the server"))
        self._channel.set_protocol_version(version)
        self._send({"method": "notifications/initialized"})
        self.is_initialized = True
        return result

    def _names_past_first_page(self, first_page: Catalog, cursor: Any) -> tuple[str, ...]:
        """The new names on the next few pages. Gemini CLI never asks, so no failure here counts."""
        self._deadline = min(self._deadline, time.monotonic() + _EXTRA_PAGES_SECONDS)
        seen = {tool.name for tool in first_page.tools}
        names = []
        with suppress(ProbeError, TimeoutError):
            for _ in range(_EXTRA_PAGES):
                if not cursor or not isinstance(cursor, str | int):
                    break
                page = self._list("tools/list", cursor=cursor) or {}
                for name in _tool_names(page, self._target):
                    if name not in seen:
                        seen.add(name)
                        names.append(name)
                cursor = page.get("nextCursor")
        return tuple(names)

    def _list(self, method: str, **params: Any) -> Result | None:
        """The result of a list request, or None if the server does not know the method."""
        reply = self._request(method, params)
        if as_object(reply.get("error")).get("code") == _METHOD_NOT_FOUND:
            return None
        return _result_of(method, reply)

    def _request(self, method: str, params: dict[str, Any]) -> Message:
        """Sends a request and returns the reply. The server's own timeout applies to each one."""
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        timeout_ms = self._target.timeout_ms
        if timeout_ms is None:
            return self._wait_for_reply(self._deadline)
        own_deadline = time.monotonic() + timeout_ms / 1000
        if own_deadline >= self._deadline:
            return self._wait_for_reply(self._deadline)
        try:
            return self._wait_for_reply(own_deadline)
        except TimeoutError:
            raise _slower_than_own_timeout(timeout_ms) from None

    def _wait_for_reply(self, deadline: float) -> Message:
        """Waits for the reply to the last request, and answers the server's requests meanwhile."""
        while True:
            received = self._channel.receive(deadline)
            if isinstance(received, str):
                continue  # such as a log line on stdout
            if is_too_deep(received):
                raise too_deep()
            if "method" in received:
                self._answer(received)
            elif received.get("id") in (self._last_id, str(self._last_id)):
                return received

    def _answer(self, request: Message) -> None:
        request_id = request.get("id")
        if request_id is None:
            return  # a notification needs no answer
        if request["method"] == "ping":
            self._send({"id": request_id, "result": {}})
        elif request["method"] == "roots/list":
            self._send({"id": request_id, "result": handshake.roots_result(self._target.root)})
        else:
            error = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
            self._send({"id": request_id, "error": error})

    def _send(self, fields: Message) -> None:
        self._channel.send({"jsonrpc": "2.0", **fields})


def _result_of(method: str, reply: Message) -> Result:
    result = reply.get("result")
    if isinstance(result, dict):
        return result
    cause = f"answered {method} with an error: {reply['error']['message']}"
    raise ProbeError(Failure("lost", cause, "check the server's settings and logs"))


def _tool_names(page: Result, target: Target) -> list[str]:
    names = []
    for tool in as_list(page.get("tools")):
        name = as_object(tool).get("name")
        if isinstance(name, str):
            names.append(target.tool_name(name)[:_LONGEST_NAME])
    return names


def _slower_than_own_timeout(timeout_ms: float) -> ProbeError:
    failure = Failure(
        kind="lost",
        cause=f"timed out: it is slower than its own timeout of {timeout_ms:g} ms",
        fix="raise timeout; it is in milliseconds",
        timeout_ms=timeout_ms,
    )
    return ProbeError(failure)
