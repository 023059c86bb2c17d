"""`lint`: scores descriptions, and finds tools that read alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.checks.profiles import under_profile
from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.options import AsProfile, ProbeFirst, Scope, Strict, complete_server
from mcpbudget.commands.prober import Prober
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_object
from mcpbudget.core.words import count, listing
from mcpbudget.lint import LintResult
from mcpbudget.lint import lint as lint_tools
from mcpbudget.lint.scoring import SCORING_VERSION, Score
from mcpbudget.lint.subject import LintedTool
from mcpbudget.probe.dumps import read_dump
from mcpbudget.project import Probe, Project
from mcpbudget.report import ci, json, text
from mcpbudget.report.ci import escape, table
from mcpbudget.report.style import Style, paragraphs
from mcpbudget.report.summary import tally

_WORST_SHOWN = 5
_NAME_WIDTH = 40
_NOT_JUDGED = "wording not judged: neither English nor Japanese"


def lint(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A tools/list to score instead; - is stdin.")
    ] = None,
    *,
    server: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this server's tools.", autocompletion=complete_server),
    ] = None,
    profile: AsProfile = None,
    min_score: Annotated[
        int | None, Option(min=0, max=100, metavar="N", help="Fail if a tool scores less.")
    ] = None,
    strict: Strict = False,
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
        found = _from_file(file)
    else:
        found = _from_project(scope.project(), server or [], profile, prober.when(probe))
    if found.undescribed:
        names = listing(found.undescribed)
        tell(f"Not scored, since their descriptions are not known: {names}. Add --probe.")
    result = lint_tools(found.tools, found.locations, min_score)
    ok = not any(strict or finding.severity == "error" for finding in result.findings)
    if format == "json":
        show(_as_json(result, ok=ok))
    elif format == "github":
        show(ci.as_github(result.findings, [_verdict(result)]))
    elif format == "markdown":
        show(_as_markdown(result, verbose=verbose))
    else:
        show(_as_text(result, style(), verbose=verbose))
    if not ok:
        raise Exit(1)


def _as_text(result: LintResult, style: Style, *, verbose: bool) -> str:
    blocks = []
    for server, scores in result.scores.items():
        heading = style.paint(style.wrap(f"{server}: {_count_and_average(scores)}"), "bold")
        if verbose:
            body = "\n".join(_score_in_full(score, style) for score in scores)
        else:
            body = _table_of_worst(scores, style)
        blocks.append(f"{heading}\n{body}")

    # Quoting a server's entry would say nothing about its tools.
    unplaced = [finding._replace(location=None) for finding in result.findings]
    blocks.append(text.findings(unplaced, style))

    closing = _verdict(result)
    if not verbose:
        closing += " --verbose shows every tool, with remedies."
    blocks.append(style.wrap(closing, indent=""))
    return paragraphs(*blocks)


def _table_of_worst(scores: Sequence[Score], style: Style) -> str:
    rows = [["  TOOL", "SCORE", "LARGEST LOSS"]]
    for score in scores[:_WORST_SHOWN]:
        name = style.cut(score.tool.name, _NAME_WIDTH)
        rows.append([f"  {name}", str(score.total), _largest_loss(score)])
    return style.table(rows, right=[1])


def _score_in_full(score: Score, style: Style) -> str:
    """The tool's score and name, and below them each loss with its remedy."""
    lines = [style.wrap(score.tool.name, lead=f"  {score.total:3}  ")]
    if not score.wording_judged:
        lines.append(style.wrap(_NOT_JUDGED, lead=" " * 7))
    for loss in score.losses:
        advice = f"{loss.reason}: {loss.remedy}"
        lines.append(style.wrap(advice, lead=f"{-loss.points:10} ", indent=" " * 11))
    return "\n".join(lines)


def _as_markdown(result: LintResult, *, verbose: bool) -> str:
    blocks = ["## MCP tool descriptions", escape(_verdict(result))]
    for server, scores in result.scores.items():
        heading = f"{server}: {_count_and_average(scores)}"
        blocks.append(f"### {escape(heading)}")
        blocks.append(_markdown_table(scores if verbose else scores[:_WORST_SHOWN]))
    blocks.append(ci.findings(result.findings))
    return paragraphs(*blocks)


