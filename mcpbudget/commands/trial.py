"""`trial`: measures how well a model picks from menus of tools."""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.commands.console import require_consent_to_send, show, style, tell
from mcpbudget.commands.model_options import ModelOptions
from mcpbudget.commands.options import Format, ProbeFirst, Scope, WriteConsent, complete_profile
from mcpbudget.commands.prober import Prober, replace_status_line
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, count, listing
from mcpbudget.models import Model
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs, wrapped
from mcpbudget.trial.cases import Case, read_cases
from mcpbudget.trial.menus import Menu
from mcpbudget.trial.offers import build_menus, gather_tools
from mcpbudget.trial.results import (
    NOT_JUDGED,
    Comparison,
    Confusion,
    Judgement,
    MenuResult,
    Outcome,
)
from mcpbudget.trial.running import (
    Answers,
    Cost,
    Drafted,
    Measured,
    Questionnaire,
    TrialOptions,
    draft_cases_file,
    measure,
)
from mcpbudget.trial.statistics import ChangeVerdict, Estimate

_DEFAULT_SIZES = "5,15,30"
_REQUESTS_PER_LOG_LINE = 10
_MOST_CONFUSIONS = 5
_MOST_ERRORS = 3
_REQUEST_COLUMNS = 50
_WORDS: dict[Outcome, tuple[str, str]] = {
    "wrong_tool": ("wrong tool", "wrong tools"),
    "bad_arguments": ("with bad arguments", "with bad arguments"),
    "no_call": ("without a call", "without a call"),
    "needless_call": ("needless call", "needless calls"),
    "cut_off": ("cut off", "cut off"),
    "error": ("error", "errors"),
}
_VERDICTS: dict[ChangeVerdict, str] = {
    "worse": "worse",
    "not_worse": "not worse",
    "too_few": "too few cases to tell",
    "too_many_unjudged": "too many replies not counted to tell",
}


