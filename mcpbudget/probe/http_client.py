"""HTTP requests as Gemini CLI makes them, with a limit on the size of a response."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress

import httpx2

from mcpbudget.gemini import network
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.listing import MAX_REPLY_BYTES, ProbeError, too_large
from mcpbudget.probe.tunnel import TunnelTransport, describe, first_cause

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
    origin = first_cause(error)
    if getattr(origin, "reason", None) == "WRONG_VERSION_NUMBER":
        return Failure("lost", "does not speak TLS at its address", "write http:// in its URL")
    if not isinstance(origin, ssl.SSLCertVerificationError):
        cause = f"could not be reached: {describe(error)}"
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
