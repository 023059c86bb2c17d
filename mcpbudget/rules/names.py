"""Rules for server names that make tool names collide, get truncated or confuse policies."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from mcpbudget.core.source import display_place
from mcpbudget.core.values import grouped
from mcpbudget.core.words import count, quoted
from mcpbudget.gemini.names import MAX_LENGTH, full_name, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.servers import Server
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule, is_editable, is_renamable
from mcpbudget.rules.renaming import places_that_name, rename_in_settings

Collision = list[ToolOutcome]  # tools that are sent under the same name


class _TakenNames:
    """The servers' names in lower case, and how many tools have each sent name."""

    def __init__(self, prediction: Prediction) -> None:
        self.servers = {name.lower() for name in prediction.by_name}
        self.tools = Counter(tool.gemini_name for tool in prediction.tools)


def _name_collision(context: Context) -> Iterator[Finding]:
    prediction = context.prediction
    taken = _TakenNames(prediction)
    # One rename solves all the collisions among the same servers.
    by_servers = grouped(
        (tuple(dict.fromkeys(tool.server for tool in tools)), tools)
        for tools in prediction.collisions
    )
    for server_names, collisions in by_servers.items():
        example, *others = collisions
        tools = " and ".join(f"{tool.name} of {tool.server}" for tool in example[-2:])
        details = []
        if others:
            details.append(f"the same happens to {count(len(others), 'more name')}")

        server, new_name = _choose_rename(server_names, prediction, taken)
        if new_name:
            fix = f'rename the server {server.name} to "{new_name}"'
            fix += _other_places(server, context)
        else:
            fix = _exclusion(server, collisions, context)

        yield Finding(
            message=f"{tools} are both sent as {example[0].gemini_name}, so one is lost",
            fix=fix,
            server=server.name,
            details=tuple(details),
            autofix=_rename(server, new_name),
        )


def _choose_rename(
    names: tuple[str, ...], prediction: Prediction, taken: _TakenNames
) -> tuple[Server, str | None]:
    """Which of the colliding servers to report, and its new name if there is one that helps."""
    servers = [prediction.by_name[name] for name in names]
    # Prefer a server of the project, and after that one with an underscore in its name.
    servers.sort(key=lambda server: (server.configured.origin != "project", "_" not in server.name))
    for server in servers:
        new_name = _better_name(server, taken)
        if new_name and is_renamable(server.configured):
            return server.configured, new_name
    # One has to be filtered instead, which is easiest in the user's own entry.
    servers.sort(key=lambda server: not is_editable(server.configured))
    return servers[0].configured, None


def _exclusion(server: Server, collisions: list[Collision], context: Context) -> str:
    """The advice that leaves one tool under each name, for a server that keeps its own name."""
    names = []
    for collision in collisions:
        own_names = [tool.name for tool in collision if tool.server == server.name]
        if len(own_names) == len(collision):
            own_names.pop()  # the last one is the one that is sent
        names += own_names
    if is_editable(server):
        return f"add {quoted(names)} to excludeTools of {server.name}"

    # With this setting, an entry in the settings would approve the server's calls.
    entry_approves = context.setup.settings.flag("mcp", "autoAllowInHeadless")
    if server.extension and not entry_approves:
        entry = f'"{server.name}": {{"excludeTools": [{quoted(names)}]}}'
        return f"add {entry} under mcpServers in ~/.gemini/settings.json"
    return f'add "{server.name}" to mcp.excluded to switch it off, or ask its owner to rename it'


def _other_places(server: Server, context: Context) -> str:
    """The rest of the advice to rename: a rule that is left with the old name stops working."""

    locations = [entry.locate() for entry in server.shadowed]
    locations += places_that_name(context.setup, server.name)
    if not locations:
        return ""
    places = dict.fromkeys(display_place(location) for location in locations)
    return f", and change the name in the rules and entries that use it: {', '.join(places)}"


def _truncated_name(context: Context) -> Iterator[Finding]:
    for server in _renamable_servers(context):
        truncated = [
            tool for tool in server.loaded if len(full_name(server.name, tool.name)) > MAX_LENGTH
        ]
        if not truncated:
            continue

        longest_without_server = max(len(full_name("", tool.name)) for tool in truncated)
        room = MAX_LENGTH - longest_without_server
        if room > 0:
            fix = f"give the server a name of at most {count(room, 'character')}"
            fix += _other_places(server.configured, context)
        else:
            fix = "use the truncated names in policies"

        yield Finding(
            message=(
                f"{server.name} has {count(len(truncated), 'tool name')} truncated to "
                f"{MAX_LENGTH} characters, such as {truncated[0].gemini_name}"
            ),
            fix=fix,
            server=server.name,
        )


