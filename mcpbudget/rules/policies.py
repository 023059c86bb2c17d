"""Rules for policies that hide more, or fewer, tools than they were meant to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from mcpbudget.core.source import display_path
from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing, quoted
from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES
from mcpbudget.gemini.names import full_name, sent_name
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.gemini.policy import USER_TIER, Policy, PolicyRule, qualified
from mcpbudget.gemini.problems import Problem
from mcpbudget.gemini.servers import Filters
from mcpbudget.rules.finding import Context, Finding, Rule

ToolsBySpelling = dict[str, list[ToolOutcome]]


def _hidden_by_core_tools(context: Context) -> Iterator[Finding]:
    settings = context.setup.settings
    if not isinstance(settings.get("tools", "core"), list):
        return

    written_rules = [rule for rule in context.prediction.policy.rules if rule.source == "policy"]
    written_policy = Policy(written_rules, context.setup.mode, headless=False)
    requested_tools = []
    affected_servers = []
    for server in context.active:
        hidden_tools = _tools_hidden_by_core(server, written_policy)
        if Filters(server.configured).included is not None:
            requested_tools += hidden_tools
        elif hidden_tools:
            affected_servers.append(server.name)
        elif server.status in ("loaded", "bounded") and not server.knowledge.catalog:
            # Its tools are not known, but any that tools.core does not name are hidden.
            affected_servers.append(server.name)

    # A name in tools.core would approve the tool, and without tools.core the shell comes back.
    asking = "tools.confirmationRequired"
    existing = settings.where("tools", "confirmationRequired")
    if existing:
        # A list in another file would replace this one.
        asking += f" in {display_path(existing.path)}"
    asking += "; naming a tool in tools.core would also approve its calls without asking"
    if context.setup.launch.headless and context.setup.mode == "yolo":
        asking = "tools.core; that approves their calls, which nobody could confirm in this run"

    place = settings.where("tools", "core")
    if requested_tools:
        names = listing([tool.name for tool in requested_tools], 3)
        message = f"tools.core hides {names}, which includeTools asks for"
        fix = f"add {quoted(tool.gemini_name for tool in requested_tools)} to {asking}"
        yield Finding(message=message, fix=fix, location=place)
    elif affected_servers:
        servers = listing(affected_servers)
        message = f"tools.core hides every tool of {servers} that it does not name"
        fix = f"list what you need in includeTools, and as mcp_SERVER_TOOL in {asking}"
        yield Finding(message=message, fix=fix, location=place, severity="warning")


def _tools_hidden_by_core(server: ServerOutcome, written_policy: Policy) -> list[ToolOutcome]:
    """Leaves out the tools that a policy file denies, since nobody misses those."""
    hidden = []
    for tool in server.tools:
        if tool.reason and tool.reason.code == "tools.core":
            rule = written_policy.decide(tool.gemini_name, tool.server, tool.annotations)
            if rule.decision != "deny":
                hidden.append(tool)
    return hidden


def _ineffective_policy(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "policy-not-loaded" and not _is_due_to_distrust(problem, context):
            yield Finding.of(problem)

    deny_rules = [
        rule
        for rule in context.prediction.policy.rules
        if rule.decision == "deny" and rule.source == "policy"
    ]
    if not deny_rules:
        return

    loaded_tools = _index_by_spelling(context.prediction.loaded)
    # A table that names several tools makes a rule for each, and gets one finding.
    for rules in grouped((rule.location, rule) for rule in deny_rules).values():
        finding = _explain_why_tools_load(rules, loaded_tools)
        if finding:
            yield finding


def _is_due_to_distrust(problem: Problem, context: Context) -> bool:
    """No setting of an untrusted project can load its policies; untrusted-folder reports that."""
    places = context.setup.places
    if context.setup.trust.state != "untrusted" or places.folder == places.home:
        return False
    if problem.location is None:
        return False
    return problem.location.path.parent == places.folder / ".gemini" / "policies"


def _explain_why_tools_load(rules: list[PolicyRule], loaded: ToolsBySpelling) -> Finding | None:
    """Say why tools load although the deny rules of one table seem to be meant for them."""
    unmatched = {}
    overridden = {}
    for rule in rules:
        for tool in _intended_tools(rule, loaded):
            if not rule.annotations.items() <= tool.annotations.items():
                continue
            if not rule.names(tool.gemini_name, tool.server):
                unmatched[tool.gemini_name] = tool
            elif tool.rule and tool.rule.source != "policy":
                overridden[tool.gemini_name] = tool.rule.source

    first = rules[0]
    if unmatched:
        # The rule stays, since it may be what denies other tools.
        names = f"toolName = [{quoted([*_wildcards_meant(first, unmatched.values()), *unmatched])}]"
        return Finding(
            message=f"this deny rule does not match {listing(unmatched, 3)}",
            fix=f"add a copy of the rule to a user policy, without mcpName and with {names}",
            location=first.location,
        )
    if overridden:
        setting = next(iter(overridden.values()))
        fix = "give the rule a priority above 400"
        if first.tier < USER_TIER:
            fix = "add a copy of the rule to a user policy, with a priority above 400"
        return Finding(
            message=f"{setting} overrides this deny rule for {listing(overridden, 3)}",
            fix=fix,
            location=first.location,
        )
    return None


def _wildcards_meant(rule: PolicyRule, tools: Iterable[ToolOutcome]) -> list[str]:
    """A rule for a whole server whose name is miswritten must cover its later tools too."""
    if rule.written_tool != "*":
        return []
    servers = {tool.server for tool in tools} - {rule.server}
    return [qualified(server, "*") for server in sorted(servers)]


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
    spellings = [spelling for spelling in index if fnmatchcase(spelling, pattern)]
    return list(dict.fromkeys(tool for spelling in spellings for tool in index[spelling]))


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
        "This is an error for tools that includeTools asks for, and otherwise a warning. A tool "
        "in tools.confirmationRequired is sent all the same, and still asks before it runs."
    ),
    before='"tools": {"core": ["read_file"]}',
    after='"tools": {"core": ["read_file"], "confirmationRequired": ["mcp_github_get_issue"]}',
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


def _unmatched_policy_rule(context: Context) -> Iterator[Finding]:
    written = [rule for rule in context.setup.policy_rules if rule.source == "policy"]
    rules = [rule for rule in written if rule.tool not in CLASS_NAMES]
    if not rules:
        return
    sent_names = {tool.gemini_name for tool in context.prediction.tools}
    stated = {(rule.tool, rule.decision) for rule in rules if rule.server is None}
    reported = [finding.location for finding in _ineffective_policy(context)]
    for rule in rules:
        if rule.server is None and rule.tool in sent_names:
            continue
        if rule.location in reported or _may_match(rule, context):
            continue
        meant = [name for server in context.active for name in _names_meant(rule, server)]
        # People keep an old name beside the new one, for older releases.
        meant = [name for name in meant if (name, rule.decision) not in stated]
        if meant:
            yield _finding(rule, meant)


def _may_match(rule: PolicyRule, context: Context) -> bool:
    if rule.server == "*":
        return True
    if rule.server is None and rule.tool in ("*", "mcp_*", *CLASS_NAMES, *ALIASES):
        return True
    for server in context.prediction.servers:
        if rule.server not in (None, server.name):
            continue
        if any(rule.names(tool.gemini_name, server.name) for tool in server.tools):
            return True
        prefix = sent_name(server.name, "")
        if rule.tool == f"{prefix}*":
            return True
        is_well_formed = rule.tool.startswith(prefix) and not set("*,") & set(rule.tool)
        if is_well_formed and not server.has_whole_catalog:
            return True
    return False


def _names_meant(rule: PolicyRule, server: ServerOutcome) -> list[str]:
    """The sent names of this server's tools that the rule seems to be about."""
    if "," in rule.written_tool:
        meant = []
        for part in rule.written_tool.split(","):
            meant += _names_meant(replace(rule, written_tool=part.strip()), server)
        return meant
    offered = {tool.name: tool.gemini_name for tool in server.tools}
    tool = _tool_part(rule, server.name, offered)
    if tool is None:
        return []
    if tool in offered:
        return [offered[tool]]
    if tool == "*":
        return [sent_name(server.name, "") + "*"]
    if "*" in tool:
        return [sent for name, sent in offered.items() if fnmatchcase(name, tool)]
    if not server.has_whole_catalog:
        return [sent_name(server.name, tool)]

    from mcpbudget.core.tool_names import ToolNames

    return [offered[name] for name in ToolNames(offered).misspelt_as(tool)]


