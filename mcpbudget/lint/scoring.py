"""100 points for a tool's name, description and schema. Every lost point has a reason."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.terms import terms
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.lint import wording
from mcpbudget.lint.subject import Subject, prose

SCORING_VERSION = 1  # raise it with any change that can move a score
ASPECTS = {"purpose": 20, "usage": 20, "arguments": 25, "returns": 15, "limits": 10, "examples": 10}

_ENOUGH_TERMS = 8
_LONGEST_USEFUL = 2500
_CONSTRAINTS = frozenset(
    """
    enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    items properties default $ref anyOf oneOf allOf
    """.split()
)


@dataclass(frozen=True)
class Loss:
    aspect: str
    points: int
    reason: str
    remedy: str
    by_wording: bool = False  # found by looking for English or Japanese phrases


@dataclass(frozen=True)
class Score:
    tool: Subject
    losses: list[Loss]  # largest first
    wording_judged: bool

    @property
    def total(self) -> int:
        return 100 - sum(loss.points for loss in self.losses)

    @property
    def points(self) -> dict[str, int]:
        points = dict(ASPECTS)
        for loss in self.losses:
            points[loss.aspect] -= loss.points
        return points


def score(tool: Subject) -> Score:
    language, text = wording.language_of(tool.description), tool.description.lower()
    arguments = {
        name: as_object(it) for name, it in as_object(tool.schema.get("properties")).items()
    }
    notes = {name: _note(tool, name, argument) for name, argument in arguments.items()}
    losses = [
        *_purpose(tool, language),
        *_usage(text),
        *(_arguments(tool, arguments, notes) if arguments else ()),
        *_returns(tool, text),
        *_limits(tool, text),
        *_examples(tool, text, arguments, notes),
    ]
    judged = language != "other"
    kept = (loss for loss in (losses if judged else _prorated(losses)) if loss.points)
    return Score(tool, sorted(kept, key=lambda loss: -loss.points), judged)


def _prorated(losses: list[Loss]) -> Iterator[Loss]:
    """Wording that cannot be read is taken to be as good as the weakest of the rest."""
    known = [loss for loss in losses if not loss.by_wording]
    share = max(
        sum(loss.points for loss in known if loss.aspect == aspect) / ASPECTS[aspect]
        for aspect in ("purpose", "arguments")
    )
    yield from known
    for aspect in dict.fromkeys(loss.aspect for loss in losses if loss.by_wording):
        open_points = sum(loss.points for loss in losses if loss.aspect == aspect)
        reason = f"its wording on {aspect} was not judged, and is scored like the rest"
        yield Loss(aspect, round(open_points * share), reason, "improve its purpose and arguments")


def _purpose(tool: Subject, language: wording.Language) -> Iterator[Loss]:
    remedy = "say what it does, and to what, in words that the name lacks"
    if not tool.description:
        yield Loss("purpose", 20, "has no description", remedy)
        return
    said, named = set(terms(tool.description[:600])), set(terms(f"{tool.name} {tool.server}"))
    # In another language the name comes back as a translation.
    fresh = len(said - named) - (0 if language == "english" else len(terms(tool.name)))
    if fresh <= 0:
        yield Loss("purpose", 18, "only restates its name", remedy)
    elif fresh < _ENOUGH_TERMS:
        yield Loss("purpose", 2 * (_ENOUGH_TERMS - fresh), "says little beyond its name", remedy)
    elif len(tool.description) > _LONGEST_USEFUL:
        reason = f"buries its purpose in over {_LONGEST_USEFUL:,} characters"
        yield Loss(
            "purpose",
            min(20, 10 * (len(tool.description) // _LONGEST_USEFUL)),
            reason,
            "shorten it, or split the tool",
        )


def _usage(text: str) -> Iterator[Loss]:
    if not wording.WHEN_TO_USE.search(text):
        yield Loss("usage", 12, "does not say when to use it", 'add "Use this when ..."', True)
    if not wording.WHEN_NOT.search(text):
        remedy = "name a near case, and the tool to use instead"
        yield Loss("usage", 8, "does not say when not to use it", remedy, True)


def _arguments(
    tool: Subject, arguments: dict[str, dict[str, Any]], notes: dict[str, str]
) -> Iterator[Loss]:
    def lost(points: int, names: list[str]) -> int:
        return -(-points * len(names) // len(arguments)) if names else 0

    bare = [name for name, note in notes.items() if not note]
    thin = [name for name, it in notes.items() if it and set(terms(it[:200])) <= set(terms(name))]
    loose = [
        name
        for name, argument in arguments.items()
        if argument.get("type") != "boolean"
        and _CONSTRAINTS.isdisjoint(argument)
        and not ("type" in argument and wording.STATED_FORM.search(notes[name]))
    ]
    undescribed = lost(16, bare)
    yield Loss(
        "arguments", undescribed, f"does not describe {listing(bare, 3)}", "describe each argument"
    )
    reason = f"describes {listing(thin, 3)} by name only"
    yield Loss(
        "arguments", min(lost(8, thin), 16 - undescribed), reason, "say what a good value is"
    )
    reason = f"does not constrain {listing(loose, 3)}"
    yield Loss("arguments", lost(5, loose), reason, "give an enum, a range, a format or a default")
    all_optional = all(
        "default" in it or wording.OPTIONAL.search(notes[name]) for name, it in arguments.items()
    )
    if not isinstance(tool.schema.get("required"), list) and not all_optional:
        yield Loss("arguments", 4, "does not say what is required", "add required to the schema")


def _note(tool: Subject, name: str, argument: dict[str, Any]) -> str:
    """What is said about an argument: in its schema, its $ref, or a line of the description."""
    defined = as_object(tool.schema.get("$defs")).get(str(argument.get("$ref")).rpartition("/")[2])
    note = argument.get("description") or as_object(defined).get("description")
    if not note and name in tool.description:
        lines = (line.strip(" -*`\t") for line in tool.description.splitlines())
        rests = (line[len(name) :] for line in lines if line.startswith(name))
        note = next((rest for rest in rests if re.match(r"[`*]* ?[:(：-]", rest)), "")
    return prose(note).lower()[:1000]


def _returns(tool: Subject, text: str) -> Iterator[Loss]:
    fields = as_object(as_object(tool.definition.get("outputSchema")).get("properties"))
    if len(fields) > 1 or any(
        as_object(it).keys() & {"description", "items", "properties"} for it in fields.values()
    ):
        return
    remedy = "name the fields or the form of the result, or add an outputSchema"
    if not (match := wording.RETURNS.search(text)):
        yield Loss("returns", 15, "does not say what it returns", remedy, True)
        return
    # English names the result after the verb, and Japanese before it.
    around = (
        text[match.end() :][:160] if match[0].isascii() else text[max(0, match.start() - 40) :][:80]
    )
    if len(terms(around)) < 3:
        yield Loss("returns", 6, "is vague about what it returns", remedy, True)


def _limits(tool: Subject, text: str) -> Iterator[Loss]:
    hints = as_object(tool.definition.get("annotations"))
    if hints.keys().isdisjoint({"readOnlyHint", "destructiveHint"}) and not wording.EFFECTS.search(
        text
    ):
        remedy = "set readOnlyHint or destructiveHint, or say what it changes"
        yield Loss("limits", 5, "does not say whether it changes anything", remedy, True)
    if not wording.LIMITS.search(text):
        yield Loss("limits", 5, "names no limit", "say what it cannot do, needs or fails on", True)


def _examples(
    tool: Subject, text: str, arguments: dict[str, dict[str, Any]], notes: dict[str, str]
) -> Iterator[Loss]:
    if wording.EXAMPLES.search(text) or tool.schema.get("examples") or (text and not arguments):
        return
    remedy = "show one whole call in the description"
    if any(
        "examples" in it or wording.EXAMPLES.search(notes[name]) for name, it in arguments.items()
    ):
        yield Loss("examples", 3, "has examples of single values only", remedy, True)
    else:
        yield Loss("examples", 10, "has no example", remedy, True)
