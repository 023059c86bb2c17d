"""`init`: writes the config and a first profile."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument

from mcpbudget.commands.console import show, style
from mcpbudget.commands.options import LimitOptions, ProbeFirst, Scope, WriteConsent
from mcpbudget.commands.prober import Prober
from mcpbudget.config import render_config
from mcpbudget.core.folders import CONFIG_NAME
from mcpbudget.core.source import display_path
from mcpbudget.core.storage import write_new
from mcpbudget.core.words import listing
from mcpbudget.gates import require_writable_profile
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.current import own_prediction
from mcpbudget.profiles.load import check_name, profile_paths
from mcpbudget.profiles.selection import servers_only_above
from mcpbudget.profiles.write import current_setup
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.report.style import Style, wrapped
from mcpbudget.rules.finding import Budget


def init(
    name: Annotated[str, Argument(metavar="[NAME]", help="The first profile's name.")] = "default",
    *,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Write mcpbudget.toml and a first profile of your tools.

    A file that exists is never overwritten.

    \b
    Examples:
      mcpbudget init --probe
      mcpbudget init everyday --budget 25
    """
    outcome = _initialize(scope.project(writes=writes), name, limits, prober.when(probe))
    show(_report(outcome, style()))


@dataclass(frozen=True, kw_only=True)
class Initialized:
    name: str
    written: dict[Path, bool]  # False for a file that was there already
    prediction: Prediction
    only_above: list[str]  # the servers of a parent folder, which the profile leaves out


def _initialize(project: Project, name: str, limits: Limits, probe: Probe | None) -> Initialized:
    check_name(name)
    prediction = own_prediction(project, probe)
    budget = limits.budget_for(project)
    folder = project.config.profile_folders[0]
    profile_path = profile_paths(project.files, [folder]).get(name, folder / f"{name}.toml")
    config_path = project.config.path or project.root / CONFIG_NAME
    contents = {
        config_path: render_config(project.config, budget.tools, budget.tokens),
        profile_path: current_setup(prediction, _budget_after_init(project, budget)).encode(),
    }
    if not os.path.lexists(profile_path):
        require_writable_profile(project, profile_path)
    written = {}
    for path, data in contents.items():
        written[path] = write_new(path, data)
    return Initialized(
        name=name,
        written=written,
        prediction=prediction,
        only_above=list(servers_only_above(prediction.setup)),
    )


def _budget_after_init(project: Project, asked: Budget) -> Budget:
    """A configuration that exists is kept, whatever the flags ask for."""
    if project.config.path:
        return Limits().budget_for(project)
    return asked


def _report(outcome: Initialized, style: Style) -> str:
    lines = []
    for path, is_written in outcome.written.items():
        if is_written:
            lines.append(f"Wrote {display_path(path)}.")
        else:
            lines.append(f"Kept {display_path(path)}, which exists.")
    for server in outcome.prediction.having("failed"):
        failure = server.knowledge.failure
        if failure:
            lines.append(f"warning: the profile leaves out {server.name}, which {failure.cause}.")
    if outcome.only_above:
        lines.append(
            f"warning: the profile leaves out {listing(outcome.only_above)}, "
            "since Gemini CLI does not read a parent folder's settings."
        )
    unknown = [server.name for server in outcome.prediction.having("unknown")]
    if unknown:
        lines.append(
            f"warning: the tools of {listing(unknown)} are not known, so the profile may be over "
            "its budget; `mcpbudget probe` counts them."
        )
    lines.append(f"Trim the profile to what a task needs, then run `mcpbudget use {outcome.name}`.")
    return wrapped(lines, style)
