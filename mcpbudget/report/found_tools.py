"""What `tools` prints."""

from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.jobs.finding_tools import FoundTools
from mcpbudget.report import agents, json, risks, text
from mcpbudget.report import tools as table
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.risk import risk_of


def as_json(found: FoundTools) -> str:
    rows = []
    for tool in found.tools:
        calls = found.usage.calls[tool.gemini_name] if found.usage else None
        risk = risk_of(tool)
        row = json.tool(tool)
        row["calls"] = calls
        row["description"] = _description(tool)
        row["risk"] = risk.level
        row["risk_from"] = risk.source
        rows.append(row)
    return json.dumps({**json.report(found.result), "tools": rows})


def as_text(found: FoundTools, style: Style, *, verbose: bool) -> str:
    calls = found.usage.calls if found.usage else None
    if found.ranked is None:
        tables = table.by_server(found.by_server, calls, style, verbose=verbose)
    else:
        tables = table.ranked(found.ranked, calls, style, verbose=verbose)
    has_guesses = any(risk_of(tool).source == "guess" for tool in found.tools)
    return paragraphs(
        tables,
        style.wrap(risks.LEGEND) if has_guesses else "",
        _agents(found, style),
        text.findings(found.errors, style),
        _closing(found, style),
    )


def _description(tool: ToolOutcome) -> str | None:
    """None if it is not known, as for a tool from the lock."""
    if tool.offered is None or tool.offered.definition is None:
        return None
    return tool.offered.description


def _about_search(found: FoundTools, style: Style) -> str:
    lines = []
    if not found.tools:
        lines.append(f'No known tool matches "{found.search}"; try other words.')
    undescribed = []
    for server, tools in found.by_server:
        is_unknown = server.status == "unknown"
        if is_unknown or any(tool.loaded and _description(tool) is None for tool in tools):
            undescribed.append(server.name)
    if undescribed:
        lines.append(f"The descriptions of {listing(undescribed)} are not known; add --probe.")
    return wrapped(lines, style)


def _agents(found: FoundTools, style: Style) -> str:
    if found.pattern or found.search:
        return ""
    return agents.tool_lists(found.result.prediction.agents, style)


def _closing(found: FoundTools, style: Style) -> str:
    if found.ranked is not None:
        return _about_search(found, style)
    if not found.pattern:
        return text.verdict_line(found.result, style)
    if found.tools:
        return ""
    names = [tool.name for tool in found.result.prediction.tools]
    advice = ToolNames(names).advice(found.pattern, "try a shorter part")
    return style.wrap(f'No known tool matches "{found.pattern}"; {advice}')
