"""The phrases that several formats share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcpbudget.core.source import Source
from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.rules.budget import BUDGET_RULES
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import OUTRANKED_APPROVAL

_RULES_NAMED = 3


def server_cells(server: ServerOutcome) -> tuple[str, str, str, str]:
    """A server's row in a table: its name, origin, tools and tokens."""
    tokens = about(server.tokens) if server.tokens else ""
    return server.name, server.configured.origin, _tools_cell(server), tokens


def instructions_cell(server: ServerOutcome) -> str:
    if not server.instruction_tokens:
        return ""
    return about(server.instruction_tokens)


def _tools_cell(server: ServerOutcome) -> str:
    if server.configured.off:
        return f"off: {server.configured.off.text}"
    if server.status in ("failed", "unknown"):
        return server.status
    if server.status == "bounded":
        return f"at most {len(server.loaded)}"
    if not server.knowledge.catalog:
        return "0"
    return f"{len(server.loaded)} of {len(server.tools)}"


def amount(prediction: Prediction, budget: int | None = None, absent: int = 0) -> str:
    """How much is sent, such as `at least 27 tools (budget 40), ~21,100 tokens`.

    `absent` tools are known only by their names in a profile.
    """
    unknown = prediction.having("unknown")
    bounded = bool(absent or prediction.having("bounded"))
    if unknown and not prediction.loaded and budget is None:
        return "an unknown number of tools"

    tools = count(len(prediction.loaded) + absent, "tool")
    if budget is not None:
        tools += f" (budget {budget:,})"
    if bounded and unknown:
        tools = f"up to {tools}, and more from {count(len(unknown), 'unknown server')}"
    elif bounded:
        tools = f"at most {tools}"
    elif unknown:
        tools = f"at least {tools}"

    if not prediction.tokens:
        return tools
    if bounded:
        return f"{tools}, at least {about(prediction.tokens)} tokens"
    return f"{tools}, {about(prediction.tokens)} tokens"


def verdict(result: Result) -> str:
    """The closing line of a report: what is sent, and how many problems were found."""
    sentence = _what_is_sent(result)
    if result.partial:
        sentence += ", and the tools of its extensions"
    unchecked = [name for name, tools in result.absent.items() if tools is None]
    if unchecked:
        sentence += f"; not checked: {listing(unchecked)}"
    if result.step:
        sentence = f"In {result.step}: {sentence}"
    if result.profile:
        sentence = f"Profile {result.profile}: {sentence}"
    return f"{sentence[0].upper()}{sentence[1:]}. {tally(result.findings)}"


def _what_is_sent(result: Result) -> str:
    prediction = result.prediction
    if not prediction.setup.starts:
        return "nothing is counted until this is fixed"
    absent = sum(tools or 0 for tools in result.absent.values())
    sent = amount(prediction, result.budget.tools, absent)
    sent += f", plus {len(prediction.builtins)} built-in"
    if prediction.setup.discovers_tools:
        sent += " and an unknown number from tools.discoveryCommand"
    if prediction.instruction_tokens:
        sent += f"; servers' instructions add {about(prediction.instruction_tokens)} tokens"
    hidden = [tool for tool in prediction.tools if tool.reason and tool.reason.code == "mode"]
    if not hidden:
        return sent
    if prediction.setup.launch.headless:
        return f"{sent}; a headless run hides {len(hidden):,} more"
    return f"{sent}; plan mode hides {len(hidden):,} more"


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that differ only in their server share a group, which people see as one."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        key: object = index
        if finding.plural and finding.server:
            cause = (finding.rule, finding.plural, finding.fix, finding.details, finding.severity)
            key = (cause, _step_of(finding))
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def _step_of(finding: Finding) -> Source | None:
    """The settings of a workflow's step, if the finding is in those. Each step is fixed apart."""
    place = finding.location
    if place is None or place.in_file is place:
        return None
    return place.source


def as_one(group: list[Finding]) -> Finding:
    """The first finding of a group, with a message that is about all the group's servers."""
    first = group[0]
    servers = dict.fromkeys(str(finding.server) for finding in group)
    if len(servers) == 1:
        return first
    return first._replace(message=f"{listing(servers)} {first.plural}", server=None)


