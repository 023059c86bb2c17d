"""Streamable HTTP and SSE, through the transports of the MCP SDK. This module is slow to import."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import jsonrpc_message_adapter

from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.channel import Message, seconds_until
from mcpbudget.probe.http_client import HttpMonitor
from mcpbudget.probe.listing import ProbeError, too_deep

_CLOSING_SECONDS = 1
# The SDK's parser stops a little past our own limit on depth, and says so only in these words.
_TOO_DEEP_FOR_SDK = "Invalid JSON: recursion limit exceeded"

# Without a handler, these libraries would print URLs and server text with their secrets.
for _library in ("mcp", "httpx2", "httpcore2", "asyncio"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class RemoteChannel:
    """A channel to a remote server.

    The SDK's transports are asynchronous. One task holds the transport open and relays messages
    through two queues. Its event loop runs in the caller's thread, whenever the caller waits.
    """

    def __init__(self, target: Target, transport: str) -> None:
        self._url = target.connection.url
        self._transport = transport
        self._monitor = HttpMonitor(target, transport, self._give_up)
        self._headers: dict[str, str] = {}
        self._outgoing: asyncio.Queue[SessionMessage] = asyncio.Queue()
        self._incoming: asyncio.Queue[Message | str | Failure] = asyncio.Queue(maxsize=1)
        self._has_tried_to_connect = asyncio.Event()
        self._giving_up: asyncio.Task[None] | None = None
        self._runner = asyncio.Runner()
        self._relay_task = self._runner.get_loop().create_task(self._relay())

    @property
    def http_failure(self) -> Failure | None:
        """A refusal or an oversized response. It explains more than the error that follows it."""
        return self._monitor.failure

    def connect(self, deadline: float) -> None:
        """Waits until the transport is open or has failed. `receive` reports the failure."""
        seconds = seconds_until(deadline)
        self._runner.run(asyncio.wait_for(self._has_tried_to_connect.wait(), seconds))

    def send(self, message: Message) -> None:
        model = jsonrpc_message_adapter.validate_python(message)
        metadata = ClientMessageMetadata(headers=self._headers)
        self._outgoing.put_nowait(SessionMessage(model, metadata))

    def receive(self, deadline: float) -> Message | str:
        seconds = seconds_until(deadline)
        received = self._runner.run(asyncio.wait_for(self._incoming.get(), seconds))
        if isinstance(received, Failure):
            raise ProbeError(received)
        return received

    def set_protocol_version(self, version: str) -> None:
        self._headers = {"mcp-protocol-version": version}

    def close(self) -> None:
        """Gives the transport a moment to end its session on the server."""
        self._relay_task.cancel()
        self._runner.run(asyncio.wait([self._relay_task], timeout=_CLOSING_SECONDS))
        self._runner.close()

    def _give_up(self, failure: Failure) -> None:
        """Ends the caller's wait, whatever the SDK is doing."""
        self._has_tried_to_connect.set()
        if self._giving_up is None:
            self._giving_up = asyncio.create_task(self._incoming.put(failure))

    async def _relay(self) -> None:
        """Relays messages until the connection ends, and then reports why it ended."""
        cause = "closed the connection before it listed its tools"
        failure = Failure("lost", cause, "check the server's settings and logs")
        try:
            async with self._open_streams() as (reader, writer), anyio.create_task_group() as tasks:
                self._has_tried_to_connect.set()
                tasks.start_soon(self._relay_outgoing, writer, tasks.cancel_scope)
                async for item in reader:
                    await self._incoming.put(_plain(item))
                tasks.cancel_scope.cancel()
        except Exception as error:  # whatever a server provokes in the SDK is that server's failure
            failure = _explain(error)
        self._has_tried_to_connect.set()
        await self._incoming.put(failure)

    async def _relay_outgoing(self, writer: Any, relaying: anyio.CancelScope) -> None:
        try:
            while True:
                message = await self._outgoing.get()
                await writer.send(message)
        except (anyio.BrokenResourceError, anyio.ClosedResourceError):
            relaying.cancel()

    @asynccontextmanager
    async def _open_streams(self) -> AsyncIterator[tuple[Any, Any]]:
        # The SDK's limit on an event is lifted, since our HTTP client limits the whole response.
        new_client = self._monitor.new_client
        if self._transport == "sse":
            sse = sse_client(self._url, httpx_client_factory=new_client, max_sse_event_size=None)
            async with sse as streams:
                yield streams
            return
        async with new_client() as client:
            http = streamable_http_client(self._url, http_client=client, max_sse_event_size=None)
            async with http as streams:
                yield streams


def _plain(item: SessionMessage | Exception) -> Message | str | Failure:
    """The SDK delivers an exception or an error reply in place of what it could not read."""
    received: Message | str
    if isinstance(item, Exception):
        received = str(item)
        complaint = received
    else:
        received = item.message.model_dump(by_alias=True, exclude_unset=True)
        complaint = received.get("error", {}).get("message", "")
    if _TOO_DEEP_FOR_SDK in complaint:
        return too_deep().failure
    return received


def _explain(error: BaseException) -> Failure:
    """The failure for an exception that ended the SDK's transport."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ProbeError):
        return error.failure
    if isinstance(error, httpx2.LocalProtocolError):  # its text quotes the header's value
        return Failure("lost", "has a header that is empty or not valid", "check its headers")
    origin = _first_cause(error)
    if isinstance(origin, ConnectionRefusedError):
        detail = "connection refused"
    else:
        detail = str(origin) or type(origin).__name__
    return Failure("lost", f"could not be reached: {detail}", "check its URL, and that it is up")


def _first_cause(error: BaseException) -> BaseException:
    while True:
        earlier = error.__cause__ or error.__context__
        if earlier is None:
            return error
        error = earlier
