"""Rules for policies that hide more, or fewer, tools than they were meant to."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from mcpbudget.core.words import listing
from mcpbudget.gemini.builtins import CLASS_NAMES
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.names import full_name
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.gemini.policy import PolicyRule, qualified
from mcpbudget.rules.finding import Context, Finding, Rule

ToolsBySpelling = dict[str, list[ToolOutcome]]


def _hidden_by_core_tools(context: Context) -> Iterator[Finding]:
    settings = context.setup.settings
    if not isinstance(settings.get("tools", "core"), list):
        return

    requested_tools = []
    affected_servers = []
    for server in context.active:
        hidden_tools = _tools_hidden_by_core(server)
        if Filters(server.configured).included is not None:
            requested_tools += hidden_tools
        elif hidden_tools:
            affected_servers.append(server.name)
        elif server.status in ("loaded", "bounded") and not server.knowledge.catalog:
            # Its tools are not known, but any that tools.core does not name are hidden.
            affected_servers.append(server.name)

    fix = (
        "remove tools.core, or add the tools to it as mcp_SERVER_TOOL "
        "(that also approves their calls without asking)"
    )
    place = settings.where("tools", "core")
    if requested_tools:
        message = f"tools.core hides {listing(requested_tools, 3)}, which includeTools asks for"
        yield Finding(message=message, fix=fix, location=place)
    elif affected_servers:
        servers = listing(affected_servers)
        message = f"tools.core hides every tool of {servers} that it does not name"
        yield Finding(message=message, fix=fix, location=place, severity="warning")


def _tools_hidden_by_core(server: ServerOutcome) -> list[str]:
    return [tool.name for tool in server.tools if tool.reason and tool.reason.code == "tools.core"]


def _ineffective_policy(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "policy-not-loaded":
            yield Finding(message=problem.message, fix=problem.fix, location=problem.location)

    deny_rules = []
    for rule in context.prediction.policy.rules:
        if rule.decision == "deny" and rule.source == "policy":
            deny_rules.append(rule)
    if not deny_rules:
        return

    loaded_tools = _index_by_spelling(context.prediction.loaded)
    for rule in deny_rules:
        finding = _explain_why_tools_load(rule, _intended_tools(rule, loaded_tools))
        if finding:
            yield finding


def _explain_why_tools_load(rule: PolicyRule, tools: list[ToolOutcome]) -> Finding | None:
    """Say why `tools` load although the deny rule seems to be meant for them."""
    unmatched = []
    overridden = []
    overriding_settings = []
    for tool in tools:
        annotations = tool.offered.annotations if tool.offered else {}
        has_required_annotations = rule.annotations.items() <= annotations.items()
        if not has_required_annotations:
            continue
        if not rule.matches(tool.gemini_name, tool.server, annotations):
            unmatched.append(tool.gemini_name)
        elif tool.rule and tool.rule.source != "policy":
            overridden.append(tool.gemini_name)
            overriding_settings.append(tool.rule.source)

    if unmatched:
        return Finding(
            message=f"this deny rule does not match {listing(unmatched, 3)}",
            fix="write each name in toolName exactly as it is shown here, and leave out mcpName",
            location=rule.location,
        )
    if overridden:
        setting = overriding_settings[0]
        return Finding(
            message=f"{setting} overrides this deny rule for {listing(overridden, 3)}",
            fix="give the rule a priority above 400, in a user policy",
            location=rule.location,
        )
    return None


def _index_by_spelling(tools: list[ToolOutcome]) -> ToolsBySpelling:
    """List each tool under every name that a person might write for it."""
    index: ToolsBySpelling = {}
    for tool in tools:
        spellings = {
            tool.name,
            tool.gemini_name,
            full_name(tool.server, tool.name),
            qualified(tool.server, tool.name),
            f"{tool.server}__{tool.name}",
        }
        for spelling in spellings:
            index.setdefault(spelling, []).append(tool)
    return index


def _intended_tools(rule: PolicyRule, index: ToolsBySpelling) -> list[ToolOutcome]:
    """The tools that the author of the rule probably had in mind."""
    pattern = rule.written_tool
    if not rule.server and (pattern == "*" or pattern in CLASS_NAMES):
        return []
    tools = _tools_spelled(pattern, index)
    if rule.server is not None and rule.server != "*":
        return [tool for tool in tools if tool.server.lower() == rule.server.lower()]
    return [tool for tool in tools if not _is_for_another_server(pattern, tool)]


def _tools_spelled(pattern: str, index: ToolsBySpelling) -> list[ToolOutcome]:
    """Each tool, once, that has a spelling which the name or glob matches."""
    if "*" not in pattern:
        return index.get(pattern, [])
    matching = []
    for spelling, tools in index.items():
        if fnmatchcase(spelling, pattern):
            matching += tools
    return list(dict.fromkeys(matching))


def _is_for_another_server(pattern: str, tool: ToolOutcome) -> bool:
    """`mcp_a_*` is meant for the server a, although it also fits the tools of the server a_b."""
    if pattern == "mcp_*" or not pattern.endswith("_*"):
        return False
    return f"mcp_{tool.server}".startswith(pattern.removesuffix("*"))


HIDDEN_BY_CORE_TOOLS = Rule(
    id="hidden-by-core-tools",
    severity="error",
    check=_hidden_by_core_tools,
    summary="tools.core hides MCP tools",
    explanation=(
        "Any tools.core list, even an empty one, hides every MCP tool that it does not name. "
        "This is an error for tools that includeTools asks for, and otherwise a warning."
    ),
    before='"tools": {"core": ["read_file"]}',
    after='"tools": {"core": ["read_file", "mcp_github_get_issue"]}',
)
INEFFECTIVE_POLICY = Rule(
    id="ineffective-policy",
    severity="warning",
    check=_ineffective_policy,
    summary="A deny rule does not block a tool, or a policy file is not loaded",
    explanation=(
        "A rule with mcpName does not match a tool whose name was truncated or had characters "
        "replaced. Settings such as trust override a rule with a low priority. When policyPaths "
        "or --policy is set, Gemini CLI reads those paths instead of ~/.gemini/policies. It does "
        "not read a project's .gemini/policies."
    ),
    before='mcpName = "team chat"\ntoolName = "send"',
    after='toolName = "mcp_team_chat_send"',
)
