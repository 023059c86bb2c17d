"""`rules`: lists the rules, or explains one."""

from textwrap import indent
from typing import Annotated

from typer import Argument

from mcpbudget.commands.console import show, style
from mcpbudget.commands.options import Format
from mcpbudget.core.errors import UserError
from mcpbudget.core.words import did_you_mean
from mcpbudget.lint.findings import LINT_RULES
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs
from mcpbudget.rules import RULES
from mcpbudget.rules.finding import Rule


def rules(
    rule_id: Annotated[
        str | None,
        Argument(
            metavar="[ID]", help="Explain this one.", autocompletion=lambda: [*RULES, *LINT_RULES]
        ),
    ] = None,
    *,
    format: Format = "text",
) -> None:
    """List the rules of check, or explain one of check or lint.

    \b
    Examples:
      mcpbudget rules
      mcpbudget rules name-collision
    """
    known = RULES | LINT_RULES
    if rule_id and rule_id not in known:
        fix = did_you_mean(rule_id, known, "`mcpbudget rules` lists those of check")
        raise UserError(f'unknown rule "{rule_id}"', fix)
    chosen = [known[rule_id]] if rule_id else list(RULES.values())
    if format == "json":
        keys = ("id", "severity", "summary", "explanation")
        show(json.dumps({"rules": [{key: getattr(rule, key) for key in keys} for rule in chosen]}))
    elif rule_id:
        show(_explained(known[rule_id], style()))
    else:
        rows = [[rule.id, rule.severity, rule.summary] for rule in chosen]
        show(style().table([["RULE", "DEFAULT", "WHEN"], *rows]))


def _explained(rule: Rule, style: Style) -> str:
    blocks = [
        style.wrap(f"{rule.id} ({rule.severity}): {rule.summary}"),
        style.wrap(rule.explanation, indent=""),
    ]
    for label, example in (("Before", rule.before), ("After", rule.after)):
        if example:
            blocks.append(f"{label}:\n{indent(example, '  ')}")
    return paragraphs(*blocks)
