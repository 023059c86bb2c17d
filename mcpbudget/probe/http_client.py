"""The HTTP client for a remote server. It notes refusals, and limits the size of a response."""

from collections.abc import AsyncIterator, Callable

import httpx2

from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.listing import MAX_REPLY_BYTES, too_large


class HttpMonitor:
    """Makes HTTP clients, and keeps the causes of failure that the SDK does not pass on."""

    def __init__(self, target: Target, transport: str, give_up: Callable[[Failure], None]) -> None:
        """`give_up` is called when a response passes the limit, since the SDK would wait on."""
        self._give_up = give_up
        self.failure: Failure | None = None
        self._target = target
        self._transport = transport

    def new_client(
        self,
        headers: dict[str, str] | None = None,
        timeout: httpx2.Timeout | None = None,
        auth: httpx2.Auth | None = None,
    ) -> httpx2.AsyncClient:
        """The SDK passes its defaults as arguments. The server's settings apply instead."""
        encoded_headers = []
        for name, value in self._target.headers.items():
            # Node.js trims a header's value and sends it as Latin-1.
            encoded_headers.append((name.encode(), value.strip().encode("latin-1", "replace")))
        return httpx2.AsyncClient(
            headers=encoded_headers,
            timeout=None,
            transport=_LimitingTransport(self._note_failure),
            event_hooks={"response": [self._note_status]},
        )

    def _note_failure(self, failure: Failure) -> None:
        self.failure = failure
        self._give_up(failure)

    async def _note_status(self, response: httpx2.Response) -> None:
        if self._transport == "http" and response.request.method != "POST":
            return  # a Streamable HTTP server may refuse the GET stream and the closing DELETE
        if response.status_code >= 400:
            self.failure = _refusal(response.status_code, self._target.name)
        elif response.is_success:
            self.failure = None


class _LimitingTransport(httpx2.AsyncBaseTransport):
    """Gives every response a decompressed body of limited size."""

    def __init__(self, note_failure: Callable[[Failure], None]) -> None:
        self._note_failure = note_failure
        # A client follows the proxy variables of the environment, and a bare transport does not.
        self._client = httpx2.AsyncClient()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._client.send(request, stream=True)
        headers = response.headers.copy()
        headers.pop("content-encoding", None)  # the new body is already decompressed
        return httpx2.Response(
            response.status_code,
            headers=headers,
            stream=_LimitedBody(response, self._note_failure),
            extensions=response.extensions,
        )

    async def aclose(self) -> None:
        await self._client.aclose()


class _LimitedBody(httpx2.AsyncByteStream):
    """The decompressed body of a response. Reading past the limit raises ProbeError."""

    def __init__(self, response: httpx2.Response, note_failure: Callable[[Failure], None]) -> None:
        self._response = response
        self._note_failure = note_failure

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                error = too_large()
                self._note_failure(error.failure)
                raise error
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


def _refusal(status: int, server_name: str) -> Failure:
    if status in (401, 403):
        fix = (
            "log in with Gemini CLI's /mcp auth and run `mcpbudget verify`, "
            f"or give its tools/list to `mcpbudget probe {server_name} --from FILE`"
        )
        return Failure("login", f"wants a login (HTTP {status})", fix)
    return Failure("lost", f"answered HTTP {status}", "check its URL, type and headers")
