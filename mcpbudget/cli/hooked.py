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
from mcpbudget.jobs.launching import checked_launch, written_profile
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.remembering import chosen_name, folders_with_choice, remembered_choice
from mcpbudget.jobs.switching import FORCEABLE_RULES
from mcpbudget.project import Project
from mcpbudget.report import launches as report
from mcpbudget.report.hooks import ShellName
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result
from mcpbudget.rules.profiles import DRIFT


def start(args: Sequence[str], launch: Launch, shell: ShellName, prober: Prober) -> int:
    """Gives Gemini CLI's exit status, or that of the refusal."""
    style = Style.of(sys.stderr)
    has_profile = False
    try:
        project = Project(launch=launch)
        has_profile = bool(folders_with_choice(project) or written_profile(project))
        if has_profile:
            return _start_with_profile(project, args, shell, prober)
        show(report.briefly(check(project, Limits()), style), to=sys.stderr)
    except Exception as error:  # even a bug of ours must not keep Gemini CLI from starting
        failure = _as_user_error(error)
        if has_profile:
            complain(failure)
            show(report.not_started(shell, style), to=sys.stderr)
            return failure.exit_status
        show(report.not_checked(failure, style), to=sys.stderr)
    return hand_over([find_gemini(os.environ), *args])


def _start_with_profile(
    project: Project, args: Sequence[str], shell: ShellName, prober: Prober
) -> int:
    """Refuses what `use` would refuse, and outdated approvals. Other errors are only shown."""
    style = Style.of(sys.stderr)
    choice = remembered_choice(project)
    refusing_rules: tuple[str, ...] = (DRIFT,)
    if choice and not choice.is_forced:
        refusing_rules += FORCEABLE_RULES
    name = chosen_name(project)
    with checked_launch(project, name, args, Limits(), prober.if_allowed, force=True) as launch:
        if _has_error(launch.result, refusing_rules):
            launch = replace(launch, may_start=False)
        if not launch.may_start:
            show(report.as_text(launch, style, shell), to=sys.stderr)
            return 1
        show(report.briefly(launch.result, style), to=sys.stderr)
        return hand_over(launch.command)


def _has_error(result: Result, rules: Sequence[str]) -> bool:
    errors = [finding for finding in result.findings if finding.severity == "error"]
    return any(finding.rule in rules for finding in errors)


def _as_user_error(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    # Other exceptions may quote settings, and so a secret.
    reason = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        reason = error.strerror
    return UserError(f"the check failed: {reason}", "run `mcpbudget check`")
