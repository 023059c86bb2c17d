"""`run`: checks one launch of Gemini CLI, and prepares its command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.program import find_gemini
from mcpbudget.jobs.checking import check
from mcpbudget.jobs.current import active_switch, named_profile
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.planning import probed_plan
from mcpbudget.jobs.probing import Probe
from mcpbudget.jobs.profile_checks import check_plan
from mcpbudget.jobs.switching import objections
from mcpbudget.profiles.plan import plan_launch
from mcpbudget.project import Project
from mcpbudget.rules.finding import Result


@dataclass(frozen=True, kw_only=True)
class CheckedLaunch:
    command: list[str]
    result: Result
    may_start: bool
    narrower_profile: str | None = None  # the active profile, if it may be what is in the way


@contextmanager
def checked_launch(
    project: Project,
    name: str | None,
    args: Sequence[str],
    limits: Limits,
    probe: Probe,
    *,
    force: bool,
) -> Iterator[CheckedLaunch]:
    """The command may name a temporary policy file, so start it inside the `with` block."""
    if name is None:
        gemini = find_gemini(project.env)
        result = check(project, limits)
        yield CheckedLaunch(command=[gemini, *args], result=result, may_start=result.ok or force)
        return
    profile = named_profile(project, name)
    gemini = find_gemini(project.env)
    with TemporaryDirectory(prefix="mcpbudget-") as folder:
        policy_path = Path(folder, "profile.toml")
        plan = probed_plan(project, partial(plan_launch, project, profile, policy_path), probe)
        result = check_plan(project, plan, limits)
        if plan.policy:
            policy_path.write_bytes(plan.policy)
        added_paths = plan.prediction.setup.launch.policies[len(project.launch.policies) :]
        switch = active_switch(project) if plan.choice.mismatches else None
        yield CheckedLaunch(
            command=[gemini, *Launch(policies=added_paths).arguments(), *args],
            result=result,
            may_start=(result.ok or force) and not objections(plan, result, force=force),
            narrower_profile=switch.profile if switch else None,
        )