def _tool_part(rule: PolicyRule, server: str, offered: dict[str, str]) -> str | None:
    """What the rule says about the tool, if it seems to be about this server."""
    written = rule.written_tool
    if rule.server is not None:
        if _plain(rule.server) not in (_plain(server), _plain(f"mcp_{server}")):
            return None
        return written
    if _plain(written) in (_plain(f"mcp_{server}"), _plain(f"mcp__{server}")):
        return "*"
    if written in offered:
        return written
    prefixes = [f"mcp__{server}__", f"mcp_{server}__", f"mcp_{server}_", f"{server}__"]
    prefixes += [f"{server}.", f"{server}/", f"{server}:"]
    for prefix in prefixes:
        if _plain(written).startswith(_plain(prefix)):
            return written[len(prefix) :]
    # Many names start like this by chance, so only a known tool counts.
    rest = written.removeprefix(f"{server}_")
    if rest in offered:
        return rest
    return None


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(" ", "_")


def _finding(rule: PolicyRule, meant: list[str]) -> Finding:
    subject = f'"{rule.written_tool}"'
    fix = "write " + listing(f'"{name}"' for name in meant) + " in toolName"
    if rule.server is not None:
        subject += f' of "{rule.server}"'
        fix += ", and leave out mcpName"
    if rule.decision == "allow":
        fix += " (those calls then run without asking)"
    return Finding(
        message=f"this {rule.decision} rule for {subject} matches no tool",
        fix=fix,
        location=rule.location,
    )


