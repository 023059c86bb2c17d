from typing import Annotated

from typer import Argument

from mcpbudget.cli.options import Format
from mcpbudget.cli.output import show, style
from mcpbudget.core.errors import UserError
from mcpbudget.core.words import did_you_mean
from mcpbudget.lint.findings import LINT_RULES
from mcpbudget.report import rules as report
from mcpbudget.rules import RULES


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
        show(report.as_json(chosen))
    elif rule_id:
        show(report.explained(known[rule_id], style()))
    else:
        show(report.as_table(chosen, style()))
