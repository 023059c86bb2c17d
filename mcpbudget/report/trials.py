"""What `trial` prints for a person."""

import math
from collections import Counter

from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, count, listing
from mcpbudget.jobs.trials import Drafted, Measured
from mcpbudget.models import Model
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.trial.asking import Cost
from mcpbudget.trial.judging import NOT_JUDGED, Outcome
from mcpbudget.trial.menus import Menu
from mcpbudget.trial.results import Comparison, MenuResult
from mcpbudget.trial.statistics import ChangeVerdict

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


def spending(cost: Cost, model: Model) -> str:
    requests = count(cost.requests, "request")
    text = f"This sends {requests} with {about(cost.tokens)} prompt tokens in all"
    text += f" to {model.name} at {model.address}. Replies cost tokens too."
    if cost.reused:
        text += f" It reuses {count(cost.reused, 'earlier reply', 'earlier replies')}."
    return text


def drafted(draft: Drafted, style: Style) -> str:
    cases = count(len(draft.cases), "model-written case")
    lines = [f"Wrote {display_path(draft.path)}: {cases}. Read them before you rely on them."]
    if draft.dropped:
        reasons = "malformed, repeated, for an unknown tool, or giving the tool's name away"
        lines.append(f"Dropped {count(draft.dropped, 'case')}: {reasons}.")
    if draft.uncovered:
        lines.append(f"There is no case for {listing(draft.uncovered)}.")
    return wrapped(lines, style)


def as_text(measured: Measured, min_accuracy: float | None, style: Style, *, verbose: bool) -> str:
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
    wrong = []
    not_counted = []
    for outcome, words in _WORDS.items():
        number = result.outcomes[outcome]
        if number and outcome in NOT_JUDGED:
            not_counted.append(count(number, *words))
        elif number:
            wrong.append(count(number, *words))
    text = ", ".join(wrong)
    if not_counted:
        text += f" (not counted: {', '.join(not_counted)})"
    return text.strip()


def _verdict(measured: Measured, style: Style) -> str:
    if not measured.comparisons:
        return style.wrap("There is one menu, so nothing is compared.")
    lines = [style.paint(style.wrap(_headline(measured)), "bold")]
    for comparison in measured.comparisons:
        lines.append(style.wrap(_compared(comparison), lead="  ", indent="    "))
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


def _misses(measured: Measured, style: Style) -> str:
    rows = []
    for result in measured.results:
        for trial in result.trials:
            judgement = trial.judgement
            if judgement.outcome != "right":
                request = style.cut(trial.case.request, _REQUEST_COLUMNS)
                rows.append([_title(result.menu), judgement.outcome, request, judgement.detail])
    if not rows:
        return ""
    return style.table([["MENU", "OUTCOME", "REQUEST", ""], *rows])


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
    errors: Counter[str] = Counter()
    unchecked = set()
    for trial in measured.trials:
        if trial.judgement.outcome == "error":
            errors[trial.judgement.detail] += 1
        if trial.judgement.schema_unusable and trial.case.tool:
            unchecked.add(trial.case.tool)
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
