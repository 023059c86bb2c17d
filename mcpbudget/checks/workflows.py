"""Judges the steps of workflows as the run-gemini-cli action runs them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from mcpbudget.checks.inline_settings import undecided_place, untyped_members
from mcpbudget.checks.steps import Step, read_steps
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import MAX_FILE_BYTES, Files
from mcpbudget.core.source import Location, Source, display_path, whole_file
from mcpbudget.gemini import keys
from mcpbudget.gemini.places import ACTION
from mcpbudget.gemini.predict import not_counted
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.trust import TRUST_VARIABLE
from mcpbudget.probe.lock import Locked
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules.finding import Finding, Result, Subject
from mcpbudget.rules.workflows import UNKNOWN_SETTINGS, UNTRUSTED_WORKFLOW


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
        prefix, lock = self.lock_prefix, self._project.lock
        return {key.removeprefix(prefix): lock[key] for key in lock if key.startswith(prefix)}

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


def check_workflow(project: Project, limits: Limits, probe: Probe | None) -> Result:
    """The workflow that the project was opened with. Its least certain or largest step leads."""
    path = project.places.project_settings
    steps = read_steps(project.files, path)
    if not steps:
        fix = "name a workflow that does, a settings file or a project folder"
        raise UserError(f"no step in this file uses {ACTION}", fix, whole_file(path))
    results = [_check_step(project, step, limits, probe) for step in steps]
    leading = max(results, key=lambda result: (not result.exact, len(result.prediction.loaded)))
    return leading._replace(steps=tuple(results))


def check_workflows(
    project: Project, paths: list[Path], limits: Limits, probe: Probe | None
) -> tuple[Result, ...]:
    """A result for each step. A file that cannot be read does not keep the others unchecked."""
    results = []
    for path in paths:
        try:
            steps = read_steps(project.files, path)
        except UserError as error:
            message = f"the workflow cannot be checked: {error.message}"
            finding = Finding(message, error.fix, error.location, rule=UNKNOWN_SETTINGS.id)
            results.append(_uncounted(project, display_path(path), finding, limits))
            continue
        results += [_check_step(project, step, limits, probe) for step in steps]
    return tuple(results)


def _check_step(project: Project, step: Step, limits: Limits, probe: Probe | None) -> Result:
    label = f"{display_path(step.location.path)}, job {step.name}"
    runner = StepProject(project, step)
    if step.earlier_script and not step.settings:
        message = "this script may write the settings that a later step runs Gemini CLI with"
        fix = "give them in that step's settings input, or commit the file"
        finding = Finding(message, fix, step.earlier_script, rule=UNKNOWN_SETTINGS.id)
        return _uncounted(runner, label, finding, limits)
    untyped: list[Location] = []
    if step.settings:
        place = undecided_place(step.settings, step.variables)
        if place:
            message = "the step's tools depend on a value that is known only when the workflow runs"
            fix = "write the servers and their filters out in the settings"
            finding = Finding(message, fix, place, rule=UNKNOWN_SETTINGS.id)
            return _uncounted(runner, label, finding, limits)
        untyped = list(untyped_members(step.settings))

    probe_everything(runner, probe)
    subject = Subject(
        "step",
        locate=lambda finding: finding.location or step.location,
        is_inline=step.settings is not None,
        unread=untyped,
    )
    context = project.context(runner.predict(), limits, _about_the_step(step), subject)
    return project.judge(context, limits)._replace(step=label, partial=bool(step.extensions))


def _about_the_step(step: Step) -> Iterator[Finding]:
    if step.extensions:
        yield Finding(
            message="this step installs extensions, and their tools are not counted",
            fix="check each one's gemini-extension.json, or define its servers in the settings",
            location=step.extensions,
            rule=UNKNOWN_SETTINGS.id,
        )
    if not step.may_be_trusted:
        yield Finding(
            message="this step does not trust its folder, so Gemini CLI may refuse to start",
            fix=f"if you trust the code that the job checks out, set {TRUST_VARIABLE} to true",
            location=step.location,
            rule=UNTRUSTED_WORKFLOW.id,
        )


def _uncounted(project: Project, label: str, finding: Finding, limits: Limits) -> Result:
    context = project.context(not_counted(project.setup), limits, [finding], Subject("step"))
    return project.judge(context, limits)._replace(step=label)
