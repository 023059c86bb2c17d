from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.first_run import offer_probe
from mcpbudget.cli.options import AsProfile, LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import lines, show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.jobs.surveying import is_about_settings, require_settings, survey
from mcpbudget.project import Project, probe_everything
from mcpbudget.report import formats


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
        require_settings(project, "--diff" if diff else "--fix")
        probe_everything(project, probe_first)
    if diff:
        _preview_fixes(project, limits, unsafe=unsafe_fixes)
    if fix:
        _apply_fixes(project, limits, unsafe=unsafe_fixes, is_named=bool(path and path.is_file()))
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
        from mcpbudget.jobs.profile_checks import check_all_profiles

        profile_results = check_all_profiles(
            project, limits, result, probe_first, in_full=format == "json"
        )
    show(formats.render(format, result, profile_results, style()))
    if not all(checked.ok for checked in (result, *profile_results)):
        raise Exit(1)


def _preview_fixes(project: Project, limits: LimitOptions, *, unsafe: bool) -> None:
    from mcpbudget.jobs import fixing
    from mcpbudget.report import fixes as report

    fixes = fixing.find_fixes(project, limits, unsafe=unsafe)
    show(*report.diffs(fixes, style()), lines(report.sentences(fixes, preview=True)))
    raise Exit(1 if fixes.applied else 0)


def _apply_fixes(project: Project, limits: LimitOptions, *, unsafe: bool, is_named: bool) -> None:
    from mcpbudget.jobs import fixing
    from mcpbudget.report import fixes as report

    fixes = fixing.fix(project, limits, unsafe=unsafe, is_named=is_named)
    tell(*report.sentences(fixes, preview=False), "")
