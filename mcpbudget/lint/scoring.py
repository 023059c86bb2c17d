"""100 points for a tool's name, description and schema. Every lost point has a reason."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.lint import wording
from mcpbudget.lint.subject import LintedTool, normalized_text
from mcpbudget.tools.terms import terms

SCORING_VERSION = 1  # raise it with any change that can move a score
ASPECTS = {"purpose": 20, "usage": 20, "arguments": 25, "returns": 15, "limits": 10, "examples": 10}

_PURPOSE_CHARS_READ = 600
_ENOUGH_PURPOSE_TERMS = 8
_ENOUGH_RESULT_TERMS = 3
_LONGEST_USEFUL_DESCRIPTION = 2500
_DESCRIPTION_CHARS_READ = 1000
_CHARS_COMPARED_WITH_NAME = 200
_CONSTRAINTS = frozenset(
    """
    enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    items properties default $ref anyOf oneOf allOf
    """.split()
)


@dataclass(frozen=True)
class Loss:
    """Points that a tool lost in one aspect, with the reason and the way to win them back."""

    aspect: str
    points: int
    reason: str
    remedy: str
    by_wording: bool = False  # found by looking for English or Japanese phrases


@dataclass(frozen=True)
class Score:
    """A tool's score, which is 100 less its losses."""

    tool: LintedTool
    losses: list[Loss]  # largest first
    wording_judged: bool  # false if the description is in neither English nor Japanese

    @property
    def total(self) -> int:
        return 100 - sum(loss.points for loss in self.losses)

    @property
    def points(self) -> dict[str, int]:
        """The points that it kept, by aspect."""
        points = dict(ASPECTS)
        for loss in self.losses:
            points[loss.aspect] -= loss.points
        return points


def score(tool: LintedTool) -> Score:
    language = wording.language_of(tool.description)
    text = tool.description.lower()
    arguments = _arguments_of(tool)
    losses = [
        *_purpose_losses(tool, language),
        *_usage_losses(text),
        *_argument_losses(tool, arguments),
        *_returns_losses(tool, text),
        *_limits_losses(tool, text),
        *_examples_losses(tool, text, arguments),
    ]
    wording_judged = language != "other"
    if not wording_judged:
        losses = _with_wording_estimated(losses)
    losses = [loss for loss in losses if loss.points > 0]
    losses.sort(key=lambda loss: loss.points, reverse=True)
    return Score(tool=tool, losses=losses, wording_judged=wording_judged)


def _with_wording_estimated(losses: list[Loss]) -> list[Loss]:
    """Replaces the losses for missing phrases, which mean nothing in a language we cannot read.

    The tool loses the same share of those points as it lost in purpose or in arguments,
    whichever is worse.
    """
    result = []
    judged_points: Counter[str] = Counter()
    unjudged_points: Counter[str] = Counter()
    for loss in losses:
        if loss.by_wording:
            unjudged_points[loss.aspect] += loss.points
        else:
            judged_points[loss.aspect] += loss.points
            result.append(loss)

    share_lost = max(
        judged_points["purpose"] / ASPECTS["purpose"],
        judged_points["arguments"] / ASPECTS["arguments"],
    )
    remedy = "improve its purpose and arguments"
    for aspect, points in unjudged_points.items():
        reason = f"its wording on {aspect} was not judged, and is scored like the rest"
        result.append(Loss(aspect, round(points * share_lost), reason, remedy))
    return result


def _purpose_losses(tool: LintedTool, language: wording.Language) -> Iterator[Loss]:
    remedy = "say what it does, and to what, in words that the name lacks"
    if not tool.description:
        yield Loss("purpose", 20, "has no description", remedy)
        return

    new_terms = _count_terms_beyond_name(tool, language)
    if new_terms <= 0:
        yield Loss("purpose", 18, "only restates its name", remedy)
    elif new_terms < _ENOUGH_PURPOSE_TERMS:
        points = 2 * (_ENOUGH_PURPOSE_TERMS - new_terms)
        yield Loss("purpose", points, "says little beyond its name", remedy)
    elif len(tool.description) > _LONGEST_USEFUL_DESCRIPTION:
        times_too_long = len(tool.description) // _LONGEST_USEFUL_DESCRIPTION
        points = min(20, 10 * times_too_long)
        reason = f"buries its purpose in over {_LONGEST_USEFUL_DESCRIPTION:,} characters"
        yield Loss("purpose", points, reason, "shorten it, or split the tool")


def _count_terms_beyond_name(tool: LintedTool, language: wording.Language) -> int:
    description_terms = set(terms(tool.description[:_PURPOSE_CHARS_READ]))
    name_terms = set(terms(f"{tool.name} {tool.server}"))
    new_terms = len(description_terms - name_terms)
    if language == "english":
        return new_terms
    # In another language, some of the terms that look new only translate the name.
    return new_terms - len(terms(tool.name))


def _usage_losses(text: str) -> Iterator[Loss]:
    if not wording.WHEN_TO_USE.search(text):
        remedy = 'add "Use this when ..."'
        yield Loss("usage", 12, "does not say when to use it", remedy, by_wording=True)
    if not wording.WHEN_NOT.search(text):
        remedy = "name a near case, and the tool to use instead"
        yield Loss("usage", 8, "does not say when not to use it", remedy, by_wording=True)


