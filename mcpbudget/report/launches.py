"""What `run` prints before Gemini CLI starts."""

from mcpbudget.jobs.launching import CheckedLaunch
from mcpbudget.report import text
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style


def as_text(launch: CheckedLaunch, style: Style) -> str:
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
        closing.append("Gemini CLI was not started.")
    return paragraphs(text.findings(problems, style), "\n".join(closing))
