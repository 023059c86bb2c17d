import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.completion import complete_server
from mcpbudget.cli.options import Format, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.gates import require_writable
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.target import Target
from mcpbudget.jobs import cataloguing, checking
from mcpbudget.probe import dumps
from mcpbudget.probe.lock import LOCK_NAME
from mcpbudget.project import Limits
from mcpbudget.report import probes as report
from mcpbudget.report import text
from mcpbudget.rules.finding import Finding


def probe(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[SERVER]...",
            help="By default, all that would start.",
            autocompletion=complete_server,
        ),
    ] = None,
    *,
    lock: Annotated[bool, Option("--lock", help=f"Also write {LOCK_NAME}.")] = False,
    check: Annotated[bool, Option("--check", help="With --lock, fail on drift instead.")] = False,
    workflows: Annotated[
        bool, Option("--workflows", help="With --lock, also the servers of workflows.")
    ] = False,
    source: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Take SERVER's tools/list from a file.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the tools for `lint`; - is stdout.")
    ] = None,
    format: Format = "text",
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Ask servers for their tools, and cache the answers. No tool is called.

    \b
    Examples:
      mcpbudget probe
      mcpbudget probe --lock
      mcpbudget probe tracker --from tools.json
      mcpbudget probe --output tools.json -- python server.py
    """
    names = names or []
    if check and not lock:
        raise BadParameter("--check needs --lock")
    if workflows and (names or not lock):
        raise BadParameter("--workflows needs --lock, and takes no SERVER")
    if output and lock:
        raise BadParameter("--output does not go with --lock")
    project = scope.project(writes=writes)
    if output:
        require_writable(project, output)
    if output and names and "--" in sys.argv:
        _dump_command(names, output, prober)
        return
    if (source or output) and len(names) != 1:
        raise BadParameter("--from and --output need exactly one SERVER")
    catalogued = cataloguing.catalogue(
        project, names, prober, dump=source, lock=lock, only_check=check, workflows=workflows
    )
    if output:
        _dump(catalogued.knowledge[names[0]].catalog, catalogued.failures, output)
    elif format == "json":
        show(report.as_json(catalogued, checking.check_settings(catalogued.project, Limits())))
    else:
        show(report.as_text(catalogued, style()))
    if not catalogued.ok:
        raise Exit(1)


def _dump_command(command: list[str], output: Path, prober: Prober) -> None:
    """The user typed this command, so it needs no consent."""
    target = Target.of_command(command)
    answer = prober.ask([target])[target.name]
    if isinstance(answer, Failure):
        _dump(None, [cataloguing.as_finding(target.name, answer)], output)
    else:
        _dump(answer, [], output)


def _dump(catalog: Catalog | None, failures: list[Finding], output: Path) -> None:
    if failures or catalog is None:
        show(text.findings(failures, style()), to=sys.stderr)
        raise Exit(1)
    dumps.write_catalog(output, catalog)
    tell(report.dump_size(catalog))