def trial(
    file: Annotated[
        Path | None, Argument(metavar="[CASES.toml]", help="Requests with their right tools.")
    ] = None,
    *,
    sizes: Annotated[
        str | None, Option(metavar="N,N", help=f"The menus' sizes; {_DEFAULT_SIZES} by default.")
    ] = None,
    profile: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Try this profile against everything; repeatable.",
            autocompletion=complete_profile,
        ),
    ] = None,
    repeat: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="How often to ask each case.")
    ] = 1,
    seed: Annotated[int, Option(metavar="N", help="Chooses the other tools of a menu.")] = 0,
    min_accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="Fail if a menu gets less right, such as 0.9.")
    ] = None,
    draft: Annotated[
        Path | None, Option(metavar="FILE", help="Have the model write cases into a new file.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not reuse earlier replies.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Send the requests without asking.")] = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="List every failure.")] = False,
    models: ModelOptions,
    probe: ProbeFirst = False,
    format: Format = "text",
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Measure how well a model picks from your tools.

    No tool is ever called. It says what it will send, and asks first.

    \b
    Examples:
      mcpbudget trial --draft cases.toml --profile review
      mcpbudget trial cases.toml --sizes 5,15,30
      mcpbudget trial cases.toml --profile review --min-accuracy 0.9 --yes
      mcpbudget trial cases.toml --api openai --base-url http://localhost:11434/v1 --model qwen3
    """
    if (file is None) == (draft is None):
        raise BadParameter("give either CASES.toml, or --draft FILE to have the model write it")
    if sizes is not None and profile:
        raise BadParameter("--sizes does not go with --profile")
    if draft and (sizes is not None or min_accuracy is not None):
        raise BadParameter("--draft does not go with --sizes or --min-accuracy")
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise BadParameter("--min-accuracy needs a share from 0 to 1, such as 0.9 for 90%")
    menu_sizes = _parse_sizes(_DEFAULT_SIZES if sizes is None else sizes)
    cases = read_cases(file) if file else []
    options = TrialOptions(
        model=models.connect(),
        max_output_tokens=models.max_output_tokens,
        fresh=fresh,
        ask=partial(_ask, has_consent=yes),
    )
    project = scope.project(writes=writes)
    tools = gather_tools(project, profile or [], prober.when(probe))
    if draft:
        drafted = draft_cases_file(project, options, tools, draft)
        show(_draft_as_json(drafted) if format == "json" else _draft_as_text(drafted, style()))
        return
    menus = build_menus(tools, cases, menu_sizes, seed)
    if not profile and max(menu_sizes) > len(tools.everything):
        tell(f"No menu can be larger than the {count(len(tools.everything), 'tool')} known here.")
    measured = measure(project, options, tools, cases, menus, repeat)
    _show_results(measured, min_accuracy, format, verbose=verbose)


def _parse_sizes(text: str) -> list[int]:
    problem = BadParameter("--sizes needs whole numbers above 0, such as 5,15,30")
    try:
        sizes = [int(part) for part in text.split(",")]
    except ValueError as error:
        raise problem from error
    if min(sizes) < 1:
        raise problem
    return sizes


def _ask(questionnaire: Questionnaire, *, has_consent: bool) -> Answers:
    cost = questionnaire.cost()
    if cost.requests:
        tell(_spending(cost, questionnaire.model))
        if not has_consent:
            require_consent_to_send("Go ahead?")
    try:
        return questionnaire.ask(_show_progress)
    except KeyboardInterrupt:
        replace_status_line("")
        tell("The replies so far are kept. To go on, run the command again, without --fresh.")
        raise
    finally:
        replace_status_line("")


def _show_progress(done: int, total: int) -> None:
    line = f"{done} of {total} answered"
    if sys.stderr.isatty():
        replace_status_line(line)
    elif done and done % _REQUESTS_PER_LOG_LINE == 0:
        tell(line)


def _show_results(
    measured: Measured, min_accuracy: float | None, format: str, *, verbose: bool
) -> None:
    has_replies = any(asked.reply for asked in measured.trials)
    ok = has_replies and not measured.below(min_accuracy)
    if format == "json":
        show(_as_json(measured, ok=ok))
    else:
        show(_as_text(measured, min_accuracy, style(), verbose=verbose))
    if not has_replies:
        raise UserError("no request got a reply", "the report gives the errors")
    if not ok:
        raise Exit(1)


def _spending(cost: Cost, model: Model) -> str:
    requests = count(cost.requests, "request")
    text = f"This sends {requests} with {about(cost.tokens)} prompt tokens in all"
    text += f" to {model.name} at {model.address}. Replies cost tokens too."
    if cost.reused:
        text += f" It reuses {count(cost.reused, 'earlier reply', 'earlier replies')}."
    return text


def _draft_as_text(draft: Drafted, style: Style) -> str:
    cases = count(len(draft.cases), "model-written case")
    lines = [f"Wrote {display_path(draft.path)}: {cases}. Read them before you rely on them."]
    if draft.dropped:
        reasons = "malformed, repeated, for an unknown tool, or giving the tool's name away"
        lines.append(f"Dropped {count(draft.dropped, 'case')}: {reasons}.")
    if draft.uncovered:
        lines.append(f"There is no case for {listing(draft.uncovered)}.")
    return wrapped(lines, style)


def _as_text(measured: Measured, min_accuracy: float | None, style: Style, *, verbose: bool) -> str:
    heading = f"{measured.model} on {count(len(measured.cases), 'case')}"
    if measured.repeat > 1:
        heading += f", each asked {measured.repeat} times"
    return paragraphs(
        style.wrap(heading),
        _accuracy_table(measured, style),
        _verdict(measured, style),
        _confusions(measured, style),
        _cost_table(measured, style),
        _misses(measured, style) if verbose else "",
        wrapped(_notes(measured), style),
        _gate(measured, min_accuracy, style),
    )


def _title(menu: Menu) -> str:
    if menu.kind == "size":
        return count(menu.size, "tool")
    return f"{menu.name} ({count(menu.size, 'tool')})"


def _accuracy_table(measured: Measured, style: Style) -> str:
    rows = [["MENU", "RIGHT", "", "", "95% INTERVAL", "FAILURES"]]
    for result in measured.results:
        row = [_title(result.menu), f"{result.outcomes['right']}/{result.judged}"]
        accuracy = result.accuracy
        if accuracy:
            interval = f"{accuracy.low:.0%} to {accuracy.high:.0%}"
            row += [f"{accuracy.value:.0%}", style.bar(accuracy.value), interval]
        else:
            row += ["-", "", "-"]
        rows.append([*row, _failures(result)])
    return style.table(rows, right=(1, 2))


def _failures(result: MenuResult) -> str:
    numbers = result.outcomes
    phrases = {
        kind: count(numbers[kind], *words) for kind, words in _WORDS.items() if numbers[kind]
    }
    wrong = ", ".join(phrases[kind] for kind in phrases if kind not in NOT_JUDGED)
    not_counted = ", ".join(phrases[kind] for kind in phrases if kind in NOT_JUDGED)
    return f"{wrong} (not counted: {not_counted})".strip() if not_counted else wrong


def _verdict(measured: Measured, style: Style) -> str:
    if not measured.comparisons:
        return style.wrap("There is one menu, so nothing is compared.")
    lines = [style.paint(style.wrap(_headline(measured)), "bold")]
    lines += [
        style.wrap(_compared(comparison), lead="  ", indent="    ")
        for comparison in measured.comparisons
    ]
    return "\n".join(lines)


def _headline(measured: Measured) -> str:
    if measured.largest_not_worse:
        title = _title(measured.largest_not_worse)
        return f"The largest menu that is not measurably worse: {title}."
    if measured.results[0].is_mostly_wrong:
        return "Most trials fail even with the smallest menu, so no menu can be recommended."
    if any(pair.change.verdict == "too_many_unjudged" for pair in measured.comparisons):
        return "Too many replies were cut off or missing to tell which menu is not worse."
    return "The sample is too small to tell which is the largest menu that is not worse."


def _compared(comparison: Comparison) -> str:
    change = comparison.change
    text = f"{_title(comparison.larger)} against {_title(comparison.smaller)}: "
    if change.estimate is None:
        return text + "no case was judged in both"
    points = round(change.estimate.value * 100)
    low = math.floor(change.estimate.low * 100)
    high = math.ceil(change.estimate.high * 100)
    text += f"{_VERDICTS[change.verdict]}, {points:+} points ({low:+} to {high:+})"
    text += f" on {count(change.cases, 'case')}"
    if change.verdict == "too_few" and high < 0:
        text += f", of which only {change.changed} changed"
    return text


def _confusions(measured: Measured, style: Style) -> str:
    if not measured.confusions:
        return ""
    rows = [["TIMES", "WANTED", "LINT", "PICKED", "LINT", "ALIKE"]]
    for confusion in measured.confusions[:_MOST_CONFUSIONS]:
        wanted = confusion.wanted
        row = [str(confusion.times), wanted.label, str(wanted.score)]
        row.append(style.cut(confusion.picked, _REQUEST_COLUMNS))
        if confusion.picked_tool:
            similarity = wanted.similarity(confusion.picked_tool)
            row += [str(confusion.picked_tool.score), f"{similarity:.2f}"]
        else:
            row += ["-", "not on the menu"]
        rows.append(row)
    table = style.table(rows, right=(0, 2, 4))
    hidden = len(measured.confusions) - _MOST_CONFUSIONS
    if hidden > 0:
        table += f"\nand {count(hidden, 'more pair')}; --verbose lists every failure"
    return table


def _cost_table(measured: Measured, style: Style) -> str:
    rows = [["MENU", "PROMPT TOKENS", "ESTIMATE", "MEDIAN TIME"]]
    for result in measured.results:
        row = [_title(result.menu), "-", "-", "-"]
        if result.prompt_tokens is not None:
            row[1] = f"{result.prompt_tokens:,}"
        if result.estimated_tokens is not None:
            row[2] = about(result.estimated_tokens)
        if result.median_seconds is not None:
            row[3] = f"{result.median_seconds:.1f} s"
        rows.append(row)
    return style.table(rows, right=(1, 2, 3))


def _missed(measured: Measured) -> Iterator[tuple[Menu, Case, Judgement]]:
    for result in measured.results:
        for trial in result.trials:
            if trial.judgement.outcome != "right":
                yield result.menu, trial.case, trial.judgement


def _misses(measured: Measured, style: Style) -> str:
    rows = [
        [_title(menu), judged.outcome, style.cut(case.request, _REQUEST_COLUMNS), judged.detail]
        for menu, case, judged in _missed(measured)
    ]
    return style.table([["MENU", "OUTCOME", "REQUEST", ""], *rows]) if rows else ""


def _notes(measured: Measured) -> list[str]:
    notes = _notes_on_replies(measured)
    for result in measured.results:
        if result.menu.left_out:
            cases = count(result.menu.left_out, "case")
            notes.append(f"Not asked with {result.menu.name}, which lacks the tool: {cases}.")
    model_written = [case for case in measured.cases if case.written_by]
    if model_written:
        notes.append(f"Model-written cases: {len(model_written)} of {len(measured.cases)}.")
    if measured.tools.undescribed:
        names = listing(measured.tools.undescribed)
        notes.append(f"Left out, since their descriptions are not known: {names}. Add --probe.")
    if measured.tools.uses_substitute:
        notes.append(
            "The description of wait_for_previous could not be read from an installed Gemini CLI,"
            " so a sentence of the same length took its place."
        )
    return notes


def _notes_on_replies(measured: Measured) -> list[str]:
    errors = Counter(
        judged.detail for _, _, judged in _missed(measured) if judged.outcome == "error"
    )
    unchecked = {str(own.case.tool) for own in measured.trials if own.judgement.schema_unusable}
    notes = []
    for message, times in errors.most_common(_MOST_ERRORS):
        notes.append(f"{count(times, 'error')}: {message}")
    if errors:
        notes.append("Run the same command again to retry only the errors.")
    if any(result.outcomes["cut_off"] for result in measured.results):
        notes.append("To have fewer replies cut off, raise --max-output-tokens.")
    if unchecked:
        names = listing(sorted(unchecked))
        notes.append(f"Arguments were not checked against an unusable schema: {names}.")
    if measured.reused:
        replies = count(measured.reused, "reply", "replies")
        notes.append(f"Reused {replies} from an earlier run; --fresh asks again.")
    return notes


def _gate(measured: Measured, min_accuracy: float | None, style: Style) -> str:
    lines = []
    for result in measured.below(min_accuracy):
        accuracy = result.accuracy
        if result.tries_no_tool:
            reason = "it has none of the tools that the cases need"
        elif accuracy is None or result.is_mostly_unjudged:
            reason = "too few trials could be judged for --min-accuracy"
        else:
            reason = f"{accuracy.value:.1%} is below --min-accuracy {min_accuracy:.1%}"
        lines.append(style.wrap(f"{_title(result.menu)}: {reason}", "error: ", colour="error"))
    return "\n".join(lines)


def _draft_as_json(draft: Drafted) -> str:
    return json.dumps(
        {
            "path": str(draft.path),
            "model": draft.model,
            "cases": len(draft.cases),
            "dropped": draft.dropped,
            "uncovered": draft.uncovered,
        }
    )


def _as_json(measured: Measured, *, ok: bool) -> str:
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
            "failures": [_failure(*missed) for missed in _missed(measured)],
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


def _failure(menu: Menu, case: Case, judgement: Judgement) -> dict[str, Any]:
    return {
        "menu": menu.name,
        "request": case.request,
        "tool": case.tool,
        "outcome": judgement.outcome,
        "detail": judgement.detail,
    }


def _confusion(confusion: Confusion) -> dict[str, Any]:
    picked = confusion.picked_tool
    return {
        "wanted": confusion.wanted.label,
        "picked": confusion.picked,
        "times": confusion.times,
        "wanted_score": confusion.wanted.score,
        "picked_score": picked and picked.score,
        "similarity": picked and round(confusion.wanted.similarity(picked), 2),
    }


def _value_and_interval(estimate: Estimate | None) -> tuple[float | None, list[float] | None]:
    if estimate is None:
        return None, None
    return round(estimate.value, 4), [round(estimate.low, 4), round(estimate.high, 4)]
