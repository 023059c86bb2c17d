"""`watch`: reports again after each change."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from mcpbudget.checks import watching
from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.options import AsProfile, Format, LimitOptions, Scope
from mcpbudget.commands.prober import Prober
from mcpbudget.core.errors import UserError
from mcpbudget.report import json, summary, text
from mcpbudget.report.style import Style, paragraphs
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
    outcomes = watching.checks(scope.project(path), profile, limits, prober.when(probe))
    previous = None
    for number, outcome in enumerate(outcomes):
        if format == "json":
            show(_as_json(outcome, previous))
        else:
            show(_as_text(outcome, previous, style()))
        if isinstance(outcome, Result):
            previous = outcome
        if number == 0:
            tell("Watching for changes. Ctrl-C stops.")


def _as_json(outcome: Result | UserError, previous: Result | None) -> str:
    if isinstance(outcome, UserError):
        return json.dumps({"ok": False, "error": json.error(outcome)}, one_line=True)
    change = summary.change(previous, outcome) if previous else None
    return json.dumps({**json.report(outcome), "change": change}, one_line=True)


def _as_text(outcome: Result | UserError, previous: Result | None, style: Style) -> str:
    if isinstance(outcome, UserError):
        return paragraphs(_heading("cannot check", style), text.error(outcome, style))
    report = text.render(outcome, style)
    if previous is None:
        return report
    return paragraphs(_heading(summary.change(previous, outcome), style), report)


def _heading(change: str, style: Style) -> str:
    line = style.wrap(f"[{time.strftime('%H:%M:%S')}] {change}")
    return "\n" + style.paint(line, "bold")
