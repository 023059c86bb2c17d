"""Judges a project as a profile would make it."""

from dataclasses import dataclass, replace

from mcpbudget.core.errors import UserError
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import fatal
from mcpbudget.profiles.current import active, default_via, named_profile
from mcpbudget.profiles.judging import check_plan
from mcpbudget.profiles.load import Profile, ProfileFolders
from mcpbudget.profiles.plan import Plan, plan
from mcpbudget.project import Limits, Probe, Project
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
    planned = plan(project, profile, default_via(project), probe, refresh=True)
    return check_plan(project, planned, limits)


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
    found = active(project)
    summaries = []
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in folders.paths():
        summary = ProfileSummary(name=name, is_active=found is not None and name == found.name)
        try:
            profile = folders.load(name)
            result = _check_loaded(project, profile, limits)
        except UserError as error:
            summaries.append(replace(summary, error=error))
        else:
            summaries.append(replace(summary, profile=profile, result=result))
    return summaries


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
            planned = plan(project, folders.load(name), default_via(project))
        except UserError:
            continue
        if _fits(project, planned, context.budget):
            sizes[name] = len(planned.prediction.loaded)
    if not sizes:
        return context
    largest = max(sizes, key=lambda name: sizes[name])
    return replace(context, fitting_profile=(largest, sizes[largest]))


def _fits(project: Project, plan: Plan, budget: Budget) -> bool:
    prediction = plan.prediction
    if plan.match.faults or prediction.collisions or prediction.having("unknown"):
        return False
    own_budget = Limits().budget_for(project, plan.profile)
    return budget.holds(prediction) and own_budget.holds(prediction)


def _unreadable(name: str, error: UserError, base: Result) -> Result:
    problem = fatal(error.message, error.fix)
    stopped = replace(base.prediction.setup, problems=(problem,))
    finding = Finding(error.message, error.fix, error.location, rule=MISMATCH, severity="error")
    return Result(
        prediction=predict(stopped, {}), budget=base.budget, findings=(finding,), profile=name
    )
