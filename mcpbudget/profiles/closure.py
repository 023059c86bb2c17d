"""The policy that closes a profile: it denies every MCP tool but those that the profile keeps.

A policy cannot say "deny all others". So a barrier denies all MCP tools, and before it stands a
copy of each weaker rule that decides about a kept tool, narrowed to the kept tools. All of these
share one priority, where the first rule in the file wins. A stored policy is loaded after the
user's own, so that theirs win a tie.

The first barrier is at the bottom of the user tier, where it outranks none of the user's rules.
Each wildcard above it that would let other tools through gets a barrier of its own.

In an editor (ACP), Gemini CLI first judges a call under another server name, which no wildcard for
a server matches. Such calls get copies of their own, for the tools that are known by name.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from mcpbudget.core.values import grouped
from mcpbudget.gemini import keys
from mcpbudget.gemini.names import KEPT_AT_EACH_END, owner_of, sent_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.policy import (
    ANY_OTHER_TOOL,
    SAVED_APPROVAL_PRIORITY,
    USER_TIER,
    Chain,
    PolicyRule,
    RuleIndex,
    always_holds,
    qualified,
    strength_of,
)
from mcpbudget.gemini.policy_files import HIGHEST_PRIORITY, OUR_HEADER
from mcpbudget.gemini.policy_sources import NOT_PLAN
from mcpbudget.gemini.variables import Expanded, part_of
from mcpbudget.syntax.toml import toml_comment, toml_key, toml_value

# The servers that stay on, each with its tools. None means "as configured".
Chosen = dict[str, list[str] | None]

Table = dict[str, Any]

HEADER = f"{OUR_HEADER} (format 3). Do not edit."
DENY_ALL = b'[[rule]]\ntoolName = "mcp_*"\ndecision = "deny"\npriority = 999\n'
# Above trust and the list of servers to start, which approve whole servers.
_LOWEST_FOR_ONE_CHAT = 201
_AUTO_ALLOW_PRIORITY = 100


class Barrier(NamedTuple):
    """A denial of one server's tools, or of every server's, in some sessions or in all."""

    priority: int
    server: str | None = None
    modes: tuple[str, ...] = ()
    interactive: bool | None = None

    @property
    def strength(self) -> float:
        return strength_of(USER_TIER, self.priority)


class Kept(NamedTuple):
    """The tools that a profile keeps, as a policy can name them."""

    tools: dict[str, str]  # each sent name, with its server
    whole_servers: list[str]  # those whose further tools are kept too
    known: dict[str, str]  # `tools`, and the known tools of the whole servers


def kept_by(chosen: Chosen, prediction: Prediction, own_rules: Iterable[PolicyRule]) -> Kept:
    tools = {}
    whole_servers = []
    known = {}
    for server, names in chosen.items():
        if names is None:
            whole_servers.append(server)
            outcome = prediction.by_name.get(server)
            offered = outcome.tools if outcome else []
            known.update({tool.gemini_name: server for tool in offered})
            # The wildcard misses a name that was cut or rewritten at the front.
            prefix = f"mcp_{server}_"
            names = [tool.name for tool in offered if not tool.gemini_name.startswith(prefix)]
        for name in names:
            tools[sent_name(server, name)] = server
    # A tool that has a rule of its own is decided otherwise than the rest of its server.
    whole = set(whole_servers)
    known_servers = {tool.gemini_name: tool.server for tool in prediction.tools}
    for rule in own_rules:
        owner = known_servers.get(rule.tool) or _server_meant_by(rule, prediction)
        if owner and owner in whole and rule.server in (None, "*", owner):
            tools.setdefault(name_meant_by(rule, owner), owner)
    return Kept(tools, whole_servers, known | tools)


def wildcard_covers(server: str) -> bool:
    """Whether `mcp_SERVER_*` matches every name under which a tool of the server can be sent."""
    prefix = f"mcp_{server}_"
    return sent_name(server, "") == prefix and len(prefix) <= KEPT_AT_EACH_END


def other_tool_of(server: str) -> str:
    return f"mcp_{server}_{ANY_OTHER_TOOL}"


def may_be_tool_of(server: str, name: str) -> bool:
    """Whether a tool of the server can be sent under this name, whole or cut."""
    prefix = sent_name(server, "")
    return name.startswith((prefix, prefix[:KEPT_AT_EACH_END] + "..."))


def name_meant_by(rule: PolicyRule, server: str) -> str:
    """A rule with mcpName may give the whole sent name, and then has the prefix twice."""
    rest = rule.tool.removeprefix(f"mcp_{server}_")
    if may_be_tool_of(server, rest):
        return part_of(rule.tool, rest)
    return rule.tool


def name_in_editor(server: str) -> str:
    """The server's name as the policy first sees it when an editor's session calls a tool."""
    return sent_name("mcp", server.removeprefix("mcp_"))


def closed_policy(
    base: Prediction,
    chosen: Chosen,
    note: str,
    *,
    filtered: Collection[str] = (),
    copies_approvals: bool = False,
) -> bytes:
    """The policy's file. The includeTools of the `filtered` servers keep their other tools out.

    Only a policy for one chat may copy approvals, since the user can take them back later.
    """
    rules = base.setup.policy_rules
    kept = _without_variables(kept_by(chosen, base, rules), base)
    lowest = Barrier(_LOWEST_FOR_ONE_CHAT if copies_approvals else 0)
    denied = _known_others(base, chosen, filtered) - kept.tools.keys()
    spellings = {f"mcp_{server}_{name}" for name, server in kept.tools.items()}
    harmless = {*denied, *kept.tools, *spellings}
    harmless.update(qualified(server, "*") for server in (*kept.whole_servers, *filtered))

    barriers = {lowest: None}
    if not copies_approvals and base.setup.settings.flag(keys.MCP, "autoAllowInHeadless"):
        # This approves every server that is added later, too.
        barriers[Barrier(_AUTO_ALLOW_PRIORITY, modes=NOT_PLAN, interactive=False)] = None
    for rule in rules:
        admits = rule.tier == USER_TIER and rule.decision != "deny" and rule.subagent is None
        if not admits or rule.strength < lowest.strength or rule.tool in harmless:
            continue
        if rule.tool == "*" or re.fullmatch(r"mcp_(.+_)?\*", rule.tool):
            barriers[_barrier_above(rule, base)] = None
        elif rule.tool.startswith("mcp_") and isinstance(rule.tool, Expanded):
            barriers[_barrier_above(rule, base)] = None  # a variable's value is not copied
        elif rule.tool.startswith("mcp_") and "*" not in rule.tool:
            denied.add(rule.tool)

    tables: list[Table] = []
    if denied:
        tables.append(
            {"toolName": sorted(denied), "decision": "deny", "priority": HIGHEST_PRIORITY}
        )
    for barrier in barriers:
        for table in _tables(barrier, rules, kept):
            if barrier.priority and not copies_approvals and table["decision"] == "allow":
                if table.get("interactive") is False:
                    continue
                table |= {"decision": "ask_user", "interactive": True}
            tables.append(table)
    return _render(tables, note)


def _known_others(base: Prediction, chosen: Chosen, filtered: Collection[str]) -> set[str]:
    """What is denied above all else, so that no approval which the user gives later admits it."""
    names = set()
    for server in base.servers:
        if server.name not in chosen:
            names.add(qualified(server.name, "*"))
        elif chosen[server.name] is not None and server.name not in filtered:
            names.update(tool.gemini_name for tool in server.tools if not tool.concealed)
    # Gemini CLI would warn about these at every start. The barriers keep them out.
    return {name for name in names if "__" not in name}


def _barrier_above(rule: PolicyRule, base: Prediction) -> Barrier:
    priority = rule.priority  # a rule in a file wins a tie with a setting
    if rule.source in ("policy", "profile") and priority < HIGHEST_PRIORITY:
        priority += 1
    if priority == SAVED_APPROVAL_PRIORITY:
        priority += 1  # a setting can switch off every rule of that priority
    server = None
    if rule.tool.endswith("_*") and rule.tool != "mcp_*":
        server = rule.tool.removeprefix("mcp_").removesuffix("_*")
    is_from_variable = isinstance(rule.tool, Expanded) or isinstance(rule.server, Expanded)
    if is_from_variable and server not in base.by_name:
        server = None
    return Barrier(priority, server, rule.modes, rule.interactive)


def _tables(barrier: Barrier, rules: Iterable[PolicyRule], kept: Kept) -> Iterator[Table]:
    """The copies of the rules that the barrier would beat, and then its denial."""
    # At the bottom, the user's rules win the tie and need no copy.
    strongest = barrier.strength if barrier.priority else strength_of(USER_TIER, -1)
    index = RuleIndex(rule for rule in rules if rule.strength <= strongest)
    subject: Table = {}
    tools = kept.tools
    if barrier.server:
        subject = {"mcpName": barrier.server}
        prefix = f"mcp_{barrier.server}_"
        tools = {
            name: server
            for name, server in tools.items()
            if server == barrier.server and name.startswith(prefix)
        }
    else:
        yield from _copies_for_editors(barrier, index, kept)

    names_by_chain = grouped((index.chain(server, name), name) for name, server in tools.items())
    for chain, names in names_by_chain.items():
        yield from _copies(barrier, chain, subject | {"toolName": names})
    for server in kept.whole_servers:
        if not barrier.server and sent_name(server, "") == f"mcp_{server}_":
            chain = index.chain(server, other_tool_of(server))
            yield from _copies(barrier, chain, {"mcpName": server, "toolName": "*"})
    denial = PolicyRule(tool="*", decision="deny", strength=0, source="default")
    subject["toolName"] = "*" if barrier.server else "mcp_*"
    yield from _copies(barrier, (denial,), subject)


def _copies_for_editors(barrier: Barrier, index: RuleIndex, kept: Kept) -> Iterator[Table]:
    """Rules for the calls that the other copies would miss, or would decide otherwise."""
    names_by_group: dict[tuple[str, Chain], list[str]] = {}
    for name, server in kept.known.items():
        editor_name = name_in_editor(server)
        chain = index.chain(editor_name, name)
        if name not in kept.tools or chain != index.chain(server, name):
            names_by_group.setdefault((editor_name, chain), []).append(name)
    for (editor_name, chain), names in names_by_group.items():
        yield from _copies(barrier, chain, {"mcpName": editor_name, "toolName": names})


def _copies(barrier: Barrier, chain: Chain, subject: Table) -> Iterator[Table]:
    """The chain's rules for the barrier's sessions, and then what happens when none matches."""
    if not chain or not always_holds(chain[-1]):
        # A headless run cannot ask, and so goes on to the denial.
        ask = PolicyRule(
            tool="*", decision="ask_user", strength=0, source="default", interactive=True
        )
        chain = (*chain, ask)
    for rule in chain:
        modes = rule.modes or barrier.modes
        if barrier.modes:
            modes = tuple(mode for mode in modes if mode in barrier.modes)
        interactive = {rule.interactive, barrier.interactive} - {None}
        if (barrier.modes and not modes) or len(interactive) > 1:
            continue
        conditions = {
            "modes": [mode.replace("auto_edit", "autoEdit") for mode in modes] or None,
            "interactive": next(iter(interactive), None),
            "toolAnnotations": rule.annotations or None,
            "subagent": rule.subagent,
            "denyMessage": rule.deny_message,
        }
        table = {**subject, "decision": rule.decision, "priority": barrier.priority}
        table.update(rule.arguments)
        yield table | {key: value for key, value in conditions.items() if value is not None}


def _without_variables(kept: Kept, base: Prediction) -> Kept:
    """A name that only a variable gives is not copied. The proof objects if that matters."""
    listed = {tool.gemini_name for tool in base.tools if tool.offered}
    secret = {name for name in kept.tools if isinstance(name, Expanded) and name not in listed}
    tools = {name: server for name, server in kept.tools.items() if name not in secret}
    known = {name: server for name, server in kept.known.items() if name not in secret}
    return Kept(tools, kept.whole_servers, known)


def _server_meant_by(rule: PolicyRule, prediction: Prediction) -> str | None:
    if not rule.tool.startswith("mcp_") or "*" in rule.tool:
        return None
    return rule.server or owner_of(rule.tool, prediction.by_name)


def _render(tables: list[Table], note: str) -> bytes:
    lines = [HEADER, toml_comment(note)]
    for table in tables:
        lines += ["", "[[rule]]", *(f"{key} = {_inline(value)}" for key, value in table.items())]
    return "\n".join([*lines, ""]).encode()


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = [f"{toml_key(key)} = {_inline(item)}" for key, item in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(_inline(item) for item in value) + "]"
    return toml_value(value)