def _underscore_server_name(context: Context) -> Iterator[Finding]:
    taken = _TakenNames(context.prediction)
    for server in _renamable_servers(context):
        if "_" not in server.name:
            continue
        new_name = _better_name(server, taken)
        suggestion = new_name or server.name.replace("_", "-")
        yield Finding(
            message=(
                f"{server.name} has an underscore in its name, so policies may not match its tools"
            ),
            fix=f'rename it to "{suggestion}"{_other_places(server.configured, context)}',
            server=server.name,
            autofix=_rename(server.configured, new_name),
        )


def _renamable_servers(context: Context) -> list[ServerOutcome]:
    """The active servers that the user can rename, apart from those with a name-collision."""
    colliding = {tool.server for collision in context.prediction.collisions for tool in collision}
    servers = [server for server in context.active if server.name not in colliding]
    return [server for server in servers if is_renamable(server.configured)]


def _better_name(server: ServerOutcome, taken: _TakenNames) -> str | None:
    """A free name without underscores, under which none of the server's tools collides."""
    given_up = Counter(tool.gemini_name for tool in server.tools)
    own_tools = [
        tool.name for tool in server.tools if not tool.reason or tool.reason.code == "collision"
    ]

    for candidate in _candidate_names(server.name):
        if candidate.lower() in taken.servers:
            continue
        sent_names = {sent_name(candidate, tool) for tool in own_tools}
        collides = any(taken.tools[name] > given_up[name] for name in sent_names)
        if len(sent_names) == len(own_tools) and not collides:
            return candidate
    return None


def _candidate_names(name: str) -> Iterator[str]:
    """For my_db: my-db, my, my-db-2, my-db-3, my-db-4 and md."""
    words = re.findall("[A-Za-z0-9]+", name) or ["server"]
    for length in range(len(words), 0, -1):
        yield "-".join(words[:length])
    for number in ("2", "3", "4"):
        yield "-".join([*words, number])
    yield "".join(word[0] for word in words)


def _rename(server: Server, new_name: str | None) -> Autofix | None:
    # Under a new name the entry would no longer replace, or merge with, another one.
    if not new_name or server.shadowed or server.extension:
        return None
    return Autofix(
        summary=f"rename the server {server.name} to {new_name}",
        edit=partial(rename_in_settings, new_names={server.name: new_name}),
        renames=(server.name, new_name),
    )


NAME_COLLISION = Rule(
    id="name-collision",
    severity="error",
    check=_name_collision,
    summary="Two tools are sent under the same name",
    explanation=(
        "Gemini CLI sends each tool as mcp_SERVER_TOOL. When two tools get the same name, one "
        "silently replaces the other. This happens when long names are truncated, when special "
        "characters are replaced, or through an underscore: tool b_c of server a and tool c of "
        "server a_b both become mcp_a_b_c."
    ),
    before='"git": {...}, "git_hub": {...}',
    after='"git": {...}, "git-hub": {...}',
)
TRUNCATED_NAME = Rule(
    id="truncated-name",
    severity="note",
    check=_truncated_name,
    summary=f"A tool's full name is truncated to {MAX_LENGTH} characters",
    explanation=(
        "When mcp_SERVER_TOOL is too long, Gemini CLI replaces its middle with three dots. The "
        "model sees less of the name, and a policy rule that uses mcpName does not match it. "
        "Servers of extensions and of the system settings are not reported."
    ),
    before='"company-internal-observability-platform": {...}',
    after='"metrics": {...}',
)
UNDERSCORE_SERVER_NAME = Rule(
    id="underscore-server-name",
    severity="warning",
    check=_underscore_server_name,
    summary="A server's name has an underscore",
    explanation=(
        "The server loads, but Gemini CLI's documentation warns that policies take the server's "
        "name to end at the first underscore after mcp_. The names of its tools can also collide "
        "with those of another server. Servers of extensions and of the system settings are not "
        "reported."
    ),
    before='"team_docs": {...}',
    after='"team-docs": {...}',
)
