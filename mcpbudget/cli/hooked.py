"""`run --hook`: what the shell's `gemini` function does. It never leaves someone locked out."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from mcpbudget.cli.output import complain, show
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import UserError
from mcpbudget.core.handover import hand_over
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.program import find_gemini
from mcpbudget.jobs.checking import check
from mcpbudget.jobs.launching import checked_launch
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.remembering import folders_with_choice, remembered_choice, require_profile
from mcpbudget.jobs.switching import FORCEABLE_RULES
from mcpbudget.project import Project
from mcpbudget.report import launches as report
from mcpbudget.report.hooks import ShellName
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result


def start(args: Sequence[str], launch: Launch, shell: ShellName, prober: Prober) -> int:
    """Gives Gemini CLI's exit status, or that of the refusal."""
    style = Style.of(sys.stderr)
    has_choice = False
    try:
        project = Project(launch=launch)
        has_choice = bool(folders_with_choice(project))
        if has_choice:
            return _start_with_choice(project, args, shell, prober)
        show(report.briefly(check(project, Limits()), style), to=sys.stderr)
    except Exception as error:  # even a bug of ours must not keep Gemini CLI from starting
        failure = _as_user_error(error)
        if has_choice:
            complain(failure)
            show(report.not_started(shell, style), to=sys.stderr)
            return failure.exit_status
        show(report.not_checked(failure, style), to=sys.stderr)
    return hand_over([find_gemini(os.environ), *args])


def _start_with_choice(
    project: Project, args: Sequence[str], shell: ShellName, prober: Prober
) -> int:
    """Refuses what `use` would refuse. Other errors are shown, and Gemini CLI starts."""
    style = Style.of(sys.stderr)
    choice = remembered_choice(project)
    assert choice
    require_profile(project, choice)
    with checked_launch(
        project, choice.profile, args, Limits(), prober.if_allowed, force=True
    ) as launch:
        if _is_over_budget(launch.result) and not choice.is_forced:
            launch = replace(launch, may_start=False)
        if not launch.may_start:
            show(report.as_text(launch, style, shell), to=sys.stderr)
            return 1
        show(report.briefly(launch.result, style), to=sys.stderr)
        return hand_over(launch.command)


def _is_over_budget(result: Result) -> bool:
    for finding in result.findings:
        if finding.severity == "error" and finding.rule in FORCEABLE_RULES:
            return True
    return False


def _as_user_error(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    # Other exceptions may quote settings, and so a secret.
    reason = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        reason = error.strerror
    return UserError(f"the check failed: {reason}", "run `mcpbudget check`")
