"""The policy that closes a profile: it denies every MCP tool but those that the profile keeps.

A policy cannot say "deny all others". So the denial is for all MCP tools, and before it stands a
copy of each weaker rule that decided about a kept tool, narrowed to the kept tools. All of these
share one priority, where the first rule in the file wins. Stronger rules stay as they are.

In an editor (ACP), Gemini CLI first judges a call under another server name, which no wildcard for
a server matches. Such calls get copies of their own, for the tools that are known by name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.tomlfile import toml_comment, toml_key, toml_value
from mcpbudget.gemini.names import KEPT_AT_EACH_END, sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import SAVED_APPROVAL_PRIORITY, USER_TIER, PolicyRule, strength_of
from mcpbudget.gemini.policy_files import HIGHEST_PRIORITY, OUR_HEADER
from mcpbudget.gemini.rule_chains import ANY_OTHER_TOOL, Chain, RuleIndex, always_holds
from mcpbudget.gemini.variables import Expanded, part_of

# The servers that stay on, each with its tools. None means "as configured".
Chosen = dict[str, list[str] | None]

Table = dict[str, Any]

# Just above every setting that lets tools through, of which tools.confirmationRequired is the
# strongest. The lower it is, the more of the rules that the user writes later still count.
_LOWEST_PRIORITY = 360


@dataclass(frozen=True)
class Kept:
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
            names = _missed_by_wildcard(outcome)
            if outcome:
                known.update({tool.gemini_name: server for tool in outcome.tools})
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


def closed_policy(base: Prediction, chosen: Chosen, hidden: Iterable[str], note: str) -> bytes:
    """The policy's file. `hidden` are sent names to deny even if the user approves them later."""
    kept = _without_variables(kept_by(chosen, base, base.setup.policy_rules), base)
    index = RuleIndex(base.setup.policy_rules)
    priority = _priority(index.rules, kept)
    strength = strength_of(USER_TIER, priority)

    tables: list[Table] = []
    denied = {*hidden, *_named_by_stronger_rules(index, kept, strength)} - kept.tools.keys()
    if denied:
        tables.append(
            {"toolName": sorted(denied), "decision": "deny", "priority": HIGHEST_PRIORITY}
        )

    tables += _restated_for_editors(index, kept, priority)
    names_by_chain: dict[Chain, list[str]] = {}
    for name, server in kept.tools.items():
        names_by_chain.setdefault(index.chain(server, name), []).append(name)
    for chain, names in names_by_chain.items():
        tables += _restated(chain, {"toolName": names}, priority)
    for server in kept.whole_servers:
        if sent_name(server, "") == f"mcp_{server}_":
            chain = index.chain(server, other_tool_of(server))
            tables += _restated(chain, {"mcpName": server, "toolName": "*"}, priority)

    tables.append({"toolName": "mcp_*", "decision": "deny", "priority": priority})
    return _render(tables, note)


def _without_variables(kept: Kept, base: Prediction) -> Kept:
    """A name that only a variable gives is not copied. The proof objects if that matters."""
    listed = {tool.gemini_name for tool in base.tools if tool.offered}
    tools = dict(kept.tools)
    known = dict(kept.known)
    for name in kept.tools:
        if isinstance(name, Expanded) and name not in listed:
            del tools[name]
            del known[name]
    return Kept(tools, kept.whole_servers, known)


def _missed_by_wildcard(server: ServerOutcome | None) -> list[str]:
    """The server's known tools whose sent names were cut or rewritten at the front."""
    if server is None:
        return []
    prefix = f"mcp_{server.name}_"
    return [tool.name for tool in server.tools if not tool.gemini_name.startswith(prefix)]


def _server_meant_by(rule: PolicyRule, prediction: Prediction) -> str | None:
    """`mcp_a_b_c` is taken for a tool of the server a_b if there is one, and else of a."""
    if not rule.tool.startswith("mcp_") or "*" in rule.tool:
        return None
    if rule.server:
        return rule.server
    parts = rule.tool.removeprefix("mcp_").split("_")
    for length in reversed(range(1, len(parts))):
        server = "_".join(parts[:length])
        if server in prediction.by_name:
            return server
    return None


