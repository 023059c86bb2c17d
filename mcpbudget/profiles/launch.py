"""Prepares one launch of Gemini CLI under a profile, and keeps the choice that it follows."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcpbudget.gemini.catalog import Failure
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.choice import active_profile
from mcpbudget.profiles.current import settings_store
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan, plan_launch, probed
from mcpbudget.profiles.records import KEPT_SECONDS
from mcpbudget.profiles.store import write_own_file
from mcpbudget.project import Probe, Project

_SECONDS_TO_ANSWER = 3


def plan_active(
    project: Project, found: Active, probe: Probe | None = None, *, refresh: bool = False
) -> Plan:
    """What a launch makes of the active profile."""
    profile, notes = active_profile(project, found)
    plan = probed(project, partial(plan_launch, project, profile), probe, refresh=refresh)
    plan.match.notes += notes
    return plan


def plan_what_is_left(project: Project, profile: Profile) -> Plan:
    """For the hook. It asks the servers that seem to lack something, and waits only briefly."""
    plan = plan_launch(project, profile)
    setup = plan.prediction.setup
    doubted = {gap.server for gap in plan.match.gaps}
    doubted.update(server.name for server in plan.uncatalogued)
    servers = [server for server in setup.active if server.name in doubted]
    if not servers or project.trust_in_source(setup) != {"trusted"}:
        return plan

    from mcpbudget.probe.runner import MAX_AT_ONCE, probe_servers

    servers = servers[:MAX_AT_ONCE]
    answers = probe_servers(setup, servers, _SECONDS_TO_ANSWER)
    for server in servers:
        answer = answers[server.name]
        is_slow = isinstance(answer, Failure) and answer.kind == "gave-up"
        if isinstance(answer, Failure) and is_slow:
            answer = answer._replace(fix="run `mcpbudget probe`, which waits longer")
        with suppress(OSError):
            project.learn(server, answer, is_lasting=not is_slow)
    return plan_launch(project, profile)


def write_policy(project: Project, plan: Plan) -> None:
    """It stays long after the launch, since Gemini CLI reads it again whenever it restarts."""
    if plan.policy is None or plan.policy_path is None:
        return
    folder = plan.policy_path.parent
    make_launch_folder(project, folder)
    write_own_file(plan.policy_path, plan.policy)
    os.utime(plan.policy_path)
    with suppress(OSError):
        for path in folder.glob("launch-*.toml"):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def make_launch_folder(project: Project, folder: Path) -> None:
    store = settings_store(project)
    if folder == store.folder:
        from mcpbudget.gates import require_writable_settings

        require_writable_settings(project)
        store.make_folder()
    folder.mkdir(parents=True, exist_ok=True)
