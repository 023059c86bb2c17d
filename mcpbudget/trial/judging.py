"""Decides what became of one trial."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from mcpbudget.core.schema import dotted
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import ADDED_ARGUMENT
from mcpbudget.models import Call, ModelError, Reply
from mcpbudget.trial.cases import Case
from mcpbudget.trial.menus import MenuTool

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
    differing = []
    for name, expected in case.arguments.items():
        if name not in arguments or not _holds(arguments[name], expected):
            differing.append(name)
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
