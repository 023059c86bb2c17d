"""The registry of rules, and applying them to a prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from mcpbudget.rules import (
    agents,
    budget,
    catalogs,
    diagnoses,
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
from mcpbudget.rules.finding import SEVERITIES, Context, Finding, Result, Rule, Severity
from mcpbudget.rules.ownership import other_owner
from mcpbudget.rules.wording import Wording

RULES = {
    rule.id: rule
    for rule in (
        startup.INVALID_SETTINGS,
        startup.UNTRUSTED_FOLDER,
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
        diagnoses.BROKEN_COMMAND,
        servers.SHADOWED_SERVER,
        server_lists.INEFFECTIVE_SERVER_LIST,
        server_lists.ALLOW_LIST_APPROVES,
        policies.HIDDEN_BY_CORE_TOOLS,
        policies.INEFFECTIVE_POLICY,
        diagnoses.UNMATCHED_POLICY_RULE,
        diagnoses.HEADLESS_DROPS_TOOLS,
        agents.INVALID_AGENT,
        values.UNSET_VARIABLE,
        diagnoses.PLACEHOLDER_VALUE,
        values.LITERAL_SECRET,
        profiles.PROFILE_MISMATCH,
        profiles.SERVER_IN_PARENT_FOLDER,
        profiles.PROFILE_DRIFT,
        profiles.SWITCHED_SETTINGS,
        profiles.OUTRANKED_APPROVAL,
        *workflows.WORKFLOW_RULES,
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


def judge(
    context: Context,
    severities: Mapping[str, str],
    *,
    strict: bool = False,
    only: Sequence[Rule] = (),
) -> Result:
    """Apply every rule that `severities` does not turn off. The errors come first."""
    rules = list(RULES.values())
    if only:
        rules = list(only)
    elif not context.setup.starts:
        # Nothing else is worth reporting until Gemini CLI can start.
        rules = [startup.INVALID_SETTINGS, startup.UNTRUSTED_FOLDER]

    wording = Wording(context.prediction)
    findings = []
    for rule in rules:
        configured_severity = severities.get(rule.id)
        if configured_severity == "off":
            continue
        for finding in rule.check(context):
            severity = configured_severity or finding.severity or rule.severity
            completed = _complete(finding, rule, cast(Severity, severity), context)
            findings.append(wording.without_secrets(completed))
    if any(finding.stops_server for finding in findings):
        from mcpbudget.rules.causes import without_symptoms

        findings = without_symptoms(findings, context.prediction)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))

    return Result(
        prediction=context.prediction,
        budget=context.budget,
        findings=tuple(findings),
        profile=context.profile,
        strict=strict,
    )


def _complete(finding: Finding, rule: Rule, severity: Severity, context: Context) -> Finding:
    """Fill in the rule and the severity, and say so if the fix is for someone else to make."""
    fix = finding.fix
    if finding.location and rule.id in _FIXED_IN_PLACE:
        owner = other_owner(finding.location.path, context.setup.places)
        if owner:
            fix = f"tell {owner}, whose file this is: {fix}"

    # Only the project's own settings file is ever fixed automatically.
    autofix = None
    if finding.location and finding.location.path == context.setup.places.project_settings:
        autofix = finding.autofix
    return replace(
        finding,
        fix=fix,
        rule=rule.id,
        severity=severity,
        autofix=autofix,
    )
