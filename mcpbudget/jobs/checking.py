"""Judges a project as it is, or as a profile would make it."""

import time
from dataclasses import replace

from mcpbudget.core.errors import UserError
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.current import applied_at_launch, current_snapshot, named_profile
from mcpbudget.profiles.drift import commit_findings, switch_findings
from mcpbudget.profiles.store import Switch
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules import judge
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.profiles import DRIFT, SWITCHED


def check_as(
    project: Project,
    profile: str | None,
    limits: Limits,
    probe: Probe | None = None,
    *,
    for_commit: bool = False,
) -> Result:
    """As the profile would make the project, or else as `run` would start Gemini CLI."""
    if profile:
        from mcpbudget.jobs.profile_checks import check_profile

        return check_profile(project, profile, limits, probe)
    # A commit holds the files, and not the choice.
    found = None if for_commit else applied_at_launch(project)
    if found:
        return _check_launch(project, found, limits, probe)
    probe_everything(project, probe)
    return check(project, limits, for_commit=for_commit)


def check(project: Project, limits: Limits, *, for_commit: bool = False) -> Result:
    prediction = project.predict()
    context = Context(prediction=prediction, budget=limits.budget_for(project), now=time.time())
    try:
        snapshot = current_snapshot(project)
        switch = snapshot.switch
        findings = switch_findings(project, snapshot)
        if for_commit:
            findings += commit_findings(project, snapshot)
    except UserError as error:
        switch = None
        findings = [Finding(error.message, error.fix, error.location, rule=DRIFT)]
    context = replace(context, profile_findings=tuple(findings))
    if switch:
        context = _with_switch(project, context, switch, limits)
    if not context.budget.holds(prediction):
        from mcpbudget.jobs.profile_checks import with_ways_to_fit

        context = with_ways_to_fit(project, context)
    return judge(context, project.config.severities, strict=limits.strict)


def _check_launch(project: Project, found: Active, limits: Limits, probe: Probe | None) -> Result:
    from mcpbudget.profiles.judging import check_plan
    from mcpbudget.profiles.launch import plan_active

    result = check_plan(project, plan_active(project, found, probe, refresh=True), limits)
    if not current_snapshot(project).foreign:
        return result
    # Someone else's switch narrows the settings that the choice applies to.
    foreign = [finding for finding in check(project, limits).findings if finding.rule == SWITCHED]
    return replace(result, findings=(*foreign, *result.findings))


def _with_switch(project: Project, context: Context, switch: Switch, limits: Limits) -> Context:
    from mcpbudget.profiles.blame import retold
    from mcpbudget.profiles.drift import drift, own_rules, policy_drift

    try:
        profile = named_profile(project, switch.profile)
    except UserError:
        profile = None
    prediction = context.prediction
    findings = [*context.profile_findings, *drift(switch, profile, prediction)]
    if prediction.setup.starts:
        findings += policy_drift(switch, prediction)
    locate = profile.locate if profile else None
    return replace(
        context,
        prediction=retold(prediction, own_rules(prediction), switch.tools, switch.profile, locate),
        budget=limits.budget_for(project, profile or switch),
        profile=switch.profile,
        chosen=switch.tools,
        profile_findings=tuple(findings),
    )
