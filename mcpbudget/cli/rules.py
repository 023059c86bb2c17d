from textwrap import indent
from typing import Annotated

from typer import Argument

from mcpbudget.cli.options import Format
from mcpbudget.cli.output import lines, show, style
from mcpbudget.core.errors import UserError
from mcpbudget.core.words import did_you_mean
from mcpbudget.report import json
from mcpbudget.rules import RULES


def rules(
    rule_id: Annotated[
        str | None,
        Argument(metavar="[ID]", help="Explain this one.", autocompletion=lambda: list(RULES)),
    ] = None,
    *,
    format: Format = "text",
) -> None:
    """List the rules, or explain one.

    \b
    Examples:
      mcpbudget rules
      mcpbudget rules name-collision
    """
    if rule_id and rule_id not in RULES:
        fix = did_you_mean(
            rule_id, RULES, "`mcpbudget rules` lists those of check, and docs/lint.md those of lint"
        )
        raise UserError(f'unknown rule "{rule_id}"', fix)
    chosen = [RULES[rule_id]] if rule_id else list(RULES.values())
    if format == "json":
        keys = ("id", "severity", "summary", "explanation")
        show(json.dumps({"rules": [{key: getattr(it, key) for key in keys} for it in chosen]}))
    elif rule_id:
        rule = RULES[rule_id]
        examples = {"Before": rule.before, "After": rule.after}
        show(
            lines([f"{rule.id} ({rule.severity}): {rule.summary}"]),
            style().wrap(rule.explanation, indent=""),
            *(f"{label}:\n{indent(it, '  ')}" for label, it in examples.items() if it),
        )
    else:
        rows = [[rule.id, rule.severity, rule.summary] for rule in chosen]
        show(style().table([["RULE", "DEFAULT", "WHEN"], *rows]))
