"""Turns a `tools/list`, from a server or a file, into a catalog."""

import time
from collections.abc import Mapping
from typing import Any

from mcpbudget.core.secrets import Redactor
from mcpbudget.core.storage import digest
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import HINTS, Catalog, Failure, Tool, tool_from
from mcpbudget.probe.replies import malformation
from mcpbudget.probe.target import Target

MAX_REPLY_BYTES = 16 * 2**20
MAX_REPLY_DEPTH = 180
_LONGEST_MASKED = 100_000
_MOST_NAMES_LISTED = 50
_DIGEST_LENGTH = 12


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


def excerpt(text: str, redactor: Redactor, length: int) -> str:
    """The start of a text on one line. It is masked first, so that no half of a secret is left."""
    masked = redactor.text(text[:_LONGEST_MASKED])
    return " ".join(masked.split())[:length]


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


def tool_digests(catalog: Catalog) -> dict[str, str]:
    """A hash of each tool's whole definition, by name. A catalog from the lock has none."""
    digests = {}
    for tool in catalog.tools:
        if tool.definition is not None:
            digests[tool.name] = digest(tool.definition)[:_DIGEST_LENGTH]
    return digests


def instructions_digest(instructions: str) -> str | None:
    if not instructions:
        return None
    return digest([instructions])[:_DIGEST_LENGTH]


def changed_instructions(server: str, old: Catalog, new: Catalog) -> list[str]:
    has_digests = old.instructions_digest and new.instructions_digest
    digests_differ = has_digests and old.instructions_digest != new.instructions_digest
    if digests_differ or old.instructions != new.instructions:
        return [f"~ {server}: its instructions"]
    return []


def changed_tools(
    server: str,
    old: Catalog,
    new: Catalog,
    old_digests: Mapping[str, str],
    new_digests: Mapping[str, str],
) -> list[str]:
    """Lines that name the added (+), removed (-) and rewritten (~) tools."""
    before = {tool.name: tool for tool in old.tools}
    after = {tool.name: tool for tool in new.tools}
    rewritten = set()
    for name in before.keys() & after.keys():
        has_digests = name in old_digests and name in new_digests
        digests_differ = has_digests and old_digests[name] != new_digests[name]
        if digests_differ or _measures(before[name]) != _measures(after[name]):
            rewritten.add(name)
    groups = {"+": after.keys() - before.keys(), "-": before.keys() - after.keys(), "~": rewritten}
    lines = []
    for sign, names in groups.items():
        if names:
            lines.append(f"{sign} {server}: {listing(sorted(names), _MOST_NAMES_LISTED)}")
    return lines


def _measures(tool: Tool) -> tuple[object, ...]:
    """What every catalog knows of a tool, also one from a lock of format 1."""
    hints = [tool.annotations.get(hint) for hint in HINTS]
    return tool.size, hints, tool.risks
