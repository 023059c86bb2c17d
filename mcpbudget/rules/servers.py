"""Rules for server entries that cannot start, or that replace an entry in another file."""

from collections.abc import Iterator
from functools import partial

from mcpbudget.core.source import display_place
from mcpbudget.core.values import as_object, strings
from mcpbudget.core.words import close_matches, listing
from mcpbudget.gemini.servers import Entry, Filters, Server
from mcpbudget.rules import foreign_keys
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.rules.other_clients import foreign_findings
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.schema import Pointer

_TRANSPORT_KEYS = ("command", "url", "httpUrl")


def _no_transport(context: Context) -> Iterator[Finding]:
    in_foreign_form = _entries_in_foreign_form(context)
    for server in context.setup.servers:
        if not server.off:
            continue
        entry = server.entries[0]
        transport_key = _key_of_nameless_entry(entry)
        if transport_key:
            if server.name == transport_key:
                message = "this server has no name, so each of its keys is taken for a server"
                fix = 'put them inside "NAME": { }'
                yield Finding(message=message, fix=fix, location=server.location)
        elif server.off.code == "no-transport":
            explained = in_foreign_form.get((entry.layer.origin, entry.pointer))
            yield explained or _missing_transport(server)
        elif server.off.code == "unusable":
            yield Finding(
                message=f"{server.name} cannot start, because its {server.off.text}",
                fix="correct this value",
                location=server.off.location,
                server=server.name,
            )


def _key_of_nameless_entry(entry: Entry) -> str | None:
    """The command or URL that stands directly under mcpServers, beside this entry or as it."""
    servers = as_object(entry.layer.get(("mcpServers",)))
    return next((key for key in _TRANSPORT_KEYS if isinstance(servers.get(key), str)), None)


def _entries_in_foreign_form(context: Context) -> dict[tuple[str, Pointer], Finding]:
    """The findings for entries whose command or URL lies deeper, by their layer and place."""
    findings = {}
    if all(server.connection for server in context.setup.servers):
        return {}
    for layer in context.setup.authored_layers:
        for finding, places in foreign_findings(layer):
            place = places[0]
            is_deeper = as_object(layer.get(place)).keys() & foreign_keys.TRANSPORT_KEYS
            if place[0] == "mcpServers" and is_deeper:
                findings[layer.origin, place[:2]] = finding._replace(server=str(place[1]))
    return findings


def _missing_transport(server: Server) -> Finding:
    message = f"{server.name} cannot start: it has no command, url or httpUrl"
    fix = "add one of them, or remove the entry"
    for replaced in server.shadowed:
        if any(replaced.values.get(key) for key in _TRANSPORT_KEYS):
            message += f", and it replaces the {replaced.layer.origin} entry of the same name"
            fix = "remove this entry, and choose that server's tools with a profile"
            break

    autofix = None
    entry = server.entries[0]
    for key in entry.values:
        similar = close_matches(key, _TRANSPORT_KEYS) or [key]
        intended = foreign_keys.IN_SERVER.get(key, similar[0])
        if intended in _TRANSPORT_KEYS and intended not in entry.values:
            fix = f'Gemini CLI does not read "{key}"; write "{intended}"'
            autofix = Autofix(
                summary=f"turn {key} of {server.name} into {intended}",
                edit=partial(Editor.rename_key, pointer=(*entry.pointer, key), key=intended),
            )

    return Finding(message=message, fix=fix, server=server.name, autofix=autofix)


def _shadowed_server(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for replaced in server.configured.shadowed:
            dropped = _dropped_filters(server.configured, replaced)
            if not dropped:
                continue
            yield Finding(
                message=(
                    f"{server.name} replaces the {replaced.layer.origin} entry of the same name, "
                    f"and drops its {listing(dropped)}"
                ),
                fix=f"repeat its {listing(dropped)} here",
                server=server.name,
                details=(f"replaced: {display_place(replaced.locate(dropped[0]))}",),
            )
            break  # One finding for each server is enough.


def _dropped_filters(server: Server, replaced: Entry) -> list[str]:
    """The keys of the replaced entry's filters that are no longer in effect."""
    filters = Filters(server)
    dropped = []
    if isinstance(replaced.values.get("includeTools"), list) and filters.included is None:
        dropped.append("includeTools")
    if not all(map(filters.reason, strings(replaced.values.get("excludeTools")))):
        dropped.append("excludeTools")
    return dropped


NO_TRANSPORT = Rule(
    id="no-transport",
    severity="error",
    check=_no_transport,
    summary="A server's entry cannot start the server",
    explanation=(
        "A server needs a command, url or httpUrl. Entries are not merged across settings files, "
        "so a project entry that has only a filter replaces the user's entry of the same name, "
        "and the server no longer starts. A server also fails to start if it has a number in "
        "env, or a timeout of 0."
    ),
    before='"docs": {"serverUrl": "https://example.com/mcp"}',
    after='"docs": {"url": "https://example.com/mcp"}',
)
SHADOWED_SERVER = Rule(
    id="shadowed-server",
    severity="warning",
    check=_shadowed_server,
    summary="An entry replaces one in another file, and drops its filters",
    explanation=(
        "When two files define the same server, the entry in the file that takes precedence "
        "replaces the other one completely. Tools that the replaced entry filtered out load again."
    ),
)
