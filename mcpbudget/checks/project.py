"""Judges a project as it is, or as a profile would make it."""

from collections.abc import Sequence

from mcpbudget.core.errors import UserError
from mcpbudget.profiles.current import (
    applied_at_launch,
    current_snapshot,
    default_via,
    named_profile,
)
from mcpbudget.profiles.separation import commit_findings, switch_findings
from mcpbudget.profiles.store import Switch
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.profiles import PROFILE_DRIFT


def check_as(
    project: Project,
    profile: str | None,
    limits: Limits,
    probe: Probe | None = None,
    *,
    for_commit: bool = False,
    given: Sequence[Finding] = (),
) -> Result:
    """As the profile would make the project, or else as a launch from its folder would."""
    found = None if profile else applied_at_launch(project, for_commit=for_commit)
    if not profile and not found:
        probe_everything(project, probe)
        return check_settings(project, limits, for_commit=for_commit, given=given)

    from mcpbudget.profiles.judging import check_plan
    from mcpbudget.profiles.launch import plan_active
    from mcpbudget.profiles.plan import plan

    if found:
        planned = plan_active(project, found, probe, refresh=True)
        snapshot = current_snapshot(project)
        if snapshot.foreign:  # it narrows the settings that the profile applies to
            given = [*given, *switch_findings(project, snapshot)[:1]]
        if for_commit:
            given = [*given, *commit_findings(project, snapshot)]
    else:
        chosen = named_profile(project, str(profile))
        planned = plan(project, chosen, default_via(project), probe, refresh=True)
    return check_plan(project, planned, limits, given)


def check_settings(
    project: Project, limits: Limits, *, for_commit: bool = False, given: Sequence[Finding] = ()
) -> Result:
    """As a plain `gemini` would start here."""
    switch = None
    try:
        snapshot = current_snapshot(project)
        given = [*given, *switch_findings(project, snapshot)]
        if for_commit:
            given += commit_findings(project, snapshot)
        switch = snapshot.switch
    except UserError as error:
        given = [*given, Finding.of(error, PROFILE_DRIFT.id)]
    context = project.context(project.predict(), limits, given)
    if switch:
        context = _with_switch(project, context, switch, limits)
    if not context.budget.holds(context.prediction):
        from mcpbudget.checks.profiles import with_ways_to_fit

        context = with_ways_to_fit(project, context)
    return project.judge(context, limits)


def _with_switch(project: Project, context: Context, switch: Switch, limits: Limits) -> Context:
    from mcpbudget.profiles.causes import with_own_causes
    from mcpbudget.profiles.drift import drift, own_rules, policy_drift

    try:
        profile = named_profile(project, switch.profile)
    except UserError:
        profile = None
    prediction = context.prediction
    findings = [*context.given, *drift(switch, profile, prediction)]
    if prediction.setup.starts:
        findings += policy_drift(switch, prediction)
    locate = profile.locate if profile else None
    return context._replace(
        prediction=with_own_causes(
            prediction, own_rules(prediction), switch.tools, switch.profile, locate
        ),
        budget=limits.budget_for(project, profile or switch),
        profile=switch.profile,
        chosen=switch.tools,
        given=tuple(findings),
    )
