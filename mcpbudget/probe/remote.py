"""The HTTP transports, with the status of each response and a limit on its size."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.listing import MAX_REPLY_BYTES, too_large


class Remote:
    def __init__(self, target: Target, transport: str) -> None:
        self._target = target
        self._transport = transport
        self.failure: Failure | None = None  # the SDK does not pass these causes on

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        url = self._target.connection.url
        if self._transport == "sse":
            sse = sse_client(url, httpx_client_factory=self._client, max_sse_event_size=None)
            async with sse as streams:
                yield streams
        else:
            async with (
                self._client() as client,
                streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
            ):
                yield streams

    def _client(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> Any:
        # As Node.js sends them.
        own = {k: it.strip().encode("latin-1", "replace") for k, it in self._target.headers.items()}
        return httpx2.AsyncClient(
            headers=[(name.encode(), it) for name, it in own.items()],
            timeout=None,
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        # Streamable HTTP servers may refuse the optional GET stream and the closing DELETE.
        matters = self._transport == "sse" or response.request.method == "POST"
        if matters and response.status_code >= 400:
            self.failure = _refusal(response.status_code, self._target.name)
        elif matters and response.is_success:
            self.failure = None
        unlimited = response.aiter_bytes

        async def limited(chunk_size: int | None = None) -> AsyncIterator[bytes]:
            size = 0
            async for chunk in unlimited(chunk_size):
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    error = too_large()
                    self.failure = error.failure
                    raise error
                yield chunk

        response.aiter_bytes = limited  # type: ignore[method-assign,assignment]


def _refusal(status: int, name: str) -> Failure:
    if status in (401, 403):
        fix = (
            "log in with Gemini CLI's /mcp auth and run `mcpbudget verify`, "
            f"or give its tools/list to `mcpbudget probe {name} --from FILE`"
        )
        return Failure("login", f"wants a login (HTTP {status})", fix)
    return Failure("lost", f"answered HTTP {status}", "check its URL, type and headers")
