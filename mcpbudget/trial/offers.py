"""Gathers the tools of a trial, and builds its menus."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.checks.profiles import under_profile
from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import find_program
from mcpbudget.core.storage import cache_folder, digest, write_atomically
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.catalog import ADDED_ARGUMENT
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.current import own_prediction
from mcpbudget.project import Probe, Project
from mcpbudget.real.installed import installed_package
from mcpbudget.trial.cases import Case, MenuTool
from mcpbudget.trial.menus import Menu, fixed_menu, menu_tools, sized_menus

# With these keywords, a schema can offer arguments that its `properties` do not list.
_FURTHER_ARGUMENTS = (
    "additionalProperties",
    "patternProperties",
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
)
# As long as the real one, so that a request has the same size.
SUBSTITUTE_DESCRIPTION = (
    "Whether this call has to come after the calls that were made before it in the same reply. "
    "Choose true if it needs a result from one of them. Otherwise leave it out, and all of them "
    "could run side by side."
)

_IN_BUNDLE = (
    ADDED_ARGUMENT.encode()
    + rb':\s*\{\s*type:\s*"boolean",\s*description:\s*("(?:[^"\\\n]|\\.){1,2000}")\s*,?\s*\}'
)


@dataclass(frozen=True, kw_only=True)
class TrialTools:
    prediction: Prediction  # without any profile
    everything: list[MenuTool]
    by_profile: dict[str, list[MenuTool]]
    undescribed: list[str]  # the servers that are left out, since their tools are not known
    uses_substitute: bool  # for the description of the argument that Gemini CLI adds

    @property
    def in_profiles(self) -> dict[str, MenuTool]:
        """The tools that any of the profiles keeps, by label."""
        return {tool.label: tool for kept in self.by_profile.values() for tool in kept}


def gather_tools(project: Project, profiles: Sequence[str], probe: Probe | None) -> TrialTools:
    prediction = own_prediction(project, probe)
    installed = _installed_description(project.env)
    added_description = installed or SUBSTITUTE_DESCRIPTION
    undescribed = _undescribed(prediction)
    everything = menu_tools(prediction.loaded, added_description)
    _require_tools(everything, undescribed, "this project")
    by_profile = {}
    for name in profiles:
        narrowed = under_profile(project, name, probe)
        undescribed += _undescribed(narrowed)
        by_profile[name] = menu_tools(narrowed.loaded, added_description)
        _require_tools(by_profile[name], _undescribed(narrowed), f"the profile {name}")
    return TrialTools(
        prediction=prediction,
        everything=everything,
        by_profile=by_profile,
        undescribed=sorted(set(undescribed)),
        uses_substitute=installed is None,
    )


def build_menus(
    tools: TrialTools, cases: Sequence[Case], sizes: Sequence[int], seed: int
) -> list[Menu]:
    """Smallest first: the profiles and everything, or without profiles one menu for each size."""
    _require_known_tools(tools, cases)
    if not tools.by_profile:
        return sized_menus(cases, tools.everything, sizes, seed)
    menus = []
    for name, kept in tools.by_profile.items():
        menus.append(fixed_menu(name, "profile", cases, kept))
    menus.append(fixed_menu("everything", "everything", cases, tools.everything))
    return sorted(menus, key=lambda menu: menu.size)


def _undescribed(prediction: Prediction) -> list[str]:
    names = [server.name for server in prediction.having("unknown", "failed")]
    names += [tool.server for tool in prediction.loaded if tool.definition is None]
    return sorted(set(names))


def _require_tools(tools: list[MenuTool], undescribed: list[str], owner: str) -> None:
    if tools:
        return
    if undescribed:
        raise UserError(f"the descriptions of {listing(undescribed)} are not known", "add --probe")
    raise UserError(f"{owner} has no MCP tool to try", "`mcpbudget check` says why none loads")


def _require_known_tools(tools: TrialTools, cases: Sequence[Case]) -> None:
    by_label = {tool.label: tool for tool in tools.everything}
    by_label.update(tools.in_profiles)
    for case in cases:
        if case.tool is None:
            continue
        if case.tool not in by_label:
            message, fix = _why_missing(case.tool, tools, sorted(by_label))
            raise UserError(message, fix, case.location)
        _require_known_arguments(case, by_label[case.tool])


def _require_known_arguments(case: Case, tool: MenuTool) -> None:
    """A misspelt name would count against the model in every trial of the case."""
    names = tool.schema.get("properties")
    # An empty schema allows any argument, so only `false` rules further ones out.
    has_further = any(tool.schema.get(key, False) is not False for key in _FURTHER_ARGUMENTS)
    if not isinstance(names, dict) or has_further:
        return
    for name in case.arguments:
        if name not in names:
            fix = did_you_mean(name, names, "`mcpbudget tools --verbose` lists its arguments")
            raise UserError(f'{tool.label} has no argument "{name}"', fix, case.location)


def _why_missing(label: str, tools: TrialTools, labels: list[str]) -> tuple[str, str]:
    for server in tools.undescribed:
        if label.startswith(f"{server}/"):
            return f"the descriptions of {server} are not known", "add --probe"
    for tool in tools.prediction.tools:
        if label == tool.label:
            return f"Gemini CLI does not send {label}", "`mcpbudget tools` says why"
        if label in (tool.name, tool.gemini_name):
            return "a tool is written as SERVER/TOOL", f'write "{tool.server}/{tool.name}"'
    otherwise = "write SERVER/TOOL as `mcpbudget tools` lists them, or leave it out for no call"
    return f'there is no tool "{label}"', did_you_mean(label, labels, otherwise)


def _installed_description(env: Mapping[str, str]) -> str | None:
    """None if Gemini CLI is not installed from npm, or words this differently. Nothing is run."""
    gemini = find_program("gemini", env)
    package = installed_package(gemini) if gemini else None
    if package is None:
        return None
    folder, release = package
    cached = cache_folder(env) / "added-argument" / f"{digest([str(folder), release])}.txt"
    with suppress(OSError, ValueError):
        return cached.read_text(encoding="utf-8")
    description = _search_bundle(folder / "bundle")
    if description:
        with suppress(OSError, ValueError):
            write_atomically(cached, description.encode())
    return description


def _search_bundle(folder: Path) -> str | None:
    for script in sorted(folder.glob("*.js")):
        with suppress(OSError, ValueError):
            match = re.search(_IN_BUNDLE, script.read_bytes())
            if match:
                return str(json.loads(match[1]))
    return None
