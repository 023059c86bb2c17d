"""What is known about the tools, apart from their definitions."""

from collections.abc import Mapping

from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.lint.similarity import similar_pairs
from mcpbudget.lint.subject import LintedTool
from mcpbudget.profiles.changes import ToolId
from mcpbudget.risk import Risk, risk_of


class Facts:
    def __init__(self, tools: Mapping[ToolId, ToolOutcome], usage: Usage | None) -> None:
        self._tools = tools
        self._usage = usage
        self._risks: dict[ToolId, Risk] = {}
        self._look_alikes = _look_alikes(tools)

    @property
    def has_history(self) -> bool:
        return self._usage is not None

    def risk(self, tool: ToolId) -> Risk:
        if tool not in self._risks:
            self._risks[tool] = risk_of(self._tools[tool])
        return self._risks[tool]

    def calls(self, tool: ToolId) -> int:
        if self._usage is None:
            return 0
        return self._usage.calls[self._tools[tool].gemini_name]

    def look_alikes(self, tool: ToolId) -> list[ToolId]:
        """The closest comes first."""
        return self._look_alikes.get(tool, [])


def _look_alikes(tools: Mapping[ToolId, ToolOutcome]) -> dict[ToolId, list[ToolId]]:
    ids = {}
    for tool, outcome in tools.items():
        if outcome.offered and outcome.offered.definition:
            ids[LintedTool.of(tool.server, outcome.offered.definition)] = tool
    look_alikes: dict[ToolId, list[ToolId]] = {}
    for pair in similar_pairs(list(ids)):
        look_alikes.setdefault(ids[pair.first], []).append(ids[pair.second])
        look_alikes.setdefault(ids[pair.second], []).append(ids[pair.first])
    return look_alikes