def _priority(rules: list[PolicyRule], kept: Kept) -> int:
    """The lowest priority that beats every wildcard of the user's that admits other tools."""
    whole_servers = set(kept.whole_servers)
    priority = _LOWEST_PRIORITY
    taken = {SAVED_APPROVAL_PRIORITY}
    for rule in rules:
        if rule.tier != USER_TIER:
            continue
        taken.add(rule.priority)
        is_wildcard = rule.tool == "*" or (rule.tool.startswith("mcp_") and rule.tool[-2:] == "_*")
        is_for_whole_server = rule.tool.removeprefix("mcp_").removesuffix("_*") in whole_servers
        if rule.decision != "deny" and is_wildcard and not is_for_whole_server:
            priority = max(priority, rule.priority)
    while priority in taken and priority < HIGHEST_PRIORITY:
        priority += 1
    return priority


def _named_by_stronger_rules(index: RuleIndex, kept: Kept, strength: float) -> list[str]:
    """The other tools that a rule names and would let through, such as a saved approval."""
    kept_spellings = {f"mcp_{server}_{name}" for name, server in kept.tools.items()}
    names = []
    for rule in index.rules:
        is_one_tool = rule.tool.startswith("mcp_") and "*" not in rule.tool
        admits = rule.decision != "deny" and rule.strength >= strength
        if is_one_tool and admits and rule.tool not in kept_spellings:
            names.append(rule.tool)
    return names


def _restated_for_editors(index: RuleIndex, kept: Kept, priority: int) -> list[Table]:
    """Rules for the calls that the other copies would miss, or would decide otherwise."""
    names_by_group: dict[tuple[str, Chain], list[str]] = {}
    for name, server in kept.known.items():
        editor_name = name_in_editor(server)
        chain = index.chain(editor_name, name)
        if name not in kept.tools or chain != index.chain(server, name):
            names_by_group.setdefault((editor_name, chain), []).append(name)
    tables = []
    for (editor_name, chain), names in names_by_group.items():
        tables += _restated(chain, {"mcpName": editor_name, "toolName": names}, priority)
    return tables


def _restated(chain: Chain, subject: Table, priority: int) -> list[Table]:
    """The chain's rules that the denial would beat, and then what happens when none matches."""
    tables = []
    for rule in chain:
        if rule.strength <= strength_of(USER_TIER, priority):
            decision = {"decision": rule.decision, "priority": priority}
            tables.append(subject | decision | _conditions(rule))
    if not chain or not always_holds(chain[-1]):
        # A headless run cannot ask, and so goes on to the denial.
        tables.append(subject | {"decision": "ask_user", "priority": priority, "interactive": True})
    return tables


def _conditions(rule: PolicyRule) -> Table:
    table: Table = dict(rule.arguments)
    if rule.modes:
        table["modes"] = [mode.replace("auto_edit", "autoEdit") for mode in rule.modes]
    if rule.interactive is not None:
        table["interactive"] = rule.interactive
    if rule.annotations:
        table["toolAnnotations"] = rule.annotations
    if rule.subagent is not None:
        table["subagent"] = rule.subagent
    if rule.deny_message:
        table["denyMessage"] = rule.deny_message
    return table


def _render(tables: list[Table], note: str) -> bytes:
    lines = [f"{OUR_HEADER} (format 2). Do not edit.", toml_comment(note)]
    for table in tables:
        lines += ["", "[[rule]]"]
        for key, value in table.items():
            lines.append(f"{key} = {_inline(value)}")
    return "\n".join([*lines, ""]).encode()


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = [f"{toml_key(key)} = {_inline(item)}" for key, item in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(_inline(item) for item in value) + "]"
    return toml_value(value)
