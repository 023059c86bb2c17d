"""What `tools` prints."""

from mcpbudget.core.tool_names import ToolNames
from mcpbudget.jobs.finding_tools import FoundTools
from mcpbudget.report import agents, json, text
from mcpbudget.report import tools as table
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style


def as_json(found: FoundTools) -> str:
    rows = []
    for tool in found.tools:
        calls = found.usage.calls[tool.gemini_name] if found.usage else None
        rows.append({**json.tool(tool), "calls": calls})
    return json.dumps({**json.report(found.result), "tools": rows})


def as_text(found: FoundTools, style: Style) -> str:
    calls = found.usage.calls if found.usage else None
    return paragraphs(
        table.render(found.by_server, calls, style),
        _agents(found, style),
        text.findings(found.errors, style),
        _closing(found, style),
    )


def _agents(found: FoundTools, style: Style) -> str:
    if found.pattern:
        return ""
    return agents.tool_lists(found.result.prediction.agents, style)


def _closing(found: FoundTools, style: Style) -> str:
    if not found.pattern:
        return text.verdict_line(found.result, style)
    if found.tools:
        return ""
    names = [tool.name for tool in found.result.prediction.tools]
    advice = ToolNames(names).advice(found.pattern, "try a shorter part")
    return style.wrap(f'No known tool matches "{found.pattern}"; {advice}')
