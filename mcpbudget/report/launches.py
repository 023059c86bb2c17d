"""What `run` prints before Gemini CLI starts."""

from collections.abc import Iterable

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import display_place
from mcpbudget.jobs.launching import CheckedLaunch
from mcpbudget.report import text
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.hooks import SHELLS, ShellName
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount
from mcpbudget.rules.finding import Finding, Result

_FINDINGS_SHOWN = 3


def as_text(launch: CheckedLaunch, style: Style, shell: ShellName | None = None) -> str:
    """`shell` is given when its hook asked for the launch."""
    result = launch.result
    problems = [finding for finding in result.findings if finding.severity != "note"]
    closing = [text.verdict_line(result, style)]
    if launch.why_others_start and launch.may_start:
        note = f"The other servers start, with their tools hidden: {launch.why_others_start}."
        closing.append(style.wrap(note))
    if launch.narrower_profile:
        name = launch.narrower_profile
        closing.append(
            style.wrap(f"`run` can only narrow the active profile {name}; see `use --off`.")
        )
    if not launch.may_start:
        closing.append(not_started(shell, style))
    return paragraphs(text.findings(problems, style), "\n".join(closing))


def briefly(result: Result, style: Style) -> str:
    """For the hook, which people see at every launch: the profile, and any problems."""
    lines = []
    if result.profile:
        summary = f"mcpbudget: using {result.profile}, {amount(result.prediction)}."
        lines.append(style.wrap(summary))
    problems = brief_findings(result.findings, style)
    if problems:
        lines.append(problems)
    return "\n".join(lines)


def brief_findings(findings: Iterable[Finding], style: Style) -> str:
    """The messages of the first few errors and warnings."""
    problems = [finding for finding in findings if finding.severity != "note"]
    if not problems:
        return ""
    problems.sort(key=lambda finding: finding.severity != "error")
    lines = text.headlines(problems, style)
    closing = "`mcpbudget check` says what to do."
    if len(lines) > _FINDINGS_SHOWN:
        closing = f"`mcpbudget check` shows {len(lines) - _FINDINGS_SHOWN} more, and what to do."
    return "\n".join([*lines[:_FINDINGS_SHOWN], closing])


def not_checked(error: UserError, style: Style) -> str:
    reason = hide_tokens(error.message)
    if error.location:
        reason = f"{display_place(error.location)}: {reason}"
    return style.wrap(f"mcpbudget: this launch is not checked: {reason}")


def not_started(shell: ShellName | None, style: Style) -> str:
    if shell is None:
        return "Gemini CLI was not started."
    command = SHELLS[shell].plain_gemini
    return style.wrap(f"Gemini CLI was not started. `{command}` starts it without mcpbudget.")
