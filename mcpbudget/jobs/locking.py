"""`probe --lock`: what the lock should hold now."""

from dataclasses import dataclass

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.storage import write_atomically
from mcpbudget.gemini.setup import Setup
from mcpbudget.probe.lock import Locked, differences, launch_hash, render_lock
from mcpbudget.project import Project


@dataclass(frozen=True)
class Relock:
    changes: list[str]
    missing: list[str]  # servers that start, and whose tools are not known
    data: bytes

    def write(self, project: Project) -> None:
        if self.changes or not project.lock_path.exists():
            write_atomically(project.lock_path, self.data)


def forget_damaged_lock(project: Project) -> bool:
    """The lock is about to be written again, so a merge conflict in it must not stop us."""
    try:
        _ = project.lock
    except NewerFormatError:
        raise
    except UserError:
        project.lock = {}
        return True
    return False


def relock(project: Project, setup: Setup, *, was_damaged: bool) -> Relock:
    """A server that was not asked, or did not answer, keeps its entry if that still fits."""
    entries, missing = {}, []
    for server in setup.servers:
        if server.origin != "project" or not server.connection:
            continue
        known, old = project.knowledge(server), project.lock.get(server.name)
        catalog = known.catalog if known.catalog and known.catalog.source != "verify" else None
        fits = old and old.launch == launch_hash(server)
        if catalog and not (
            fits and (known.failure or not known.fresh) and catalog.source != "file"
        ):
            entries[server.name] = Locked.of(server, catalog)
        elif old and fits:
            entries[server.name] = old
        elif not server.off:
            missing.append(server.name)
    changes = ["~ the lock was damaged"] * was_damaged + list(differences(project.lock, entries))
    return Relock(changes, missing, render_lock(entries))
