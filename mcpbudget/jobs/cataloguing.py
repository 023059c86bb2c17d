"""`probe`: gets the catalogs of servers, from the servers themselves or from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.errors import Refusal
from mcpbudget.core.source import Location
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import Target
from mcpbudget.jobs.locking import LockSection, LockUpdate, is_lock_damaged, update_lock
from mcpbudget.probe import dumps
from mcpbudget.probe.changes import changed_instructions, changed_tools, tool_digests
from mcpbudget.project import Probe, Project
from mcpbudget.rules.catalogs import PROBE_FAILED, UNKNOWN_TOOL_COUNT, failure_finding
from mcpbudget.rules.finding import Finding


@dataclass(frozen=True, kw_only=True)
class Catalogued:
    project: Project  # with the answers
    knowledge: dict[str, Knowledge]  # by server
    changes: list[str]  # since each server's last probe, unless the lock's changes say it
    failures: list[Finding]
    lock: LockUpdate | None

    @property
    def ok(self) -> bool:
        return not self.failures and (self.lock is None or self.lock.ok)


def catalogue(
    project: Project,
    names: Sequence[str],
    probe: Probe,
    *,
    dump: Path | None = None,
    lock: bool = False,
    only_check: bool = False,
    workflows: bool = False,
) -> Catalogued:
    """Asks the named servers, or all. A `dump` answers for the one that is named."""
    # The lock is about to be written again, so a merge conflict in it must not stop us.
    was_damaged = lock and not only_check and is_lock_damaged(project)
    if was_damaged:
        project = project.changed({project.lock_path: None})
    setup = project.setup
    setup.require_start()
    servers = _servers_to_ask(setup, names, only_project=only_check)
    for server in servers:
        if server.off and not (dump and server.connection):
            message = f"{server.name} is off ({server.off.text}), so it is not started"
            raise Refusal(message, "switch it on first", server.off.location)
    earlier = {server.name: _last_catalog(project, server) for server in servers}
    if dump:
        project.learn(servers[0], dumps.read_catalog(dump, Target.of(servers[0], setup)))
    else:
        probe(project, setup, servers)
    steps = None
    if workflows:
        from mcpbudget.jobs.workflow_locking import probe_steps

        steps = probe_steps(project, probe)
    knowledge = {}
    failures = []
    for section in (LockSection("", project, servers), *(steps or ())):
        for server in section.servers or ():
            if section.prefix and server.off:
                continue
            name = section.prefix + server.name
            known = section.project.knowledge(server)
            knowledge[name] = known
            if known.failure:
                failures.append(as_finding(name, known.failure, server.location))
    update = None
    if lock:
        update = update_lock(project, steps, was_damaged=was_damaged, only_check=only_check)
    changes = _changes(earlier, knowledge)
    for server in servers:
        known = knowledge[server.name]
        if known.catalog and known.fresh and not known.failure:
            project.cache.store_reported(project.folder, server, known.catalog)
    if update:
        changes = [change for change in changes if change not in update.changes]
    return Catalogued(
        project=project, knowledge=knowledge, changes=changes, failures=failures, lock=update
    )


def _last_catalog(project: Project, server: Server) -> Catalog | None:
    reported = None
    if not project.places.isolated:
        reported = project.cache.last_reported(project.folder, server)
    return reported or project.knowledge(server).catalog


def _changes(earlier: dict[str, Catalog | None], knowledge: dict[str, Knowledge]) -> list[str]:
    changes = []
    for name, known in knowledge.items():
        old = earlier.get(name)
        new = known.catalog
        # A catalog from `verify` has only the tools that passed the filters.
        if old and new and old.source != "verify":
            changes += changed_tools(name, old, new, tool_digests(old), tool_digests(new))
            # A catalog without a digest may come from a file, which says nothing of instructions.
            if old.instructions_digest and new.source == "probe":
                changes += changed_instructions(name, old, new)
    return changes


def as_finding(server: str, failure: Failure, location: Location | None = None) -> Finding:
    finding = failure_finding(server, failure, location)
    rule = UNKNOWN_TOOL_COUNT.id if failure.kind == "login" else PROBE_FAILED.id
    return finding._replace(severity="error", rule=rule)


def _servers_to_ask(setup: Setup, names: Sequence[str], *, only_project: bool) -> list[Server]:
    if names:
        return [_named_server(setup, name) for name in names]
    if only_project:
        return [server for server in setup.active if server.origin == "project"]
    return setup.active


def _named_server(setup: Setup, name: str) -> Server:
    """A sub-agent's own server starts only when it is invoked, and so is probed only by name."""
    servers = list(setup.servers)
    for agent in setup.agents:
        servers += agent.servers
    for server in servers:
        if server.name == name:
            return server
    return setup.server(name)
