import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.gemini.launch import SUBCOMMANDS, from_arguments
from mcpbudget.jobs import checking
from mcpbudget.jobs.launching import find_gemini, hand_over
from mcpbudget.jobs.switching import objections
from mcpbudget.profiles.plan import plan_launch
from mcpbudget.project import Project
from mcpbudget.report import text
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result


def run(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME] [-- ARGS]",
            help="A profile for this launch alone, and gemini's arguments.",
            autocompletion=complete_profile,
        ),
    ] = None,
    *,
    force: Annotated[bool, Option("--force", help="Start even if the check fails.")] = False,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check, then start gemini. No settings file changes.

    \b
    Examples:
      mcpbudget run
      mcpbudget run review
      mcpbudget run triage -- --approval-mode plan
    """
    words = words or []
    args = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    names = words[: len(words) - len(args)]
    if names[1:]:
        raise BadParameter("give one profile, and put gemini's arguments after --")
    if names and args[:1] and args[0] in SUBCOMMANDS:
        raise BadParameter(f"a profile holds for a chat, not for `gemini {args[0]}`")
    if scope.isolated or scope.headless:
        raise BadParameter("--isolated and --headless do not apply; gemini's arguments decide")
    args = [*scope.project().launch.arguments(), *args]
    terminal = sys.stdin.isatty() and sys.stdout.isatty()
    project = Project(launch=from_arguments(args, os.environ, terminal=terminal))
    profile = checking.named_profile(project, names[0]) if names else None
    gemini = find_gemini(project.env)
    if probe:
        prober.everything(project)
    if profile is None:
        result = checking.check(project, limits)
        _report(result, may_start=result.ok or force)
        raise Exit(hand_over([gemini, *args]))
    with TemporaryDirectory(prefix="mcpbudget-") as folder:
        path = Path(folder, "profile.toml")
        plan = plan_launch(project, profile, path)
        if plan.uncatalogued:
            prober.if_allowed(project, plan.prediction.setup, plan.uncatalogued)
            plan = plan_launch(project, profile, path)
        result = checking.check_plan(project, plan, limits)
        may_start = (result.ok or force) and not objections(plan, result, force=force)
        if plan.choice.mismatches and (switch := checking.active_switch(project)):
            tell(f"`run` can only narrow the active profile {switch.profile}; see `use --off`.")
        _report(result, may_start=may_start)
        if plan.policy:
            path.write_bytes(plan.policy)
        added = plan.prediction.setup.launch.policies[len(project.launch.policies) :]
        raise Exit(hand_over([gemini, *(f"--policy={it}" for it in added), *args]))


def _report(result: Result, *, may_start: bool) -> None:
    """On stderr, since stdout is Gemini CLI's."""
    style = Style.of(sys.stderr)
    problems = [finding for finding in result.findings if finding.severity != "note"]
    show(text.findings(problems, style), text.verdict_line(result, style), to=sys.stderr)
    if not may_start:
        tell("Gemini CLI was not started.")
        raise Exit(1)
