"""`check`: what will load, what it costs and what is wrong."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.checks.paths import is_about_settings, require_settings, survey
from mcpbudget.commands.console import lines, show, style, tell
from mcpbudget.commands.options import AsProfile, LimitOptions, ProbeFirst, Scope, WriteConsent
from mcpbudget.commands.prober import Prober, offer_probe
from mcpbudget.gemini import keys
from mcpbudget.project import probe_everything
from mcpbudget.report import quoting
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result

if TYPE_CHECKING:
    from mcpbudget.checks.fixing import Fixes


def check(
    path: Annotated[
        Path | None,
        Argument(
            metavar="[PATH]",
            help="A project folder, a settings file, a workflow, a manifest, or - for stdin.",
        ),
    ] = None,
    *,
    probe: ProbeFirst = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif", "markdown"], Option(help="How to report.")
    ] = "text",
    profile: AsProfile = None,
    all_profiles: Annotated[bool, Option("--all-profiles", help="Check each profile too.")] = False,
    workflows: Annotated[
        bool, Option("--workflows", help="Check the workflows that run Gemini CLI too.")
    ] = False,
    fix: Annotated[bool, Option("--fix", help="Apply the fixes that need no judgement.")] = False,
    unsafe_fixes: Annotated[
        bool, Option("--unsafe-fixes", help="With --fix, also those that change what loads.")
    ] = False,
    diff: Annotated[bool, Option("--diff", help="Show the fixes, and write nothing.")] = False,
    for_commit: Annotated[
        bool, Option("--for-commit", help="Fail if the staged settings hold a profile.")
    ] = False,
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Say what will load, what it costs and what is wrong.

    \b
    Examples:
      mcpbudget check --probe
      mcpbudget check --profile review
      mcpbudget check --fix --unsafe-fixes --diff
      mcpbudget check .github/workflows/review.yml
      mcpbudget check --isolated --all-profiles --workflows --format github
    """
    if profile and (all_profiles or fix or diff):
        raise BadParameter("--profile does not go with --all-profiles, --fix or --diff")
    if profile and for_commit:
        raise BadParameter("--profile does not go with --for-commit")
    if unsafe_fixes and not (fix or diff):
        raise BadParameter("--unsafe-fixes needs --fix or --diff")
    if fix and not diff and str(path) == "-":
        raise BadParameter("--fix cannot write to stdin; use --diff, or name a file")
    project = scope.project(path, writes)
    probe_first = prober.when(probe)
    if fix or diff:
        from mcpbudget.checks import fixing

        require_settings(project, "--diff" if diff else "--fix")
        probe_everything(project, probe_first)
        if diff:
            fixes = fixing.find_fixes(project, limits, unsafe=unsafe_fixes)
            diffs = [
                quoting.diff(own, fixes.old[own], fixes.new[own], style()) for own in fixes.new
            ]
            show(*diffs, lines(_sentences(fixes, preview=True)))
            raise Exit(1 if fixes.applied or fixes.in_profiles else 0)
        is_named = bool(path and path.is_file())
        fixes = fixing.fix(project, limits, unsafe=unsafe_fixes, is_named=is_named)
        tell(*_sentences(fixes, preview=False), "")
        project = project.reopened()
    # This probes after a fix too, which may have made another server start.
    result = survey(
        project, profile, limits, probe_first, for_commit=for_commit, workflows=workflows
    )
    is_for_a_person = format == "text" and not (probe or profile or for_commit or scope.isolated)
    may_offer = is_for_a_person and is_about_settings(project)
    if may_offer and offer_probe(project, result.prediction, prober.timeout):
        result = survey(project, profile, limits, workflows=workflows)
    profile_results = []
    if all_profiles and is_about_settings(project):
        from mcpbudget.checks.profiles import check_all_profiles

        profile_results = check_all_profiles(
            project, limits, result, probe_first, in_full=format == "json"
        )
    show(render(format, result, profile_results, style()))
    if not all(checked.ok for checked in (result, *profile_results)):
        raise Exit(1)


def render(format: str, result: Result, profiles: list[Result], style: Style) -> str:
    if format == "text":
        from mcpbudget.report import text

        return text.render(result, style, profiles)
    from mcpbudget.report import json, summary
    from mcpbudget.report.ci import as_github, as_markdown, as_sarif

    if format == "json":
        return json.dumps(json.report(result, profiles))
    if format == "markdown":
        return as_markdown(result, profiles)
    findings = summary.all_findings(result, profiles)
    if format == "github":
        return as_github(findings, map(summary.verdict, (*result.parts, *profiles)))
    places = result.prediction.setup.places
    if places.own_extension:
        return as_sarif(findings, places.own_extension / keys.MANIFEST)
    return as_sarif(findings, places.project_settings)


def _sentences(fixes: "Fixes", *, preview: bool) -> list[str]:
    verb = "Would fix" if preview else "Fixed"
    summaries = dict.fromkeys(autofix.summary for autofix in fixes.applied)
    lines = [f"{verb}: {summary}" for summary in (*summaries, *fixes.in_profiles)]
    for summary, reason in fixes.skipped.items():
        lines.append(f"Not fixed: {summary}: {reason}")
    for autofix in fixes.applied:
        if autofix.renames:
            old_name, new_name = autofix.renames
            lines.append(
                "warning: a login, a policy file or a personal profile kept under the name "
                f"{old_name} does not follow; log in again with /mcp auth {new_name}"
            )
    return lines or ["Nothing to fix."]
