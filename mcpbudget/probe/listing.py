"""Turns a `tools/list`, from a server or a file, into a catalog."""

import time
from typing import Any

from mcpbudget.core.values import as_object
from mcpbudget.gemini.catalog import Catalog, Failure, tool_from
from mcpbudget.probe.replies import malformation
from mcpbudget.probe.target import Target

MAX_REPLY_BYTES = 16 * 2**20
MAX_REPLY_DEPTH = 180


class ProbeError(Exception):
    """A server, or a file with its tools, gave no usable tool list."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def too_large() -> ProbeError:
    cause = f"sent a reply larger than {MAX_REPLY_BYTES // 2**20} MB, the most that mcpbudget reads"
    return ProbeError(Failure("gave-up", cause, "check that it speaks MCP, one message per line"))


def too_deep() -> ProbeError:
    cause = f"sent a reply nested deeper than {MAX_REPLY_DEPTH} levels"
    return ProbeError(Failure("gave-up", cause, "report this to the server's author"))


def catalog_from(tools: Any, target: Target) -> Catalog:
    """The catalog of a `tools` array. Raises ProbeError if it is malformed or too deep."""
    fix = "report this to the server's author; no filter helps"
    if not isinstance(tools, list):
        raise ProbeError(Failure("lost", "answered tools/list without a list of tools", fix))
    if is_too_deep(tools):
        raise too_deep()
    for number, tool in enumerate(tools, 1):
        flaw = malformation(tool)
        if flaw:
            name = str(as_object(tool).get("name", f"number {number}"))
            name = target.redactor().text(name)[:80]
            cause = f"lists a malformed tool, which loses all its tools: {name} ({flaw})"
            raise ProbeError(Failure("lost", cause, fix))
    redactor = target.redactor(for_catalog=True)
    measured = [
        tool_from({**tool, "name": target.tool_name(tool["name"])}, redactor.json) for tool in tools
    ]
    return Catalog(tools=tuple(measured), taken_at=time.time())


def is_too_deep(value: Any) -> bool:
    """Goes level by level, since recursion is what a deep value would break."""
    level = [value]
    for _ in range(MAX_REPLY_DEPTH):
        next_level: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                next_level.extend(item.values())
            elif isinstance(item, list):
                next_level.extend(item)
        if not next_level:
            return False
        level = next_level
    return True
