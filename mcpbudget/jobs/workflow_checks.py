"""Judges the steps of workflows as the run-gemini-cli action runs them."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Location, display_path, whole_file
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import fatal
from mcpbudget.gemini.runtime_values import undecided_place, untyped_members
from mcpbudget.gemini.trust import TRUST_VARIABLE
from mcpbudget.gemini.workflow_files import ACTION
from mcpbudget.gemini.workflows import Step, read_steps
from mcpbudget.jobs.steps import StepProject
from mcpbudget.project import Limits, Probe, Project, probe_everything
from mcpbudget.rules import judge
from mcpbudget.rules.budget import BUDGET_RULES, OVER_API_LIMIT
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.workflows import UNKNOWN_SETTINGS, UNTRUSTED_WORKFLOW, WORKFLOW_RULES


def check_workflow(project: Project, limits: Limits, probe: Probe | None) -> Result:
    """The workflow that the project was opened with. Its least certain or largest step leads."""
    path = project.places.project_settings
    steps = read_steps(project.files, path)
    if not steps:
        fix = "name a workflow that does, a settings file or a project folder"
        raise UserError(f"no step in this file uses {ACTION}", fix, whole_file(path))
    results = [_check_step(project, step, limits, probe) for step in steps]
    leading = max(results, key=lambda result: (not result.exact, len(result.prediction.loaded)))
    return replace(leading, steps=tuple(results))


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
        for step in steps:
            results.append(_check_step(project, step, limits, probe))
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
    context = Context(
        prediction=runner.predict(),
        budget=limits.budget_for(project),
        now=time.time(),
        workflow_findings=tuple(_about_the_step(step)),
    )
    result = judge(context, project.config.severities, strict=limits.strict)
    findings = []
    for finding in result.findings:
        if _holds_on_the_runner(finding, runner, untyped):
            findings.append(_for_a_step(finding, step))
    return replace(result, findings=tuple(findings), step=label, partial=bool(step.extensions))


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
    stopped = replace(project.load(), problems=(fatal(finding.message, finding.fix),))
    context = Context(
        prediction=predict(stopped, {}),
        budget=limits.budget_for(project),
        workflow_findings=(finding,),
    )
    result = judge(context, project.config.severities, strict=limits.strict, only=WORKFLOW_RULES)
    return replace(result, step=label)


def _holds_on_the_runner(finding: Finding, runner: StepProject, untyped: list[Location]) -> bool:
    if finding.rule == "unset-variable":
        return False  # The runner and earlier steps set variables that the file does not show.
    place = finding.location
    if place is None or finding.rule == "invalid-settings":
        return True
    if place.path != runner.places.project_settings:
        return finding.rule != "ignored-setting"  # Other clients' files are the project's matter.
    for member in untyped:
        if place.source is member.source and member.start <= place.start < member.end:
            return False
    return True


def _for_a_step(finding: Finding, step: Step) -> Finding:
    """A workflow is never edited, and no profile applies to it."""
    fix = finding.fix
    if finding.rule in (*BUDGET_RULES, OVER_API_LIMIT.id):
        fix = "list only the tools that the step needs in includeTools"
    elif step.settings and finding.rule == "literal-secret":
        fix = "keep the value in a secret of the repository, and write ${{ secrets.NAME }} here"
    elif step.settings:
        fix = fix.replace("probe --lock`", "probe --lock --workflows`")
    return replace(finding, fix=fix, autofix=None, location=finding.location or step.location)
