from typing import Annotated

from typer import Argument

from mcpbudget.cli.options import Format
from mcpbudget.cli.output import show, style
from mcpbudget.core.errors import UserError
from mcpbudget.core.words import did_you_mean
from mcpbudget.report import rules as report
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
        lists = "`mcpbudget rules` lists those of check, and docs/lint.md those of lint"
        raise UserError(f'unknown rule "{rule_id}"', did_you_mean(rule_id, RULES, lists))
    chosen = [RULES[rule_id]] if rule_id else list(RULES.values())
    if format == "json":
        show(report.as_json(chosen))
    elif rule_id:
        show(report.explained(RULES[rule_id], style()))
    else:
        show(report.as_table(chosen, style()))
