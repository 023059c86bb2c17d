"""The registry of rules, and applying them to a prediction."""

from collections.abc import Mapping
from typing import cast

from mcpbudget.rules import (
    agents,
    budget,
    catalogs,
    commands,
    environment,
    filters,
    ignored,
    names,
    policies,
    profiles,
    server_lists,
    servers,
    startup,
    values,
    workflows,
)
from mcpbudget.rules.finding import (
    SEVERITIES,
    Context,
    Finding,
    Result,
    Rule,
    Severity,
    other_owner,
)
from mcpbudget.rules.secrets import Unexpander

RULES = {
    rule.id: rule
    for rule in (
        startup.INVALID_SETTINGS,
        startup.UNTRUSTED_FOLDER,
        startup.OTHER_RELEASE,
        budget.OVER_BUDGET,
        budget.OVER_TOKEN_BUDGET,
        budget.OVER_API_LIMIT,
        catalogs.UNKNOWN_TOOL_COUNT,
        startup.DISCOVERED_TOOLS,
        catalogs.PROBE_FAILED,
        catalogs.STALE_LOCK,
        catalogs.OLD_CATALOG,
        catalogs.PAGED_TOOL_LIST,
        catalogs.RISKY_SCHEMA,
        names.NAME_COLLISION,
        names.TRUNCATED_NAME,
        names.UNDERSCORE_SERVER_NAME,
        filters.UNKNOWN_TOOL,
        filters.UNBOUNDED_SERVER,
        ignored.IGNORED_SETTING,
        servers.NO_TRANSPORT,
        commands.BROKEN_COMMAND,
        servers.SHADOWED_SERVER,
        server_lists.INEFFECTIVE_SERVER_LIST,
        server_lists.ALLOW_LIST_APPROVES,
        policies.HIDDEN_BY_CORE_TOOLS,
        policies.INEFFECTIVE_POLICY,
        policies.UNMATCHED_POLICY_RULE,
        policies.HEADLESS_DROPS_TOOLS,
        agents.INVALID_AGENT,
        values.UNSET_VARIABLE,
        environment.ENVIRONMENT,
        values.PLACEHOLDER_VALUE,
        values.LITERAL_SECRET,
        profiles.PROFILE_MISMATCH,
        profiles.SERVER_IN_PARENT_FOLDER,
        profiles.MISSING_SERVER,
        profiles.PROFILE_DRIFT,
        profiles.SWITCHED_SETTINGS,
        profiles.OUTRANKED_APPROVAL,
        workflows.UNCHECKED_WORKFLOW,
        workflows.UNKNOWN_SETTINGS,
        workflows.UNTRUSTED_WORKFLOW,
    )
}

# The advice of these rules is to edit the file that the finding points at.
_FIXED_IN_PLACE = (
    startup.INVALID_SETTINGS.id,
    filters.UNKNOWN_TOOL.id,
    ignored.IGNORED_SETTING.id,
    servers.NO_TRANSPORT.id,
    servers.SHADOWED_SERVER.id,
    server_lists.INEFFECTIVE_SERVER_LIST.id,
    server_lists.ALLOW_LIST_APPROVES.id,
)


def apply_rules(context: Context, severities: Mapping[str, str], *, strict: bool) -> Result:
    """Applies every rule that `severities` does not turn off. The errors come first."""
    rules = list(RULES.values())
    if not context.setup.starts:
        # Nothing else is worth reporting until Gemini CLI can start.
        rules = [startup.INVALID_SETTINGS, startup.UNTRUSTED_FOLDER, workflows.UNKNOWN_SETTINGS]
    unexpander = Unexpander(context.prediction)
    findings = []
    for rule in rules:
        configured_severity = severities.get(rule.id)
        if configured_severity == "off":
            continue
        given = [finding for finding in context.given if finding.rule == rule.id]
        found = [_placed(own, context) for own in rule.check(context)] if rule.check else []
        for finding in (*given, *found):
            if _matters(finding, rule, context):
                severity = configured_severity or finding.severity or rule.severity
                completed = _complete(finding, rule, cast(Severity, severity), context)
                findings.append(unexpander.without_secrets(completed))
    findings = catalogs.without_symptoms(findings, context.prediction)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Result(
        prediction=context.prediction,
        budget=context.budget,
        findings=tuple(findings),
        profile=context.profile,
        strict=strict,
        absent=context.absent,
    )


def _placed(finding: Finding, context: Context) -> Finding:
    """A finding about a server points at its entry, unless it has a closer place."""
    server = context.prediction.by_name.get(finding.server or "")
    if finding.location or not server:
        return finding
    return finding._replace(location=server.configured.location)


def _matters(finding: Finding, rule: Rule, context: Context) -> bool:
    subject = context.subject
    if subject.kind == "profile" and finding.server and context.is_left_out(finding.server):
        # Such a server matters only if it keeps the profile from holding, or from being counted.
        return rule.id in (profiles.PROFILE_MISMATCH.id, catalogs.UNKNOWN_TOOL_COUNT.id)
    place = finding.location
    if place is None or rule is startup.INVALID_SETTINGS:
        return True
    return not any(
        place.source is value.source and value.start <= place.start < value.end
        for value in subject.unread
    )


def _complete(finding: Finding, rule: Rule, severity: Severity, context: Context) -> Finding:
    """Fills in the rule and the severity, and says so if the fix is for someone else to make."""
    places = context.setup.places
    place = finding.location
    owner = other_owner(place.path, places) if place and rule.id in _FIXED_IN_PLACE else None
    if owner:
        finding = finding._replace(fix=f"tell {owner}, whose file this is: {finding.fix}")
    # Only the project's own settings file is ever fixed automatically.
    if context.subject.kind != "project" or not place or place.path != places.project_settings:
        finding = finding._replace(autofix=None)
    finding = finding._replace(rule=rule.id, severity=severity)
    if context.subject.locate:
        return finding._replace(location=context.subject.locate(finding))
    return finding
