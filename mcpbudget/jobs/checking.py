"""Judges a project as it is, or as a profile would make it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mcpbudget.core.errors import UserError
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import fatal
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.jsonc import Document
from mcpbudget.profiles.drift import drift
from mcpbudget.profiles.load import Profile, load_profile, profile_paths
from mcpbudget.profiles.plan import Plan, plan_switch
from mcpbudget.profiles.store import Store, Switch
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Project
from mcpbudget.rules import judge
from mcpbudget.rules.budget import BUDGET_RULES
from mcpbudget.rules.finding import Budget, Context, Finding, Result
from mcpbudget.rules.profiles import DRIFT, MISMATCH

Probe = Callable[[Project, Setup, Sequence[Server]], None]

_HISTORY_BYTES_IN_A_CHECK = 32 * 2**20
_PROFILES_TRIED = 20


@dataclass(frozen=True)
class Limits:
    """What the flags ask for. They beat the profile, which beats the config."""

    budget: int | None = None
    max_tokens: int | None = None
    strict: bool = False

    def over(self, project: Project, profile: Profile | Switch | None = None) -> Budget:
        sources = [it for it in (self, profile, project.config) if it]
        tools = next(it.budget for it in sources if it.budget is not None)
        tokens = next((it.max_tokens for it in sources if it.max_tokens is not None), None)
        return Budget(tools, tokens)


def named_profile(project: Project, name: str) -> Profile:
    return load_profile(project.files, project.config.profile_folders, name)


def profile_names(project: Project) -> list[str]:
    return list(profile_paths(project.files, project.config.profile_folders))


def active_switch(project: Project) -> Switch | None:
    store = Store(project.places.project_settings)
    if not project.has_own_settings or not project.files.exists(store.state_path):
        return None
    project.files.read(store.state_path, store.MAX_STATE_BYTES)  # so that `watch` follows it
    return store.read().switch


def own_data(project: Project) -> bytes | None:
    """The project's settings without the active profile."""
    path = project.places.project_settings
    switch, data = active_switch(project), project.files.read(path)
    # Read again as a pair, since a switch may have come between the two.
    return own_settings(path, Store(path).read()).data if switch else data


def own_setup(project: Project) -> Setup:
    setup = project.load({project.places.project_settings: own_data(project)})
    setup.require_start()
    setup.require_trust()
    return setup


def check_as(
    project: Project, profile: str | None, limits: Limits, probe: Probe | None = None
) -> Result:
    """As the profile would make the project, or else as it is."""
    if profile:
        return check_profile(project, profile, limits, probe)
    if probe:
        setup = project.load()
        probe(project, setup, setup.active)
    return check(project, limits)


def check(project: Project, limits: Limits) -> Result:
    prediction = project.predict()
    context = Context(prediction, limits.over(project), time.time())
    try:
        switch = active_switch(project)
    except UserError as error:
        switch = None
        context = replace(context, profile_findings=(_as_finding(error, DRIFT),))
    if switch:
        profile = None
        with suppress(UserError):
            profile = named_profile(project, switch.profile)
        context = replace(
            context,
            budget=limits.over(project, profile or switch),
            profile=switch.profile,
            narrowed=frozenset(name for name, tools in switch.tools.items() if tools is not None),
            profile_findings=tuple(drift(switch, profile, prediction)),
        )
    if not context.budget.holds(prediction):
        context = _with_ways_out(project, context)
    return judge(context, project.config.severities, strict=limits.strict)


def check_profile(
    project: Project, name: str, limits: Limits, probe: Probe | None = None
) -> Result:
    profile, own = named_profile(project, name), own_data(project)
    plan = plan_switch(project, profile, own)
    if probe:
        probe(project, plan.prediction.setup, plan.prediction.setup.active)
        plan = plan_switch(project, profile, own)
    return check_plan(project, plan, limits)


def check_all_profiles(
    project: Project, limits: Limits, base: Result, probe: Probe | None = None
) -> Iterator[Result]:
    """A result for each profile, with the findings that `base` does not have."""
    known = {(it.rule, it.message) for it in base.findings if it.severity != "error"}
    for name in profile_names(project) if base.prediction.setup.starts else ():
        try:
            result = check_profile(project, name, limits, probe)
        except UserError as error:
            stopped = replace(base.prediction.setup, problems=(fatal(error.message, error.fix),))
            nothing = predict(stopped, {})
            finding = replace(_as_finding(error, MISMATCH), severity="error")
            result = Result(nothing, base.budget, (finding,), name)
        yield replace(
            result,
            findings=tuple(
                replace(it, message=f"profile {name}: {it.message}", plural="")
                for it in result.findings
                if (it.rule, it.message) not in known
            ),
        )


def check_plan(project: Project, plan: Plan, limits: Limits) -> Result:
    chosen, mismatches = plan.choice.chosen, tuple(plan.choice.mismatches)
    context = Context(
        plan.prediction,
        limits.over(project, plan.profile),
        time.time(),
        plan.profile.name,
        frozenset(name for name, tools in chosen.items() if tools is not None),
        mismatches,
    )
    result = judge(context, project.config.severities, strict=limits.strict)
    # A server that the profile leaves out matters only if it keeps the count from being known.
    findings = (
        replace(_on_disk(it, project, plan), autofix=None)
        for it in result.findings
        if it.server in (None, *chosen) or it.rule in (MISMATCH, "unknown-tool-count")
    )
    return replace(result, findings=tuple(findings))


def _on_disk(finding: Finding, project: Project, plan: Plan) -> Finding:
    """Moves a place in the planned settings to the file that a person can open."""
    place, planned = finding.location, plan.prediction.setup.settings.layer("project")
    if not place or not planned or place.source is not planned.document.source:
        return finding
    pointer = planned.document.pointer_at(place.start)
    file = plan.profile.file
    if finding.rule in BUDGET_RULES:
        if plan.profile.budget is None and len(pointer) > 1:
            return replace(finding, location=plan.profile.locate(str(pointer[1])))
        return replace(finding, location=file.locate(("budget",)))
    if isinstance(file, Document) and file.find(pointer):
        return replace(finding, location=file.locate(pointer))
    written = project.load().settings.layer("project")
    return replace(finding, location=written.document.locate(pointer) if written else None)


def _with_ways_out(project: Project, context: Context) -> Context:
    usage = project.usage(_HISTORY_BYTES_IN_A_CHECK)
    fitting = []
    for name in profile_names(project)[:_PROFILES_TRIED] if project.has_own_settings else ():
        with suppress(UserError):
            plan = plan_switch(project, named_profile(project, name), own_data(project))
            outcome = plan.prediction
            budgets = (context.budget, Limits().over(project, plan.profile))
            is_sound = not (
                plan.choice.mismatches or outcome.collisions or outcome.having("unknown")
            )
            if is_sound and all(budget.holds(outcome) for budget in budgets):
                fitting.append((name, len(outcome.loaded)))
    return replace(
        context,
        called=frozenset(usage.calls) if usage else None,
        fitting_profile=max(fitting, key=lambda it: it[1], default=None),
    )


def _as_finding(error: UserError, rule: str) -> Finding:
    return Finding(error.message, error.fix, error.location, rule=rule)
