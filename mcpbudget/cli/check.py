import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import AsProfile, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import lines, show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.jobs import checking
from mcpbudget.project import STDIN, Project
from mcpbudget.report import json, quoting, text
from mcpbudget.report.summary import verdict
from mcpbudget.rules.finding import Result


def check(
    path: Annotated[
        Path | None,
        Argument(metavar="[PATH]", help="A project folder, a settings file, or - for stdin."),
    ] = None,
    *,
    probe: ProbeFirst = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif", "markdown"], Option(help="How to report.")
    ] = "text",
    profile: AsProfile = None,
    all_profiles: Annotated[bool, Option("--all-profiles", help="Check each profile too.")] = False,
    fix: Annotated[bool, Option("--fix", help="Apply the fixes that need no judgement.")] = False,
    unsafe_fixes: Annotated[
        bool, Option("--unsafe-fixes", help="With --fix, also those that change what loads.")
    ] = False,
    diff: Annotated[bool, Option("--diff", help="Show the fixes, and write nothing.")] = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Say what will load, what it costs and what is wrong.

    \b
    Examples:
      mcpbudget check --probe
      mcpbudget check --profile review
      mcpbudget check --fix --unsafe-fixes --diff
      mcpbudget check --isolated --all-profiles --format github
    """
    if profile and (all_profiles or fix or diff):
        raise BadParameter("--profile does not go with --all-profiles, --fix or --diff")
    if unsafe_fixes and not (fix or diff):
        raise BadParameter("--unsafe-fixes needs --fix or --diff")
    project = scope.project(path)
    if fix or diff:
        if probe:
            prober.everything(project)
        is_named = bool(path and path.is_file())
        _fix(project, limits, unsafe=unsafe_fixes, preview=diff, is_named=is_named)
    asker = prober if probe else None  # after a fix too, which may have brought a server to life
    result = checking.check_as(project, profile, limits, asker)
    others = (
        list(checking.check_all_profiles(project, limits, result, asker)) if all_profiles else []
    )
    show(_render(format, result, others))
    raise Exit(0 if all(it.ok for it in (result, *others)) else 1)


def _render(format: str, result: Result, profiles: list[Result]) -> str:
    if format == "text":
        return text.render(result, style(), profiles)
    if format == "json":
        return json.dumps(json.report(result, profiles))
    from mcpbudget.report import github, markdown, sarif

    findings = [finding for it in (result, *profiles) for finding in it.findings]
    if format == "github":
        return github.render(findings, map(verdict, (result, *profiles)))
    if format == "sarif":
        return sarif.render(findings, result.prediction.setup.places.project_settings)
    return markdown.render(result, profiles)


def _fix(
    project: Project, limits: LimitOptions, *, unsafe: bool, preview: bool, is_named: bool
) -> None:
    from mcpbudget.jobs.fixing import find_fixes

    settings = project.places.project_settings
    if not preview and settings == STDIN:
        raise BadParameter("--fix cannot write to stdin; use --diff, or name a file")
    if not preview and not is_named:
        project.require_writable_settings("to fix that file, name it as PATH")
    fixes = find_fixes(project, limits, unsafe=unsafe)
    if fixes.applied and not preview:
        fixes.write(settings)
    verb = "Would fix" if preview else "Fixed"
    said = [f"{verb}: {summary}" for summary in dict.fromkeys(it.summary for it in fixes.applied)]
    said += (f"Not fixed: {summary}: {why}" for summary, why in fixes.skipped.items())
    said += (
        f"warning: a login, a policy file or a personal profile kept under the name "
        f"{it.renames[0]} does not follow; log in again with /mcp auth {it.renames[1]}"
        for it in fixes.applied
        if it.renames
    )
    if not preview:
        tell(*said or ["Nothing to fix."])
        print(file=sys.stderr)
        return
    diffs = (quoting.diff(it, fixes.old[it], fixes.new[it], style()) for it in fixes.new)
    show(*diffs, lines(said or ["Nothing to fix."]))
    raise Exit(1 if fixes.applied else 0)
