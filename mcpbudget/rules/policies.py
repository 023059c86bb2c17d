"""Policies that hide more, or less, than they were meant to."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from mcpbudget.core.words import listing
from mcpbudget.gemini.builtins import CLASS_NAMES
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.names import full_name
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.gemini.policy import PolicyRule, qualified
from mcpbudget.rules.finding import Context, Finding, Rule


def _hidden_by_core_tools(context: Context) -> Iterator[Finding]:
    settings = context.setup.settings
    if not isinstance(settings.get("tools", "core"), list):
        return
    asked_for, hidden = [], []
    for it in context.active:
        lost = [tool.name for tool in it.tools if tool.reason and tool.reason.code == "tools.core"]
        if Filters(it.configured).included is not None:
            asked_for += lost
        elif lost or (it.status in ("loaded", "bounded") and not it.knowledge.catalog):
            hidden.append(it.name)
    fix = "remove tools.core, or add their sent names to it (which also approves them)"
    place = settings.where("tools", "core")
    if asked_for:
        message = f"tools.core hides {listing(asked_for, 3)}, which includeTools asks for"
        yield Finding(message, fix, place)
    elif hidden:
        message = f"tools.core hides every tool of {listing(hidden)} that it does not name"
        yield Finding(message, fix, place, severity="warning")


def _ineffective_policy(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "policy-not-loaded":
            yield Finding(problem.message, problem.fix, problem.location)
    denials = [
        rule
        for rule in context.prediction.policy.rules
        if rule.decision == "deny" and rule.source == "policy"
    ]
    by_spelling = _by_spelling(context.prediction.loaded) if denials else {}
    for rule in denials:
        missed, beaten = [], []
        for tool in _meant_for(rule, by_spelling):
            hints = tool.offered.annotations if tool.offered else {}
            if not rule.annotations.items() <= hints.items():
                continue
            if not rule.matches(tool.gemini_name, tool.server, hints):
                missed.append(tool.gemini_name)
            elif tool.rule and tool.rule.source != "policy":
                beaten.append((tool.gemini_name, tool.rule.source))
        if missed:
            fix = "put the exact sent names in toolName, without mcpName"
            yield Finding(f"this deny rule misses {listing(missed, 3)}", fix, rule.location)
        elif beaten:
            names = listing((name for name, _ in beaten), 3)
            message = f"{beaten[0][1]} is stronger than this deny rule, so it misses {names}"
            yield Finding(message, "raise its priority above 400, in a user policy", rule.location)


def _by_spelling(tools: list[ToolOutcome]) -> dict[str, list[ToolOutcome]]:
    """Each tool under the names that a person might write for it."""
    found: dict[str, list[ToolOutcome]] = {}
    for tool in tools:
        server, name = tool.server, tool.name
        spellings = {name, tool.gemini_name, full_name(server, name), qualified(server, name)}
        for spelling in (*spellings, f"{server}__{name}"):
            found.setdefault(spelling, []).append(tool)
    return found


def _meant_for(rule: PolicyRule, by_spelling: dict[str, list[ToolOutcome]]) -> list[ToolOutcome]:
    written = rule.written_tool
    if not rule.server and written in ("*", *CLASS_NAMES):
        return []
    names = [it for it in by_spelling if fnmatchcase(it, written)] if "*" in written else [written]
    tools = dict.fromkeys(tool for name in names for tool in by_spelling.get(name, ()))
    if rule.server not in (None, "*"):
        return [tool for tool in tools if tool.server.lower() == str(rule.server).lower()]
    # `mcp_a_*` is meant for the server a alone, though it also spells the tools of a_b.
    return [tool for tool in tools if not _is_for_another_server(written, tool)]


def _is_for_another_server(written: str, tool: ToolOutcome) -> bool:
    return (
        written.endswith("_*")
        and f"mcp_{tool.server}".startswith(written[:-1])
        and written != "mcp_*"
    )


HIDDEN_BY_CORE_TOOLS = Rule(
    "hidden-by-core-tools",
    "error",
    _hidden_by_core_tools,
    "tools.core hides MCP tools",
    "Any tools.core, even an empty one, hides every MCP tool that it does not name. This is an "
    "error for tools that includeTools asks for, and otherwise a warning.",
    '"tools": {"core": ["read_file"]}',
    '"tools": {"core": ["read_file", "mcp_github_get_issue"]}',
)
INEFFECTIVE_POLICY = Rule(
    "ineffective-policy",
    "warning",
    _ineffective_policy,
    "A deny rule misses a tool, or a policy file is not loaded",
    "A rule with mcpName misses names that were cut or rewritten, and settings such as trust "
    "outrank a low priority. policyPaths and --policy replace ~/.gemini/policies, and a "
    "project's .gemini/policies is not read.",
    'mcpName = "team chat"\ntoolName = "send"',
    'toolName = "mcp_team_chat_send"',
)
