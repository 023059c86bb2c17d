"""Tools as `tools` and the picker show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcpbudget.core.source import display_place
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.gemini.problems import Reason
from mcpbudget.report.style import Style, cells, paragraphs
from mcpbudget.report.summary import server_cells
from mcpbudget.tools.risk import Risk, risk_of

Calls = Mapping[str, int] | None  # by sent name; None leaves the column out

_OTHER_COLUMNS_WIDTH = 44
_NARROWEST_NAME = 16
_INDENT = "      "
LEGEND = "A risk with ? is a guess from the tool's name and description."


def by_server(
    shown: Sequence[tuple[ServerOutcome, Sequence[ToolOutcome]]],
    calls: Calls,
    style: Style,
    *,
    verbose: bool,
) -> str:
    """A heading and a table for each server, with the largest of the sent tools first."""
    blocks = []
    for server, tools in shown:
        block = style.paint(style.wrap(_heading(server)), "bold")
        ordered = sorted(tools, key=lambda tool: (not tool.loaded, -tool.tokens))
        if ordered:
            labelled = {tool: tool.name for tool in ordered}
            block += "\n" + _tools(labelled, calls, style, verbose=verbose)
        blocks.append(block)
    return paragraphs(*blocks)


def ranked(tools: Sequence[ToolOutcome], calls: Calls, style: Style, *, verbose: bool) -> str:
    """One table for the tools of all servers, in the given order."""
    if not tools:
        return ""
    labelled = {tool: tool.label for tool in tools}
    return _tools(labelled, calls, style, verbose=verbose)


def _heading(server: ServerOutcome) -> str:
    name, origin, tools, tokens = server_cells(server)
    failure = server.knowledge.failure
    if server.configured.off:
        tools = f"off: {_reason_with_place(server.configured.off)}"
    heading = f"{name} ({origin}): {tools}"
    if failure and server.status in ("failed", "unknown"):
        heading += f": it {failure.cause}; {failure.fix}"
    elif server.status == "unknown":
        heading += "; `mcpbudget probe` asks for its tools"
    if tokens:
        heading += f", {tokens} tokens"
    return heading


def _tools(labelled: dict[ToolOutcome, str], calls: Calls, style: Style, *, verbose: bool) -> str:
    if verbose:
        return "\n".join(_in_full(tool, label, calls, style) for tool, label in labelled.items())
    whole = _table(labelled, calls, [_fate(tool) for tool in labelled], style._replace(width=None))
    rows = whole.split("\n")[1:]  # the heading may be coloured
    if not style.width or all(cells(row) <= style.width for row in rows):
        return whole
    return _narrow_table(labelled, calls, style)


def _narrow_table(labelled: dict[ToolOutcome, str], calls: Calls, style: Style) -> str:
    """Each tool keeps one line. The reasons, which many tools share, go below."""
    numbers: dict[str, int] = {}
    fates = []
    for tool in labelled:
        if tool.reason:
            number = numbers.setdefault(_fate(tool), len(numbers) + 1)
            fates.append(f"no [{number}]")
        elif tool.gemini_name == sent_name(tool.server, "") + tool.name:
            fates.append("yes")
        else:
            fates.append("renamed")
    lines = [_table(labelled, calls, fates, style, last_heading="SENT")]
    for fate, number in numbers.items():
        lines.append(style.wrap(fate, f"  [{number}] ", _INDENT))
    return "\n".join(lines)


def _table(
    labelled: dict[ToolOutcome, str],
    calls: Calls,
    fates: list[str],
    style: Style,
    last_heading: str = "SENT AS",
) -> str:
    number_headings = ["TOKENS"] if calls is None else ["TOKENS", "CALLS"]
    name_width = max((style.width or 0) - _OTHER_COLUMNS_WIDTH, _NARROWEST_NAME)
    if calls is None:
        name_width += len("CALLS  ")
    rows = [["  TOOL", "RISK", *number_headings, last_heading]]
    for (tool, label), fate in zip(labelled.items(), fates, strict=True):
        row = [f"  {style.cut(label, name_width)}", mark(risk_of(tool)), _tokens_cell(tool)]
        if calls is not None:
            row.append(f"{calls.get(tool.gemini_name, 0):,}")
        rows.append([*row, fate])
    return style.table(rows, right=range(2, 2 + len(number_headings)))


def _in_full(tool: ToolOutcome, label: str, calls: Calls, style: Style) -> str:
    facts = [mark(risk_of(tool)), f"{_tokens_cell(tool)} tokens"]
    if calls is not None:
        facts.append(f"calls: {calls.get(tool.gemini_name, 0):,}")
    facts.append(_fate(tool) if tool.reason else f"sent as {tool.gemini_name}")
    lines = [style.wrap(f"{label}: {', '.join(facts)}", "  ", _INDENT)]
    if tool.description.strip():
        lines.append(style.wrap(" ".join(tool.description.split()), "    ", "    "))
    lines += [
        style.wrap(_argument_line(argument), "    - ", _INDENT)
        for argument in listed_arguments(tool)
    ]
    return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class ListedArgument:
    name: str
    traits: str  # such as "string, required"; empty if there are none
    description: str  # on one line


def _argument_line(argument: ListedArgument) -> str:
    line = argument.name
    if argument.traits:
        line += f" ({argument.traits})"
    if argument.description:
        line += f": {argument.description}"
    return line


def _tokens_cell(tool: ToolOutcome) -> str:
    if not tool.offered:
        return "?"
    return f"~{tool.tokens:,}"


def _fate(tool: ToolOutcome) -> str:
    if tool.reason:
        return f"not sent: {_reason_with_place(tool.reason)}"
    return tool.gemini_name


def _reason_with_place(reason: Reason) -> str:
    if not reason.location:
        return reason.text
    return f"{reason.text} ({display_place(reason.location)})"


def listed_arguments(tool: ToolOutcome) -> list[ListedArgument]:
    schema = as_object(as_object(tool.definition).get("inputSchema"))
    required = set(strings(schema.get("required")))
    arguments = []
    for name, value in as_object(schema.get("properties")).items():
        argument = as_object(value)
        kind = argument.get("type")
        traits = [kind] if isinstance(kind, str) else strings(kind)
        if name in required:
            traits.append("required")
        text = argument.get("description")
        description = " ".join(text.split()) if isinstance(text, str) else ""
        arguments.append(
            ListedArgument(name=name, traits=", ".join(traits), description=description)
        )
    return arguments


def mark(risk: Risk) -> str:
    if risk.source == "guess":
        return f"{risk.level}?"
    return risk.level
