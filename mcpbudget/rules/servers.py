"""Entries that start nothing, or that replace another layer's."""

from collections.abc import Iterator
from functools import partial

from mcpbudget.core.source import display_place
from mcpbudget.core.values import strings
from mcpbudget.core.words import close_matches, listing
from mcpbudget.gemini import foreign_keys
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.servers import Entry, Server
from mcpbudget.jsonc import edit
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule

_TRANSPORT_KEYS = ("command", "url", "httpUrl")


def _no_transport(context: Context) -> Iterator[Finding]:
    for server in context.setup.servers:
        if server.off and server.off.code == "unusable":
            message = f"{server.name} starts nothing, since its {server.off.text}"
            yield Finding(message, "correct this value", server.off.location, server.name)
        if not server.off or server.off.code != "no-transport":
            continue
        entry = server.entries[0]
        message = f"{server.name} starts nothing: it has no command, url or httpUrl"
        fix, autofix = "give it one, or remove the entry", None
        if weaker := next((it for it in server.shadowed if _starts(it)), None):
            message += f", and it removes the {weaker.layer.origin} server of that name"
            fix = "remove this entry, and narrow that server with a profile"
        for key in entry.values:
            meant = foreign_keys.IN_SERVER.get(key) or [*close_matches(key, _TRANSPORT_KEYS), ""][0]
            if meant in _TRANSPORT_KEYS and meant not in entry.values:
                fix = f'Gemini CLI does not read "{key}"; write "{meant}"'
                change = partial(edit.rename_key, pointer=(*entry.pointer, key), key=meant)
                autofix = Autofix(f"turn {key} of {server.name} into {meant}", change)
        yield Finding(message, fix, server.location, server.name, autofix=autofix)


def _starts(entry: Entry) -> bool:
    return any(map(entry.values.get, _TRANSPORT_KEYS))


def _shadowed_server(context: Context) -> Iterator[Finding]:
    for it in context.active:
        for weaker in it.configured.shadowed:
            if dropped := _dropped_filters(it.configured, weaker):
                yield Finding(
                    f"{it.name} replaces the {weaker.layer.origin} entry of that name, "
                    f"and drops its {listing(dropped)}",
                    "repeat the filter here, or remove one of the entries",
                    it.configured.location,
                    it.name,
                    (f"replaced: {display_place(weaker.locate(dropped[0]))}",),
                )
                break


def _dropped_filters(server: Server, weaker: Entry) -> list[str]:
    filters = Filters(server)
    dropped = []
    if isinstance(weaker.values.get("includeTools"), list) and filters.included is None:
        dropped.append("includeTools")
    if not all(map(filters.reason, strings(weaker.values.get("excludeTools")))):
        dropped.append("excludeTools")
    return dropped


NO_TRANSPORT = Rule(
    "no-transport",
    "error",
    _no_transport,
    "An entry starts nothing",
    "A server needs a command, url or httpUrl. Entries do not merge across settings files, so "
    "a project entry that holds only a filter removes the user's server of that name. "
    "A number in env, or a timeout of 0, loses the server too.",
    '"docs": {"serverUrl": "https://example.com/mcp"}',
    '"docs": {"url": "https://example.com/mcp"}',
)
SHADOWED_SERVER = Rule(
    "shadowed-server",
    "warning",
    _shadowed_server,
    "An entry replaces another layer's, and drops its filters",
    "The stronger file's entry stands in for the whole of the weaker one, so tools that were "
    "filtered out there load again.",
)
