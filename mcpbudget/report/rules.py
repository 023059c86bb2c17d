"""What `rules` prints."""

from textwrap import indent

from mcpbudget.report import json
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Rule


def as_json(rules: list[Rule]) -> str:
    rows = []
    for rule in rules:
        row = {
            "id": rule.id,
            "severity": rule.severity,
            "summary": rule.summary,
            "explanation": rule.explanation,
        }
        rows.append(row)
    return json.dumps({"rules": rows})


def as_table(rules: list[Rule], style: Style) -> str:
    rows = [[rule.id, rule.severity, rule.summary] for rule in rules]
    return style.table([["RULE", "DEFAULT", "WHEN"], *rows])


def explained(rule: Rule, style: Style) -> str:
    blocks = [
        style.wrap(f"{rule.id} ({rule.severity}): {rule.summary}"),
        style.wrap(rule.explanation, indent=""),
    ]
    for label, example in (("Before", rule.before), ("After", rule.after)):
        if example:
            blocks.append(f"{label}:\n{indent(example, '  ')}")
    return paragraphs(*blocks)
