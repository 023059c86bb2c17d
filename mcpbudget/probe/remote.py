"""Streamable HTTP and SSE, as Gemini CLI speaks them. This module is slow to import."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import httpx2

from mcpbudget.core.values import as_object, strings
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.channel import (
    Message,
    Noise,
    checked_message,
    initialized_notification,
    message_in,
    parse_json,
    seconds_until,
)
from mcpbudget.probe.http_client import HttpClient, events_in, is_same_origin, text_of
from mcpbudget.probe.listing import ProbeError
from mcpbudget.probe.login import Denial, login_advice, resource_of, untried_login
from mcpbudget.probe.network import Attempt
from mcpbudget.probe.target import Target

T = TypeVar("T")

_EVENT_STREAM = "text/event-stream"
_CLOSING_SECONDS = 1
_METADATA_SECONDS = 4
_RESUME_AFTER_MS = 1000
_BODY_SECONDS = 0.5
_LONGEST_QUOTE = 160


# Without a handler, asyncio would print the errors of cancelled requests, with their secrets.
logging.getLogger("asyncio").addHandler(logging.NullHandler())


class RemoteChannel:
    """A channel to a remote server.

    Each HTTP request is a task. Their event loop runs in the caller's thread, whenever it waits.
    """

    def __init__(self, target: Target, attempt: Attempt) -> None:
        """Raises ProbeError if Gemini CLI could make no request at all."""
        self._target = target
        self._attempt = attempt
        self._http = HttpClient(target, attempt)
        self._session_headers: dict[str, str] = {}
        self._denial: Denial | None = None
        self._incoming: deque[Message | Noise | Failure] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._news = asyncio.Event()
        self._endpoint = self._http.url  # where messages are posted
        self._has_endpoint = asyncio.Event()
        self._runner = asyncio.Runner()
        if attempt.transport == "sse":
            self._start(self._read_sse_stream, is_vital=True)
        else:
            self._has_endpoint.set()

    @property
    def wants_login(self) -> bool:
        return self._denial is not None and self._denial.status == 401

    def with_login_advice(self, failure: Failure) -> Failure:
        """Says what a login would come to."""
        if self._denial is None or failure.kind != "login":
            return failure
        advice = login_advice(self._http, self._target, self._denial)
        with suppress(ProbeError, TimeoutError):
            fix = self._runner.run(asyncio.wait_for(advice, _METADATA_SECONDS))
            return failure._replace(fix=fix)
        return failure

    def send(self, message: Message) -> None:
        self._start(lambda: self._post(message), is_vital="method" in message)

    def receive(self, deadline: float) -> Message | Noise:
        seconds_until(deadline)
        if not self._incoming:
            self._run(self._wait_for_news, deadline)
        received = self._incoming.popleft()
        if isinstance(received, Failure):
            raise ProbeError(received)
        return received

    def backlog(self) -> list[Message | Noise]:
        backlog = []
        while self._incoming:
            received = self._incoming[0]
            if isinstance(received, Failure):
                break
            backlog.append(received)
            self._incoming.popleft()
        return backlog

    def end_handshake(self, version: str, deadline: float) -> list[Message | Noise]:
        if self._attempt.sends_version:
            self._session_headers["mcp-protocol-version"] = version
        status = self._run(lambda: self._post(initialized_notification()), deadline)
        if status == 202 and self._attempt.transport == "http":
            self._start(self._read_get_stream, is_vital=False)
        return self.backlog()

    def close(self) -> None:
        """Takes a moment to end the session on the server."""
        for task in self._tasks:
            task.cancel()
        with suppress(ProbeError, TimeoutError):
            self._runner.run(asyncio.wait_for(self._end_session(), _CLOSING_SECONDS))
        self._runner.run(self._http.aclose())
        self._runner.close()

    def _run(self, work: Callable[[], Coroutine[Any, Any, T]], deadline: float) -> T:
        seconds = seconds_until(deadline)
        return self._runner.run(asyncio.wait_for(work(), seconds))

    def _start(self, work: Callable[[], Awaitable[object]], *, is_vital: bool) -> None:
        """If work that is not vital fails, that is only noise."""
        task = self._runner.get_loop().create_task(self._reporting(work, is_vital))
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._news.set()

    async def _reporting(self, work: Callable[[], Awaitable[object]], is_vital: bool) -> None:
        try:
            await work()
        except ProbeError as error:
            is_final = is_vital or error.failure.kind == "gave-up"
            self._deliver(error.failure if is_final else Noise(error.failure))

    def _deliver(self, received: Message | Noise | Failure) -> None:
        self._incoming.append(received)
        self._news.set()

    async def _wait_for_news(self) -> None:
        while not self._incoming:
            if not self._tasks:
                raise _closed()
            self._news.clear()
            await self._news.wait()

    async def _post(self, message: Message) -> int:
        """Posts a message, passes on what comes back, and returns the status."""
        await self._has_endpoint.wait()
        headers = {**self._session_headers, "content-type": "application/json"}
        is_streamable = self._attempt.transport == "http"
        if is_streamable:
            headers["accept"] = f"application/json, {_EVENT_STREAM}"
        body = json.dumps(message).encode()
        async with self._http.fetch("POST", self._endpoint, headers, body) as response:
            if is_streamable and response.headers.get("mcp-session-id"):
                self._session_headers["mcp-session-id"] = response.headers["mcp-session-id"]
            if not response.is_success:
                raise ProbeError(await self._refusal(response))
            is_request = "method" in message and "id" in message
            if is_streamable and is_request and response.status_code != 202:
                await self._read_reply(response)
            return response.status_code

    async def _read_reply(self, response: httpx2.Response) -> None:
        media_type = _media_type(response)
        if media_type == _EVENT_STREAM:
            await self._read_resumable_events(response)
            return
        if media_type != "application/json":
            raise _wrong_content(media_type)
        text = await text_of(response)
        value, flaw = parse_json(text)
        batch = value if isinstance(value, list) else [value]
        messages = [checked_message(item, flaw, text) for item in batch]
        for message in messages:
            if isinstance(message, Noise):
                raise ProbeError(message.failure)
        for message in messages:
            self._deliver(message)

    async def _read_resumable_events(self, response: httpx2.Response) -> None:
        """A server may end a stream before its reply, and send the rest to a GET."""
        last_event = await self._read_events(response)
        while last_event is not None and last_event.id:
            delay_ms = _RESUME_AFTER_MS if last_event.retry is None else last_event.retry
            await asyncio.sleep(delay_ms / 1000)
            last_event = await self._read_get_stream({"last-event-id": last_event.id})

    async def _read_events(self, response: httpx2.Response) -> httpx2.ServerSentEvent | None:
        """Passes on the messages of a stream. Returns its last event, unless it had a reply."""
        last_event = None
        has_reply = False
        async for event in events_in(response):
            last_event = event
            if event.event == "message" and event.data:
                message = message_in(event.data)
                self._deliver(message)
                if isinstance(message, dict) and "method" not in message:
                    has_reply = True
        return None if has_reply else last_event

    async def _read_get_stream(
        self, more_headers: dict[str, str] | None = None
    ) -> httpx2.ServerSentEvent | None:
        """The stream on which a Streamable HTTP server may send messages of its own accord."""
        headers = {**self._session_headers, **(more_headers or {}), "accept": _EVENT_STREAM}
        async with self._http.fetch("GET", self._http.url, headers) as response:
            if response.status_code in (404, 405):
                return None
            if not response.is_success:
                raise _refused_get_stream(await self._refusal(response))
            return await self._read_events(response)

    async def _read_sse_stream(self) -> None:
        """The one stream of the older transport. Its first event says where to post."""
        async with self._http.fetch("GET", self._http.url, {"accept": _EVENT_STREAM}) as response:
            if response.status_code != 200:
                raise ProbeError(await self._refusal(response))
            if _media_type(response) != _EVENT_STREAM:
                raise _wrong_content(_media_type(response))
            async for event in events_in(response):
                if event.event == "endpoint":
                    self._set_endpoint(event.data)
                elif event.event == "message" and event.data:
                    self._deliver(message_in(event.data))
        raise _closed()

    def _set_endpoint(self, address: str) -> None:
        self._endpoint = self._http.url.join(address)
        if not is_same_origin(self._endpoint, self._http.url):
            place = resource_of(self._endpoint)
            cause = f"asks for messages at another origin, which Gemini CLI refuses: {place}"
            fix = "its author should send a relative path in the endpoint event"
            raise ProbeError(Failure("lost", cause, fix))
        self._has_endpoint.set()

    async def _refusal(self, response: httpx2.Response) -> Failure:
        if response.status_code in (401, 403):
            challenge = response.headers.get("www-authenticate", "")
            self._denial = Denial(response.status_code, challenge, _media_type(response))
        return await refusal(response, self._target)

    async def _end_session(self) -> None:
        if "mcp-session-id" in self._session_headers:
            async with self._http.fetch("DELETE", self._http.url, self._session_headers):
                pass


def _media_type(response: httpx2.Response) -> str:
    media_type, _, _ = response.headers.get("content-type", "").partition(";")
    return str(media_type).strip().lower()


def _closed() -> ProbeError:
    cause = "closed the connection before it listed its tools"
    return ProbeError(Failure("lost", cause, "check the server's settings and logs"))


async def refusal(response: httpx2.Response, target: Target) -> Failure:
    """The failure for a response whose status is not a success."""
    status = f"HTTP {response.status_code}"
    if response.has_redirect_location:
        destination = resource_of(response.request.url.join(response.headers["location"]))
        cause = f"answered {status}, a redirect that Gemini CLI does not follow, to {destination}"
        return Failure("lost", cause, "use that address as its URL, if you trust it")
    with suppress(TimeoutError, ProbeError, httpx2.HTTPError):
        body = await asyncio.wait_for(text_of(response), _BODY_SECONDS)
        data = as_object(as_object(as_object(parse_json(body)[0]).get("error")).get("data"))
        if offered := strings(data.get("supported")):
            versions = target.redactor().excerpt(listing(offered), _LONGEST_QUOTE)
            fix = "use a release of it that also speaks an earlier MCP, as Gemini CLI does"
            return Failure("lost", f"speaks only MCP {versions}", fix)
        if body.strip():
            status += f": {target.redactor().excerpt(body, _LONGEST_QUOTE)}"
    if response.status_code == 405 and response.request.method == "POST":
        fix = 'if it is an SSE server, write "url" with "type": "sse"; otherwise check its URL'
        return Failure("lost", f"answered {status}", fix)
    if response.status_code not in (401, 403):
        fix = "check its URL, type and headers"
        return Failure("lost", f"answered {status}", fix, has_refused=response.status_code == 400)
    cause = "wants a login" if response.status_code == 401 else "refuses access"
    return Failure("login", f"{cause} ({status})", untried_login(target))


def _refused_get_stream(failure: Failure) -> ProbeError:
    if failure.kind == "login":
        return ProbeError(failure)
    cause = f"refused the GET for its event stream, so Gemini CLI drops it: it {failure.cause}"
    fix = "its author should answer a GET with an event stream, or with HTTP 405"
    return ProbeError(failure._replace(cause=cause, fix=fix))


def _wrong_content(media_type: str) -> ProbeError:
    cause = f"answered with the wrong content type for MCP: {media_type or 'none'}"
    fix = "check that its URL is the MCP endpoint, and that its type is the right transport"
    return ProbeError(Failure("lost", cause, fix))
