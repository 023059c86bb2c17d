"""`check PATH`: a project with its workflows, a workflow, or an extension's manifest."""

from functools import cached_property
from pathlib import Path

from mcpbudget.checks.project import check_as
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import display_path, whole_file
from mcpbudget.core.storage import cache_folder
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import is_workflow, workflows_in
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules.finding import Finding, Result, Subject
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
        from mcpbudget.checks.workflows import check_workflow

        return check_workflow(project, limits, probe)
    if project.places.project_settings.name == keys.MANIFEST:
        return _check_manifest(project, limits, probe)

    paths = []
    if workflows or project.has_own_settings:
        paths = workflows_in(project.files, project.folder)
    given = []
    if paths and not workflows:
        names = listing(map(display_path, paths))
        message = f"Gemini CLI also runs in {names}, which this check does not cover"
        fix = "run `mcpbudget check --workflows`"
        given = [Finding(message, fix, whole_file(paths[0]), rule=UNCHECKED_WORKFLOW.id)]
    result = check_as(project, profile, limits, probe, for_commit=for_commit, given=given)
    if not paths or not workflows:
        return result
    from mcpbudget.checks.workflows import check_workflows

    return result._replace(steps=check_workflows(project, paths, limits, probe))


class _ExtensionProject(Project):
    """The extension's folder gives the config and decides on trust, but no server starts in it."""

    @cached_property
    def setup(self) -> Setup:
        workspace = _empty_project(self)
        places = self.places._replace(
            folder=workspace,
            project_settings=workspace / keys.PROJECT_SETTINGS,
            isolated=True,
            own_extension=self.folder,
        )
        return load(self.files, places, self.env, self.launch)


def _empty_project(project: Project) -> Path:
    return cache_folder(project.env) / "empty-project"


def _check_manifest(project: Project, limits: Limits, probe: Probe | None) -> Result:
    """Judges an extension for its author, as if it were the only one in an empty project."""
    installed = _ExtensionProject(project.places, project.launch, project.env, project.allows_write)
    if probe:
        _empty_project(project).mkdir(parents=True, exist_ok=True)
    probe_everything(installed, probe)
    context = project.context(installed.predict(), limits, subject=Subject("manifest"))
    return project.judge(context, limits)
