"""Server names that make tools collide, get cut or confuse policies."""

import re
from collections.abc import Iterator

from mcpbudget.core.words import count
from mcpbudget.gemini.names import MAX_LENGTH, full_name, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.servers import Server
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.rules.renaming import rename_in_settings


def _name_collision(context: Context) -> Iterator[Finding]:
    prediction = context.prediction
    by_servers: dict[tuple[str, ...], list[list[ToolOutcome]]] = {}
    for tools in prediction.collisions:
        by_servers.setdefault(tuple(dict.fromkeys(it.server for it in tools)), []).append(tools)
    for involved, (first, *others) in by_servers.items():
        servers = [prediction.by_name[name] for name in involved]
        servers.sort(key=lambda it: (it.configured.origin != "project", "_" not in it.name))
        renames = ((it.configured, new) for it in servers if (new := _better_name(it, prediction)))
        server, new = next(renames, (servers[0].configured, None))
        both = " and ".join(f"{tool.name} of {tool.server}" for tool in first[-2:])
        yield Finding(
            f"{both} are both sent as {first[0].gemini_name}, so one is lost",
            f'rename the server {server.name} to "{new}"' if new else "add one to excludeTools",
            server.location,
            server.name,
            (f"the same happens to {count(len(others), 'more name')}",) if others else (),
            _rename(server, new),
        )


def _truncated_name(context: Context) -> Iterator[Finding]:
    for it in _not_colliding(context):
        cut = [tool for tool in it.loaded if len(full_name(it.name, tool.name)) > MAX_LENGTH]
        if cut:
            room = MAX_LENGTH - max(len(full_name("", tool.name)) for tool in cut)
            fix = f"give the server a name of at most {count(room, 'character')}"
            yield Finding(
                f"{it.name} has {count(len(cut), 'name')} cut to {MAX_LENGTH} characters, "
                f"such as {cut[0].gemini_name}",
                fix if room > 0 else "use the cut names in policies",
                it.configured.location,
                it.name,
            )


def _underscore_server_name(context: Context) -> Iterator[Finding]:
    for it in _not_colliding(context):
        if "_" in it.name:
            new = _better_name(it, context.prediction)
            yield Finding(
                f"{it.name} has an underscore, where policies may split its tools' names",
                f'rename it to "{new or it.name.replace("_", "-")}"',
                it.configured.location,
                it.name,
                autofix=_rename(it.configured, new),
            )


def _not_colliding(context: Context) -> Iterator[ServerOutcome]:
    colliding = {tool.server for tools in context.prediction.collisions for tool in tools}
    return (server for server in context.active if server.name not in colliding)


def _better_name(server: ServerOutcome, prediction: Prediction) -> str | None:
    """A free name without underscores, under which none of the server's tools collides."""
    words = re.findall("[A-Za-z0-9]+", server.name) or ["server"]
    shorter = ["-".join(words[:length]) for length in range(len(words), 0, -1)]
    initials = "".join(word[0] for word in words)
    taken = {name.lower() for name in prediction.by_name}
    others = {tool.gemini_name for tool in prediction.tools if tool.server != server.name}
    own = [it.name for it in server.tools if not it.reason or it.reason.code == "collision"]
    for name in (*shorter, *(f"{shorter[0]}-{number}" for number in (2, 3, 4)), initials):
        sent = {sent_name(name, tool) for tool in own}
        if name.lower() not in taken and len(sent) == len(own) and not sent & others:
            return name
    return None


def _rename(server: Server, new: str | None) -> Autofix | None:
    # Under a new name the entry would no longer replace, or merge with, the other one.
    if not new or server.shadowed or server.extension:
        return None
    return Autofix(
        f"rename the server {server.name} to {new}",
        lambda text: rename_in_settings(text, server.name, new),
        renames=(server.name, new),
    )


NAME_COLLISION = Rule(
    "name-collision",
    "error",
    _name_collision,
    "Two tools are sent under one name",
    "One overwrites the other without a word. Names meet when they are cut, when characters "
    "are replaced, or through an underscore: tool b_c of server a and tool c of server a_b.",
    '"git": {...}, "git_hub": {...}',
    '"git": {...}, "git-hub": {...}',
)
TRUNCATED_NAME = Rule(
    "truncated-name",
    "note",
    _truncated_name,
    f"Sent names are cut at {MAX_LENGTH} characters",
    "The middle of a long name becomes three dots. The model reads less of it, and a policy "
    "that is written with mcpName misses it.",
    '"company-internal-observability-platform": {...}',
    '"metrics": {...}',
)
UNDERSCORE_SERVER_NAME = Rule(
    "underscore-server-name",
    "warning",
    _underscore_server_name,
    "A server's name has an underscore",
    "The server loads, but Gemini CLI's documentation warns that policies split a name at the "
    "first underscore after mcp_, and its tools can collide with another server's.",
    '"team_docs": {...}',
    '"team-docs": {...}',
)
