"""The conversation with a server, as Gemini CLI holds it. It lists tools and never calls one."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mcpbudget.core.values import as_list, as_object, strings
from mcpbudget.core.words import listing
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.connection import CLIENT_NAME
from mcpbudget.gemini.javascript import string_length
from mcpbudget.probe.changes import instructions_digest
from mcpbudget.probe.channel import Channel, Message, Noise, rejection
from mcpbudget.probe.listing import ProbeError, catalog_from
from mcpbudget.probe.replies import (
    PROTOCOL_VERSIONS,
    REFRESH_RETRY_SECONDS,
    REQUESTS_WITH_OWN_TIMEOUT,
    notification_flaw,
    result_flaw,
)
from mcpbudget.probe.target import Target

METHOD_NOT_FOUND = -32601
ResultFields = dict[str, Any]

# Gemini CLI reads one page. We read a few more, only to name the tools that it misses.
_EXTRA_PAGES = 10
_EXTRA_PAGES_SECONDS = 2
_LONGEST_NAME = 200
_MOST_REFRESHES = 10
_LISTENING_SECONDS = 0.01
REFRESH_SECONDS = 2
_OLDER_MCP = (
    f"its author should answer with {PROTOCOL_VERSIONS[0]}, which Gemini CLI "
    "asks for, or with an earlier version of MCP; an older release of the server may do so"
)

_GREETING = {
    "protocolVersion": PROTOCOL_VERSIONS[0],
    "capabilities": {"roots": {"listChanged": True}},
    "clientInfo": {"name": CLIENT_NAME, "version": MODELLED_RELEASE},
}


class Exchange:
    """The messages to and from one server, with one request open at a time.

    Gemini CLI skips noise during the handshake. Afterwards, noise marks the server as disconnected.
    """

    def __init__(self, target: Target, channel: Channel) -> None:
        self.is_connected = False
        self.disconnection: Failure | None = None
        self.skipped: Failure | None = None  # the last noise that came in place of a reply
        self.have_tools_changed = False
        self._target = target
        self._channel = channel
        self._request_id = -1  # Gemini CLI starts at 0, which some servers take for no id at all

    def request(
        self, method: str, params: Message, deadline: float, *, stop_at_noise: bool = False
    ) -> Message:
        """Sends a request and returns its reply, answering the server's requests meanwhile."""
        self._request_id += 1
        self.skipped = None
        self._send({"id": self._request_id, "method": method, "params": params})
        timeout_ms = self._target.timeout_ms
        if timeout_ms is None or method not in REQUESTS_WITH_OWN_TIMEOUT:
            timeout_ms = math.inf
        own_deadline = time.monotonic() + timeout_ms / 1000
        try:
            return self._wait_for_reply(min(deadline, own_deadline), stop_at_noise)
        except TimeoutError:
            if own_deadline >= deadline:
                raise
            cause = f"timed out: it is slower than its own timeout of {timeout_ms:g} ms"
            fix = "raise timeout; it is in milliseconds"
            raise ProbeError(Failure("lost", cause, fix, timeout_ms=timeout_ms)) from None

    def end_handshake(self, version: str, deadline: float) -> None:
        for received in self._channel.end_handshake(version, deadline):
            self._handle(received)
        self.is_connected = True

    def require_connection(self) -> None:
        """Raises ProbeError if noise has come since the handshake, even right after a reply."""
        for received in self._channel.backlog():
            self._handle(received)
        if self.disconnection:
            raise ProbeError(self.disconnection)

    def listen(self, deadline: float) -> None:
        """Handles one message while no request is open. Raises TimeoutError if none comes."""
        self._handle(self._channel.receive(deadline))

    def _wait_for_reply(self, deadline: float, stop_at_noise: bool) -> Message:
        while True:
            received = self._channel.receive(deadline)
            if isinstance(received, Noise):
                if self._is_open_request(received.reply_id):
                    raise ProbeError(received.failure)  # Gemini CLI would wait in vain
            elif "method" not in received and self._is_open_request(received.get("id")):
                self.skipped = None
                return received
            self._handle(received)
            if stop_at_noise and self.disconnection:
                raise ProbeError(self.disconnection)

    def _is_open_request(self, reply_id: Any) -> bool:
        """Gemini CLI converts an id to a number before it compares it."""
        try:
            return float(reply_id) == self._request_id
        except (TypeError, ValueError, OverflowError):
            return False

    def _handle(self, received: Message | Noise) -> None:
        if isinstance(received, Noise):
            self._note(received)
        elif "method" not in received:
            self._note(rejection("no open request has its id", _text_of(received)))
        elif "id" in received:
            self._answer(received)
        elif received["method"] == "notifications/tools/list_changed":
            self.have_tools_changed = self.is_connected
        else:
            flaw = notification_flaw(received)
            if flaw:
                self._note(rejection(flaw, _text_of(received)))

    def _note(self, noise: Noise) -> None:
        self.skipped = noise.failure
        if self.is_connected and self.disconnection is None:
            self.disconnection = noise.failure

    def _answer(self, request: Message) -> None:
        request_id = request["id"]
        if request["method"] == "ping":
            self._send({"id": request_id, "result": {}})
        elif request["method"] == "roots/list":
            root = {"uri": self._target.root.as_uri(), "name": self._target.root.name}
            self._send({"id": request_id, "result": {"roots": [root]}})
        else:
            error = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
            self._send({"id": request_id, "error": error})

    def _send(self, fields: Message) -> None:
        self._channel.send({"jsonrpc": "2.0", **fields})


