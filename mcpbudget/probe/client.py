"""One conversation with a server, as Gemini CLI holds it. It lists tools and never calls one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from typing import Any

import anyio

from mcpbudget.core.processes import Child
from mcpbudget.core.values import as_object
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.connection import CLIENT_NAME
from mcpbudget.gemini.target import Target
from mcpbudget.probe.listing import ProbeError, catalog_from
from mcpbudget.probe.sdk import ClientSession, JSONRPCDispatcher, MCPError, types
from mcpbudget.probe.stdio import stdio_streams

# Gemini CLI reads one page. We read a few more, only to name the tools that it misses.
_EXTRA_PAGES = 10
_EXTRA_PAGES_SECONDS = 2

# These log URLs and server text as they are.
for _name in ("mcp", "client", "httpx2", "httpcore2", "asyncio"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


def ask(
    target: Target, child: Child | None, seconds: float, answer: Callable[[Catalog | Failure], None]
) -> None:
    """Calls `answer` once, as soon as the result is known; closing may take longer."""
    conversation = _Conversation(target, answer)
    if failure := anyio.run(conversation.hold, child, seconds):
        answer(failure)


def timed_out(seconds: float) -> Failure:
    fix = "check that it starts by hand, or allow more time with --timeout"
    return Failure("gave-up", f"timed out: no tool list within {seconds:g} s", fix)


class _Conversation:
    def __init__(self, target: Target, answer: Callable[[Catalog], None]) -> None:
        self.target = target
        self.answer = answer
        self.answered = False
        self.step = "initialize"

    async def hold(self, child: Child | None, seconds: float) -> Failure | None:
        with anyio.move_on_after(seconds):
            return await (self.over(stdio_streams(child)) if child else self.over_http())
        return None if self.answered else timed_out(seconds)

    async def over_http(self) -> Failure | None:
        from mcpbudget.probe.remote import Remote

        failures = []
        for transport in self.target.connection.transport.split("-or-"):
            remote = Remote(self.target, transport)
            if (failure := await self.over(remote.streams())) is None:
                return None
            failures.append(remote.failure or failure)
            if failures[-1].kind != "lost" or self.step != "initialize":
                return failures[-1]
        return failures[0]

    async def over(self, transport: AbstractAsyncContextManager[tuple[Any, Any]]) -> Failure | None:
        try:
            async with transport as streams:
                self.dispatcher: Any = JSONRPCDispatcher(*streams)
                async with ClientSession(
                    dispatcher=self.dispatcher,
                    list_roots_callback=self.roots,
                    client_info=types.Implementation(name=CLIENT_NAME, version=MODELLED_RELEASE),
                ) as session:
                    self.answer(await self.discover(session))
                    self.answered = True
        except Exception as error:  # whatever a server provokes in the SDK is that server's failure
            return None if self.answered else self.explain(list(_leaves(error)))
        return None

    async def roots(self, context: Any) -> types.ListRootsResult:
        root = {"uri": self.target.root.as_uri(), "name": self.target.root.name}
        return types.ListRootsResult.model_validate({"roots": [root]})

    async def discover(self, session: ClientSession) -> Catalog:
        with self.own_timeout():
            greeting = await session.initialize()
        self.headers = {"mcp-protocol-version": greeting.protocol_version}
        offers = greeting.capabilities
        if offers.prompts is not None:
            await self.request("prompts/list")
        page = await self.request("tools/list") if offers.tools is not None else None
        page = {"tools": []} if page is None else page
        catalog = catalog_from(page.get("tools"), self.target.redactor(for_catalog=True))
        if offers.resources is not None:
            listed = await self.request("resources/list") or {}
            catalog = replace(catalog, resources=bool(listed.get("resources")))
        if page.get("nextCursor"):
            known = {tool.name for tool in catalog.tools}
            missed = [name for name in await self.later_pages(page) if name not in known]
            catalog = replace(catalog, paged=True, past_first_page=tuple(dict.fromkeys(missed)))
        return catalog

    async def later_pages(self, page: dict[str, Any]) -> list[str]:
        names: list[str] = []
        with anyio.move_on_after(_EXTRA_PAGES_SECONDS), suppress(MCPError, TimeoutError, TypeError):
            for _ in range(_EXTRA_PAGES):
                page = await self.request("tools/list", cursor=page["nextCursor"]) or {}
                names += (str(as_object(tool).get("name"))[:200] for tool in page.get("tools", ()))
                if not page.get("nextCursor"):
                    break
        return names

    async def request(self, method: str, **params: Any) -> dict[str, Any] | None:
        """The raw result, since the SDK's models accept tools that Gemini CLI rejects."""
        self.step = method
        try:
            with self.own_timeout():
                options = {"headers": self.headers}
                return dict(await self.dispatcher.send_raw_request(method, params, options))
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:
                return None
            raise

    def own_timeout(self) -> Any:
        milliseconds = self.target.timeout_ms
        return anyio.fail_after(None if milliseconds is None else milliseconds / 1000)

    def explain(self, errors: list[BaseException]) -> Failure:
        for error in errors:
            if isinstance(error, ProbeError):
                return error.failure
            if isinstance(error, TimeoutError) and (limit := self.target.timeout_ms) is not None:
                cause = f"timed out: it is slower than its own timeout of {limit:g} ms"
                return Failure("lost", cause, "raise timeout; it is in milliseconds", (), limit)
        error = errors[0]
        if isinstance(error, MCPError):
            cause = f"answered {self.step} with an error: {error.message}"
            return Failure("lost", cause, "check the server's settings and logs")
        if isinstance(error, ValueError) and "validation" in str(error):
            cause = f"answered {self.step} with something that is not MCP"
            return Failure("lost", cause, "check that this is an MCP server")
        if type(error).__name__ == "LocalProtocolError":  # its text quotes the header's value
            return Failure("lost", "has a header that is empty or not valid", "check its headers")
        while error.__cause__ or error.__context__:
            error = error.__cause__ or error.__context__ or error
        refused = isinstance(error, ConnectionRefusedError)
        detail = "connection refused" if refused else str(error) or type(error).__name__
        return Failure(
            "lost", f"could not be reached: {detail}", "check its URL, and that it is up"
        )


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error
