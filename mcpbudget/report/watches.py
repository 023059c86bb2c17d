"""What `watch` prints after each change."""

import time

from mcpbudget.core.errors import UserError
from mcpbudget.report import json, summary, text
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result


def as_json(outcome: Result | UserError, previous: Result | None) -> str:
    if isinstance(outcome, UserError):
        return json.dumps({"ok": False, "error": json.error(outcome)}, one_line=True)
    change = summary.change(previous, outcome) if previous else None
    return json.dumps({**json.report(outcome), "change": change}, one_line=True)


def as_text(outcome: Result | UserError, previous: Result | None, style: Style) -> str:
    if isinstance(outcome, UserError):
        return paragraphs(_heading("cannot check", style), text.error(outcome, style))
    report = text.render(outcome, style)
    if previous is None:
        return report
    return paragraphs(_heading(summary.change(previous, outcome), style), report)


def _heading(change: str, style: Style) -> str:
    line = style.wrap(f"[{time.strftime('%H:%M:%S')}] {change}")
    return "\n" + style.paint(line, "bold")
