"""`probe`: gets the catalogs of servers, from the servers themselves or from a file."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.checks.locking import (
    LockSection,
    LockUpdate,
    is_lock_damaged,
    probe_steps,
    update_lock,
)
from mcpbudget.checks.project import check_settings
from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.options import Format, Scope, WriteConsent, complete_server
from mcpbudget.commands.prober import Prober
from mcpbudget.core.errors import Refusal
from mcpbudget.core.source import Location
from mcpbudget.core.words import count, listing
from mcpbudget.gates import require_writable
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.probe import dumps
from mcpbudget.probe.changes import changed_instructions, changed_tools, tool_digests
from mcpbudget.probe.lock import LOCK_NAME
from mcpbudget.probe.target import Target
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.report import json, text
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.rules.catalogs import PROBE_FAILED, UNKNOWN_TOOL_COUNT, failure_finding
from mcpbudget.rules.finding import Finding, Result

_WIDEST_NAME = 50


def probe(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[SERVER]...",
            help="By default, all that would start.",
            autocompletion=complete_server,
        ),
    ] = None,
    *,
    lock: Annotated[bool, Option("--lock", help=f"Also write {LOCK_NAME}.")] = False,
    check: Annotated[bool, Option("--check", help="With --lock, fail on drift instead.")] = False,
    workflows: Annotated[
        bool, Option("--workflows", help="With --lock, also the servers of workflows.")
    ] = False,
    source: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Take SERVER's tools/list from a file.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the tools for `lint`; - is stdout.")
    ] = None,
    format: Format = "text",
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Ask servers for their tools, and cache the answers. No tool is called.

    \b
    Examples:
      mcpbudget probe
      mcpbudget probe --lock
      mcpbudget probe tracker --from tools.json
      mcpbudget probe --output tools.json -- python server.py
    """
    names = names or []
    if check and not lock:
        raise BadParameter("--check needs --lock")
    if workflows and (names or not lock):
        raise BadParameter("--workflows needs --lock, and takes no SERVER")
    if output and lock:
        raise BadParameter("--output does not go with --lock")
    project = scope.project(writes=writes)
    if output:
        require_writable(project, output)
    if output and names and "--" in sys.argv:
        _dump_command(names, output, prober)
        return
    if (source or output) and len(names) != 1:
        raise BadParameter("--from and --output need exactly one SERVER")
    catalogued = _catalogue(
        project, names, prober, dump=source, lock=lock, only_check=check, workflows=workflows
    )
    if output:
        _dump(catalogued.knowledge[names[0]].catalog, catalogued.failures, output)
    elif format == "json":
        show(_as_json(catalogued, check_settings(catalogued.project, Limits())))
    else:
        show(_as_text(catalogued, style()))
    if not catalogued.ok:
        raise Exit(1)


def _dump_command(command: list[str], output: Path, prober: Prober) -> None:
    """The user typed this command, so it needs no consent."""
    target = Target.of_command(command)
    answer = prober.ask([target])[target.name]
    if isinstance(answer, Failure):
        _dump(None, [_as_finding(target.name, answer)], output)
    else:
        _dump(answer, [], output)


def _dump(catalog: Catalog | None, failures: list[Finding], output: Path) -> None:
    if failures or catalog is None:
        show(text.findings(failures, style()), to=sys.stderr)
        raise Exit(1)
    dumps.write_catalog(output, catalog)
    tell(
        count(len(catalog.tools), "tool") + (", from the first page only" if catalog.paged else "")
    )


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


def _catalogue(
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
    steps = probe_steps(project, probe) if workflows else None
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
                failures.append(_as_finding(name, known.failure, server.location))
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


def _as_finding(server: str, failure: Failure, location: Location | None = None) -> Finding:
    finding = failure_finding(server, failure, location)
    rule = UNKNOWN_TOOL_COUNT.id if failure.kind == "login" else PROBE_FAILED.id
    return finding._replace(severity="error", rule=rule)


def _servers_to_ask(setup: Setup, names: Sequence[str], *, only_project: bool) -> list[Server]:
    """A sub-agent's own server starts only when it is invoked, and so is probed only by name."""
    if not names:
        return [server for server in setup.active if server.origin == "project" or not only_project]
    of_agents = [server for agent in setup.agents for server in agent.servers]
    known = setup._replace(servers=(*setup.servers, *of_agents))
    return [known.server(name) for name in names]


def _last_catalog(project: Project, server: Server) -> Catalog | None:
    reported = (
        None if project.places.isolated else project.cache.last_reported(project.folder, server)
    )
    return reported or project.knowledge(server).catalog


def _as_text(catalogued: Catalogued, style: Style) -> str:
    heading = "Since the last probe, added (+), removed (-) or rewritten (~):"
    return paragraphs(
        _table(catalogued, style),
        wrapped([heading, *catalogued.changes] if catalogued.changes else [], style),
        text.findings(catalogued.failures, style),
        wrapped(_about_the_lock(catalogued), style),
    )


def _as_json(catalogued: Catalogued, result: Result) -> str:
    fields = json.report(result)
    fields["ok"] = catalogued.ok
    fields["findings"] = [json.finding(failure) for failure in catalogued.failures]
    fields["changes"] = catalogued.changes
    fields["lock"] = _about_the_lock(catalogued)
    return json.dumps(fields)


def _table(catalogued: Catalogued, style: Style) -> str:
    if not catalogued.knowledge:
        return "No server would start here; `mcpbudget check` says why."
    rows = [["SERVER", "OFFERS"]]
    for name, known in catalogued.knowledge.items():
        rows.append([style.cut(name, _WIDEST_NAME), _offer(known)])
    return style.table(rows)


def _offer(known: Knowledge) -> str:
    if known.failure and known.failure.kind == "lost":
        return "failed"
    if known.failure or not known.catalog:
        return "unknown"
    return count(len(known.catalog.tools), "tool")


def _about_the_lock(catalogued: Catalogued) -> list[str]:
    lock = catalogued.lock
    if lock is None:
        return []
    if not lock.changes:
        state = "is up to date"
    elif lock.only_checked:
        flags = "--lock --workflows" if lock.has_workflows else "--lock"
        state = f"is out of date; run `mcpbudget probe {flags}`"
    else:
        state = "is written"
    if lock.missing:
        state += f", but lacks {listing(lock.missing)}"
    lines = [*lock.changes, f"{LOCK_NAME} {state}."]
    if catalogued.failures:
        names = listing(str(failure.server) for failure in catalogued.failures)
        lines.append(f"Not compared with the lock: {names}.")
    return lines
