from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import AsProfile, ProbeFirst, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.javascript import as_object
from mcpbudget.jobs import checking
from mcpbudget.lint import lint as lint_tools
from mcpbudget.lint.subject import Places, Subject
from mcpbudget.probe.dumps import read_dump
from mcpbudget.project import Project
from mcpbudget.report import lint as report
from mcpbudget.rules.profiles import MISMATCH

Gathered = tuple[dict[str, list[Subject]], Places]


def lint(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A tools/list to score instead; - is stdin.")
    ] = None,
    *,
    server: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this server's tools.")
    ] = None,
    profile: AsProfile = None,
    min_score: Annotated[
        int | None, Option(min=0, max=100, metavar="N", help="Fail if a tool scores less.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Let warnings fail too.")] = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show every lost point.")] = False,
    probe: ProbeFirst = False,
    format: Annotated[
        Literal["text", "json", "github", "markdown"], Option(help="How to report.")
    ] = "text",
    prober: Prober,
    scope: Scope,
) -> None:
    """Score tool descriptions, and find tools that read alike.

    The scores are heuristics, not measured accuracy.

    \b
    Examples:
      mcpbudget lint
      mcpbudget lint --server github --verbose
      mcpbudget lint tools.json --min-score 60
    """
    if file and (server or profile or probe):
        raise BadParameter("FILE does not go with --server, --profile or --probe")
    if file:
        gathered = _from_file(file)
    else:
        gathered = _from_project(scope.project(), server or [], profile, prober if probe else None)
    if not any(gathered[0].values()):
        fix = "give a list that has tools" if file else "`mcpbudget check` says why none loads"
        raise UserError("there is no tool to score", fix)
    result = lint_tools(*gathered, min_score)
    ok = not any(strict or finding.severity == "error" for finding in result.findings)
    renderers = {
        "text": lambda: report.as_text(result, style(), verbose=verbose),
        "json": lambda: report.as_json(result, ok=ok),
        "github": lambda: report.as_github(result),
        "markdown": lambda: report.as_markdown(result, verbose=verbose),
    }
    show(renderers[format]())
    raise Exit(0 if ok else 1)


def _from_file(path: Path) -> Gathered:
    source, result = read_dump(path)
    name, place = source.path.stem.strip("<>"), whole_file(source.path)
    for number, tool in enumerate(result["tools"], 1):
        if not isinstance(as_object(tool).get("name"), str):
            raise UserError(f"tool number {number} has no name", "give every tool a name", place)
    return {name: [Subject.of(name, tool) for tool in result["tools"]]}, {name: place}


def _from_project(
    project: Project, names: list[str], profile: str | None, prober: Prober | None
) -> Gathered:
    if profile:
        result = checking.check_profile(project, profile, checking.Limits(), prober)
        for finding in result.findings:
            if finding.rule == MISMATCH:
                raise Refusal(finding.message, finding.fix, finding.location)
        prediction = result.prediction
    else:
        setup = project.load()
        if prober:
            prober(project, setup, [it for it in setup.active if not names or it.name in names])
        prediction = project.predict(setup)
    prediction.setup.require_start()
    chosen = [prediction.by_name[prediction.setup.server(it).name] for it in names]
    servers, unread = {}, []
    for it in chosen or prediction.servers:
        # A server that is asked for by name is scored even while it is off.
        tools = it.tools if names and it.status == "off" else it.loaded
        if found := [Subject.of(it.name, d) for t in tools if (d := t.tool and t.tool.definition)]:
            servers[it.name] = found
        elif names or tools or it.status in ("unknown", "failed"):
            unread.append(it.name)
    if unread and not servers:
        raise UserError(f"the descriptions of {listing(unread)} are not known", "add --probe")
    if unread:
        tell(f"Not scored, since their descriptions are not known: {listing(unread)}. Add --probe.")
    return servers, {it.name: it.server.location for it in prediction.servers}
