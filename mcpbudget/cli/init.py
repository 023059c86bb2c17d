from typing import Annotated

from typer import Argument

from mcpbudget.cli.options import LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import lines, show
from mcpbudget.cli.probing import Prober
from mcpbudget.config import CONFIG_NAME, render_config
from mcpbudget.core.source import display_path
from mcpbudget.core.storage import write_new
from mcpbudget.jobs import checking
from mcpbudget.profiles.load import check_name, profile_paths
from mcpbudget.profiles.write import current_setup


def init(
    name: Annotated[str, Argument(metavar="[NAME]", help="The first profile's name.")] = "default",
    *,
    probe: ProbeFirst = False,
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Write mcpbudget.toml, and a first profile from the current setup.

    A file that exists is never overwritten.

    \b
    Examples:
      mcpbudget init --probe
      mcpbudget init everyday --budget 25
    """
    check_name(name)
    project = scope.project()
    setup = checking.own_setup(project)
    if probe:
        prober(project, setup, setup.active)
    prediction, budget = project.predict(setup), limits.over(project)
    folder = project.config.profile_folders[0]
    profile = profile_paths(project.files, [folder]).get(name, folder / f"{name}.toml")
    contents = {
        project.folder / CONFIG_NAME: render_config(project.config, budget.tools, budget.tokens),
        profile: current_setup(prediction).encode(),
    }
    said = [
        f"Wrote {display_path(path)}."
        if write_new(path, data)
        else f"Kept {display_path(path)}, which exists."
        for path, data in contents.items()
    ]
    said += (
        f"warning: the profile leaves out {it.name}, which {it.knowledge.failure.cause}."
        for it in prediction.having("failed")
        if it.knowledge.failure
    )
    said.append(f"Trim the profile to what a task needs, then run `mcpbudget use {name}`.")
    show(lines(said))
