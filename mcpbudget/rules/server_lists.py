"""Rules about `mcp.allowed` and `mcp.excluded`."""

from collections.abc import Iterator

from mcpbudget.core.words import close_matches, did_you_mean, listing, quoted
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.servers import allowed_servers
from mcpbudget.gemini.settings import Layer, Settings
from mcpbudget.gemini.variables import as_typed
from mcpbudget.rules.finding import Context, Finding, Rule

_ALLOWED = ("mcp", "allowed")
_MISSPELLING_SIMILARITY = 0.8
_APPROVES = " (a server that is named here also runs its tools without asking)"


def _ineffective_server_list(context: Context) -> Iterator[Finding]:
    settings = context.setup.settings
    yield from _empty_allow_list(settings, context.setup.launch)
    for layer in settings.layers:
        for key in ("allowed", "excluded"):
            yield from _unknown_names_in_list(context, layer, key)
    yield from _unknown_names_in_flag(context)


def _empty_allow_list(settings: Settings, launch: Launch) -> Iterator[Finding]:
    values = [layer.get(_ALLOWED) for layer in settings.layers]
    allow_lists = [value for value in values if isinstance(value, list)]
    if not allow_lists or allowed_servers(settings, launch):
        return

    if [] in allow_lists:
        message = "an empty mcp.allowed allows every server"
    else:
        message = (
            "the mcp.allowed lists of the settings files have no name in common, "
            "which allows every server"
        )
    fix = "remove this list, and name the servers to switch off in mcp.excluded"
    if len(allow_lists) > 1:
        fix += " (another file's mcp.allowed then applies, and approves calls without asking)"
    yield Finding(message=message, fix=fix, location=settings.where(*_ALLOWED))


def _unknown_names_in_list(context: Context, layer: Layer, key: str) -> Iterator[Finding]:
    """Report the names that are clearly mistakes. Others may be servers of another project."""
    servers = context.prediction.by_name
    places = dict(layer.items(("mcp", key)))
    unlisted_servers = [name for name in servers if name not in places]
    omits_every_server = len(servers) > 0 and len(unlisted_servers) == len(servers)
    caution = _APPROVES if key == "allowed" else ""

    for name, place in places.items():
        if name in servers or (key == "excluded" and name == "*"):
            continue
        message = f'"{as_typed(name)}" in mcp.{key} matches no server'
        if "*" in name:
            message += ": globs do not work here"
            yield Finding(message=message, fix=f"name each server{caution}", location=place)
            continue
        similar = close_matches(name, unlisted_servers, _MISSPELLING_SIMILARITY)
        if similar:
            fix = f'did you mean "{similar[0]}"?{caution}'
            yield Finding(message=message, fix=fix, location=place, server=similar[0])
        elif key == "allowed" and omits_every_server:
            yield Finding(
                message="mcp.allowed names none of the configured servers, so no server loads",
                fix=f"the servers here are {listing(servers)}{caution}",
                location=place,
            )
            return


def _unknown_names_in_flag(context: Context) -> Iterator[Finding]:
    servers = context.prediction.by_name
    for name in context.setup.launch.allowed_servers:
        if name not in servers:
            available = listing(servers) or "none"
            yield Finding(
                message=f'"{name}" in --allowed-mcp-server-names matches no server',
                fix=did_you_mean(name, servers, f"the servers here are {available}") + _APPROVES,
            )


def _allow_list_approves(context: Context) -> Iterator[Finding]:
    # A server with `trust` runs without confirmation anyway.
    untrusted = {server.name for server in context.active if not server.configured.trusted}
    approved = [
        rule.server
        for rule in context.prediction.policy.rules
        if rule.source == "mcp.allowed" and rule.location and rule.server in untrusted
    ]
    if not approved:
        return

    fix = "to keep the confirmations, remove mcp.allowed"
    allowed = set(allowed_servers(context.setup.settings, context.setup.launch))
    others = [
        server.name for server in context.setup.servers if server.off and server.name not in allowed
    ]
    if others:
        fix += f" and add {quoted(others)} to mcp.excluded"
    yield Finding(
        message=f"mcp.allowed also approves every call to {listing(approved)} without asking",
        fix=f"{fix} (a server that is added later, or in another project, then loads)",
        location=context.setup.settings.where(*_ALLOWED),
    )


INEFFECTIVE_SERVER_LIST = Rule(
    id="ineffective-server-list",
    severity="warning",
    check=_ineffective_server_list,
    summary="mcp.allowed or mcp.excluded does not do what it seems to",
    explanation=(
        "Both lists take exact server names. When several settings files have mcp.allowed, only "
        "the names that are in all of them count. If that leaves no name, or the list is empty, "
        'every server is allowed. ["*"] is not a wildcard there, and allows no server.'
    ),
    before='"mcp": {"excluded": ["GitHub"]}',
    after='"mcp": {"excluded": ["github"]}',
)
ALLOW_LIST_APPROVES = Rule(
    id="allow-list-approves",
    severity="note",
    check=_allow_list_approves,
    summary="mcp.allowed lets its servers run without confirmation",
    explanation=(
        "mcp.allowed seems only to choose which servers load, but it also works like "
        '"trust": true for each server that it names.'
    ),
    before='"mcp": {"allowed": ["github"]}',
    after='"mcp": {"excluded": ["notion", "playwright"]}',
)
