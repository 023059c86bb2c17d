"""Why a remote server's response is of no use, in the server's own words where it has any."""

import asyncio
import re
from contextlib import suppress

import httpx2

from mcpbudget.core.values import as_object
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.network import discovers_login
from mcpbudget.gemini.target import Target
from mcpbudget.probe.channel import parse_json
from mcpbudget.probe.http_client import HttpClient, is_same_origin, text_of
from mcpbudget.probe.listing import ProbeError, excerpt

_BODY_SECONDS = 0.5
_LONGEST_QUOTE = 160
_METADATA_PATH = "/.well-known/oauth-protected-resource"


async def refusal(response: httpx2.Response, target: Target) -> Failure:
    """The failure for a response whose status is not a success."""
    status = f"HTTP {response.status_code}"
    if response.has_redirect_location:
        destination = _resource(response.request.url.join(response.headers["location"]))
        cause = f"answered {status}, a redirect that Gemini CLI does not follow, to {destination}"
        return Failure("lost", cause, "use that address as its URL, if you trust it")
    with suppress(TimeoutError, ProbeError, httpx2.HTTPError):
        body = await asyncio.wait_for(text_of(response), _BODY_SECONDS)
        if body.strip():
            status += f": {excerpt(body, target.redactor(), _LONGEST_QUOTE)}"
    if response.status_code == 405 and response.request.method == "POST":
        fix = 'if it is an SSE server, write "url" with "type": "sse"; otherwise check its URL'
        return Failure("lost", f"answered {status}", fix)
    if response.status_code not in (401, 403):
        fix = "check its URL, type and headers"
        return Failure("lost", f"answered {status}", fix, has_refused=response.status_code == 400)
    fix = (
        "log in with Gemini CLI's /mcp auth and run `mcpbudget verify`, "
        f"or give its tools/list to `mcpbudget probe {target.name} --from FILE`"
    )
    if "authorization" in response.request.headers:
        fix = f"check the token in its Authorization header, or {fix}"
    return Failure("login", f"wants a login ({status})", fix)


def refused_get_stream(failure: Failure) -> ProbeError:
    if failure.kind == "login":
        return ProbeError(failure)
    cause = f"refused the GET for its event stream, so Gemini CLI drops it: it {failure.cause}"
    fix = "its author should answer a GET with an event stream, or with HTTP 405"
    return ProbeError(failure._replace(cause=cause, fix=fix))


def wrong_content(media_type: str) -> ProbeError:
    cause = f"answered with the wrong content type for MCP: {media_type or 'none'}"
    fix = "check that its URL is the MCP endpoint, and that its type is the right transport"
    return ProbeError(Failure("lost", cause, fix))


def foreign_endpoint(endpoint: httpx2.URL) -> ProbeError:
    cause = f"asks for messages at another origin, which Gemini CLI refuses: {_resource(endpoint)}"
    fix = "its author should send a relative path in the endpoint event"
    return ProbeError(Failure("lost", cause, fix))


async def login_advice(http: HttpClient, target: Target, challenge: str) -> str | None:
    """What to do if the server's OAuth metadata is for another resource than its URL."""
    if not discovers_login(target):
        return None
    for url in _metadata_urls(http.url, challenge):
        async with http.fetch("GET", url, {}, anonymous=True) as response:
            if not response.is_success:
                continue
            metadata, _flaw = parse_json(await text_of(response))
            resource = as_object(metadata).get("resource")
            if not isinstance(resource, str):
                return None
            advertised = _resource(httpx2.URL(resource))
            if advertised == _resource(http.url):
                return None
            shown = excerpt(advertised, target.redactor(), _LONGEST_QUOTE)
            return (
                f"/mcp auth will fail, since the server's OAuth resource is {shown} and not its "
                "URL; its author should advertise the URL, or you can set oauth.authorizationUrl "
                "and oauth.tokenUrl"
            )
    return None


def _metadata_urls(server_url: httpx2.URL, challenge: str) -> list[httpx2.URL]:
    """Only addresses at the server's own origin, so that a server cannot send us elsewhere."""
    match = re.search(r'resource_metadata="?([^"\s,]+)', challenge)
    if match is None:
        root = server_url.join(_METADATA_PATH)
        return [root.copy_with(path=_METADATA_PATH + server_url.path.rstrip("/")), root]
    with suppress(httpx2.InvalidURL, ValueError):
        url = server_url.join(match[1])
        if is_same_origin(url, server_url):
            return [url]
    return []


def _resource(url: httpx2.URL) -> str:
    """A URL without its login and query, as Gemini CLI compares OAuth resources."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
