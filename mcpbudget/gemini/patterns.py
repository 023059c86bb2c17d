"""Which patterns in policy rules Gemini CLI accepts. It drops a rule with any other.

The syntax is RE2's. Gemini CLI also limits the size of the compiled pattern, as its JavaScript port
of RE2 counts it, which no Python binding reports. So patterns are measured here, and never run.
"""

import re
from dataclasses import dataclass, field
from itertools import accumulate

_LONGEST = 2048
_LARGEST_PROGRAM = 2000
_MOST_REPEATS = 1000
_NESTED_REPETITION = "repeats a group that holds *, +, ? or {, as even (?:a)+ does"

_NAMED_CLASSES = (
    "alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit"
)
_CATEGORY = "C[cfnos]?|L[clmotu]?|M[cen]?|N[dlo]?|P[cdefios]?|S[ckmo]?|Z[lps]?"
_SCRIPT = "Yi|[A-Z][A-Za-z_]{2,}"  # any such name is taken for a script's
_CLASS_ESCAPE = rf"\\[dDsSwW]|\\[pP](?:[CLMNPSZ]|\{{\^?(?:{_CATEGORY}|{_SCRIPT})\}})"
_CHARACTER_ESCAPE = (
    r"\\(?:0[0-7]{0,2}|[1-7][0-7]{1,2}|x[0-9A-Fa-f]{2}|x\{0*(?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4}\}"
    r"|[afnrtv]|(?![0-9A-Za-z])[\x00-\x7f])"
)
_CHARACTER = rf"{_CHARACTER_ESCAPE}|[^\\]"
_COUNT = "0|[1-9][0-9]*"
_FLAGS = "[imsU]*(?:-[imsU]+)?"
_TOKEN = re.compile(
    rf"(?P<repeat>(?:[*+?]|\{{(?P<least>{_COUNT})(?P<comma>,(?P<most>{_COUNT})?)?\}})\??)"
    rf"|(?P<flags>\(\?{_FLAGS}\))"
    rf"|(?P<group>\(\?{_FLAGS}:)"
    r"|(?P<capture>\(\?P?<(?P<name>\w+)>|\((?!\?))"
    r"|(?P<close>\))"
    r"|(?P<choice>\|)"
    r"|(?P<set>\[\^?)"
    r"|(?P<quotation>\\Q(?P<quoted>.*?)(?:\\E|\Z))"
    rf"|(?P<single>\\[AbBz]|{_CLASS_ESCAPE}|(?!\()(?:{_CHARACTER}))",
    re.ASCII | re.DOTALL,
)
_SET_MEMBER = re.compile(
    rf"\[:\^?(?:{_NAMED_CLASSES}):\]|{_CLASS_ESCAPE}"
    rf"|(?!\[:.*:\])(?P<low>{_CHARACTER})(?:-(?!\])(?P<high>{_CHARACTER})|(?!-[^\]]))",
    re.DOTALL,
)
_CONTROL_CHARACTERS = {"a": 7, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}


class _InvalidPatternError(Exception):
    """The pattern breaks RE2's syntax."""


@dataclass
class _Group:
    """An open group, measured in the instructions that it compiles to."""

    overhead: int = 0  # for capturing, and for the alternatives that have ended
    items: list[int] = field(default_factory=list)  # of the current alternative

    @property
    def size(self) -> int:
        return self.overhead + max(sum(self.items), 1)


def why_rejected(pattern: str, written: str) -> str | None:
    """What is wrong with a pattern, if anything. `written` is the part that its author wrote."""
    if len(pattern) > _LONGEST:
        return f"is longer than {_LONGEST:,} characters"
    try:
        size = _program_size(pattern)
    except _InvalidPatternError:
        return "is not valid RE2, which has no lookahead, lookbehind or backreferences"
    if _repeats_a_repetition(written):
        return _NESTED_REPETITION
    if size > _LARGEST_PROGRAM:
        return "has repetition counts that are too large"
    return None


