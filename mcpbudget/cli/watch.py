import time
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.cli.options import AsProfile, Format, LimitOptions, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import NoConsentError, Prober
from mcpbudget.core.errors import UserError
from mcpbudget.jobs import checking
from mcpbudget.jobs.watching import wait_for_change
from mcpbudget.project import Project
from mcpbudget.report import json, summary, text
from mcpbudget.rules.finding import Result


def watch(
    path: Annotated[
        Path | None, Argument(metavar="[PATH]", help="A project folder or a settings file.")
    ] = None,
    *,
    probe: Annotated[
        bool, Option("--probe", help="Probe each server that is new or starts differently.")
    ] = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check again whenever a file that matters changes.

    \b
    Examples:
      mcpbudget watch
      mcpbudget watch --probe
      mcpbudget watch --format json
    """
    if str(path) == "-":
        raise BadParameter("stdin cannot be watched; name a file")
    project, previous, is_first = scope.project(path), None, True
    asked: set[Path] = set()
    while True:
        try:
            if probe and _probe_new(project, prober, asked):
                project.forget()  # so that the cache we wrote does not wake us
            result = checking.check_as(project, profile, limits)
            _report(result, summary.change(previous, result) if previous else None, format)
            previous = result
        except UserError as error:
            if is_first and isinstance(error, NoConsentError):
                raise
            _report_error(error, format)
        if is_first:
            tell("Watching for changes. Ctrl-C stops.")
        wait_for_change(project.files.record)
        project.forget()
        is_first = False


def _probe_new(project: Project, prober: Prober, asked: set[Path]) -> bool:
    setup = project.load()
    servers = [
        server
        for server in setup.active
        if not project.knowledge(server).catalog and project.cache.path(server) not in asked
    ]
    asked.update(map(project.cache.path, servers))
    prober(project, setup, servers)
    return bool(servers)


def _report(result: Result, change: str | None, format: str) -> None:
    if format == "json":
        show(json.dumps({**json.report(result), "change": change}, one_line=True))
    else:
        show((change and _heading(change)) or "", text.render(result, style()))


def _report_error(error: UserError, format: str) -> None:
    if format == "json":
        show(json.dumps({"ok": False, "error": json.error(error)}, one_line=True))
    else:
        show(_heading("cannot check"), text.error(error, style()))


def _heading(change: str) -> str:
    return "\n" + style().paint(style().wrap(f"[{time.strftime('%H:%M:%S')}] {change}"), "bold")
