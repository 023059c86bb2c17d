"""`check PATH`: a project with its workflows, a workflow, or an extension's manifest."""

from dataclasses import replace
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import display_path, whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.workflow_files import is_workflow, workflows_in
from mcpbudget.jobs.checking import check_as
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules import judge
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.workflows import UNCHECKED_WORKFLOW


def is_about_settings(project: Project) -> bool:
    """False if a workflow or a manifest is named. Profiles and fixes apply to neither."""
    path = project.places.project_settings
    return not is_workflow(path) and path.name != keys.MANIFEST


def require_settings(project: Project, flag: str) -> None:
    if not is_about_settings(project):
        message = f"{flag} applies to settings files, and not to a workflow or a manifest"
        place = whole_file(project.places.project_settings)
        raise UserError(message, f"leave out {flag}, and make any change by hand", place)


def survey(
    project: Project,
    profile: str | None,
    limits: Limits,
    probe: Probe | None = None,
    *,
    for_commit: bool = False,
    workflows: bool = False,
) -> Result:
    if profile:
        require_settings(project, "--profile")
    if is_workflow(project.places.project_settings):
        from mcpbudget.jobs.workflow_checks import check_workflow

        return check_workflow(project, limits, probe)
    if project.places.project_settings.name == keys.MANIFEST:
        from mcpbudget.jobs.manifest_checks import check_manifest

        return check_manifest(project, limits, probe)

    result = check_as(project, profile, limits, probe, for_commit=for_commit)
    if not workflows and not project.has_own_settings:
        return result
    paths = workflows_in(project.files, project.folder)
    if not paths:
        return result
    if not workflows:
        return _with_note(result, project, paths)
    from mcpbudget.jobs.workflow_checks import check_workflows

    return replace(result, steps=check_workflows(project, paths, limits, probe))


def _with_note(result: Result, project: Project, paths: list[Path]) -> Result:
    names = listing(display_path(path) for path in paths)
    note = Finding(
        message=f"Gemini CLI also runs in {names}, which this check does not cover",
        fix="run `mcpbudget check --workflows`",
        location=whole_file(paths[0]),
        rule=UNCHECKED_WORKFLOW.id,
    )
    context = Context(prediction=result.prediction, budget=result.budget, workflow_findings=(note,))
    noted = judge(context, project.config.severities, only=[UNCHECKED_WORKFLOW])
    return replace(result, findings=(*result.findings, *noted.findings))
