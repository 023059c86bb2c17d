"""`probe --lock`: what the lock should hold now."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbudget.checks.inline_settings import undecided_place
from mcpbudget.checks.steps import read_steps
from mcpbudget.checks.workflows import StepProject
from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import source_of
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import write_atomically
from mcpbudget.gates import require_writable
from mcpbudget.gemini.places import GITHUB_FOLDER, workflows_in
from mcpbudget.gemini.servers import Server
from mcpbudget.probe.lock import Locked, differences, launch_hash, read_lock, render_lock
from mcpbudget.project import Probe, Project

_LINE_OF_A_LOCK = r'(?m)^(# Written by `mcpbudget probe|launch = "[0-9a-f]+"|<<<<<<< )'


@dataclass(frozen=True, kw_only=True)
class LockUpdate:
    changes: list[str]
    missing: list[str]  # servers that start, and whose tools are not known
    only_checked: bool
    has_workflows: bool

    @property
    def ok(self) -> bool:
        is_outdated = self.only_checked and bool(self.changes)
        return not self.missing and not is_outdated


@dataclass(frozen=True)
class LockSection:
    """The servers of the project's settings, or of one step of a workflow."""

    prefix: str  # of their names in the lock
    project: Project
    servers: Sequence[Server] | None  # None if they cannot be told, so that their entries stay


def is_lock_damaged(project: Project) -> bool:
    try:
        read_lock(project.files, project.lock_path)
    except NewerFormatError:
        raise
    except UserError:
        _require_ours(project)
        return True
    return False


def _require_ours(project: Project) -> None:
    data = project.files.read(project.lock_path) or b""
    text = source_of(project.lock_path, data).text
    if text.strip() and not re.search(_LINE_OF_A_LOCK, text):
        message = "this file is not a lock of mcpbudget, so it is not replaced"
        raise UserError(message, "move it away, or delete it", whole_file(project.lock_path))


def update_lock(
    project: Project, steps: Sequence[LockSection] | None, *, was_damaged: bool, only_check: bool
) -> LockUpdate:
    """`steps` is None if the workflows were not read."""
    has_workflows = steps is not None
    if steps is None:
        steps = [LockSection(f"{GITHUB_FOLDER}/", project, None)]
    entries: dict[str, Locked] = {}
    missing = []
    for section in (*steps, LockSection("", project, project.setup.servers)):
        if section.servers is None:
            entries |= {
                key: own for key, own in project.lock.items() if key.startswith(section.prefix)
            }
            continue
        for server in section.servers:
            if server.origin != "project" or not server.connection:
                continue
            entry = _entry_for(section.project, server)
            if entry:
                entries[section.prefix + server.name] = entry
            elif not server.off:
                missing.append(section.prefix + server.name)
    changes = list(differences(project.lock, entries))
    if was_damaged:
        changes.insert(0, "~ the lock was damaged")
    if not changes and not only_check and entries != project.lock:
        changes.append("~ the lock gains a digest of each tool")
    if not only_check and (changes or not project.lock_path.exists()):
        require_writable(project, project.lock_path)
        write_atomically(project.lock_path, render_lock(entries))
    return LockUpdate(
        changes=changes, missing=missing, only_checked=only_check, has_workflows=has_workflows
    )


def _entry_for(project: Project, server: Server) -> Locked | None:
    """A server that was not asked, or did not answer, keeps its entry if that still fits."""
    old = project.lock.get(server.name)
    if old and old.launch != launch_hash(server):
        old = None
    known = project.knowledge(server)
    catalog = known.catalog
    if catalog is None or catalog.source == "verify":
        return old
    has_answered = known.fresh and not known.failure
    if old and not has_answered and catalog.source != "file":
        return old
    return Locked.of(server, catalog)


def probe_steps(project: Project, probe: Probe) -> list[LockSection]:
    """Asks the servers of each step that has settings of its own."""
    paths = workflows_in(project.files, project.folder)
    steps = [step for path in paths for step in read_steps(project.files, path)]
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
