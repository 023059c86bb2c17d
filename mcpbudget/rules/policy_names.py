"""Finds policy rules that match no tool, and the names that their authors meant."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from mcpbudget.core.words import listing
from mcpbudget.gemini.builtins import ALIASES, CLASS_NAMES
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.rules.finding import Context, Finding
from mcpbudget.rules.policies import INEFFECTIVE_POLICY


def unmatched_rules(context: Context, rules: list[PolicyRule]) -> Iterator[Finding]:
    """A rule with no likely meaning is left alone: it may be for another project's servers."""
    sent_names = {tool.gemini_name for tool in context.prediction.tools}
    stated = {(rule.tool, rule.decision) for rule in rules if rule.server is None}
    reported = [finding.location for finding in INEFFECTIVE_POLICY.check(context)]
    for rule in rules:
        if rule.server is None and rule.tool in sent_names:
            continue
        if rule.location in reported or _may_match(rule, context):
            continue
        meant = []
        for server in context.active:
            meant += _names_meant(rule, server)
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
