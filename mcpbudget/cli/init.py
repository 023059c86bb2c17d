from typing import Annotated

from typer import Argument

from mcpbudget.cli.options import LimitOptions, ProbeFirst, Scope
from mcpbudget.cli.output import show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.jobs.drafting import initialize
from mcpbudget.report import drafts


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
    outcome = initialize(scope.project(writes=writes), name, limits, prober.when(probe))
    show(drafts.initialized(outcome, style()))
