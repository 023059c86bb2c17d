"""Requests through a proxy. Node.js opens a CONNECT tunnel even for http://, and httpx does not."""

import base64
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Any

import httpcore2
import httpx2

from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.network import Proxy
from mcpbudget.probe.listing import ProbeError


class TunnelTransport(httpx2.AsyncBaseTransport):
    """A transport whose connections are all tunnels."""

    def __init__(self, proxy: Proxy, context: ssl.SSLContext) -> None:
        if not proxy.is_valid:
            cause = f"is not contacted, since the proxy in {proxy.variable} is not a URL"
            fix = f"start {proxy.variable} with http://, or unset it"
            raise ProbeError(Failure("lost", cause, fix))
        if proxy.url.lower().startswith("socks"):
            cause = f"is behind the SOCKS proxy in {proxy.variable}, which mcpbudget cannot use"
            fix = "run `mcpbudget verify`, or add the server's host to NO_PROXY"
            raise ProbeError(Failure("gave-up", cause, fix))
        self._tunnels = _Tunnels(proxy, context)
        self._pool = httpcore2.AsyncConnectionPool(context, network_backend=self._tunnels)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        address = httpcore2.URL(
            scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
        )
        response = await self._pool.handle_async_request(
            httpcore2.Request(
                request.method, address, headers=request.headers.raw, content=request.content
            )
        )
        return httpx2.Response(response.status, headers=response.headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._pool.aclose()
        await self._tunnels.aclose()


class _Tunnels(httpcore2.AsyncNetworkBackend):
    """Asks the proxy for each connection."""

    def __init__(self, proxy: Proxy, context: ssl.SSLContext) -> None:
        self._proxy = proxy
        self._transport = httpx2.AsyncHTTPTransport(verify=context)
        self._responses = AsyncExitStack()  # a tunnel lasts as long as its response is open

    async def connect_tcp(
        self, host: str, port: int, *_: Any, **_options: Any
    ) -> httpcore2.AsyncNetworkStream:
        try:
            response = await self._transport.handle_async_request(self._request_for(host, port))
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise self._failure(describe(error)) from None
        self._responses.push_async_callback(response.aclose)
        if response.status_code != 200:
            raise self._failure(f"the proxy answered HTTP {response.status_code}")
        stream: httpcore2.AsyncNetworkStream = response.extensions["network_stream"]
        return stream

    async def aclose(self) -> None:
        await self._responses.aclose()
        await self._transport.aclose()

    def _request_for(self, host: str, port: int) -> httpx2.Request:
        if ":" in host:
            host = f"[{host}]"
        authority = f"{host}:{port}"
        url = httpx2.URL(self._proxy.url)
        headers = {"host": authority}
        if url.username and url.password:
            login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            headers["proxy-authorization"] = f"Basic {login}"
        extensions = {"target": authority.encode()}
        return httpx2.Request("CONNECT", url, headers=headers, extensions=extensions)

    def _failure(self, detail: str) -> ProbeError:
        variable = self._proxy.variable
        cause = f"could not be reached through the proxy in {variable}: {detail}"
        fix = f"add the server's host to NO_PROXY, or correct {variable}"
        return ProbeError(Failure("lost", cause, fix))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.aiter_stream():
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


def describe(error: BaseException) -> str:
    """A failed connection in a few words."""
    origin = first_cause(error)
    if isinstance(origin, ConnectionRefusedError):
        return "connection refused"
    return str(origin) or type(origin).__name__


def first_cause(error: BaseException) -> BaseException:
    """The error that the libraries have wrapped in their own."""
    while not isinstance(error, ssl.SSLError):
        earlier = error.__cause__ or error.__context__
        if isinstance(error, BaseExceptionGroup):  # one for each address of the host
            earlier = error.exceptions[0]
        if earlier is None:
            break
        error = earlier
    return error
