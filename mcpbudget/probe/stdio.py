"""The stdio transport. The SDK's own has no size limit, and hides how a server ended."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

import anyio

from mcpbudget.core.processes import Child
from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.listing import MAX_REPLY_BYTES, ProbeError, too_deep, too_large
from mcpbudget.probe.sdk import SessionMessage, types


@asynccontextmanager
async def stdio_streams(child: Child) -> AsyncIterator[tuple[Any, Any]]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_write = anyio.create_memory_object_stream[SessionMessage]()
    messages = _messages(child)

    async def read() -> None:
        while True:
            message = await anyio.to_thread.run_sync(next, messages, abandon_on_cancel=True)
            await deliver.send(message)

    async def write() -> None:
        async for it in to_write:
            line = it.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
            await anyio.to_thread.run_sync(child.write, line.encode(), abandon_on_cancel=True)

    async with deliver, incoming, outgoing, to_write, anyio.create_task_group() as tasks:
        tasks.start_soon(read)
        tasks.start_soon(write)
        yield incoming, outgoing
        tasks.cancel_scope.cancel()


def _messages(child: Child) -> Iterator[SessionMessage]:
    pending = bytearray()
    while chunk := child.read():
        pending += chunk
        if len(pending) > MAX_REPLY_BYTES:
            raise too_large()
        if b"\n" not in chunk:
            continue
        *lines, pending = pending.split(b"\n")
        for line in lines:
            if b'"jsonrpc"' not in line:
                continue  # Gemini CLI skips what is not a message
            try:
                value = json.loads(line.decode("utf-8", "replace"))
                yield SessionMessage(types.jsonrpc_message_adapter.validate_python(value))
            except RecursionError:
                raise too_deep() from None
            except ValueError:
                continue
    cause = f"{child.ending() or 'closed its output'} before it listed its tools"
    raise ProbeError(Failure("lost", cause, "run its command yourself to see why"))
