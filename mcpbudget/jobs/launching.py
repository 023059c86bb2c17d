"""`run`: checks one launch of Gemini CLI, and prepares its command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbudget.core.errors import UserError
from mcpbudget.gemini import MODELLED_RELEASE, program
from mcpbudget.gemini.closure_proof import has_denial
from mcpbudget.jobs.checking import check
from mcpbudget.jobs.current import active_switch, named_profile, profile_names, switched_project
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.planning import probed_plan
from mcpbudget.jobs.probing import Probe
from mcpbudget.jobs.profile_checks import check_plan
from mcpbudget.jobs.switching import objections
from mcpbudget.profiles.adjustments import NONE, Adjustments, everything
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan, plan_launch
from mcpbudget.project import Project
from mcpbudget.rules.finding import Result

_POLICY_NAME = "profile.toml"
# Where a launch that is only predicted has its policy. Nothing is written there.
_IMAGINED_FOLDER = Path("/mcpbudget").absolute()


@dataclass(frozen=True, kw_only=True)
class CheckedLaunch:
    command: list[str]
    result: Result
    may_start: bool
    narrower_profile: str | None = None  # the active profile, if it may be what is in the way
    why_others_start: str | None = None  # set if servers start that the profile leaves out


@contextmanager
def checked_launch(
    project: Project,
    name: str | None,
    args: Sequence[str],
    limits: Limits,
    probe: Probe,
    *,
    force: bool,
    adjustments: Adjustments = NONE,
) -> Iterator[CheckedLaunch]:
    """The command may name a temporary policy file, so start it inside the `with` block."""
    name = name or _written_profile_to_apply(project, adjustments)
    if name is None and not adjustments:
        gemini = program.find_gemini(project.env)
        result = check(project, limits)
        yield CheckedLaunch(command=[gemini, *args], result=result, may_start=result.ok or force)
        return
    profile = named_profile(project, name) if name else everything(project.load())
    gemini = program.find_gemini(project.env)
    release = program.installed_release(gemini) or program.reported_release(gemini)
    obstacle = _why_servers_must_start(project, release)
    with TemporaryDirectory(prefix="mcpbudget-") as folder:
        policy_path = Path(folder, _POLICY_NAME)
        make_plan = partial(
            plan_launch,
            project,
            profile,
            policy_path,
            may_stop_servers=obstacle is None,
            adjustments=adjustments,
        )
        plan = probed_plan(project, make_plan, probe)
        result = check_plan(project, plan, limits)
        if plan.policy:
            policy_path.write_bytes(plan.policy)
        switch = active_switch(project) if plan.choice.mismatches else None
        started = {server.name for server in plan.prediction.setup.active}
        yield CheckedLaunch(
            command=[gemini, *plan.arguments, *args],
            result=result,
            may_start=(result.ok or force) and not objections(plan, result, force=force),
            narrower_profile=switch.profile if switch else None,
            why_others_start=obstacle if started - plan.choice.chosen.keys() else None,
        )


def written_profile(project: Project) -> str | None:
    """The profile in the project's settings, also when Gemini CLI starts in a subfolder."""
    switched = switched_project(project)
    if switched is None or switched.folder not in (project.folder, project.root):
        return None
    switch = active_switch(switched)
    return switch.profile if switch else None


def _written_profile_to_apply(project: Project, adjustments: Adjustments) -> str | None:
    """The written profile, if this launch needs a policy of its own to keep to it."""
    name = written_profile(project)
    if name is None:
        return None
    if active_switch(project) is None:
        return name  # it is written in a parent folder
    if name not in profile_names(project):
        return None  # `check` reports that, and what was written still holds
    if adjustments or not has_denial(project.predict()):
        return name
    return None


def plan_run(
    project: Project,
    profile: Profile,
    probe: Probe | None = None,
    *,
    adjustments: Adjustments = NONE,
    refresh: bool = False,
) -> Plan:
    """What `run` would do. It starts no Gemini CLI, not even to ask for its release."""
    try:
        release = program.installed_release(program.find_gemini(project.env))
    except UserError:
        release = None
    make_plan = partial(
        plan_launch,
        project,
        profile,
        _IMAGINED_FOLDER / _POLICY_NAME,
        may_stop_servers=not _why_servers_must_start(project, release or MODELLED_RELEASE),
        adjustments=adjustments,
    )
    return probed_plan(project, make_plan, probe, refresh=refresh)


def check_run(project: Project, name: str, limits: Limits, probe: Probe | None = None) -> Result:
    plan = plan_run(project, named_profile(project, name), probe, refresh=True)
    return check_plan(project, plan, limits)


def _why_servers_must_start(project: Project, release: str | None) -> str | None:
    """The flag that stops servers also approves all others, unless our policy is in force."""
    if release != MODELLED_RELEASE:
        return f"stopping them is known to be safe only with Gemini CLI {MODELLED_RELEASE}"
    if program.may_use_sandbox(project.load()):
        return "stopping them is not known to be safe in a sandbox"
    if project.launch.allowed_servers:
        return "you have named the servers to start yourself"
    return None