def new_findings(parts: Iterable[Result]) -> Iterator[tuple[Result, list[Finding]]]:
    """Each result with its findings, less those that an earlier one has. Steps share files."""
    reported: set[tuple[str, str, str]] = set()
    for part in parts:
        fresh = [finding for finding in part.findings if _identity(finding) not in reported]
        reported.update(_identity(finding) for finding in fresh)
        yield part, fresh


def all_findings(result: Result, profiles: Iterable[Result] = ()) -> list[Finding]:
    """The findings of a result, of its steps and of the profiles that were checked with it."""
    own = [finding for _, fresh in new_findings(result.parts) for finding in fresh]
    return own + [finding for profile in profiles for finding in profile.findings]


def _identity(finding: Finding) -> tuple[str, str, str]:
    place = ""
    if finding.location:
        place = f"{finding.location.path}:{finding.location.line}:{finding.location.column}"
    return finding.rule, finding.message, place


def tally(findings: Iterable[Finding]) -> str:
    """A sentence such as `1 error, 2 warnings.` A cause counts once, and notes do not count."""
    by_severity = Counter(group[0].severity for group in by_cause(findings))
    parts = [
        count(by_severity[severity], severity)
        for severity in ("error", "warning")
        if by_severity[severity]
    ]
    if not parts:
        return "No problems."
    return ", ".join(parts) + "."


def carried(prediction: Prediction, most: int) -> list[str]:
    """A line for each server that sends tools, which names up to `most` of them."""
    lines = []
    for server in prediction.servers:
        names = [tool.name for tool in server.loaded]
        if server.status == "unknown":
            lines.append(f"{server.name}: an unknown number of tools")
        elif server.status == "bounded" and names:
            lines.append(f"{server.name}: at most {listing(names, most)}")
        elif names:
            lines.append(f"{server.name}: {listing(names, most)}")
    return lines


def folder_name(folder: Path) -> str:
    """A folder as a sentence names it. `display_path` would give a dot for the current one."""
    home = Path.home()
    if folder == home:
        return "your home folder"
    if folder.is_relative_to(home):
        return f"~/{folder.relative_to(home).as_posix()}"
    return str(folder)


def change(before: Result, after: Result) -> str:
    """What differs between two checks, such as `+12 tools, now over budget`."""
    if not after.prediction.setup.starts:
        return "the settings are not valid"
    if before.prediction.setup.starts:
        parts = [_change_in_tools(before.prediction, after.prediction)]
    else:
        parts = ["the settings are valid again"]

    fits = after.budget.holds(after.prediction)
    if fits != before.budget.holds(before.prediction):
        parts.append("now within budget" if fits else "now over budget")

    new_rules = _newly_broken_rules(before, after)
    if new_rules:
        parts.append(f"new: {listing(new_rules, _RULES_NAMED)}")
    if before.profile != after.profile:
        parts.append(f"profile {after.profile or 'off'}")
    return ", ".join(parts)


def _change_in_tools(before: Prediction, after: Prediction) -> str:
    old_names = {tool.gemini_name for tool in before.loaded}
    new_names = {tool.gemini_name for tool in after.loaded}
    changes = {"+": new_names - old_names, "-": old_names - new_names}
    parts = [sign + count(len(names), "tool") for sign, names in changes.items() if names]
    return ", ".join(parts) or "same tools"


def _newly_broken_rules(before: Result, after: Result) -> list[str]:
    """The ids of new errors and warnings, apart from the budget, which has its own phrase."""
    known = {(finding.rule, finding.server) for finding in before.findings}
    new = [finding for finding in after.findings if (finding.rule, finding.server) not in known]
    rules = dict.fromkeys(finding.rule for finding in new if finding.severity != "note")
    return [rule for rule in rules if rule not in BUDGET_RULES]


def worth_saying(findings: Iterable[Finding]) -> list[Finding]:
    """What a switch or a launch reports: the problems, and the approvals that it costs."""
    return [
        found
        for found in findings
        if found.severity != "note" or found.rule == OUTRANKED_APPROVAL.id
    ]
