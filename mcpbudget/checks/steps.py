"""The steps of a GitHub workflow that use the run-gemini-cli action.

The action writes its `settings` input over the project's settings, unless it is empty. Then it
runs `gemini --yolo --prompt`, in the root of the repository.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import yaml

from mcpbudget.checks.inline_settings import InlineSettings, WorkflowText
from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, Source, whole_file
from mcpbudget.gemini import keys
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import ACTION
from mcpbudget.gemini.releases import RELEASE_PATTERN
from mcpbudget.gemini.trust import TRUST_VARIABLE
from mcpbudget.syntax.yaml import compose

# An alias repeats a part of the file at no cost, so these count each repetition.
_MOST_BYTES = 2**20
_MOST_STEPS = 20_000
_MOST_GEMINI_STEPS = 200

_Members = dict[str, tuple[yaml.Node, yaml.Node]]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One use of the action."""

    name: str  # its job, with a number from the job's second use on
    location: Location
    launch: Launch
    settings: InlineSettings | None  # None if the repository's own settings apply
    variables: dict[str, str]  # those whose values the workflow writes out
    extensions: Location | None  # the input that installs extensions
    may_be_trusted: bool
    earlier_script: Location | None = None  # a script of its job that names the settings file


def read_steps(files: Files, path: Path) -> list[Step]:
    """The steps that run Gemini CLI, in a workflow or a composite action."""
    source = files.source(path, _MOST_BYTES)
    if source is None:
        raise UserError("there is no such file", "name a workflow", whole_file(path))
    steps: list[Step] = []
    uses_by_job: Counter[str] = Counter()
    scripts_by_job: dict[str, Location] = {}
    settings_size = 0
    for number, (job, scopes) in enumerate(_all_steps(compose(WorkflowText(source, [])))):
        if number >= _MOST_STEPS or len(steps) > _MOST_GEMINI_STEPS or settings_size > _MOST_BYTES:
            message = "the workflow has more steps or settings than mcpbudget reads"
            raise LimitError(message, "split it into several files", whole_file(path))
        if _names_the_settings(_child(scopes[-1], "run")):
            scripts_by_job[job] = _key_location(source, _members(scopes[-1])["run"][0])
        uses = _text(_child(scopes[-1], "uses"))
        if uses[: len(ACTION) + 1].lower() != f"{ACTION}@":
            continue
        uses_by_job[job] += 1
        name = job if uses_by_job[job] == 1 else f"{job} #{uses_by_job[job]}"
        step = _read_step(source, name, scopes)
        steps.append(replace(step, earlier_script=scripts_by_job.get(job)))
        if step.settings:
            settings_size += len(step.settings.text)
    return steps


@lru_cache(maxsize=_MOST_STEPS)  # so that a script with many aliases is read once
def _names_the_settings(script: yaml.Node | None) -> bool:
    return keys.PROJECT_SETTINGS in _text(script)


def _all_steps(root: yaml.Node | None) -> Iterator[tuple[str, list[yaml.Node | None]]]:
    """Each step's job, and the nodes whose `env` applies to it. The last is the step itself."""
    jobs = {name: job for name, (_, job) in _members(_child(root, "jobs")).items()}
    composite_action = _child(root, "runs")
    if composite_action:
        jobs["runs"] = composite_action
    for name, job in jobs.items():
        steps = _child(job, "steps")
        if isinstance(steps, yaml.SequenceNode):
            for step in steps.value:
                yield name, [root, job, step]


def _read_step(source: Source, name: str, scopes: list[yaml.Node | None]) -> Step:
    env: _Members = {}
    for scope in scopes:
        env.update(_members(_child(scope, "env")))
    variables = {}
    for variable, (_, value) in env.items():
        if re.fullmatch(r"\w+", variable) and not re.search(r"\$\{\{|\x00", _text(value)):
            variables[variable] = _text(value)

    inputs_node = _child(scopes[-1], "with")
    inputs = {key.lower(): member for key, member in _members(inputs_node).items()}
    extensions = None
    if "extensions" in inputs and _text(inputs["extensions"][1]).strip() not in ("", "[]"):
        extensions = _key_location(source, inputs["extensions"][0])
    model = None
    if "gemini_model" in inputs and "${{" not in _text(inputs["gemini_model"][1]):
        model = _text(inputs["gemini_model"][1])
    version = _text(_child(inputs_node, "gemini_cli_version")).strip().removeprefix("v")
    release = version if re.fullmatch(RELEASE_PATTERN, version) else None
    # An earlier step can set the variable too.
    may_be_trusted = TRUST_VARIABLE in source.text
    if TRUST_VARIABLE in variables:
        may_be_trusted = variables[TRUST_VARIABLE].lower() == "true"
    return Step(
        name=name,
        location=_key_location(source, _members(scopes[-1])["uses"][0]),
        launch=Launch(headless=True, approval_mode="yolo", model=model, release=release),
        settings=_settings(source, inputs, env, variables),
        variables=variables,
        extensions=extensions,
        may_be_trusted=may_be_trusted,
    )


def _settings(
    source: Source, inputs: _Members, env: _Members, variables: dict[str, str]
) -> InlineSettings | None:
    if "settings" not in inputs:
        return None
    key, value = inputs["settings"]
    if not isinstance(value, yaml.ScalarNode):
        fix = "write `settings: |-`, with the JSON below it"
        raise UserError("the settings input is not text", fix, _key_location(source, key))
    reference = re.fullmatch(r"\s*\$\{\{\s*env\.(\w+)\s*\}\}\s*", value.value)
    if reference and reference[1] in env:
        key, value = env[reference[1]]
    if not isinstance(value, yaml.ScalarNode) or not _text(value).strip():
        return None
    return InlineSettings(source, key, value, variables)


def _key_location(source: Source, key: yaml.Node) -> Location:
    start, end = key.start_mark.index, key.end_mark.index
    return WorkflowText(source, [(start, end + 1)]).at(start, end)


@lru_cache(maxsize=_MOST_STEPS)  # so that a mapping with many aliases is read once
def _members(node: yaml.Node | None) -> _Members:
    """The key and the value of each member of a mapping. Any other node has none."""
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {_text(key): (key, value) for key, value in node.value}


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    return _members(node).get(key, (None, None))[1]


def _text(node: yaml.Node | None) -> str:
    if not isinstance(node, yaml.ScalarNode) or node.tag.endswith(":null"):
        return ""
    return str(node.value)
