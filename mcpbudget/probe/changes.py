"""What changed in a server's tools and instructions between two catalogs."""

from collections.abc import Mapping

from mcpbudget.core.storage import digest
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import HINTS, Catalog, Tool

_MOST_NAMES_LISTED = 50


_DIGEST_LENGTH = 12


def tool_digests(catalog: Catalog) -> dict[str, str]:
    """A hash of each tool's whole definition, by name. A catalog from the lock has none."""
    known = [tool for tool in catalog.tools if tool.definition is not None]
    return {tool.name: digest(tool.definition)[:_DIGEST_LENGTH] for tool in known}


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
    listed = {sign: listing(sorted(names), _MOST_NAMES_LISTED) for sign, names in groups.items()}
    return [f"{sign} {server}: {listed[sign]}" for sign in groups if groups[sign]]


def _measures(tool: Tool) -> tuple[object, ...]:
    """What every catalog knows of a tool, also one from a lock of format 1."""
    hints = [tool.annotations.get(hint) for hint in HINTS]
    return tool.size, hints, tool.risks