def _dropped_servers(context: Context) -> Iterator[Finding]:
    if not context.setup.launch.headless:
        return
    prediction = context.prediction
    kept = [
        own for own in prediction.having("loaded", "bounded") if not context.is_left_out(own.name)
    ]
    servers = [server for server in kept if _lacks_only_confirmation(server, prediction.policy)]
    if not servers:
        return
    names = listing(server.name for server in servers)
    example = sent_name(servers[0].name, "") + "TOOL"
    yield Finding(
        message=f"a headless run gets no tool of {names}, since nobody can confirm the calls",
        fix=(
            f'add a policy rule with toolName = ["{example}"] for the tools that may run without '
            'asking, decision = "allow", priority = 100 and interactive = false'
        ),
        location=servers[0].configured.location,
    )


def _lacks_only_confirmation(server: ServerOutcome, policy: Policy) -> bool:
    if server.loaded:
        return False
    if server.knowledge.catalog or Filters(server.configured).included is not None:
        return any(tool.reason and tool.reason.code == "mode" for tool in server.tools)
    any_tool = sent_name(server.name, "\0")
    return policy.decide(any_tool, server.name).source == "default"


UNMATCHED_POLICY_RULE = Rule(
    id="unmatched-policy-rule",
    severity="warning",
    check=_unmatched_policy_rule,
    summary="A policy rule matches no tool, but seems to be meant for one",
    explanation=(
        "toolName takes the name that is sent, mcp_SERVER_TOOL, or mcp_SERVER_* for a whole "
        "server. Other clients' forms, bare tool names and other globs match nothing. A rule "
        "that resembles no server here is not reported, since it may be for another project."
    ),
    before='toolName = "repo__search_code"',
    after='toolName = "mcp_repo_search_code"',
)
HEADLESS_DROPS_TOOLS = Rule(
    id="headless-drops-tools",
    severity="warning",
    check=_dropped_servers,
    summary="A headless run gets none of a server's tools",
    explanation=(
        "A headless run is sent only the tools that need no confirmation, and by default every "
        "MCP tool needs one. An allow rule in ~/.gemini/policies, or in a file under policyPaths, "
        "lets chosen tools through. trust and --yolo approve all of a server's tools."
    ),
)
