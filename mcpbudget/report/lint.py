"""The reports of `lint`."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from mcpbudget.core.words import count
from mcpbudget.lint import LintResult
from mcpbudget.lint.scoring import SCORING_VERSION, Score
from mcpbudget.report import github, json, markdown, text
from mcpbudget.report.style import Style
from mcpbudget.report.summary import tally

_WORST_SHOWN = 5
_NOT_JUDGED = "wording not judged: neither English nor Japanese"


def as_text(result: LintResult, style: Style, *, verbose: bool) -> str:
    blocks = []
    for server, scores in result.scores.items():
        blocks.append(style.paint(style.wrap(_heading(server, scores)), "bold") + "\n")
        if verbose:
            blocks[-1] += "\n".join(_in_full(score, style) for score in scores)
        else:
            rows = [[it.tool.name, str(it.total), _main_loss(it)] for it in scores[:_WORST_SHOWN]]
            rows = [[f"  {style.cut(name, 40)}", *rest] for name, *rest in rows]
            blocks[-1] += style.table([["  TOOL", "SCORE", "LARGEST LOSS"], *rows], right=[1])
    # Quoting a server's entry would say nothing about its tools.
    blocks.append(text.findings([replace(it, location=None) for it in result.findings], style))
    hint = "" if verbose else " --verbose shows every tool, with remedies."
    return "\n\n".join(filter(None, [*blocks, style.wrap(_verdict(result) + hint, indent="")]))


def as_markdown(result: LintResult, *, verbose: bool) -> str:
    blocks = ["## MCP tool descriptions", markdown.escape(_verdict(result))]
    for server, scores in result.scores.items():
        rows = [
            (it.tool.name, str(it.total), _main_loss(it), it.losses[0].remedy if it.losses else "")
            for it in scores[: None if verbose else _WORST_SHOWN]
        ]
        blocks.append(f"### {markdown.escape(_heading(server, scores))}")
        blocks.append(markdown.table(("Tool", "Score", "Largest loss", "Remedy"), rows))
    return "\n\n".join(filter(None, [*blocks, markdown.findings(result.findings)]))


def as_github(result: LintResult) -> str:
    return github.render(result.findings, [_verdict(result)])


def as_json(result: LintResult, *, ok: bool) -> str:
    pairs = [
        {
            "tools": [it.first.name, it.second.name],
            "servers": [it.first.server, it.second.server],
            "similarity": it.similarity,
        }
        for it in result.pairs
    ]
    return json.dumps(
        {
            "ok": ok,
            "scoring_version": SCORING_VERSION,
            "tools": [_tool(it) for scores in result.scores.values() for it in scores],
            "similar_pairs": pairs,
            "findings": [json.finding(it) for it in result.findings],
        }
    )


def _tool(score: Score) -> dict[str, Any]:
    return {
        "server": score.tool.server,
        "name": score.tool.name,
        "score": score.total,
        "points": score.points,
        "wording_judged": score.wording_judged,
        "lost": [
            {"aspect": it.aspect, "points": it.points, "reason": it.reason, "remedy": it.remedy}
            for it in score.losses
        ],
    }


def _heading(server: str, scores: Sequence[Score]) -> str:
    average = f", {mean(it.total for it in scores):.0f} of 100 on average" if scores else ""
    return f"{server}: {count(len(scores), 'tool')}{average}"


def _main_loss(score: Score) -> str:
    if not score.wording_judged:
        return _NOT_JUDGED
    return score.losses[0].reason if score.losses else ""


def _in_full(score: Score, style: Style) -> str:
    lines = [style.wrap(score.tool.name, f"  {score.total:3}  ")]
    lines += [style.wrap(_NOT_JUDGED, " " * 7)] * (not score.wording_judged)
    lines += (
        style.wrap(f"{it.reason}: {it.remedy}", f"{-it.points:10} ", " " * 11)
        for it in score.losses
    )
    return "\n".join(lines)


def _verdict(result: LintResult) -> str:
    scores = [it for scores in result.scores.values() for it in scores]
    unjudged = sum(not it.wording_judged for it in scores)
    caveat = f" The wording of {unjudged:,} was not judged." if unjudged else ""
    return f"{_heading('Scored', scores).replace(':', '')}.{caveat} {tally(result.findings)}"