def why_not_javascript(pattern: str) -> str | None:
    """The same for the releases before RE2. Only the groups and repetitions are checked."""
    if len(pattern) > _LONGEST:
        return f"is longer than {_LONGEST:,} characters"
    outline = re.sub(r"(?s)\\.|\[(?:\\.|[^\]\\])*\]", "x", pattern)
    outline = re.sub(r"\(\?(?:[:=!]|<[=!]|<\w+>)", "(", outline)
    depths = list(accumulate((character == "(") - (character == ")") for character in outline))
    if re.search(r"(?:^|[(|])[*+?]|[*+?][*+]|[\[\\]", outline) or depths[-1] or min(depths) < 0:
        return "is not a valid JavaScript pattern"
    return _NESTED_REPETITION if _repeats_a_repetition(pattern) else None


def _repeats_a_repetition(pattern: str) -> bool:
    """Gemini CLI goes by the characters alone, so escaped ones count too."""
    repeated_group_end = re.compile(r"[^\n\r\u2028\u2029]*\)[*+?{]")
    is_in_group = False
    for position, character in enumerate(pattern):
        if character in "()":
            is_in_group = character == "("
        is_repetition = is_in_group and character in "*+?{"
        if is_repetition and repeated_group_end.match(pattern, position + 1):
            return True
    return False


def _program_size(pattern: str) -> int:
    """The number of instructions. RE2 saves a few more where alternatives start alike."""
    groups = [_Group()]
    names = set()
    previous_kind = None
    position = 0
    while position < len(pattern):
        token = _TOKEN.match(pattern, position)
        if token is None or token["name"] in names:
            raise _InvalidPatternError
        if token["name"]:
            names.add(token["name"])
        if token.lastgroup == previous_kind == "repeat":
            raise _InvalidPatternError
        previous_kind = token.lastgroup
        position = token.end()
        if token.lastgroup == "set":
            position = _end_of_set(pattern, position)
        _add(token, groups)
    if len(groups) > 1:
        raise _InvalidPatternError
    return groups[0].size + 2  # Every program has an instruction to fail, and one to match.


def _add(token: re.Match[str], groups: list[_Group]) -> None:
    group = groups[-1]
    kind = token.lastgroup
    if kind in ("single", "set"):
        group.items.append(1)
    elif kind == "quotation":
        group.items += [1] * len(token["quoted"])
    elif kind == "group":
        groups.append(_Group())
    elif kind == "capture":
        groups.append(_Group(overhead=2))
    elif kind == "choice":
        groups[-1] = _Group(overhead=group.size + 1)
    elif kind == "close":
        groups.pop()
        if not groups:
            raise _InvalidPatternError
        groups[-1].items.append(group.size)
    elif kind == "repeat":
        if not group.items:
            raise _InvalidPatternError
        group.items[-1] = _repeated_size(group.items[-1], token)


def _repeated_size(size: int, repeat: re.Match[str]) -> int:
    if repeat["least"] is None:
        return size + 1
    least = int(repeat["least"])
    most = int(repeat["most"] or least)
    if not least <= most <= _MOST_REPEATS:
        raise _InvalidPatternError
    if repeat["comma"] == ",":
        return max(least, 1) * size + 1
    optional_copies = most - least
    return most * size + optional_copies


def _end_of_set(pattern: str, position: int) -> int:
    """The position after a set such as `[a-z]`. Its first member may be a `]`."""
    while True:
        member = _SET_MEMBER.match(pattern, position)
        if member is None:
            raise _InvalidPatternError
        if member["high"] and _code_point(member["high"]) < _code_point(member["low"]):
            raise _InvalidPatternError
        position = member.end()
        if pattern.startswith("]", position):
            return position + 1


def _code_point(character: str) -> int:
    if len(character) == 1:
        return ord(character)
    escaped = character[1:]
    if escaped.startswith("x"):
        return int(escaped.strip("x{}"), 16)
    if escaped.isdigit():
        return int(escaped, 8)
    return _CONTROL_CHARACTERS.get(escaped, ord(escaped))
