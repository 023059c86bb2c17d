from fnmatch import fnmatchcase
from typing import Annotated

from typer import Argument, Exit

from mcpbudget.cli.options import AsProfile, Format, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import lines, show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.core.words import did_you_mean
from mcpbudget.jobs import checking
from mcpbudget.profiles.selection import is_glob
from mcpbudget.report import json, text
from mcpbudget.report import tools as table
from mcpbudget.rules.profiles import MISMATCH


def tools(
    pattern: Annotated[
        str, Argument(metavar="[PATTERN]", help="Part of a tool's or server's name, or a glob.")
    ] = "",
    *,
    probe: ProbeFirst = False,
    format: Format = "text",
    profile: AsProfile = None,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """List every tool, and why any is not sent.

    \b
    Examples:
      mcpbudget tools
      mcpbudget tools 'get_*'
      mcpbudget tools github --profile review
    """
    project = scope.project()
    result = checking.check_as(project, profile, limits, prober if probe else None)
    prediction, usage = result.prediction, project.usage()
    shown = []
    for server in prediction.heaviest_first():
        found = [it for it in server.tools if _matches(pattern, it.server, it.name, it.gemini_name)]
        # A server without a catalog may hold the tool that is being looked for.
        if found or _matches(pattern, server.name) or not server.knowledge.catalog:
            shown.append((server, found))
    broken = [it for it in result.findings if it.rule in ("invalid-settings", MISMATCH)]
    if format == "json":
        listed = [
            {**json.tool(it), "calls": usage and usage.calls[it.gemini_name]}
            for _, found in shown
            for it in found
        ]
        show(json.dumps({**json.report(result), "tools": listed}))
    else:
        missing = []
        if pattern and not any(found for _, found in shown):
            names = [tool.name for tool in prediction.tools]
            advice = did_you_mean(pattern, names, "try a shorter part")
            missing = [f'No known tool matches "{pattern}"; {advice}']
        show(
            table.render(shown, usage.calls if usage else None, style()),
            text.findings(broken, style()),
            lines(missing) if pattern else text.verdict_line(result, style()),
        )
    raise Exit(1 if broken else 0)


def _matches(pattern: str, *names: str) -> bool:
    glob = pattern if is_glob(pattern) else f"*{pattern}*"
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names)
