"""Splits English into clauses, and says which of them take their mood from an earlier one."""

import re
from dataclasses import dataclass

from mcpbudget.suggest.intent import words
from mcpbudget.suggest.intent.model import Mood
from mcpbudget.suggest.intent.verb_forms import verb_of

_LONGEST_CLAUSE = 60
_LONGEST_LIST = 12
_BREAK = r"([,:()\u2013\u2014]| -+ |\bbut\b)"
# What follows one of these is forbidden: "do not, ever, merge it" and "forbidden: merge, push".
_OPEN_REFUSAL = (
    r"(?:(?:and|please|you) )*(?:(?:(?:do|must|should|may) )?not|never)(?: ever)?"
    r"(?: do (?:any of )?(?:the following|these))?"
    r"|(?:forbidden|prohibited|not allowed|off limits|avoid)(?: actions| steps)?"
)
# What follows one of these and a colon is the text to write: "post in Slack: merge when ready".
_OPEN_QUOTATION = (
    r"(?:please )?(?:(?:post|send|reply|comment|notify|announce|message|say|tell)\b"
    r"|(?:create|open|file|raise|add)\b.* (?:ticket|issue|task|reminder|todo)\b).*"
)


@dataclass(frozen=True, kw_only=True)
class Clause:
    words: list[str]
    continues_list: bool  # as "push or deploy" does in "do not merge, push or deploy"
    governed: Mood | None  # set if an earlier clause decides about the rest of the sentence


def clauses_of(sentence: str) -> list[Clause]:
    pieces = re.split(_BREAK, sentence)
    parts = [_words_of(part) for part in pieces[::2]]
    breaks_after = [*pieces[1::2], ""]
    clauses = []
    governed: Mood | None = None
    for place, (part, break_after) in enumerate(zip(parts, breaks_after, strict=True)):
        if part[:1] in (["then"], ["just"], ["only"], ["instead"]) or part[:2] == ["and", "then"]:
            governed = None
        later = parts[place + 1 : place + _LONGEST_LIST]
        clauses.append(
            Clause(words=part, continues_list=_continues_list(part, later), governed=governed)
        )
        text = " ".join(part)
        if break_after == "but":
            governed = None
        elif re.fullmatch(_OPEN_REFUSAL, text):
            governed = "refused"
        elif break_after == ":" and re.fullmatch(_OPEN_QUOTATION, text):
            governed = "mentioned"
    return clauses


def _words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9#@][a-z0-9#@_./]*", text)[:_LONGEST_CLAUSE]


def _continues_list(part: list[str], later: list[list[str]]) -> bool:
    if not part or part[0] in words.FILLERS:
        return False
    if part[0] in ("or", "nor"):
        return True
    if any(other[:1] in (["or"], ["nor"]) for other in later):
        return True
    if not verb_of(part[0]):
        return False
    is_closed_later = any("or" in other and verb_of(other[0]) for other in later)
    return len(part) == 1 or part[1] in words.CONJUNCTIONS or "or" in part or is_closed_later
