"""What `trial` prints for a program."""

from typing import Any

from mcpbudget.jobs.trials import Drafted, Measured
from mcpbudget.report import json
from mcpbudget.trial.results import Comparison, Confusion, MenuResult
from mcpbudget.trial.statistics import Estimate


def drafted(draft: Drafted) -> str:
    return json.dumps(
        {
            "path": str(draft.path),
            "model": draft.model,
            "cases": len(draft.cases),
            "dropped": draft.dropped,
            "uncovered": draft.uncovered,
        }
    )


def as_json(measured: Measured, *, ok: bool) -> str:
    largest = None
    if measured.largest_not_worse:
        largest = {"menu": measured.largest_not_worse.name, "size": measured.largest_not_worse.size}
    model_written = [case for case in measured.cases if case.written_by]
    return json.dumps(
        {
            "ok": ok,
            "model": measured.model,
            "cases": len(measured.cases),
            "model_written_cases": len(model_written),
            "repeat": measured.repeat,
            "reused": measured.reused,
            "exact_declarations": not measured.tools.uses_substitute,
            "undescribed_servers": measured.tools.undescribed,
            "results": [_result(result) for result in measured.results],
            "comparisons": [_comparison(comparison) for comparison in measured.comparisons],
            "largest_not_worse": largest,
            "confusions": [_confusion(confusion) for confusion in measured.confusions],
            "failures": _failures(measured),
        }
    )


def _result(result: MenuResult) -> dict[str, Any]:
    accuracy, interval = _value_and_interval(result.accuracy)
    return {
        "menu": result.menu.name,
        "kind": result.menu.kind,
        "size": result.menu.size,
        "trials": len(result.trials),
        "outcomes": result.outcomes,
        "judged": result.judged,
        "cases_left_out": result.menu.left_out,
        "accuracy": accuracy,
        "interval": interval,
        "prompt_tokens": result.prompt_tokens,
        "estimated_tokens": result.estimated_tokens,
        "median_seconds": result.median_seconds,
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    change, interval = _value_and_interval(comparison.change.estimate)
    return {
        "menu": comparison.larger.name,
        "against": comparison.smaller.name,
        "cases": comparison.change.cases,
        "change": change,
        "interval": interval,
        "verdict": comparison.change.verdict,
    }


def _confusion(confusion: Confusion) -> dict[str, Any]:
    picked_score = None
    similarity = None
    if confusion.picked_tool:
        picked_score = confusion.picked_tool.score
        similarity = round(confusion.wanted.similarity(confusion.picked_tool), 2)
    return {
        "wanted": confusion.wanted.label,
        "picked": confusion.picked,
        "times": confusion.times,
        "wanted_score": confusion.wanted.score,
        "picked_score": picked_score,
        "similarity": similarity,
    }


def _failures(measured: Measured) -> list[dict[str, Any]]:
    failures = []
    for result in measured.results:
        for trial in result.trials:
            if trial.judgement.outcome == "right":
                continue
            failure = {
                "menu": result.menu.name,
                "request": trial.case.request,
                "tool": trial.case.tool,
                "outcome": trial.judgement.outcome,
                "detail": trial.judgement.detail,
            }
            failures.append(failure)
    return failures


def _value_and_interval(estimate: Estimate | None) -> tuple[float | None, list[float] | None]:
    if estimate is None:
        return None, None
    return round(estimate.value, 4), [round(estimate.low, 4), round(estimate.high, 4)]
