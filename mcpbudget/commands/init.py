"""`init`: writes the config and a first profile."""

import os
from collections.abc import Iterator
from typing import Annotated

from typer import Argument

from mcpbudget.commands.console import lines, show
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
from mcpbudget.project import Limits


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
    project = scope.project(writes=writes)
    check_name(name)
    prediction = own_prediction(project, prober.when(probe))
    # A configuration that exists is kept, whatever the flags ask for.
    budget = (Limits() if project.config.path else limits).budget_for(project)
    folder = project.config.profile_folders[0]
    profile_path = profile_paths(project.files, [folder]).get(name, folder / f"{name}.toml")
    config_path = project.config.path or project.root / CONFIG_NAME
    contents = {
        config_path: render_config(project.config, budget.tools, budget.tokens),
        profile_path: current_setup(prediction, budget).encode(),
    }
    if not os.path.lexists(profile_path):
        require_writable_profile(project, profile_path)
    said = []
    for path, data in contents.items():
        shown = display_path(path)
        said.append(f"Wrote {shown}." if write_new(path, data) else f"Kept {shown}, which exists.")
    advice = f"Trim the profile to what a task needs, then run `mcpbudget use {name}`."
    show(lines([*said, *_warnings(prediction), advice]))


def _warnings(prediction: Prediction) -> Iterator[str]:
    for server in prediction.having("failed"):
        failure = server.knowledge.failure
        if failure:
            yield f"warning: the profile leaves out {server.name}, which {failure.cause}."
    above = servers_only_above(prediction.setup)
    if above:
        yield (
            f"warning: the profile leaves out {listing(above)}, "
            "since Gemini CLI does not read a parent folder's settings."
        )
    unknown = [server.name for server in prediction.having("unknown")]
    if unknown:
        yield (
            f"warning: the tools of {listing(unknown)} are not known, so the profile may be over "
            "its budget; `mcpbudget probe` counts them."
        )
