"""Sums up the judged trials of each menu, and compares the menus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median

from mcpbudget.models import Reply
from mcpbudget.trial import statistics
from mcpbudget.trial.cases import Case
from mcpbudget.trial.judging import NOT_JUDGED, OUTCOMES, Judgement, Outcome
from mcpbudget.trial.menus import Menu, MenuTool


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One case, asked once with one menu."""

    case: Case
    tools: list[MenuTool]
    estimated_tokens: int
    reply: Reply | None  # None after an error
    judgement: Judgement


@dataclass(frozen=True, eq=False)
class MenuResult:
    menu: Menu
    trials: list[Trial]

    @cached_property
    def outcomes(self) -> dict[Outcome, int]:
        counts = dict.fromkeys(OUTCOMES, 0)
        for trial in self.trials:
            counts[trial.judgement.outcome] += 1
        return counts

    @cached_property
    def marks(self) -> statistics.Marks:
        marks: dict[str, list[bool]] = {}
        for trial in self.trials:
            outcome = trial.judgement.outcome
            if outcome not in NOT_JUDGED:
                marks.setdefault(trial.case.request, []).append(outcome == "right")
        return marks

    @property
    def judged(self) -> int:
        return sum(len(repeats) for repeats in self.marks.values())

    @property
    def is_mostly_unjudged(self) -> bool:
        return self.judged < len(self.trials) / 2

    @property
    def could_hide_a_loss(self) -> bool:
        """Whether the replies that were cut off or missing are more than the margin allows."""
        return len(self.trials) - self.judged > statistics.MARGIN * len(self.trials)

    @property
    def is_mostly_wrong(self) -> bool:
        return self.outcomes["right"] < self.judged / 2

    @property
    def tries_no_tool(self) -> bool:
        """Whether every case that needs a tool was left out, because the menu lacks that tool."""
        return self.menu.left_out > 0 and not any(trial.case.tool for trial in self.trials)

    @property
    def accuracy(self) -> statistics.Estimate | None:
        return statistics.accuracy(self.marks)

    @property
    def prompt_tokens(self) -> int | None:
        """The mean of the API's own counts."""
        counts = []
        for trial in self.trials:
            if trial.reply and trial.reply.prompt_tokens is not None:
                counts.append(trial.reply.prompt_tokens)
        return _rounded_mean(counts)

    @property
    def estimated_tokens(self) -> int | None:
        """The mean for the requests that got a reply, so that it compares with the API's."""
        answered = [trial for trial in self.trials if trial.reply]
        return _rounded_mean([trial.estimated_tokens for trial in answered or self.trials])

    @property
    def median_seconds(self) -> float | None:
        seconds = [trial.reply.seconds for trial in self.trials if trial.reply]
        if not seconds:
            return None
        return median(seconds)


@dataclass(frozen=True)
class Comparison:
    smaller: Menu
    larger: Menu
    change: statistics.AccuracyChange


@dataclass(frozen=True, kw_only=True)
class Confusion:
    wanted: MenuTool
    picked: str
    picked_tool: MenuTool | None  # None if the model made the name up
    times: int


def comparisons(results: Sequence[MenuResult]) -> list[Comparison]:
    """Each menu against the smallest, and everything against each profile."""
    found = []
    for position, larger in enumerate(results):
        smaller_ones = results[:position]
        if larger.menu.kind != "everything":
            smaller_ones = smaller_ones[:1]
        for smaller in smaller_ones:
            change = statistics.change(smaller.marks, larger.marks)
            if change.verdict == "not_worse" and larger.could_hide_a_loss:
                change = replace(change, verdict="too_many_unjudged")
            found.append(Comparison(smaller.menu, larger.menu, change))
    return found


def largest_not_worse(results: Sequence[MenuResult], compared: Sequence[Comparison]) -> Menu | None:
    """None if the sample cannot tell. No menu beyond a worse one is considered."""
    if results[0].is_mostly_wrong:
        return None  # to be no worse than that says nothing
    menus = [result.menu for result in results]
    largest = None
    for menu in menus[1:]:
        verdicts = {pair.change.verdict for pair in compared if pair.larger is menu}
        if "worse" in verdicts:
            if menu is menus[1]:
                return menus[0]
            break
        if verdicts == {"not_worse"}:
            largest = menu
    return largest


def confusions(results: Sequence[MenuResult]) -> list[Confusion]:
    """The most frequent first."""
    tools: dict[str, MenuTool] = {}
    times: Counter[tuple[str, str]] = Counter()
    for result in results:
        for trial in result.trials:
            if trial.case.tool and trial.judgement.picked:
                tools.update({tool.label: tool for tool in trial.tools})
                times[trial.case.tool, trial.judgement.picked] += 1
    found = []
    for (wanted, picked), number in times.most_common():
        found.append(
            Confusion(
                wanted=tools[wanted], picked=picked, picked_tool=tools.get(picked), times=number
            )
        )
    return found


def _rounded_mean(numbers: Sequence[int]) -> int | None:
    if not numbers:
        return None
    return round(fmean(numbers))
