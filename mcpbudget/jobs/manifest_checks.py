"""Judges an extension for its author, as if it were the only one installed in an empty project."""

from functools import cached_property
from pathlib import Path

from mcpbudget.core.storage import cache_folder
from mcpbudget.gemini import keys
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules.finding import Result, Subject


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


def check_manifest(project: Project, limits: Limits, probe: Probe | None) -> Result:
    """Judges an extension for its author, as if it were the only one in an empty project."""
    installed = _ExtensionProject(project.places, project.launch, project.env, project.allows_write)
    if probe:
        _empty_project(project).mkdir(parents=True, exist_ok=True)
    probe_everything(installed, probe)
    context = project.context(installed.predict(), limits, subject=Subject("manifest"))
    return project.judge(context, limits)
