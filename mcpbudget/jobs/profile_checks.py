"""Judges a project as a profile would make it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Location
from mcpbudget.gemini import keys
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import fatal
from mcpbudget.gemini.setup import Setup
from mcpbudget.jobs.current import named_profile, own_data
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.planning import probed_plan
from mcpbudget.jobs.probing import Probe
from mcpbudget.jobs.remembering import active_name
from mcpbudget.jsonc import Document
from mcpbudget.profiles.load import Profile, ProfileFolders
from mcpbudget.profiles.plan import Plan, plan_switch
from mcpbudget.project import Project
from mcpbudget.rules import judge
from mcpbudget.rules.budget import BUDGET_RULES
from mcpbudget.rules.finding import Budget, Context, Finding, Result
from mcpbudget.rules.profiles import MISMATCH

_HISTORY_BYTES_IN_A_CHECK = 32 * 2**20
_PROFILES_TRIED = 20


@dataclass(frozen=True, kw_only=True)
class ProfileSummary:
    """A row of `profiles`: the profile with its result, or why it cannot be read."""

    name: str
    is_active: bool
    profile: Profile | None = None
    result: Result | None = None
    error: UserError | None = None


def check_profile(
    project: Project, name: str, limits: Limits, probe: Probe | None = None
) -> Result:
    return _check_loaded(project, named_profile(project, name), limits, probe)


def _check_loaded(
    project: Project, profile: Profile, limits: Limits, probe: Probe | None = None
) -> Result:
    make_plan = partial(plan_switch, project, profile, own_data(project))
    plan = probed_plan(project, make_plan, probe, refresh=True)
    return check_plan(project, plan, limits)


def check_all_profiles(
    project: Project, limits: Limits, base: Result, probe: Probe | None = None
) -> list[Result]:
    """A result for each profile, without the warnings and notes that `base` has already."""
    if not base.prediction.setup.starts:
        return []
    reported = set()
    for finding in base.findings:
        if finding.severity != "error":
            reported.add((finding.rule, finding.message))
    results = []
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in folders.paths():
        try:
            result = _check_loaded(project, folders.load(name), limits, probe)
        except UserError as error:
            result = _unreadable(name, error, base)
        findings = []
        for finding in result.findings:
            if (finding.rule, finding.message) not in reported:
                findings.append(_under_profile(finding, name))
        results.append(replace(result, findings=tuple(findings)))
    return results


def _under_profile(finding: Finding, name: str) -> Finding:
    finding = replace(finding, message=f"profile {name}: {finding.message}")
    if finding.plural:
        return replace(finding, plural=f"{finding.plural} (profile {name})")
    return finding


def summarize_profiles(project: Project, limits: Limits) -> list[ProfileSummary]:
    active = active_name(project)
    summaries = []
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in folders.paths():
        summary = ProfileSummary(name=name, is_active=name == active)
        try:
            profile = folders.load(name)
            result = _check_loaded(project, profile, limits)
        except UserError as error:
            summaries.append(replace(summary, error=error))
        else:
            summaries.append(replace(summary, profile=profile, result=result))
    return summaries


def check_plan(project: Project, plan: Plan, limits: Limits) -> Result:
    context = Context(
        prediction=plan.prediction,
        budget=limits.budget_for(project, plan.profile),
        now=time.time(),
        profile=plan.profile.name,
        chosen=plan.choice.chosen,
        profile_findings=(*plan.choice.mismatches, *plan.choice.notes),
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


def with_ways_to_fit(project: Project, context: Context) -> Context:
    """Adds what the advice of a budget finding draws on: past calls, and a profile that fits."""
    usage = project.usage(_HISTORY_BYTES_IN_A_CHECK)
    if usage:
        context = replace(context, called=frozenset(usage.calls))
    if not project.has_own_settings:
        return context
    sizes = {}
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in list(folders.paths())[:_PROFILES_TRIED]:
        try:
            plan = plan_switch(project, folders.load(name), own_data(project))
        except UserError:
            continue
        if _fits(project, plan, context.budget):
            sizes[name] = len(plan.prediction.loaded)
    if not sizes:
        return context
    largest = max(sizes, key=lambda name: sizes[name])
    return replace(context, fitting_profile=(largest, sizes[largest]))


def _fits(project: Project, plan: Plan, budget: Budget) -> bool:
    prediction = plan.prediction
    if plan.choice.mismatches or prediction.collisions or prediction.having("unknown"):
        return False
    own_budget = Limits().budget_for(project, plan.profile)
    return budget.holds(prediction) and own_budget.holds(prediction)


def _is_about_lost_optional_server(finding: Finding, plan: Plan) -> bool:
    """Gemini CLI goes on without the server, and the profile says that this is fine."""
    if finding.rule != "probe-failed" or finding.severity != "error" or finding.server is None:
        return False
    selection = plan.profile.servers.get(finding.server)
    is_lost = plan.prediction.by_name[finding.server].status == "failed"
    return is_lost and selection is not None and selection.optional


def _is_about_parent_settings(finding: Finding, project: Project) -> bool:
    if finding.rule != "ignored-setting" or finding.location is None:
        return False
    parents = project.folders[1:]
    return finding.location.path in [parent / keys.PROJECT_SETTINGS for parent in parents]


def _unreadable(name: str, error: UserError, base: Result) -> Result:
    problem = fatal(error.message, error.fix)
    stopped = replace(base.prediction.setup, problems=(problem,))
    finding = Finding(error.message, error.fix, error.location, rule=MISMATCH, severity="error")
    return Result(
        prediction=predict(stopped, {}), budget=base.budget, findings=(finding,), profile=name
    )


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
