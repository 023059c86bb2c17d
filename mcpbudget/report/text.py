"""The report that `check` prints for a person."""

from collections.abc import Iterable, Sequence

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import display_path, display_place
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.report.quoting import excerpt
from mcpbudget.report.style import Style
from mcpbudget.report.summary import server_cells, verdict
from mcpbudget.rules.finding import Finding, Result

_PLACES_SHOWN = 6


def render(result: Result, style: Style, profiles: Sequence[Result] = ()) -> str:
    blocks = [servers(result.prediction, style), findings(result.findings, style)]
    blocks += (findings(it.findings, style) for it in profiles)
    verdicts = "\n".join(verdict_line(it, style) for it in (result, *profiles))
    return "\n\n".join(filter(None, [*blocks, verdicts]))


def servers(prediction: Prediction, style: Style) -> str:
    ordered = prediction.heaviest_first()
    rows = [["SERVER", "FROM", "TOOLS", "TOKENS", ""]]
    for server in ordered:
        name, origin, tools, tokens = server_cells(server)
        row = [style.cut(name, 26), origin, tools]
        bar = style.bar(server.tokens / ordered[0].tokens) if server.tokens else ""
        rows.append([*row, tokens, bar] if tokens else row)
    if ordered:
        return style.table(rows, right=[3])
    if not prediction.setup.starts:
        return ""
    path = display_path(prediction.setup.places.project_settings)
    lack = "" if prediction.setup.settings.layer("project") else f", and there is no {path}"
    return style.wrap(f"No MCP server is configured{lack}.")


def findings(found: Iterable[Finding], style: Style) -> str:
    """Findings that differ only in their server share one block."""
    groups: dict[object, list[Finding]] = {}
    for it in found:
        key = (it.rule, it.plural, it.fix, it.severity) if it.plural and it.server else id(it)
        groups.setdefault(key, []).append(it)
    return "\n\n".join(_block(group, style) for group in groups.values())


def verdict_line(result: Result, style: Style) -> str:
    lines = style.wrap(verdict(result), indent="").split("\n")
    return "\n".join(style.paint(line, "ok" if result.ok else "bold") for line in lines)


def error(failure: UserError, style: Style) -> str:
    message, fix = hide_tokens(failure.message), hide_tokens(failure.fix)
    return _block([Finding(message, fix, failure.location, severity="error")], style)


def _block(group: list[Finding], style: Style) -> str:
    first, severity = group[0], group[0].severity or "note"
    message = f"{listing(str(it.server) for it in group)} {first.plural}"
    lead = f"{severity}[{first.rule}]: " if first.rule else f"{severity}: "
    lines = [style.wrap(message if group[1:] else first.message, lead, colour=severity)]
    places = [it.location for it in group if it.location]
    for place in places[: 1 if severity == "note" else _PLACES_SHOWN] if group[1:] else places:
        if severity != "note" or not group[1:]:
            lines.append(f"  {style.paint('-->', 'dim')} {style.text(display_place(place))}")
    if first.location and not group[1:] and severity != "note":
        lines += excerpt(first.location, style, severity)
    lines += (style.wrap(detail, "  ", "    ") for detail in first.details)
    fix = first.fix
    if autofix := next((it.autofix for it in group if it.autofix), None):
        fix += " [--fix]" if autofix.safe else " [--unsafe-fixes]"
    return "\n".join([*lines, style.wrap(fix, "  fix: ", "       ", colour="bold")])
