import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import Format, Scope
from mcpbudget.cli.output import lines, show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import Refusal
from mcpbudget.core.words import count, listing
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.target import Target
from mcpbudget.jobs import checking, locking
from mcpbudget.probe import dumps
from mcpbudget.probe.lock import LOCK_NAME
from mcpbudget.project import Project
from mcpbudget.report import json, text
from mcpbudget.rules.catalogs import failure_finding
from mcpbudget.rules.finding import Finding


def probe(
    names: Annotated[
        list[str] | None, Argument(metavar="[SERVER]...", help="By default, all that would start.")
    ] = None,
    *,
    lock: Annotated[bool, Option("--lock", help=f"Also write {LOCK_NAME}.")] = False,
    check: Annotated[bool, Option("--check", help="With --lock, fail on drift instead.")] = False,
    source: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Take SERVER's tools/list from a file.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the tools for `lint`; - is stdout.")
    ] = None,
    format: Format = "text",
    prober: Prober,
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
    if output and lock:
        raise BadParameter("--output does not go with --lock")
    if output and names and "--" in sys.argv:
        _dump_command(names, output, prober)
        return
    if (source or output) and len(names) != 1:
        raise BadParameter("--from and --output need exactly one SERVER")
    project = scope.project()
    was_damaged = lock and not check and locking.forget_damaged_lock(project)
    setup = project.load()
    setup.require_start()
    servers = [setup.server(name) for name in names] or [
        it for it in setup.active if it.origin == "project" or not check
    ]
    for server in servers:
        if server.off and not (source and server.connection):
            message = f"{server.name} is off ({server.off.text}), so it is not started"
            raise Refusal(message, "switch it on first", server.off.location)
    if source:
        project.learn(servers[0], dumps.read_catalog(source, Target.of(servers[0], setup)))
    else:
        prober(project, setup, servers)
    failures = [
        _finding(server.name, failure, server)
        for server in servers
        if (failure := project.knowledge(server).failure)
    ]
    if output:
        if not failures and (catalog := project.knowledge(servers[0]).catalog):
            dumps.write_catalog(output, catalog)
            tell(f"{servers[0].name}: {count(len(catalog.tools), 'tool')}")
        show(text.findings(failures, style()), to=sys.stderr)
        raise Exit(1 if failures else 0)
    said, is_locked = _lock(project, was_damaged, only_check=check) if lock else ([], True)
    if lock and failures:
        said.append(f"Not compared with the lock: {listing(str(it.server) for it in failures)}.")
    ok = is_locked and not failures
    if format == "json":
        report = json.report(checking.check(project, checking.Limits()))
        findings = [json.finding(it) for it in failures]
        show(json.dumps({**report, "ok": ok, "findings": findings, "lock": said}))
    else:
        show(_table(project, servers), text.findings(failures, style()), lines(said))
    raise Exit(0 if ok else 1)


def _table(project: Project, servers: list[Server]) -> str:
    rows = [["SERVER", "OFFERS"]]
    for server in servers:
        known = project.knowledge(server)
        offers = "failed" if known.failure and known.failure.kind == "lost" else "unknown"
        if known.catalog and not known.failure:
            offers = count(len(known.catalog.tools), "tool")
        rows.append([style().cut(server.name, 50), offers])
    return (
        style().table(rows)
        if servers
        else "No server would start here; `mcpbudget check` says why."
    )


def _finding(name: str, failure: Failure, server: Server | None = None) -> Finding:
    finding = failure_finding(name, failure, server.location if server else None)
    rule = "unknown-tool-count" if failure.kind == "login" else "probe-failed"
    return replace(finding, severity="error", rule=rule)


def _lock(project: Project, was_damaged: bool, *, only_check: bool) -> tuple[list[str], bool]:
    relock = locking.relock(project, project.load(), was_damaged=was_damaged)
    if only_check:
        state = (
            "is out of date; run `mcpbudget probe --lock`" if relock.changes else "is up to date"
        )
    else:
        relock.write(project)
        state = "is written" if relock.changes else "is up to date"
    lacking = f", but lacks {listing(relock.missing)}" if relock.missing else ""
    is_locked = not relock.missing and not (only_check and relock.changes)
    return [*relock.changes, f"{LOCK_NAME} {state}{lacking}."], is_locked


def _dump_command(command: list[str], output: Path, prober: Prober) -> None:
    """The user typed this command, so it needs no consent."""
    target = Target.of_command(command)
    answer = prober.ask([target])[target.name]
    if isinstance(answer, Failure):
        show(text.findings([_finding(target.name, answer)], style()), to=sys.stderr)
        raise Exit(1)
    dumps.write_catalog(output, answer)
    tell(count(len(answer.tools), "tool") + ", from the first page only" * answer.paged)
