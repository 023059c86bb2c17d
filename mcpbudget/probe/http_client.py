"""HTTP requests as Gemini CLI makes them, with a limit on the size of a response."""

import asyncio
import base64
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from typing import Any

import httpcore2
import httpx2

from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe import network
from mcpbudget.probe.listing import MAX_REPLY_BYTES, ProbeError, too_large
from mcpbudget.probe.network import Proxy
from mcpbudget.probe.target import Target

_MOST_REDIRECTS = 5
_NODE_HEADERS = {"accept": "*/*", "accept-encoding": "gzip, deflate", "user-agent": "node"}


class HttpClient:
    """Makes the requests to one server. Every failure is raised as a ProbeError."""

    def __init__(self, target: Target, attempt: network.Attempt) -> None:
        self.url = _checked_url(network.url_of(target))
        self._headers = _checked_headers(attempt.headers)
        context = _ssl_context(target)
        proxy = network.proxy_for(target, attempt.transport)
        # A bare transport, unlike a client, keeps no cookies and reads no variables.
        self._transport: httpx2.AsyncBaseTransport
        if proxy:
            self._transport = TunnelTransport(proxy, context)
        else:
            self._transport = httpx2.AsyncHTTPTransport(verify=context)

    @asynccontextmanager
    async def fetch(
        self,
        method: str,
        url: httpx2.URL,
        headers: Mapping[str, str],
        body: bytes | None = None,
        *,
        anonymous: bool = False,
    ) -> AsyncIterator[httpx2.Response]:
        """The response after redirects. An anonymous request lacks the configured headers."""
        all_headers = httpx2.Headers(_NODE_HEADERS, encoding="latin-1")
        if not anonymous:
            all_headers.update(self._headers)
        try:
            all_headers.update(headers)
            async with aclosing(await self._follow(method, url, all_headers, body)) as response:
                yield response
        except ProbeError:
            raise
        except Exception as error:  # whatever a server provokes in the library is its failure
            raise ProbeError(_explain(error)) from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _follow(
        self, method: str, url: httpx2.URL, headers: httpx2.Headers, body: bytes | None
    ) -> httpx2.Response:
        redirects = 0
        while True:
            request = httpx2.Request(method, url, headers=headers, content=body)
            response = await self._transport.handle_async_request(request)
            response.request = request
            if redirects == _MOST_REDIRECTS or not _is_followed(response):
                return response
            await response.aclose()
            url = url.join(response.headers["location"])
            redirects += 1


def is_same_origin(first: httpx2.URL, second: httpx2.URL) -> bool:
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)


async def text_of(response: httpx2.Response) -> str:
    chunks = [chunk async for chunk in _limited_body(response)]
    return b"".join(chunks).decode("utf-8-sig", "replace")


async def events_in(response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
    """Reads the body as an event stream, whatever its content type."""
    limited = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream; charset=utf-8-sig"},
        content=_limited_body(response),
        request=response.request,
    )
    async for event in httpx2.EventSource(limited, max_event_size=None):
        yield event
        await asyncio.sleep(0)  # a flood of events must not outlast the deadline


async def _limited_body(response: httpx2.Response) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise too_large()
        yield chunk


def _is_followed(response: httpx2.Response) -> bool:
    """Gemini CLI follows a redirect only if it keeps the method and stays on the same server."""
    if not response.has_redirect_location:
        return False
    if response.request.method != "GET" and response.status_code not in (307, 308):
        return False
    old = response.request.url
    new = old.join(response.headers["location"])
    if new.userinfo:
        return False
    has_default_ports = old.port is None and new.port is None
    is_upgrade = has_default_ports and old.host == new.host and new.scheme == "https"
    return is_upgrade or is_same_origin(old, new)


def _checked_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, ValueError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) not in range(2**16):
        fix = "write it as https://host/path, or http://host:port/path"
        raise ProbeError(Failure("lost", "has a URL that is not valid", fix))
    if url.userinfo:
        cause = "has a login in its URL, which Node.js refuses to send"
        fix = "move the login to an Authorization header"
        raise ProbeError(Failure("lost", cause, fix))
    if str(url.port) in network.BLOCKED_PORTS:
        cause = f"is on port {url.port}, which Node.js refuses to connect to"
        raise ProbeError(Failure("lost", cause, "run the server on another port"))
    return url


def _checked_headers(headers: Mapping[str, str]) -> httpx2.Headers:
    """Node.js trims each value and sends it as Latin-1. It sets the host itself."""
    checked = []
    for name, value in headers.items():
        trimmed = value.strip(" \t\r\n")
        is_valid_name = re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
        if not is_valid_name or not re.fullmatch(r"[\t -~\x80-\xff]*", trimmed):
            fix = "check its headers for a space in a name, and a line break or symbol in a value"
            raise ProbeError(Failure("lost", "has a header that is not valid", fix))
        if name.lower() != "host":
            checked.append((name, trimmed))
    return httpx2.Headers(checked, encoding="latin-1")


def _ssl_context(target: Target) -> ssl.SSLContext:
    """Node.js does not read SSL_CERT_FILE, and goes on without a file that it cannot load."""
    context = httpx2.create_ssl_context(network.checks_certificates(target), trust_env=False)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    extra_certificates = network.extra_certificates()
    if extra_certificates:
        with suppress(OSError):
            context.load_verify_locations(extra_certificates)
    return context


def _explain(error: Exception) -> Failure:
    origin = _first_cause(error)
    if getattr(origin, "reason", None) == "WRONG_VERSION_NUMBER":
        return Failure("lost", "does not speak TLS at its address", "write http:// in its URL")
    if not isinstance(origin, ssl.SSLCertVerificationError):
        cause = f"could not be reached: {_describe(error)}"
        return Failure("lost", cause, "check its URL, and that it is up")
    reason = getattr(origin, "verify_message", None) or origin
    fix = (
        "if you trust its issuer, set NODE_EXTRA_CA_CERTS to the issuer's PEM file in your shell, "
        "not in .env"
    )
    if network.extra_certificates():
        fix = (
            "check that the file in NODE_EXTRA_CA_CERTS exists, is in PEM form and holds its issuer"
        )
    fix += "; a certificate that has expired or is for another host must be replaced"
    return Failure("lost", f"has a certificate that is not trusted: {reason}", fix)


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
            raise self._failure(_describe(error)) from None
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


def _describe(error: BaseException) -> str:
    """A failed connection in a few words."""
    origin = _first_cause(error)
    if isinstance(origin, ConnectionRefusedError):
        return "connection refused"
    return str(origin) or type(origin).__name__


def _first_cause(error: BaseException) -> BaseException:
    """The error that the libraries have wrapped in their own."""
    while not isinstance(error, ssl.SSLError):
        earlier = error.__cause__ or error.__context__
        if isinstance(error, BaseExceptionGroup):  # one for each address of the host
            earlier = error.exceptions[0]
        if earlier is None:
            break
        error = earlier
    return error