def _text_of(message: Message) -> str:
    return json.dumps(message, ensure_ascii=False)


class Conversation:
    """Asks one server what it offers."""

    def __init__(self, target: Target, channel: Channel, deadline: float) -> None:
        self.exchange = Exchange(target, channel)
        self._target = target
        self._deadline = deadline
        self._capabilities: dict[str, Any] = {}

    def discover(self) -> Catalog:
        """The server's catalog. Raises ProbeError if it fails, and TimeoutError at the deadline."""
        greeting = self._initialize()
        self._capabilities = greeting["capabilities"]
        try:
            catalog = self._list_everything()
        except ProbeError:
            if not self._is_refresh_due():
                raise
            catalog = self._refresh()  # Gemini CLI loads these tools, whatever else has failed
        instructions = greeting.get("instructions", "")
        return catalog._replace(
            instructions=string_length(instructions),
            instructions_digest=instructions_digest(instructions),
        )

    def updates(self, catalog: Catalog, keep_listening: Callable[[], bool]) -> Iterator[Catalog]:
        """The catalog after each change that the server announces. No failure here loses it."""
        retry_at = math.inf
        with suppress(ProbeError, TimeoutError):
            for _ in range(_MOST_REFRESHES):
                self._wait_for_change(keep_listening, retry_at)
                is_announced = self._is_refresh_due()
                if not is_announced and time.monotonic() < retry_at:
                    return
                refreshed = self._refresh()
                retry_at = math.inf
                if is_announced and _names_in(refreshed) == _names_in(catalog):
                    retry_at = time.monotonic() + REFRESH_RETRY_SECONDS
                catalog = refreshed._replace(
                    resources=catalog.resources,
                    instructions=catalog.instructions,
                    instructions_digest=catalog.instructions_digest,
                )
                yield catalog

    def _initialize(self) -> ResultFields:
        """Does the handshake, and returns what the server says about itself."""
        reply = self.exchange.request("initialize", _GREETING, self._deadline)
        result = _result_of("initialize", reply)
        version = result["protocolVersion"]
        if version not in PROTOCOL_VERSIONS:
            cause = f"answered initialize with an unsupported protocol version: {version}"
            raise ProbeError(Failure("lost", cause, _OLDER_MCP))
        self.exchange.end_handshake(version, self._deadline)
        return result

    def _list_everything(self) -> Catalog:
        """Gemini CLI checks the connection before each list, but not after the resources."""
        self._list("prompts", self._deadline, stop_at_noise=True)
        page = self._list("tools", self._deadline, stop_at_noise=True)
        catalog = self._catalog_of(page)
        self.exchange.require_connection()
        catalog = catalog._replace(resources=self._has_resources())
        return self._with_later_pages(catalog, page)

    def _has_resources(self) -> bool:
        """Unlike tools and prompts, resources are read to the last page."""
        has_resources = False
        cursor = None
        while True:
            page = self._list("resources", self._deadline, cursor)
            if page is None:
                return False
            if page["resources"]:
                has_resources = True
            cursor = page.get("nextCursor")
            if not cursor:
                return has_resources

    def _is_refresh_due(self) -> bool:
        if "tools" not in self._capabilities or self.exchange.disconnection:
            return False
        return self.exchange.have_tools_changed

    def _wait_for_change(self, keep_listening: Callable[[], bool], until: float) -> None:
        while keep_listening() and not self._is_refresh_due() and time.monotonic() < until:
            with suppress(TimeoutError):
                self.exchange.listen(time.monotonic() + _LISTENING_SECONDS)

    def _refresh(self) -> Catalog:
        self.exchange.have_tools_changed = False
        page = self._list("tools", time.monotonic() + REFRESH_SECONDS)
        return self._with_later_pages(self._catalog_of(page), page)

    def _catalog_of(self, page: ResultFields | None) -> Catalog:
        return catalog_from(as_object(page).get("tools", []), self._target)

    def _with_later_pages(self, catalog: Catalog, first_page: ResultFields | None) -> Catalog:
        """Adds the new names on the next few pages. Gemini CLI never asks, so no failure counts."""
        cursor = as_object(first_page).get("nextCursor")
        if not cursor:
            return catalog
        deadline = min(self._deadline, time.monotonic() + _EXTRA_PAGES_SECONDS)
        names = []
        with suppress(ProbeError, TimeoutError):
            for _ in range(_EXTRA_PAGES):
                reply = self.exchange.request("tools/list", {"cursor": cursor}, deadline)
                page = as_object(reply.get("result"))
                listed = strings(
                    [as_object(tool).get("name") for tool in as_list(page.get("tools"))]
                )
                names += [self._target.tool_name(name)[:_LONGEST_NAME] for name in listed]
                cursor = page.get("nextCursor")
                if not cursor:
                    break
        seen = _names_in(catalog)
        later = tuple(name for name in dict.fromkeys(names) if name not in seen)
        return catalog._replace(paged=True, past_first_page=later)

    def _list(
        self, kind: str, deadline: float, cursor: str | None = None, *, stop_at_noise: bool = False
    ) -> ResultFields | None:
        """A page of tools, prompts or resources, or None if the server does not offer that kind."""
        if kind not in self._capabilities:
            return None
        method = f"{kind}/list"
        params = {"cursor": cursor} if cursor else {}
        reply = self.exchange.request(method, params, deadline, stop_at_noise=stop_at_noise)
        if as_object(reply.get("error")).get("code") == METHOD_NOT_FOUND:
            return None
        return _result_of(method, reply)


def _result_of(method: str, reply: Message) -> ResultFields:
    if "error" in reply:
        cause = f"answered {method} with an error: {reply['error']['message']}"
        data = as_object(reply["error"].get("data"))
        offered = strings(data.get("supported") or data.get("supportedVersions"))
        if offered and method == "initialize":
            raise ProbeError(Failure("lost", f"speaks only MCP {listing(offered)}", _OLDER_MCP))
        raise ProbeError(Failure("lost", cause, "check the server's settings and logs"))
    result: ResultFields = reply["result"]
    flaw = result_flaw(method, result)
    if flaw:
        cause = f"answered {method} with a result that Gemini CLI rejects: {flaw}"
        fix = "its author should correct that field; one without a value is left out, not null"
        raise ProbeError(Failure("lost", cause, fix))
    return result


def _names_in(catalog: Catalog) -> set[str]:
    return {tool.name for tool in catalog.tools}
