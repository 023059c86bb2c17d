"""`bisect`: the tool that makes requests fail."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from json import dumps
from typing import Annotated, Any

from typer import BadParameter, Exit, Option

from mcpbudget.commands.console import require_consent_to_send, show, style, tell
from mcpbudget.commands.options import AsProfile, Format, GeminiModel, Scope
from mcpbudget.commands.prober import Prober, StepTimeout, TrustFlag
from mcpbudget.core.source import display_path
from mcpbudget.core.values import as_object, grouped, strings
from mcpbudget.core.words import about, count
from mcpbudget.diagnose.bisect import Bisected, Menu, Rejection, expected_menus
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.current import active
from mcpbudget.real.installed import find_gemini
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs, wrapped

_EXIT_STATUSES = {"no_failure": 0, "stopped": 2}  # any other verdict gives 1
_ADVICE_BY_STATUS = {
    400: "Check your API key, your model and the built-in tools.",
    401: "Check your login or your API key.",
    403: "Check that your login or your API key may use this model.",
    404: "Check the name of the model; --model tries another.",
    429: "A quota is used up; wait, or try another model with --model.",
}


def bisect(
    *,
    yes: Annotated[bool, Option("--yes", help="Send the requests without asking.")] = False,
    model: GeminiModel = None,
    profile: AsProfile = None,
    max_menus: Annotated[int, Option(min=1, metavar="N", help="The most menus to send.")] = 50,
    format: Format = "text",
    trust: TrustFlag = False,
    timeout: StepTimeout = 120,
    scope: Scope,
) -> None:
    """Find the tool that makes requests fail with a 400.

    It starts your gemini, with your login, with smaller and smaller menus of tools. That
    spends quota, so it asks first. No tool and no hook runs, and no settings change.

    \b
    Examples:
      mcpbudget bisect
      mcpbudget bisect --model gemini-2.5-pro --yes
    """
    from mcpbudget.diagnose.bisect import bisect, failing_session
    from mcpbudget.real.menus import require_control

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so bisect cannot be --isolated")
    project = scope.project_with_model(model)
    gemini = find_gemini(project.env)
    setup = project.setup
    setup.require_start()
    setup.require_trust()
    require_control(setup)
    Prober(trust=trust, timeout=timeout).ask_consent(project, setup, setup.active, gemini)
    agreed_prober = Prober(trust=True, timeout=timeout)
    prediction = failing_session(project, profile, agreed_prober)

    tell(*_announcement(prediction, max_menus))
    if not yes:
        require_consent_to_send("Send them?")
    bisected = bisect(
        prediction,
        gemini,
        lambda menu, rejection: tell(_progress(menu, rejection)),
        seconds=timeout,
        most_menus=max_menus,
    )
    found = active(project)
    bisected = replace(bisected, profile=profile or (found.name if found else None))
    if format == "json":
        show(_as_json(bisected))
    else:
        show(_as_text(bisected, style()))
    raise Exit(_EXIT_STATUSES.get(bisected.diagnosis.verdict, 1))


@dataclass(frozen=True, kw_only=True)
class _Exclusion:
    """The line that keeps a server's bad tools out, and where it goes."""

    server: str
    tools: list[str]
    file: str
    line: str


def _announcement(prediction: Prediction, most_menus: int) -> list[str]:
    tools = len(prediction.loaded)
    expected = min(expected_menus(tools), most_menus)
    return [
        f"This sends about {count(expected, 'request')} with your own Gemini CLI and login, and at "
        f"most {most_menus}. The largest holds {count(tools, 'MCP tool')} "
        f"({about(prediction.tokens)} tokens).",
        "If Gemini CLI picks the model, it makes one more small request for each.",
        "No tool and no hook runs, and no settings change.",
    ]


def _progress(menu: Menu, rejection: Rejection | None) -> str:
    outcome = "accepted"
    if rejection:
        outcome = f"failed ({rejection.status or 'no status'})"
    return f"With {count(len(menu), 'MCP tool')}: {outcome}"


def _as_json(bisected: Bisected) -> str:
    found = bisected.diagnosis
    fields = {
        "ok": found.verdict == "no_failure",
        "verdict": found.verdict,
        "gemini_cli": bisected.release,
        "tools": len(bisected.tools),
        "builtins": bisected.builtins,
        "menus": found.menus,
        "error": _error_fields(found.error),
        "stopped_by": _error_fields(found.stopped_by),
        "bad_tools": _labels(bisected, found.bad_tools),
        "groups": [_labels(bisected, group) for group in found.groups],
        "limit": found.limit,
        "exclude": [vars(exclusion) for exclusion in _exclusions(bisected)],
        "bug_report": "\n".join(_bug_report(bisected)),
    }
    return json.dumps(fields)


