"""How a tool's risk is shown."""

from mcpbudget.risk import Risk

LEGEND = "A risk with ? is a guess from the tool's name and description."


def mark(risk: Risk) -> str:
    if risk.source == "guess":
        return f"{risk.level}?"
    return risk.level
