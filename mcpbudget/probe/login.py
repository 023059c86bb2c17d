"""What a login to a server would come to. It reads public metadata, and never registers."""

import asyncio
import re
from collections.abc import Iterable
from ipaddress import ip_address
from typing import Any, NamedTuple

import httpx2

from mcpbudget.core.secrets import is_secret_name
from mcpbudget.core.values import as_object, strings
from mcpbudget.core.words import listing
from mcpbudget.probe.channel import parse_json
from mcpbudget.probe.http_client import HttpClient, is_same_origin, text_of
from mcpbudget.probe.target import Target

_RESOURCE = "/.well-known/oauth-protected-resource"
_ISSUER = ("/.well-known/oauth-authorization-server", "/.well-known/openid-configuration")
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "registration_endpoint")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_QUOTE = 160


class Denial(NamedTuple):
    """A 401 or a 403."""

    status: int
    challenge: str  # the WWW-Authenticate header
    media_type: str


class _RejectedError(Exception):
    """Why Gemini CLI rejects the metadata."""


def untried_login(target: Target) -> str:
    fix = (
        "log in with Gemini CLI's /mcp auth and run `mcpbudget verify`, "
        f"or give its tools/list to `mcpbudget probe {target.name} --from FILE`"
    )
    return f"check the key in {_keys(target)}, or {fix}" if _keys(target) else fix


def _keys(target: Target) -> str:
    names = [name for name in target.headers if is_secret_name(name) or "auth" in name.lower()]
    return f"its headers ({listing(names)})" if names else ""


async def login_advice(http: HttpClient, target: Target, denial: Denial) -> str:
    oauth = as_object(target.config.get("oauth"))
    if oauth.get("authorizationUrl") and oauth.get("tokenUrl"):
        return untried_login(target)
    try:
        issuer = await _Discovery(http, oauth).issuer(denial.challenge)
    except (httpx2.InvalidURL, ValueError):
        return "/mcp auth will fail, since the server's login metadata has an invalid URL"
    except _RejectedError as error:
        return (
            f"/mcp auth will fail, since {target.redactor().excerpt(str(error), _LONGEST_QUOTE)}; "
            "its author should correct that, or you can set oauth.authorizationUrl and "
            "oauth.tokenUrl"
        )
    if issuer and (
        issuer.get("registration_endpoint") or oauth.keys() & {"clientId", "registrationUrl"}
    ):
        return untried_login(target)
    if issuer:
        return (
            "the server registers no clients, so /mcp auth fails until you create an OAuth app "
            "with its provider, and set oauth.clientId"
        )
    no_login = "it offers no OAuth login, so /mcp auth fails"
    is_page = denial.media_type == "text/html"
    if denial.status == 403 and not denial.challenge and (is_page or not _keys(target)):
        return f"a firewall, a proxy or a missing VPN may block the way; {no_login}"
    if _keys(target):
        return f"check the key in {_keys(target)}, which it refused; {no_login}"
    return f"put the API key that it wants into headers, or check its URL; {no_login}"


class _Discovery:
    def __init__(self, http: HttpClient, oauth: dict[str, Any]) -> None:
        self._http = http
        self._allows_private = oauth.get("allowPrivateNetwork") is True

    async def issuer(self, challenge: str) -> dict[str, Any]:
        """The metadata of the authorization server, if there is any."""
        own = self._http.url
        places = [own.join(_RESOURCE + own.path.rstrip("/")), own.join(_RESOURCE)]
        if named := re.search(r'resource_metadata="?([^"\s,]+)', challenge):
            if not is_same_origin(own.join(named[1]), own):
                raise _RejectedError("the server keeps its login metadata at another origin")
            places.insert(0, own.join(named[1]))
        resource = await self._first(places, "resource")
        advertised = resource_of(httpx2.URL(str(resource.get("resource", own))))
        if advertised != resource_of(own):
            raise _RejectedError(f"the server's OAuth resource is {advertised} and not its URL")
        issuers = strings(resource.get("authorization_servers"))[:1]
        for issuer in dict.fromkeys([*issuers, resource_of(own), str(own.join("/"))]):
            if found := await self._metadata_of(httpx2.URL(issuer)):
                return found
        return {}

    async def _metadata_of(self, issuer: httpx2.URL) -> dict[str, Any]:
        await self._require_public(issuer)
        path = issuer.path.rstrip("/")
        places = [issuer.join(name + path) for name in _ISSUER] + [issuer.join(path + _ISSUER[1])]
        found = await self._first(places, *_ENDPOINTS[:2])
        if not found:
            return {}
        if str(found.get("issuer")).rstrip("/") != resource_of(issuer).rstrip("/"):
            raise _RejectedError(
                f"the login metadata at {resource_of(issuer)} names another issuer"
            )
        for key in _ENDPOINTS:
            is_checked = found.get(key) or key != "registration_endpoint"
            if is_checked and not is_same_origin(httpx2.URL(str(found.get(key))), issuer):
                raise _RejectedError(f"the {key} of the login is not at its issuer's origin")
        return found

    async def _require_public(self, url: httpx2.URL) -> None:
        """As in Gemini CLI, a server cannot send us into the user's own network."""
        own = self._http.url
        if is_same_origin(url, own) or (own.host in _LOOPBACK and url.host in _LOOPBACK):
            return
        if url.scheme != "https" or url.userinfo:
            raise _RejectedError("the server's login is not at a plain https:// address")
        try:
            found = await asyncio.get_running_loop().getaddrinfo(url.host, None)
        except OSError:
            raise TimeoutError from None  # what a login would come to is then unknown
        if not all(ip_address(address[0]).is_global for *_, address in found):
            if self._allows_private:
                raise TimeoutError  # a project's settings cannot allow that for us
            raise _RejectedError("its login is in a private network; see oauth.allowPrivateNetwork")

    async def _first(self, places: Iterable[httpx2.URL], *keys: str) -> dict[str, Any]:
        for url in dict.fromkeys(places):
            async with self._http.fetch("GET", url, {}, anonymous=True) as response:
                # An address that answers with a stream is no document.
                if response.is_success and "event-stream" not in response.headers.get(
                    "content-type", ""
                ):
                    found = as_object(parse_json(await text_of(response))[0])
                    if any(found.get(key) for key in keys):
                        return found
        return {}


def resource_of(url: httpx2.URL) -> str:
    """A URL without its login and query, as Gemini CLI compares OAuth resources."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
