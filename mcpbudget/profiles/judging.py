"""The findings about a plan, and those of them that keep it from being applied."""

from collections.abc import Sequence

from mcpbudget.core.source import Location
from mcpbudget.profiles.plan import Plan
from mcpbudget.project import Limits, Project
from mcpbudget.rules.budget import BUDGET_RULES, LIMIT_RULES
from mcpbudget.rules.catalogs import PROBE_FAILED, UNKNOWN_TOOL_COUNT
from mcpbudget.rules.finding import Finding, Result, Subject
from mcpbudget.rules.names import NAME_COLLISION
from mcpbudget.rules.profiles import MISSING_SERVER, PROFILE_MISMATCH
from mcpbudget.rules.secrets import Unexpander
from mcpbudget.rules.startup import INVALID_SETTINGS
from mcpbudget.syntax.jsonc import Document

# What a stale profile or a silent server causes. The profile holds all the same, with less.
STALE_RULES = (PROFILE_MISMATCH.id, MISSING_SERVER.id, UNKNOWN_TOOL_COUNT.id, PROBE_FAILED.id)


def check_plan(
    project: Project, plan: Plan, limits: Limits, given: Sequence[Finding] = ()
) -> Result:
    profile = plan.profile
    subject = Subject(
        "profile",
        locate=lambda finding: _location_on_disk(finding, plan, project),
        optional={name for name, table in profile.servers.items() if table.optional},
    )
    given = [*given, *plan.match.faults, *plan.match.notes]
    context = project.context(plan.prediction, limits, given, subject, profile)
    match = plan.match
    context = context._replace(profile=profile.name, chosen=match.chosen, absent=match.absent)
    return project.judge(context, limits)


def _location_on_disk(finding: Finding, plan: Plan, project: Project) -> Location | None:
    """Moves a place in the planned settings to a file that a person can open."""
    location = finding.location
    if location is None and finding.rule in BUDGET_RULES:
        return plan.profile.locate_budget()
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
    written = project.setup.settings.layer("project")
    if written is None:
        return None
    return written.document.locate(pointer)


def objections(
    plan: Plan, result: Result, *, force: bool, may_narrow: bool = False
) -> tuple[Finding, ...]:
    """Why the profile may not be applied. No setting switches a mismatch off."""
    refusing_rules = {INVALID_SETTINGS.id, NAME_COLLISION.id}
    if not force:
        refusing_rules.update(LIMIT_RULES)
    mismatches = list(plan.match.mismatches)
    if not may_narrow:
        refusing_rules.update((UNKNOWN_TOOL_COUNT.id, PROBE_FAILED.id))
        mismatches += [gap for gap in plan.match.gaps if gap.rule == PROFILE_MISMATCH.id]

    unexpander = Unexpander(plan.prediction)
    found = [unexpander.without_secrets(fault._replace(severity="error")) for fault in mismatches]
    for finding in result.findings:
        is_refusing = finding.severity == "error" and finding.rule in refusing_rules
        if is_refusing or (result.strict and finding.severity == "warning"):
            found.append(finding)
    if not plan.prediction.setup.starts and not found:
        plan.prediction.setup.require_start()
    return tuple(found)
