"""The reports of `lint`."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

from mcpbudget.core.words import count
from mcpbudget.lint import LintResult
from mcpbudget.lint.scoring import SCORING_VERSION, Score
from mcpbudget.report import github, json, markdown, text
from mcpbudget.report.blocks import paragraphs
from mcpbudget.report.style import Style
from mcpbudget.report.summary import tally

_WORST_SHOWN = 5
_NAME_WIDTH = 40
_NOT_JUDGED = "wording not judged: neither English nor Japanese"


def as_text(result: LintResult, style: Style, *, verbose: bool) -> str:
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


def as_markdown(result: LintResult, *, verbose: bool) -> str:
    blocks = ["## MCP tool descriptions", markdown.escape(_verdict(result))]
    for server, scores in result.scores.items():
        heading = f"{server}: {_count_and_average(scores)}"
        blocks.append(f"### {markdown.escape(heading)}")
        if verbose:
            blocks.append(_markdown_table(scores))
        else:
            blocks.append(_markdown_table(scores[:_WORST_SHOWN]))
    blocks.append(markdown.findings(result.findings))
    return paragraphs(*blocks)


def _markdown_table(scores: Sequence[Score]) -> str:
    rows = []
    for score in scores:
        remedy = ""
        if score.losses:
            remedy = score.losses[0].remedy
        rows.append((score.tool.name, str(score.total), _largest_loss(score), remedy))
    return markdown.table(("Tool", "Score", "Largest loss", "Remedy"), rows)


def as_github(result: LintResult) -> str:
    return github.render(result.findings, [_verdict(result)])


def as_json(result: LintResult, *, ok: bool) -> str:
    pairs = []
    for pair in result.pairs:
        pairs.append(
            {
                "tools": [pair.first.name, pair.second.name],
                "servers": [pair.first.server, pair.second.server],
                "similarity": pair.similarity,
            }
        )
    return json.dumps(
        {
            "ok": ok,
            "scoring_version": SCORING_VERSION,
            "tools": [_score_fields(score) for score in _all_scores(result)],
            "similar_pairs": pairs,
            "findings": [json.finding(finding) for finding in result.findings],
        }
    )


def _score_fields(score: Score) -> dict[str, Any]:
    losses = []
    for loss in score.losses:
        losses.append(
            {
                "aspect": loss.aspect,
                "points": loss.points,
                "reason": loss.reason,
                "remedy": loss.remedy,
            }
        )
    return {
        "server": score.tool.server,
        "name": score.tool.name,
        "score": score.total,
        "points": score.points,
        "wording_judged": score.wording_judged,
        "lost": losses,
    }


def _all_scores(result: LintResult) -> list[Score]:
    scores: list[Score] = []
    for server_scores in result.scores.values():
        scores.extend(server_scores)
    return scores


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
    scores = _all_scores(result)
    sentences = [f"Scored {_count_and_average(scores)}."]
    unjudged = [score for score in scores if not score.wording_judged]
    if unjudged:
        sentences.append(f"The wording of {len(unjudged):,} was not judged.")
    sentences.append(tally(result.findings))
    return " ".join(sentences)
