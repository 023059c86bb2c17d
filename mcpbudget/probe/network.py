"""How Gemini CLI and Node.js reach a remote server: proxies, certificates, ports and fallback."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from mcpbudget.gemini.javascript import to_string, truthy
from mcpbudget.probe.target import Target

# The Fetch standard keeps these ports for other protocols, so Node.js does not connect to them.
BLOCKED_PORTS = """
    1 7 9 11 13 15 17 19 20 21 22 23 25 37 42 43 53 69 77 79 87 95 101 102 103 104 109 110 111 113
    115 117 119 123 135 137 139 143 161 179 389 427 465 512 513 514 515 526 530 531 532 540 548 554
    556 563 587 601 636 989 990 993 995 1719 1720 1723 2049 3659 4045 4190 5060 5061 6000 6566 6665
    6666 6667 6668 6669 6679 6697 10080
""".split()
_PROXY_VARIABLES = "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy".split()
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Proxy:
    """A proxy, and the variable that names it."""

    variable: str
    url: str

    @property
    def is_valid(self) -> bool:
        return re.match(r"(?i)(?:https?|socks5?)://.", self.url) is not None


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One way in which Gemini CLI tries to connect."""

    transport: str  # "http" or "sse"
    headers: Mapping[str, str]
    sends_version: bool = False  # whether requests carry the agreed protocol version


def attempts(target: Target) -> list[Attempt]:
    """The second attempt, if there is one, is made when the first fails before it is connected."""
    transport = target.connection.transport
    if transport != "http-or-sse":
        return [Attempt(transport=transport, headers=target.headers)]
    first = Attempt(transport="http", headers=target.headers)
    if truthy(target.config.get("type")):  # even one that Gemini CLI does not know
        return [first]
    # The fallback does not expand the variables in headers a second time.
    headers = {name: to_string(value) for name, value in target.connection.headers.items()}
    return [first, Attempt(transport="sse", headers=headers, sends_version=True)]


def url_of(target: Target) -> str:
    """Node.js takes a backslash for a slash, and any number of slashes after the scheme."""
    address, mark, query = target.connection.url.strip().partition("?")
    address = re.sub(r"(?i)^(https?):/*", r"\1://", address.replace("\\", "/"))
    return address + mark + query


def proxy_for(target: Target, transport: str) -> Proxy | None:
    """The proxy that a server's requests go through. One that is not valid loses the server."""
    env = target.client_env
    url = url_of(target)
    for_http = _first_set(env, "http_proxy", "HTTP_PROXY")
    for_https = _first_set(env, "https_proxy", "HTTPS_PROXY")
    for proxy in (for_http, for_https):
        if proxy and not proxy.is_valid:
            return proxy

    # Only Streamable HTTP with a list of exceptions chooses its proxy by the scheme of the URL.
    exceptions = env.get("NO_PROXY") or env.get("no_proxy")
    if transport == "http" and exceptions:
        if _is_excepted(url, exceptions):
            return None
        if urlsplit(url).scheme == "https":
            return for_https or for_http
        return for_http

    if _is_excepted(url, env.get("NO_PROXY", env.get("no_proxy", "")).strip()):
        return None
    for variable in _PROXY_VARIABLES:
        if env.get(variable):
            proxy = Proxy(variable, env[variable].strip())
            return proxy if proxy.is_valid else None
    return None


def extra_certificates() -> str | None:
    """Node.js reads this variable as it starts, which is before Gemini CLI loads `.env`."""
    return os.environ.get("NODE_EXTRA_CA_CERTS")


def checks_certificates(target: Target) -> bool:
    return target.client_env.get("NODE_TLS_REJECT_UNAUTHORIZED") != "0"


def _first_set(env: Mapping[str, str], *variables: str) -> Proxy | None:
    """An empty variable hides the later ones."""
    for variable in variables:
        if env.get(variable) == "":
            return None
        if variable in env:
            return Proxy(variable, env[variable].strip())
    return None


def _is_excepted(url: str, exceptions: str) -> bool:
    """Whether NO_PROXY names the host or a domain above it. Address ranges do not count."""
    if exceptions == "*":
        return True
    parts = urlsplit(url)
    host = parts.hostname or ""
    if ":" in host:
        host = f"[{host}]"
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    for entry in exceptions.lower().replace(",", " ").split():
        name = re.sub(r"^\*?\.", "", entry).removesuffix(f":{port}")
        if host == name or host.endswith(f".{name}"):
            return True
    return False
