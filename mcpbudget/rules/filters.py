"""Rules about a server's `includeTools` and `excludeTools`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import TYPE_CHECKING

from mcpbudget.core.values import grouped
from mcpbudget.core.words import count, listing, quoted
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.gemini.servers import Entry, Filters
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule, is_editable
from mcpbudget.rules.foreign_keys import IN_SERVER
from mcpbudget.syntax.edit import Editor

if TYPE_CHECKING:
    from mcpbudget.core.tool_names import ToolNames


class _Offered:
    """A server's tools, with indexes that are built when a name turns out to be wrong."""

    def __init__(self, server: ServerOutcome) -> None:
        self.sent_names: dict[str, str] = {}  # by the server's own name for each tool
        if server.knowledge.catalog:
            self.sent_names = {tool.name: tool.gemini_name for tool in server.tools}

    @cached_property
    def own_names(self) -> dict[str, list[str]]:
        """By the name that Gemini CLI sends."""
        return grouped((sent, own) for own, sent in self.sent_names.items())

    @cached_property
    def spellings(self) -> "ToolNames":
        from mcpbudget.core.tool_names import ToolNames

        return ToolNames(self.sent_names)


def _unknown_tool(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for entry in server.configured.entries:
            for key in ("includeTools", "excludeTools"):
                yield from _unmatched_items(server, entry, key)


def _unmatched_items(server: ServerOutcome, entry: Entry, key: str) -> Iterator[Finding]:
    """A finding for each item of the filter `key` that matches none of the server's tools."""
    pointer = (*entry.pointer, key)
    offered = _Offered(server)
    known = offered.sent_names
    for item, place in entry.layer.items(pointer):
        name = _without_arguments(item) if key == "includeTools" else item
        if item in known or name in known or "$" in place.source.text[place.start : place.end]:
            continue
        message = f'"{item}" in {key} matches no tool of {server.name}'
        cause, meant = _diagnose(name, server.name, offered)
        if cause:
            message += f": {cause}"
            fix = "list each tool by its own name; `mcpbudget tools --probe` shows them"
            if meant:
                fix = f"write {quoted(meant)}"
        elif server.has_whole_catalog:
            otherwise = "correct it, or remove it if the tool is gone; see `mcpbudget tools`"
            fix = offered.spellings.advice(name, otherwise)
            misspelt = offered.spellings.misspelt_as(name)
            meant = misspelt if len(misspelt) == 1 else []
        else:
            continue
        autofix = None
        if meant and server.knowledge.catalog:
            edit = partial(Editor.replace_item, pointer=pointer, old=item, new=meant)
            autofix = Autofix(f'replace "{item}" with {listing(meant)}', edit)
        yield Finding(message=message, fix=fix, location=place, server=server.name, autofix=autofix)


def _without_arguments(item: str) -> str:
    """`read_file(path)` becomes `read_file`."""
    return item.partition("(")[0]


def _diagnose(name: str, server: str, offered: _Offered) -> tuple[str, list[str]]:
    """Why a name cannot work in the form it is written, and the tools that were meant.

    The reason is empty if there is nothing wrong with the form.
    """
    if "*" in name or "?" in name:
        pairs = offered.sent_names.items()
        matching = [own for own, sent in pairs if fnmatchcase(own, name) or fnmatchcase(sent, name)]
        return "globs do not work here", matching
    unprefixed = _without_prefix(name, server, offered)
    if unprefixed:
        return "a filter takes the name without a prefix", unprefixed
    bare_name = _without_arguments(name)
    if bare_name in offered.sent_names:
        return "only includeTools accepts (...) after a name", [bare_name]
    return "", []


def _without_prefix(name: str, server: str, offered: _Offered) -> list[str]:
    """The tools that `name` stands for, if it is written with the server's name in front."""
    if name in offered.own_names:
        return offered.own_names[name]

    known = offered.sent_names
    prefixes = [f"mcp_{server}_", f"mcp__{server}__", f"{server}__"]
    if known:
        # A tool's own name may start like this too, so only a catalog can tell.
        prefixes += [f"{server}_", f"{server}.", f"{server}/", f"{server}:"]
    for prefix in prefixes:
        rest = name.removeprefix(prefix)
        if name.startswith(prefix) and (rest in known or not known):
            return [rest]
    return []


def _unbounded_server(context: Context) -> Iterator[Finding]:
    for server in context.prediction.having("loaded"):
        filters = Filters(server.configured)
        if filters.included is not None or not server.loaded or context.is_narrowed(server.name):
            continue
        fix = "list what you need in includeTools"
        if not is_editable(server.configured):
            fix = "list what you need in a profile, since the entry is not in your settings"
        yield Finding(
            message=f"{server.name} has no includeTools, so an update can add tools unnoticed",
            plural="have no includeTools, so an update can add tools unnoticed",
            fix=fix,
            server=server.name,
            autofix=_pin_current_tools(server, filters),
        )


def _pin_current_tools(server: ServerOutcome, filters: Filters) -> Autofix | None:
    if any(tool.concealed for tool in server.tools):
        return None
    meant_keys = [IN_SERVER.get(key) for key in server.configured.config]
    if "includeTools" in meant_keys or "excludeTools" in meant_keys:
        return None  # It would pin the tools that another client's filter is meant to remove.
    names = [tool.name for tool in server.tools if tool.offered and not filters.reason(tool.name)]
    pointer = (*server.configured.entries[0].pointer, "includeTools")
    return Autofix(
        summary=f"pin includeTools of {server.name} to today's {count(len(names), 'tool')}",
        edit=partial(Editor.set_value, pointer=pointer, value=names),
    )


UNKNOWN_TOOL = Rule(
    id="unknown-tool",
    severity="warning",
    check=_unknown_tool,
    summary="A name in includeTools or excludeTools matches no tool",
    explanation=(
        "These lists take the server's own tool names exactly, in the same case and without "
        "globs or prefixes. A wrong name in includeTools leaves out a tool that you want, and a "
        "wrong name in excludeTools loads one that you do not."
    ),
    before='"includeTools": ["get_*", "mcp_github_list_commits"]',
    after='"includeTools": ["get_issue", "list_commits"]',
)
UNBOUNDED_SERVER = Rule(
    id="unbounded-server",
    severity="note",
    check=_unbounded_server,
    summary="A server has no includeTools",
    explanation="Its tools are counted today, but its next release may add more.",
    before='"docs": {"command": "docs-mcp"}',
    after='"docs": {"command": "docs-mcp", "includeTools": ["search"]}',
)
