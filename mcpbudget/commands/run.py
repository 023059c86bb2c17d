"""`run`: checks one launch, and starts Gemini CLI if the check passes."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.checks.project import check_settings
from mcpbudget.commands.console import show
from mcpbudget.commands.hook import next_launch, others_start, serve_editor, tell_news, try_release
from mcpbudget.commands.launcher import start_chat
from mcpbudget.commands.options import (
    Ask,
    LimitOptions,
    ProbeFirst,
    Scope,
    With,
    Without,
    complete_profile,
)
from mcpbudget.commands.prober import Prober
from mcpbudget.core.programs import hand_over
from mcpbudget.gemini.launch import from_arguments, has_prompt, starts_chat, subcommand
from mcpbudget.profiles.choice import (
    active_profile,
    changes_meant,
    keep_choice_current,
    with_changes,
)
from mcpbudget.profiles.current import active, active_switch, named_profile
from mcpbudget.profiles.judging import check_plan, objections
from mcpbudget.profiles.launch import write_policy
from mcpbudget.profiles.load import Profile, recorded_profile, tables_of
from mcpbudget.profiles.plan import Plan, plan_launch, probed
from mcpbudget.profiles.store import Switch
from mcpbudget.project import Project, open_project, probe_everything
from mcpbudget.real.installed import find_gemini
from mcpbudget.report import text
from mcpbudget.report.style import Style, paragraphs
from mcpbudget.report.summary import worth_saying
from mcpbudget.rules.finding import Finding, Result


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
    added: With = None,
    removed: Without = None,
    task: Annotated[
        str | None,
        Option(
            metavar="TEXT", help="Start with the tools for this task, and with it as the prompt."
        ),
    ] = None,
    ask: Ask = None,
    off: Annotated[bool, Option("--off", help="Apply no profile, not even a default.")] = False,
    force: Annotated[bool, Option("--force", help="Start even if the check fails.")] = False,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Check, then start gemini. No settings file changes.

    Without a NAME, the profile is the one that `use` chose. --with and --without take what
    `edit` takes: SERVER, SERVER/TOOL, or a TOOL that only one server has.

    \b
    Examples:
      mcpbudget run
      mcpbudget run review
      mcpbudget run review --with github/merge_pull_request
      mcpbudget run --task "review pull request 7"
      mcpbudget run triage -- --approval-mode plan
    """
    name, args = _name_and_arguments(words or [])
    if scope.isolated or scope.headless:
        raise BadParameter("--isolated and --headless do not apply; gemini's arguments decide")
    if sum(map(bool, (name, task, off))) > 1 or (ask and not task):
        raise BadParameter("give one of NAME, --task and --off; --ask needs --task")
    if task and has_prompt(args):
        raise BadParameter("--task is the prompt, so give gemini no other")
    terminal = os.isatty(0) and os.isatty(1)
    if task:
        args = [f"--prompt{'-interactive' if terminal else ''}={task}", *args]
    if name is None and not starts_chat(args):
        hand_over([find_gemini(os.environ), *args])
    args = [*scope.launch().arguments(), *args]
    launch = from_arguments(args, os.environ, terminal=terminal)
    project = open_project(launch=launch)
    found = None if name or off or task else active(project)
    profile = named_profile(project, name) if name else None
    notes: list[Finding] = []
    if found:
        profile, notes = active_profile(project, found)
    gemini = find_gemini(project.env)
    probe_everything(project, prober.when(probe))
    changes = drafted = None
    if task:
        from mcpbudget.commands.suggest import profile_for_task

        profile = drafted = profile_for_task(project, task, ask, added, removed, limits, prober)
    elif added or removed:
        profile = profile or _everything(project)
        changes = changes_meant(project, profile, added or [], removed or [], prober.if_allowed)
        profile = with_changes(project, profile, changes)
        found = None

    plan = None
    if profile:
        try_release(project, gemini)
        plan = probed(project, partial(plan_launch, project, profile), prober.if_allowed)
        plan.match.notes += notes
        result = check_plan(project, plan, limits)
    else:
        result = check_settings(project, limits)
    may_start = (result.ok or force) and not (plan and objections(plan, result, force=force))
    switch = active_switch(project) if plan and plan.match.gaps else None
    # On stderr, since stdout is Gemini CLI's.
    style = Style.of(sys.stderr)
    show(_report(result, plan, switch, style, may_start=may_start), to=sys.stderr)
    if not may_start:
        raise Exit(1)
    if launch.acp:
        serve_editor(project, gemini, args, None if found and not force else profile)
    if plan:
        write_policy(project, plan)
        tell_news(project, plan)
        if found:
            keep_choice_current(project, found, plan)

    def replan(project: Project, command: str) -> Plan | None:
        nonlocal name, changes, drafted
        if command == "use":  # it ends what was asked for this launch alone
            name = changes = drafted = None
        profile = named_profile(project, name) if name else drafted
        if changes and not profile and (found := active(project)):
            profile = active_profile(project, found)[0]
        if changes:
            profile = with_changes(project, profile or _everything(project), changes)
        return next_launch(project, gemini, profile)

    start_chat(gemini, args, project, plan, replan)


def _everything(project: Project) -> Profile:
    """What `--without` takes tools from when there is no profile."""
    tools = dict.fromkeys(server.name for server in project.setup.active)
    return recorded_profile(Path("all.toml"), {"servers": tables_of(tools)})


def _name_and_arguments(words: list[str]) -> tuple[str | None, list[str]]:
    """Typer drops the `--` that separates the profile's name from gemini's arguments."""
    args = []
    if "--" in sys.argv:
        args = sys.argv[sys.argv.index("--") + 1 :]
    names = words[: len(words) - len(args)]
    if not names:
        return None, args
    if len(names) > 1:
        raise BadParameter("give one profile, and put gemini's arguments after --")
    if subcommand(args):
        raise BadParameter(f"a profile holds for a chat, not for `gemini {subcommand(args)}`")
    return names[0], args


def _report(
    result: Result, plan: Plan | None, switch: Switch | None, style: Style, *, may_start: bool
) -> str:
    """`switch` is given if a written profile may be what keeps tools from the plan."""
    closing = []
    if plan and plan.why_others_start and may_start:
        closing.append(others_start(plan))
    if switch:
        closing.append(
            f"`run` can only narrow the active profile {switch.profile}; see `use --off`."
        )
    if not may_start:
        closing.append("Gemini CLI was not started.")
    lines = [text.verdict_line(result, style), *map(style.wrap, closing)]
    return paragraphs(text.findings(worth_saying(result.findings), style), "\n".join(lines))
