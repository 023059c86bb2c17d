"""The registry of rules, and applying them to a prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from mcpbudget.core.secrets import hide_tokens
from mcpbudget.rules import (
    budget,
    catalogs,
    filters,
    ignored,
    names,
    policies,
    profiles,
    server_lists,
    servers,
    startup,
    values,
)
from mcpbudget.rules.finding import SEVERITIES, Context, Finding, Result, Rule, Severity

RULES = {
    rule.id: rule
    for rule in (
        startup.INVALID_SETTINGS,
        startup.UNTRUSTED_FOLDER,
        budget.OVER_BUDGET,
        budget.OVER_TOKEN_BUDGET,
        budget.OVER_API_LIMIT,
        catalogs.UNKNOWN_TOOL_COUNT,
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
        servers.SHADOWED_SERVER,
        server_lists.INEFFECTIVE_SERVER_LIST,
        server_lists.ALLOW_LIST_APPROVES,
        policies.HIDDEN_BY_CORE_TOOLS,
        policies.INEFFECTIVE_POLICY,
        values.UNSET_VARIABLE,
        values.LITERAL_SECRET,
        profiles.PROFILE_MISMATCH,
        profiles.PROFILE_DRIFT,
    )
}


def judge(context: Context, severities: Mapping[str, str], *, strict: bool = False) -> Result:
    rules = RULES.values() if context.setup.starts else [startup.INVALID_SETTINGS]
    findings = [
        _completed(finding, rule, cast(Severity | None, severities.get(rule.id)), context)
        for rule in rules
        if severities.get(rule.id) != "off"
        for finding in rule.check(context)
    ]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity or "note"))
    return Result(context.prediction, context.budget, tuple(findings), context.profile, strict)


def _completed(finding: Finding, rule: Rule, chosen: Severity | None, context: Context) -> Finding:
    ours = finding.location and finding.location.path == context.setup.places.project_settings
    return replace(
        finding,
        rule=rule.id,
        severity=chosen or finding.severity or rule.severity,
        message=hide_tokens(finding.message),
        fix=hide_tokens(finding.fix),
        autofix=finding.autofix if ours else None,
    )
