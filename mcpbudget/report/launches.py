"""What `run` prints before Gemini CLI starts."""

from collections.abc import Iterable

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import display_place
from mcpbudget.profiles.judging import STALE_RULES
from mcpbudget.profiles.plan import Plan
from mcpbudget.profiles.store import Switch
from mcpbudget.report import text
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount, worth_saying
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import DRIFT

_FINDINGS_SHOWN = 3


NOT_STARTED_BY_HOOK = "Gemini CLI was not started. `mcpbudget use --off` ends the profile."


def as_text(
    result: Result, plan: Plan | None, switch: Switch | None, style: Style, *, may_start: bool
) -> str:
    """`switch` is given if a written profile may be what keeps tools from the plan."""
    closing = []
    if plan and plan.why_others_start and may_start:
        closing.append(
            f"The other servers start, with their tools hidden: {plan.why_others_start}."
        )
    if switch:
        closing.append(
            f"`run` can only narrow the active profile {switch.profile}; see `use --off`."
        )
    if not may_start:
        closing.append("Gemini CLI was not started.")
    lines = [text.verdict_line(result, style), *map(style.wrap, closing)]
    return paragraphs(text.findings(worth_saying(result.findings), style), "\n".join(lines))


def briefly(result: Result, style: Style) -> str:
    """For the hook, which people see at every launch: the profile, and any problems."""
    if not result.profile:
        return brief_findings(result.findings, style)
    lines = [style.wrap(f"mcpbudget: using {result.profile}, {amount(result.prediction)}.")]
    problems = [finding for finding in result.findings if finding.severity != "note"]
    stale = [finding for finding in problems if finding.rule in (*STALE_RULES, DRIFT)]
    stale.sort(key=lambda finding: finding.rule != DRIFT)  # it may be the cause of the others
    if stale:
        causes = [finding.message for finding in stale[:_FINDINGS_SHOWN]]
        fix = stale[0].fix
        if len(stale) > _FINDINGS_SHOWN:
            causes.append(f"{len(stale) - _FINDINGS_SHOWN} more")
        if any(finding.fix != fix for finding in stale):
            fix = f"{fix} (`mcpbudget check` has the rest)"
        line = f"{'; '.join(causes)}. Fix: {fix}"
        lines.append(style.wrap(line, lead="warning: ", colour="warning"))
    lines.append(brief_findings([finding for finding in problems if finding not in stale], style))
    return "\n".join(line for line in lines if line)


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
