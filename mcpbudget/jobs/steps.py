"""A project as a step of a workflow sees it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mcpbudget.core.files import MAX_FILE_BYTES, Files
from mcpbudget.core.source import Source
from mcpbudget.gemini import keys
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.workflows import Step
from mcpbudget.probe.lock import Locked
from mcpbudget.project import Overlay, Project


class StepProject(Project):
    """Has the step's settings and flags, and none of the user's files. It shares probes' answers.

    The workflow's variables count as those of a `.env` file do, so they never decide on trust.
    """

    def __init__(self, project: Project, step: Step) -> None:
        vars(self).update(vars(project))
        self.forget_lock()
        self.step = step
        self.launch = step.launch
        self._project = project
        settings = project.folder / keys.PROJECT_SETTINGS
        if step.settings:
            settings = step.settings.path
        self.places = replace(project.places, project_settings=settings)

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

    def load(self, overlay: Overlay | None = None, launch: Launch | None = None) -> Setup:
        files = self.files.under(overlay or {})
        if self.step.settings:
            files = _FilesWithSettings(files, self.step.settings)
        runner = replace(self.places, isolated=True)
        return load(files, runner, self.step.variables | self.env, launch or self.launch)


class _FilesWithSettings(Files):
    def __init__(self, files: Files, settings: Source) -> None:
        super().__init__(files.overlay, files.record)
        self._settings = settings

    def source(self, path: Path, limit: int = MAX_FILE_BYTES) -> Source | None:
        if path == self._settings.path:
            return self._settings
        return super().source(path, limit)