@dataclass(frozen=True, kw_only=True)
class Argument:
    """One property of a tool's input schema."""

    name: str
    schema: dict[str, Any]
    description: str  # in lower case, and empty if there is none

    @property
    def only_restates_name(self) -> bool:
        description_terms = set(terms(self.description[:_CHARS_COMPARED_WITH_NAME]))
        return description_terms.issubset(terms(self.name))

    @property
    def is_constrained(self) -> bool:
        """Whether a schema keyword, or the description of a typed value, narrows the values."""
        if self.schema.get("type") == "boolean" or not _CONSTRAINTS.isdisjoint(self.schema):
            return True
        return "type" in self.schema and bool(wording.STATED_FORM.search(self.description))

    @property
    def is_marked_optional(self) -> bool:
        return "default" in self.schema or bool(wording.OPTIONAL.search(self.description))

    @property
    def has_example(self) -> bool:
        return "examples" in self.schema or bool(wording.EXAMPLES.search(self.description))


def _argument_losses(tool: LintedTool, arguments: list[Argument]) -> Iterator[Loss]:
    """Each flaw costs points in proportion to the number of arguments that have it."""
    undescribed = [argument.name for argument in arguments if not argument.description]
    described_by_name = [
        own.name for own in arguments if own.description and own.only_restates_name
    ]
    unconstrained = [argument.name for argument in arguments if not argument.is_constrained]

    description_points_left = 16
    if undescribed:
        points = math.ceil(16 * len(undescribed) / len(arguments))
        description_points_left -= points
        reason = f"does not describe {listing(undescribed, 3)}"
        yield Loss("arguments", points, reason, "describe each argument")
    if described_by_name:
        points = math.ceil(8 * len(described_by_name) / len(arguments))
        points = min(points, description_points_left)
        reason = f"describes {listing(described_by_name, 3)} by name only"
        yield Loss("arguments", points, reason, "say what a good value is")
    if unconstrained:
        points = math.ceil(5 * len(unconstrained) / len(arguments))
        reason = f"does not constrain {listing(unconstrained, 3)}"
        yield Loss("arguments", points, reason, "give an enum, a range, a format or a default")

    lists_required = isinstance(tool.schema.get("required"), list)
    all_optional = all(argument.is_marked_optional for argument in arguments)
    if not lists_required and not all_optional:
        yield Loss("arguments", 4, "does not say what is required", "add required to the schema")


def _returns_losses(tool: LintedTool, text: str) -> Iterator[Loss]:
    if _has_informative_output_schema(tool):
        return
    remedy = "name the fields or the form of the result, or add an outputSchema"
    verb = wording.RETURNS.search(text)
    if not verb:
        yield Loss("returns", 15, "does not say what it returns", remedy, by_wording=True)
        return

    # English names the result after the verb. Japanese mostly names it before.
    if verb.group().isascii():
        about_result = text[verb.end() : verb.end() + 160]
    else:
        start = max(0, verb.start() - 40)
        about_result = text[start : start + 80]
    if len(terms(about_result)) < _ENOUGH_RESULT_TERMS:
        yield Loss("returns", 6, "is vague about what it returns", remedy, by_wording=True)


def _has_informative_output_schema(tool: LintedTool) -> bool:
    """A schema with a single bare field, such as "result", says nothing about the result."""
    output_schema = as_object(tool.definition.get("outputSchema"))
    fields = as_object(output_schema.get("properties"))
    telling = {"description", "items", "properties"}
    return len(fields) > 1 or any(as_object(field).keys() & telling for field in fields.values())


def _limits_losses(tool: LintedTool, text: str) -> Iterator[Loss]:
    annotations = as_object(tool.definition.get("annotations"))
    annotates_effects = "readOnlyHint" in annotations or "destructiveHint" in annotations
    if not annotates_effects and not wording.EFFECTS.search(text):
        remedy = "set readOnlyHint or destructiveHint, or say what it changes"
        yield Loss("limits", 5, "does not say whether it changes anything", remedy, by_wording=True)
    if not wording.LIMITS.search(text):
        remedy = "say what it cannot do, needs or fails on"
        yield Loss("limits", 5, "names no limit", remedy, by_wording=True)


def _examples_losses(tool: LintedTool, text: str, arguments: list[Argument]) -> Iterator[Loss]:
    if wording.EXAMPLES.search(text) or tool.schema.get("examples"):
        return
    if text and not arguments:
        return  # there is only one way to call it
    remedy = "show one whole call in the description"
    if any(argument.has_example for argument in arguments):
        yield Loss("examples", 3, "has examples of single values only", remedy, by_wording=True)
    else:
        yield Loss("examples", 10, "has no example", remedy, by_wording=True)


def _arguments_of(tool: LintedTool) -> list[Argument]:
    arguments = []
    for name, value in as_object(tool.schema.get("properties")).items():
        schema = as_object(value)
        description = (
            schema.get("description")
            or _referenced_schema(tool, schema).get("description")
            or _line_about(name, tool.description)
        )
        text = normalized_text(description).lower()[:_DESCRIPTION_CHARS_READ]
        arguments.append(Argument(name=name, schema=schema, description=text))
    return arguments


def _referenced_schema(tool: LintedTool, schema: dict[str, Any]) -> dict[str, Any]:
    """The entry of the tool's $defs that this schema's $ref names, or an empty schema."""
    definition_name = str(schema.get("$ref")).split("/")[-1]
    definitions = as_object(tool.schema.get("$defs"))
    return as_object(definitions.get(definition_name))


def _line_about(name: str, tool_description: str) -> str:
    """What follows the name in a line such as "- city: the place to look up"."""
    if name not in tool_description:
        return ""
    for line in tool_description.splitlines():
        item = line.strip(" -*`\t")
        if not item.startswith(name):
            continue
        after_name = item.removeprefix(name)
        if re.match(r"[`*]* ?[:(：-]", after_name):
            return after_name
    return ""
