"""`probe --lock --workflows`: the steps whose own servers go into the lock."""

from mcpbudget.gemini.runtime_values import undecided_place
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.workflow_files import workflows_in
from mcpbudget.gemini.workflows import read_steps
from mcpbudget.jobs.locking import LockSection
from mcpbudget.jobs.steps import StepProject
from mcpbudget.project import Probe, Project


def probe_steps(project: Project, probe: Probe) -> list[LockSection]:
    """Asks the servers of each step that has settings of its own."""
    steps = []
    for path in workflows_in(project.files, project.folder):
        steps += read_steps(project.files, path)
    sections = []
    for step in steps:
        if step.settings is None:
            continue
        runner = StepProject(project, step)
        setup = runner.setup
        servers: tuple[Server, ...] | None = None
        if setup.starts and not undecided_place(step.settings, step.variables):
            probe(runner, setup, setup.active)
            servers = setup.servers
        sections.append(LockSection(runner.lock_prefix, runner, servers))
    return sections