def _markdown_table(scores: Sequence[Score]) -> str:
    rows = []
    for score in scores:
        remedy = score.losses[0].remedy if score.losses else ""
        rows.append((score.tool.name, str(score.total), _largest_loss(score), remedy))
    return table(("Tool", "Score", "Largest loss", "Remedy"), rows)


def _as_json(result: LintResult, *, ok: bool) -> str:
    pairs = [
        {
            "tools": [pair.first.name, pair.second.name],
            "servers": [pair.first.server, pair.second.server],
            "similarity": pair.similarity,
        }
        for pair in result.pairs
    ]
    return json.dumps(
        {
            "ok": ok,
            "scoring_version": SCORING_VERSION,
            "tools": [_score_fields(score) for score in chain(*result.scores.values())],
            "similar_pairs": pairs,
            "findings": [json.finding(finding) for finding in result.findings],
        }
    )


def _score_fields(score: Score) -> dict[str, Any]:
    keys = ("aspect", "points", "reason", "remedy")
    losses = [{key: getattr(loss, key) for key in keys} for loss in score.losses]
    return {
        "server": score.tool.server,
        "name": score.tool.name,
        "score": score.total,
        "points": score.points,
        "wording_judged": score.wording_judged,
        "lost": losses,
    }


def _count_and_average(scores: Sequence[Score]) -> str:
    tools = count(len(scores), "tool")
    if not scores:
        return tools
    average = mean(score.total for score in scores)
    return f"{tools}, {average:.0f} of 100 on average"


def _largest_loss(score: Score) -> str:
    if not score.wording_judged:
        return _NOT_JUDGED
    if not score.losses:
        return ""
    return score.losses[0].reason


def _verdict(result: LintResult) -> str:
    scores = list(chain(*result.scores.values()))
    sentences = [f"Scored {_count_and_average(scores)}."]
    unjudged = [score for score in scores if not score.wording_judged]
    if unjudged:
        sentences.append(f"The wording of {len(unjudged):,} was not judged.")
    sentences.append(tally(result.findings))
    return " ".join(sentences)


@dataclass(frozen=True, kw_only=True)
class Sources:
    tools: dict[str, list[LintedTool]]  # by server
    locations: dict[str, Location]  # where each server is defined
    undescribed: list[str]  # the servers whose descriptions are not known


def _from_file(path: Path) -> Sources:
    source, dump = read_dump(path)
    name = source.path.stem.strip("<>")
    location = whole_file(source.path)
    subjects = []
    for number, tool in enumerate(dump["tools"], 1):
        if not isinstance(as_object(tool).get("name"), str):
            raise UserError(f"tool number {number} has no name", "give every tool a name", location)
        subjects.append(LintedTool.of(name, tool))
    if not subjects:
        raise UserError("there is no tool to score", "give a list that has tools")
    return Sources(tools={name: subjects}, locations={name: location}, undescribed=[])


def _from_project(
    project: Project, names: list[str], profile: str | None, probe: Probe | None
) -> Sources:
    """The tools that load from the named servers, or from all."""
    if profile:
        prediction = under_profile(project, profile, probe)
    else:
        if probe:
            servers = [own for own in project.setup.active if not names or own.name in names]
            probe(project, project.setup, servers)
        prediction = project.predict()
    setup = prediction.setup
    setup.require_start()
    named = [prediction.by_name[setup.server(name).name] for name in names]
    subjects_by_server = {}
    undescribed = []
    for server in named or prediction.servers:
        tools = server.loaded
        if named and server.status == "off":
            tools = server.tools  # a server that is asked for by name is scored even while off
        subjects = [
            LintedTool.of(tool.server, tool.definition) for tool in tools if tool.definition
        ]
        if subjects:
            subjects_by_server[server.name] = subjects
        elif named or tools or server.status in ("unknown", "failed"):
            undescribed.append(server.name)
    if undescribed and not subjects_by_server:
        raise UserError(f"the descriptions of {listing(undescribed)} are not known", "add --probe")
    if not subjects_by_server:
        raise UserError("there is no tool to score", "`mcpbudget check` says why none loads")
    locations = {server.name: server.location for server in setup.servers}
    return Sources(tools=subjects_by_server, locations=locations, undescribed=undescribed)
