"""The findings about a plan, and those of them that keep it from being applied."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from mcpbudget.core.source import Location
from mcpbudget.gemini import keys
from mcpbudget.gemini.setup import Setup
from mcpbudget.jsonc import Document
from mcpbudget.profiles.plan import Plan
from mcpbudget.project import Limits, Project
from mcpbudget.rules import judge
from mcpbudget.rules.budget import BUDGET_RULES
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.profiles import MISMATCH
from mcpbudget.rules.wording import Wording

FORCEABLE_RULES = ("over-budget", "over-token-budget", "over-api-limit")


# What a stale profile or a silent server causes. The profile holds all the same, with less.
STALE_RULES = (MISMATCH, "unknown-tool-count", "probe-failed")


def check_plan(project: Project, plan: Plan, limits: Limits) -> Result:
    context = Context(
        prediction=plan.prediction,
        budget=limits.budget_for(project, plan.profile),
        now=time.time(),
        profile=plan.profile.name,
        chosen=plan.match.chosen,
        profile_findings=(*plan.match.faults, *plan.match.notes),
    )
    result = judge(context, project.config.severities, strict=limits.strict)
    load_once = cache(project.load)
    findings = []
    for finding in result.findings:
        # A server that the profile leaves out matters only if it keeps the count from being known.
        is_left_out = finding.server is not None and context.is_left_out(finding.server)
        if is_left_out and finding.rule not in (MISMATCH, "unknown-tool-count"):
            continue
        if _is_about_parent_settings(finding, project):
            continue  # server-in-parent-folder names those that the profile needs
        if _is_about_lost_optional_server(finding, plan):
            finding = replace(finding, severity="warning")
        location = _location_on_disk(finding, plan, load_once)
        findings.append(replace(finding, location=location, autofix=None))
    return replace(result, findings=tuple(findings))


def _is_about_lost_optional_server(finding: Finding, plan: Plan) -> bool:
    """The profile says that it can do without the server."""
    if finding.rule != "probe-failed" or finding.severity != "error":
        return False
    selection = plan.profile.servers.get(str(finding.server))
    return selection is not None and selection.optional


def _is_about_parent_settings(finding: Finding, project: Project) -> bool:
    if finding.rule != "ignored-setting" or finding.location is None:
        return False
    parents = project.folders[1:]
    return finding.location.path in [parent / keys.PROJECT_SETTINGS for parent in parents]


def _location_on_disk(finding: Finding, plan: Plan, load: Callable[[], Setup]) -> Location | None:
    """Moves a place in the planned settings to a file that a person can open."""
    location = finding.location
    planned = plan.prediction.setup.settings.layer("project")
    if not location or not planned or location.source is not planned.document.source:
        return location
    pointer = planned.document.pointer_at(location.start)
    profile = plan.profile
    if finding.rule in BUDGET_RULES:
        if profile.budget is None and len(pointer) > 1:
            return profile.locate(str(pointer[1]))
        return profile.locate_budget()
    if isinstance(profile.file, Document) and profile.file.find(pointer):
        return profile.file.locate(pointer)
    written = load().settings.layer("project")
    if written is None:
        return None
    return written.document.locate(pointer)


def objections(
    plan: Plan, result: Result, *, force: bool, may_narrow: bool = False
) -> tuple[Finding, ...]:
    """Why the profile may not be applied. No setting switches a mismatch off."""
    refusing_rules = {"invalid-settings", "name-collision"}
    if not force:
        refusing_rules.update(FORCEABLE_RULES)
    mismatches = list(plan.match.mismatches)
    if not may_narrow:
        refusing_rules.update(("unknown-tool-count", "probe-failed"))
        mismatches += [gap for gap in plan.match.gaps if gap.rule == MISMATCH]

    wording = Wording(plan.prediction)
    found = [wording.without_secrets(replace(fault, severity="error")) for fault in mismatches]
    for finding in result.findings:
        is_refusing = finding.severity == "error" and finding.rule in refusing_rules
        if is_refusing or (result.strict and finding.severity == "warning"):
            found.append(finding)
    if not plan.prediction.setup.starts and not found:
        plan.prediction.setup.require_start()
    return tuple(found)
