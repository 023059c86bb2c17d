"""A server's `includeTools` and `excludeTools`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from mcpbudget.core.words import close_matches, count, listing
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.gemini.servers import Entry
from mcpbudget.jsonc import edit
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule

_CLEAR_MATCH = 0.85
_VERBS = frozenset(
    """
    add close create delete disable edit enable export fetch find get import list move open post
    pull push put read remove reset run search send set show start stop update write
    """.split()
)


def _unknown_tool(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for entry in server.configured.entries:
            for key in ("includeTools", "excludeTools"):
                yield from _unknown_entries(server, entry, key)


def _unknown_entries(server: ServerOutcome, entry: Entry, key: str) -> Iterator[Finding]:
    catalog = server.knowledge.catalog
    complete = bool(catalog and catalog.source != "verify" and not catalog.paged)
    offered = {tool.name: tool.gemini_name for tool in server.tools} if catalog else {}
    for item, place in entry.layer.items((*entry.pointer, key)):
        name = item.partition("(")[0] if key == "includeTools" else item
        if item in offered or name in offered or "$" in place.source.text[place.start : place.end]:
            continue
        cause, meant = _diagnosis(name, server.name, offered)
        if not cause and not complete:
            continue
        fix = "remove it; `mcpbudget tools` lists the names"
        autofix = None
        if meant:
            fix = "write " + listing(f'"{it}"' for it in meant)
            change = partial(edit.replace_item, pointer=(*entry.pointer, key), old=item, new=meant)
            autofix = (
                Autofix(f'replace "{item}" with {listing(meant)}', change) if catalog else None
            )
        elif cause:
            fix = "list each tool by its own name; `mcpbudget tools --probe` shows them"
        elif similar := close_matches(name, offered):
            fix = "did you mean " + " or ".join(f'"{it}"' for it in similar) + "?"
            if _is_clear(name, similar):
                pointer = (*entry.pointer, key)
                change = partial(edit.replace_item, pointer=pointer, old=item, new=similar[:1])
                autofix = Autofix(f'replace "{item}" with {similar[0]}', change)
        message = f'"{item}" in {key} matches no tool of {server.name}' + (cause and f": {cause}")
        yield Finding(message, fix, place, server.name, autofix=autofix)


def _is_clear(name: str, similar: list[str]) -> bool:
    """get_secret is one letter from set_secret, and no typo of it."""
    typed, offered = (set(re.split(r"[\W_]+", it.lower())) for it in (name, similar[0]))
    is_single = len(similar) == 1 or len(close_matches(name, similar, _CLEAR_MATCH)) == 1
    is_negated = any(f"un{word}" in typed | offered for word in typed ^ offered)
    is_respelt = re.sub(r"[\W_]", "", name.lower()) == re.sub(r"[\W_]", "", similar[0].lower())
    return is_respelt or (is_single and not is_negated and _VERBS.isdisjoint(typed - offered))


def _diagnosis(name: str, server: str, offered: dict[str, str]) -> tuple[str, list[str]]:
    """Why an entry cannot work as it is written, and the names that were meant."""
    if "*" in name or "?" in name:
        matching = (
            it for it, sent in offered.items() if fnmatchcase(it, name) or fnmatchcase(sent, name)
        )
        return "globs do not work here", list(matching)
    prefixed = "a filter takes the name without a prefix"
    if own := [it for it, sent in offered.items() if sent == name]:
        return prefixed, own
    certain = (f"mcp_{server}_", f"mcp__{server}__", f"{server}__")
    for prefix in (*certain, *(server + mark for mark in "_./:")):
        rest = name.removeprefix(prefix)
        if rest != name and (rest in offered or (not offered and prefix in certain)):
            return prefixed, [rest]
    if name.partition("(")[0] in offered:
        return "only includeTools takes (...)", [name.partition("(")[0]]
    return "", []


def _unbounded_server(context: Context) -> Iterator[Finding]:
    for it in context.prediction.having("loaded"):
        filters = Filters(it.configured)
        if filters.included is None and it.loaded and it.name not in context.narrowed:
            names = [
                tool.name for tool in it.tools if tool.offered and not filters.reason(tool.name)
            ]
            pointer = (*it.configured.entries[0].pointer, "includeTools")
            summary = f"pin includeTools of {it.name} to today's {count(len(names), 'tool')}"
            yield Finding(
                f"{it.name} has no includeTools, so it can grow unnoticed",
                "list what you need in includeTools",
                it.configured.location,
                it.name,
                autofix=Autofix(summary, partial(edit.set_value, pointer=pointer, value=names)),
                plural="have no includeTools, so they can grow unnoticed",
            )


UNKNOWN_TOOL = Rule(
    "unknown-tool",
    "warning",
    _unknown_tool,
    "An entry of includeTools or excludeTools matches nothing",
    "Filters take the server's own tool names exactly: no glob, no prefix, no other case. A "
    "miss in includeTools loses a tool; a miss in excludeTools lets one through.",
    '"includeTools": ["get_*", "mcp_github_list_commits"]',
    '"includeTools": ["get_issue", "list_commits"]',
)
UNBOUNDED_SERVER = Rule(
    "unbounded-server",
    "note",
    _unbounded_server,
    "A server has no includeTools",
    "Its tools are counted today, but its next release may add more.",
    '"docs": {"command": "docs-mcp"}',
    '"docs": {"command": "docs-mcp", "includeTools": ["search"]}',
)
