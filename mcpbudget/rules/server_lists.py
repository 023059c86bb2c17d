"""`mcp.allowed` and `mcp.excluded`."""

from collections.abc import Iterator

from mcpbudget.core.words import close_matches, did_you_mean, listing
from mcpbudget.gemini.layers import Layer
from mcpbudget.gemini.servers import allowed_servers
from mcpbudget.rules.finding import Context, Finding, Rule

_ALLOWED = ("mcp", "allowed")


def _ineffective_server_list(context: Context) -> Iterator[Finding]:
    settings = context.setup.settings
    lists = [value for it in settings.layers if isinstance(value := it.get(_ALLOWED), list)]
    if lists and not allowed_servers(settings):
        cause = "the layers' mcp.allowed lists share no name, which"
        cause = cause if all(lists) else "an empty mcp.allowed"
        fix = "name the servers to switch off in mcp.excluded"
        yield Finding(f"{cause} allows every server", fix, settings.where(*_ALLOWED))
    for layer in settings.layers:
        for key in ("allowed", "excluded"):
            yield from _misses(context, layer, key)
    servers = context.prediction.by_name
    for name in context.setup.launch.allowed_servers:
        if name not in servers:
            fix = did_you_mean(name, servers, f"the servers here are {listing(servers) or 'none'}")
            yield Finding(f'"{name}" in --allowed-mcp-server-names matches no server', fix)


def _misses(context: Context, layer: Layer, key: str) -> Iterator[Finding]:
    listed = dict(layer.items(("mcp", key)))
    servers = context.prediction.by_name
    unlisted = [name for name in servers if name not in listed]
    for name, place in listed.items():
        if name in servers or (name, key) == ("*", "excluded"):
            continue
        message = f'"{name}" in mcp.{key} matches no server'
        if "*" in name:
            yield Finding(f"{message}: globs do not work here", "name each server", place)
        elif meant := close_matches(name, unlisted, 0.8):
            yield Finding(message, f'did you mean "{meant[0]}"?', place, meant[0])
        # Otherwise it may well name a server of another project or another person.
        elif key == "allowed" and unlisted and not listed.keys() & servers.keys():
            fix = f"the servers here are {listing(servers)}"
            yield Finding(f"mcp.{key} names no server here, so none loads", fix, place)
            return


def _allow_list_approves(context: Context) -> Iterator[Finding]:
    rules = [rule for rule in context.prediction.policy.rules if rule.source == "mcp.allowed"]
    on = {server.name for server in context.active if not server.configured.trusted}
    if approved := [rule.server for rule in rules if rule.location and rule.server in on]:
        yield Finding(
            f"mcp.allowed also approves every call to {listing(approved)} without asking",
            "to keep the confirmations, switch the other servers off with mcp.excluded instead",
            context.setup.settings.where(*_ALLOWED),
        )


INEFFECTIVE_SERVER_LIST = Rule(
    "ineffective-server-list",
    "warning",
    _ineffective_server_list,
    "mcp.allowed or mcp.excluded does not do what it seems to",
    "Both take exact names. Allow lists intersect over the layers, and an empty result allows "
    'everything, while ["*"] allows nothing.',
    '"mcp": {"excluded": ["GitHub"]}',
    '"mcp": {"excluded": ["github"]}',
)
ALLOW_LIST_APPROVES = Rule(
    "allow-list-approves",
    "note",
    _allow_list_approves,
    "mcp.allowed lets its servers run without confirmation",
    "It reads like a way to choose servers, but it works like trust: true for each of them.",
    '"mcp": {"allowed": ["github"]}',
    '"mcp": {"excluded": ["notion", "playwright"]}',
)
