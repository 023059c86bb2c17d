"""A project as a step of a workflow sees it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from mcpbudget.core.files import MAX_FILE_BYTES, Files
from mcpbudget.core.source import Source
from mcpbudget.gemini import keys
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.workflows import Step
from mcpbudget.probe.lock import Locked
from mcpbudget.project import Project


class StepProject(Project):
    """Has the step's settings and flags, and none of the user's files. It shares probes' answers.

    The workflow's variables count as those of a `.env` file do, so they never decide on trust.
    """

    def __init__(self, project: Project, step: Step) -> None:
        settings = step.settings.path if step.settings else project.folder / keys.PROJECT_SETTINGS
        places = project.places._replace(project_settings=settings)
        super().__init__(
            places,
            step.launch,
            project.env,
            project.allows_write,
            project.files,
            project.answers,
            original=project,
        )
        self.step = step
        self._project = project

    @property
    def lock_prefix(self) -> str:
        """What sets the step's servers apart from others of the same name in the lock."""
        if self.step.settings is None:
            return ""
        path = self.step.location.path
        if path.is_relative_to(self.folder):
            path = path.relative_to(self.folder)
        return f"{path.as_posix()}, {self.step.name}: "

    @cached_property
    def lock(self) -> Mapping[str, Locked]:
        entries = {}
        for key, entry in self._project.lock.items():
            if key.startswith(self.lock_prefix):
                entries[key.removeprefix(self.lock_prefix)] = entry
        return entries

    @cached_property
    def setup(self) -> Setup:
        files = self.files
        if self.step.settings:
            files = _FilesWithSettings(files, self.step.settings)
        runner = self.places._replace(isolated=True)
        return load(files, runner, {**self.step.variables, **self.env}, self.launch)


class _FilesWithSettings(Files):
    def __init__(self, files: Files, settings: Source) -> None:
        super().__init__(files.overlay, files.record)
        self._settings = settings

    def source(self, path: Path, limit: int = MAX_FILE_BYTES) -> Source | None:
        if path == self._settings.path:
            return self._settings
        return super().source(path, limit)
