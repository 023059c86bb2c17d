"""Plans a profile, and probes the servers that the plan depends on."""

from collections.abc import Callable

from mcpbudget.core.storage import config_folder
from mcpbudget.jobs.probing import Probe
from mcpbudget.jsonc import Document
from mcpbudget.profiles.plan import Plan
from mcpbudget.project import Project


def probed_plan(
    project: Project, make_plan: Callable[[], Plan], probe: Probe | None, *, refresh: bool = False
) -> Plan:
    """Only a plan says which servers matter, and their answers can change it.

    With `refresh`, the servers whose tools are known already are asked too.
    """
    plan = make_plan()
    setup = plan.prediction.setup
    servers = plan.uncatalogued
    if refresh:
        servers = setup.active
    if probe is None or not servers:
        return plan
    profile = plan.profile
    is_users = profile.path.is_relative_to(config_folder(project.env))
    if isinstance(profile.file, Document) and not is_users:
        project = project.with_source(profile.path.parent)
    probe(project, setup, servers)
    return make_plan()
