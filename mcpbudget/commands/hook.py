"""What typing `gemini` does under the shell hook, and `mcpbudget-gemini`.

It starts Gemini CLI with what is left of the profile. It never loads the option parser.
"""

import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from mcpbudget.commands.console import complain, confirm, show, tell
from mcpbudget.commands.launcher import start_chat
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.folders import CONFIG_NAME
from mcpbudget.core.programs import hand_over
from mcpbudget.core.secrets import hide_tokens
from mcpbudget.core.source import display_place
from mcpbudget.gemini.launch import from_arguments
from mcpbudget.gemini.releases import UNKNOWN
from mcpbudget.profiles.choice import active_profile, keep_choice_current, last_applied
from mcpbudget.profiles.closure import DENY_ALL
from mcpbudget.profiles.current import active
from mcpbudget.profiles.freshness import age_warning, news
from mcpbudget.profiles.judging import STALE_RULES, check_plan, objections
from mcpbudget.profiles.launch import plan_what_is_left, write_policy
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan
from mcpbudget.project import Limits, Project, open_project
from mcpbudget.real.installed import find_gemini
from mcpbudget.report import text
from mcpbudget.report.style import Style
from mcpbudget.report.summary import amount
from mcpbudget.report.text import FINDINGS_SHOWN, brief_findings
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import PROFILE_DRIFT

NOT_STARTED_BY_HOOK = "Gemini CLI was not started. `mcpbudget use --off` ends the profile."


def start(gemini: str | None, args: Sequence[str]) -> NoReturn:
    gemini = gemini or find_gemini(os.environ)
    launch = from_arguments(args, os.environ, terminal=os.isatty(0) and os.isatty(1))
    if not _has_folder():
        hand_over([gemini, *args])
    project = open_project(launch=launch, gemini=gemini)
    if launch.acp:
        serve_editor(project, gemini, args)

    def replan(project: Project, _: str) -> Plan | None:
        return next_launch(project, gemini)

    try:
        plan = next_launch(project, gemini)
    except Exception as error:  # a bug of ours must not open the profile
        _explain(error)
        # The user's own list of servers would add to ours.
        may_offer = not launch.headless and not launch.allowed_servers
        if may_offer and confirm("Start Gemini CLI with no MCP tools?", default=True):
            start_chat(gemini, args, project, None, replan, closed=True)
        tell(NOT_STARTED_BY_HOOK)
        sys.exit(error.exit_status if isinstance(error, UserError) else UserError.exit_status)
    start_chat(gemini, args, project, plan, replan)


def next_launch(project: Project, gemini: str, profile: Profile | None = None) -> Plan | None:
    plan = _checked_plan(project, gemini, profile)
    if plan:
        write_policy(project, plan)
    return plan


def tell_news(project: Project, plan: Plan) -> None:
    warned = {gap.server for gap in plan.match.gaps}
    tell(*news(project, plan.profile.name, plan.prediction, warned), *age_warning(plan.prediction))


def try_release(project: Project, gemini: str | None) -> None:
    """Before a profile is first applied on a release that is not recorded."""
    if gemini and project.verdict is None:
        from mcpbudget.profiles.release_proof import prove

        prove(project, gemini, tell)


def others_start(plan: Plan) -> str:
    return f"The other servers start, with their tools hidden: {plan.why_others_start}."


def serve_editor(
    project: Project, gemini: str, args: Sequence[str], profile: Profile | None = None
) -> NoReturn:
    """Each chat has the `profile`, or else the one that is active in its folder."""
    from mcpbudget.profiles.editor import relay

    sys.exit(
        relay(gemini, args, project, partial(_policy_for_chat, gemini=gemini, profile=profile))
    )


def _policy_for_chat(project: Project, gemini: str, profile: Profile | None) -> bytes | None:
    try:
        plan = _checked_plan(project, gemini, profile)
    except Exception as error:
        _explain(error)
        tell("mcpbudget: this chat has no MCP tools.")
        return DENY_ALL
    if plan is None:
        return None
    return plan.policy or DENY_ALL


