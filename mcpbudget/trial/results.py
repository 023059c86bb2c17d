"""Decides what became of each trial, sums up each menu, and compares the menus."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median
from typing import Any, Literal, get_args

from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import ADDED_ARGUMENT
from mcpbudget.models import Call, ModelError, Reply
from mcpbudget.syntax.schema import dotted
from mcpbudget.trial import statistics
from mcpbudget.trial.cases import Case, MenuTool
from mcpbudget.trial.menus import Menu

Outcome = Literal[
    "right", "wrong_tool", "bad_arguments", "no_call", "needless_call", "cut_off", "error"
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
NOT_JUDGED: tuple[Outcome, ...] = ("cut_off", "error")


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    detail: str = ""
    picked: str | None = None  # the tool called by mistake: SERVER/TOOL, or a made-up name
    schema_unusable: bool = False  # so the arguments were not checked against it


def judge(case: Case, tools: Sequence[MenuTool], answer: Reply | ModelError) -> Judgement:
    if isinstance(answer, ModelError):
        return Judgement("error", answer.message)
    if answer.is_cut_off:
        return Judgement("cut_off")
    labels = {tool.sent_name: tool.label for tool in tools}
    for call in answer.calls:
        picked = labels.get(call.name, call.name)
        if case.tool is None:
            return Judgement("needless_call", f"called {picked}", picked)
        if picked != case.tool or call.name not in labels:
            return Judgement("wrong_tool", f"called {picked}", picked)
    if case.tool is None:
        if answer.is_malformed:
            return Judgement("needless_call", "the call was malformed")
        return Judgement("right")
    if answer.is_malformed:
        return Judgement("bad_arguments", "the call was malformed")
    if not answer.calls:
        return Judgement("no_call")
    right = next(tool for tool in tools if tool.label == case.tool)
    return _judge_arguments(case, right, answer.calls)


def _judge_arguments(case: Case, tool: MenuTool, calls: Sequence[Call]) -> Judgement:
    """Every call has to fit the schema, and one has to hold the expected arguments."""
    schema_unusable = False
    for call in calls:
        if call.arguments is None:
            return Judgement("bad_arguments", "the arguments are not a JSON object")
        try:
            fault = _schema_fault(call.arguments, tool.schema)
        except _UnusableSchemaError:
            schema_unusable = True
            continue
        if fault:
            return Judgement("bad_arguments", fault)
    if not any(_holds(call.arguments, case.arguments) for call in calls):
        return Judgement("bad_arguments", _unexpected(calls[0], case))
    return Judgement("right", schema_unusable=schema_unusable)


def _unexpected(call: Call, case: Case) -> str:
    arguments = call.arguments or {}
    differing = [
        name for name, value in case.arguments.items() if not _holds(arguments, {name: value})
    ]
    return f"not the expected value for {listing(differing)}"


class _UnusableSchemaError(Exception):
    """The fault is the server's, so it is not held against the model."""


def _schema_fault(arguments: dict[str, Any], schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft7Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    own_arguments = dict(arguments)
    if ADDED_ARGUMENT not in schema.get("properties", {}):
        own_arguments.pop(ADDED_ARGUMENT, None)
    try:
        validator_class = validator_for(schema, default=Draft7Validator)
        validator_class.check_schema(schema)
        # With a registry of our own, jsonschema does not fetch what a $ref points to.
        validator = validator_class(schema, registry=Registry())
        error = next(validator.iter_errors(own_arguments), None)
    # A $ref may lead to a value that is no schema, which check_schema does not notice.
    except (SchemaError, Unresolvable, RecursionError, re.error, TypeError, AttributeError) as bad:
        raise _UnusableSchemaError from bad
    if error is None:
        return None
    place = dotted(tuple(error.absolute_path)) or "the arguments"
    return f'the schema\'s "{error.validator}" is not met by {place}'


def _holds(actual: Any, expected: Any) -> bool:
    """Equality, except that an object may have further keys."""
    if isinstance(expected, dict):
        if not isinstance(actual, dict):
            return False
        return all(key in actual and _holds(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        if not isinstance(actual, list) or len(actual) != len(expected):
            return False
        return all(_holds(item, wanted) for item, wanted in zip(actual, expected, strict=True))
    if isinstance(actual, bool) != isinstance(expected, bool):  # True == 1 in Python
        return False
    return bool(actual == expected)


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
        counts = Counter(trial.judgement.outcome for trial in self.trials)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @cached_property
    def marks(self) -> statistics.Marks:
        judged = [trial for trial in self.trials if trial.judgement.outcome not in NOT_JUDGED]
        return grouped((trial.case.request, trial.judgement.outcome == "right") for trial in judged)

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
        counts = [
            trial.reply.prompt_tokens
            for trial in self.trials
            if trial.reply and trial.reply.prompt_tokens is not None
        ]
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
    return [
        Confusion(wanted=tools[wanted], picked=picked, picked_tool=tools.get(picked), times=number)
        for (wanted, picked), number in times.most_common()
    ]


def _rounded_mean(numbers: Sequence[int]) -> int | None:
    if not numbers:
        return None
    return round(fmean(numbers))