def _as_text(bisected: Bisected, style: Style) -> str:
    blocks = [wrapped(_findings(bisected) + _advice(bisected), style)]
    drops = [
        f"--drop {shlex.quote(label)}" for label in _labels(bisected, bisected.diagnosis.to_exclude)
    ]
    if bisected.profile and drops:
        blocks.append(style.text(f"Run: mcpbudget edit {bisected.profile} {' '.join(drops)}"))
    for exclusion in () if bisected.profile else _exclusions(bisected):
        place = f'Set this for "{exclusion.server}" under {keys.SERVERS} in {exclusion.file}:'
        blocks.append(f"{style.wrap(place)}\n  {style.text(exclusion.line)}")
    bug_report = [f"  {style.text(line)}" for line in _bug_report(bisected)]
    if bug_report:
        blocks.append("\n".join(["For a bug report:", *bug_report]))
    return paragraphs(*blocks)


def _findings(bisected: Bisected) -> list[str]:
    found = bisected.diagnosis
    if found.verdict == "no_failure":
        return [f"The request with {count(len(bisected.tools), 'MCP tool')} was accepted."]
    if found.verdict == "not_tools" and found.error:
        if found.error.status == 400:
            return ["The request fails without any MCP tool too."]
        return ["The request failed, but not with the 400 that a tool would cause."]

    lines = [
        f"{label} is rejected even when it is the only MCP tool."
        for label in _labels(bisected, found.bad_tools)
    ]
    lines += [
        f"{' and '.join(_labels(bisected, group))} are rejected only together."
        for group in found.groups
    ]
    if found.limit is not None:
        total = found.limit + bisected.builtins
        lines.append(
            f"The number of tools is the cause: {found.limit} MCP tools are accepted ({total} "
            "with the built-in ones), and one more is rejected."
        )
    elif found.stopped_by:
        lines.append(f"The search stopped before its end: {_described(found.stopped_by)}")
    else:
        remaining = len(bisected.tools) - len(found.to_exclude)
        lines.append(f"The request with the other {count(remaining, 'MCP tool')} was accepted.")
    return lines


def _advice(bisected: Bisected) -> list[str]:
    found = bisected.diagnosis
    if found.limit is not None:
        room = found.limit - bisected.unsent_builtins
        return [f"Keep at most {room} for your session: `mcpbudget suggest` drafts a profile."]
    if found.verdict == "no_failure":
        return [
            "If your session still fails, give its model with --model, or start a new chat. "
            "`mcpbudget check` tells whether it is just over the limit on the number of tools."
        ]
    error = found.error if found.verdict == "not_tools" else found.stopped_by
    if error and error.status in _ADVICE_BY_STATUS:
        return [_ADVICE_BY_STATUS[error.status]]
    return []


def _bug_report(bisected: Bisected) -> list[str]:
    found = bisected.diagnosis
    if found.error is None:
        return []
    servers = {tool.server for tool in bisected.tools.values()}
    lines = [
        f"Gemini CLI {bisected.release}, with {count(len(bisected.tools), 'MCP tool')} from "
        f"{count(len(servers), 'server')} and {count(bisected.builtins, 'built-in tool')}.",
        f"Error: {_described(found.error)}",
        *_findings(bisected),
    ]
    for name in found.bad_tools:
        tool = bisected.tools[name]
        if tool.risks:
            lines.append(f"The schema of {tool.name} has {'; '.join(tool.risks)}.")
    lines.append(f"Found by mcpbudget bisect with {count(found.menus, 'request')}.")
    return lines


def _exclusions(bisected: Bisected) -> list[_Exclusion]:
    tools = [bisected.tools[name] for name in bisected.diagnosis.to_exclude]
    names_by_server = grouped((tool.server, tool.name) for tool in tools)

    setup = bisected.prediction.setup
    exclusions = []
    for server, names in names_by_server.items():
        entry = setup.server(server).entries[0]
        # An entry in the settings that holds only filters narrows an extension's server.
        path = setup.places.user_settings
        written = []
        if entry.layer.origin != "extension":
            path = entry.locate().path
            written = strings(as_object(entry.written).get(keys.EXCLUDE_TOOLS))
        line = f'"{keys.EXCLUDE_TOOLS}": {dumps(written + names)}'
        exclusions.append(
            _Exclusion(server=server, tools=names, file=display_path(path), line=line)
        )
    return exclusions


def _labels(bisected: Bisected, names: Iterable[str]) -> list[str]:
    return [bisected.tools[name].label for name in names]


def _described(error: Rejection) -> str:
    if error.status is None:
        return error.message
    return f"HTTP {error.status}: {error.message}"


def _error_fields(error: Rejection | None) -> dict[str, Any] | None:
    return {"status": error.status, "message": error.message} if error else None