def _checked_plan(project: Project, gemini: str, profile: Profile | None = None) -> Plan | None:
    """Reports in a line or two. None means no profile, and an error that it cannot be applied."""
    style = Style.of(sys.stderr)
    found = None if profile else active(project)
    notes: list[Finding] = []
    is_held_to_budget = (
        found is not None
        and (found.via, found.source) == ("launch", "project")
        and not found.record.get("force")
    )
    if found:
        try:
            profile, notes = active_profile(project, found)
        except UserError as error:
            if error.location and error.location.path.name == CONFIG_NAME:
                files = Files({error.location.path: b""})
                project = Project(
                    project.places, project.launch, project.env, project.allows_write, files
                )
                is_held_to_budget = False
            profile, notes = last_applied(project, found, error)
    if profile is None:
        _check_without_profile(project, style)
        return None

    try_release(project, gemini)
    plan = plan_what_is_left(project, profile)
    if plan.policy is None and not project.launch.allowed_servers:
        return plan
    plan.match.notes += notes
    result = check_plan(project, plan, Limits())
    refusals = objections(plan, result, force=not is_held_to_budget, may_narrow=True)
    if refusals:
        show(text.findings(refusals, style), to=sys.stderr)
        raise _ReportedRefusal("", "")
    show(_briefly(result, style), to=sys.stderr)
    tell_news(project, plan)
    verdict = project.verdict
    if (
        plan.why_others_start
        and verdict
        and not verdict.holds
        and project.launch.release != UNKNOWN
    ):
        tell(others_start(plan))
    if found:
        keep_choice_current(project, found, plan)
    return plan


class _ReportedRefusal(Refusal):
    """Its findings have been shown."""


def _check_without_profile(project: Project, style: Style) -> None:
    try:
        from mcpbudget.checks.project import check_settings

        show(_briefly(check_settings(project, Limits()), style), to=sys.stderr)
    except Exception as error:  # even a bug of ours must not keep Gemini CLI from starting
        cause = _as_user_error(error)
        place = f"{display_place(cause.location)}: " if cause.location else ""
        tell(f"mcpbudget: this launch is not checked: {place}{hide_tokens(cause.message)}")


def _has_folder() -> bool:
    """The shell may stand in a folder that has been deleted."""
    try:
        return bool(os.getcwd())
    except OSError:
        return False


def _explain(error: Exception) -> None:
    if not isinstance(error, _ReportedRefusal):
        complain(_as_user_error(error))


def _as_user_error(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    # Other exceptions may quote settings, and so a secret.
    reason = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        reason = error.strerror
    return UserError(f"the check failed: {reason}", "run `mcpbudget check`")


def _briefly(result: Result, style: Style) -> str:
    """For the hook, which people see at every launch: the profile, and any problems."""
    if not result.profile:
        return brief_findings(result.findings, style)
    lines = [style.wrap(f"mcpbudget: using {result.profile}, {amount(result.prediction)}.")]
    problems = [finding for finding in result.findings if finding.severity != "note"]
    stale = [finding for finding in problems if finding.rule in (*STALE_RULES, PROFILE_DRIFT.id)]
    # Drift comes first, since it may be the cause of the others.
    stale.sort(key=lambda finding: finding.rule != PROFILE_DRIFT.id)
    if stale:
        causes = [finding.message for finding in stale[:FINDINGS_SHOWN]]
        fix = stale[0].fix
        if len(stale) > FINDINGS_SHOWN:
            causes.append(f"{len(stale) - FINDINGS_SHOWN} more")
        if any(finding.fix != fix for finding in stale):
            fix = f"{fix} (`mcpbudget check` has the rest)"
        line = f"{'; '.join(causes)}. Fix: {fix}"
        lines.append(style.wrap(line, lead="warning: ", colour="warning"))
    lines.append(brief_findings([finding for finding in problems if finding not in stale], style))
    return "\n".join(line for line in lines if line)
