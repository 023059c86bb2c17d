"""What a tool can do to the user's data: read it, write to it, or do what cannot be undone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

from mcpbudget.core import verbs
from mcpbudget.core.verbs import ADDING, OPERATING
from mcpbudget.core.words import split_humps
from mcpbudget.gemini.outcome import ToolOutcome

_LONGEST_READ = 400
Action = Literal["delete", "merge", "push", "deploy", "reset", "execute"]

_ACTIONS = {verb: action for action, words in verbs.DESTRUCTIVE.items() for verb in words}
_CONJUNCTIONS = ("and", "or", "then")
_NOUNS_TOO = ("deploy", "merge", "push", "run", "rollout")
_SHELLS = ("shell", "bash", "exec", "eval", "repl")
_SEEMING_TO_READ = ("check in", "check out", "checks in", "checks out", "log a", "logs a", "log in")
Level = Literal["read", "write", "destructive"]


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", split_humps(name[:_LONGEST_READ]).lower())


def _first_sentence(description: str) -> list[str]:
    """Its words, without a label such as "Notion |" or an opening such as "Use this tool to"."""
    text = description[:_LONGEST_READ].strip().lower()
    text = re.sub(r"^[\w -]{1,30}\| *|^\[[^\]]*\] *", "", text)
    text = re.sub(
        r"^(?:use )?(?:this|a|the) (?:tool|function|endpoint) (?:to|for|will|can|that)? ?", "", text
    )
    sentence = re.split(r"[.!:]\s|\n", text, maxsplit=1)[0]
    return re.findall(r"[a-z]+", sentence)


def _base_form(verb: str) -> str:
    """`deletes` gives `delete`, and `searches` gives `search`."""
    if verb.endswith("ies"):
        return verb.removesuffix("ies") + "y"
    if verb.endswith(("ches", "shes", "sses", "xes")):
        return verb.removesuffix("es")
    return verb.removesuffix("s")


def _destructive_action(name: str, description: str) -> Action | None:
    in_name = name_words(name)
    in_sentence = _first_sentence(description)
    context = {*in_name, *in_sentence}
    if _is_said_to_read(in_name, in_sentence):
        return None
    sentence_verbs = _verbs_of_sentence(in_sentence) + _later_verbs(in_sentence)
    for verb in verbs_of_name(in_name) + sentence_verbs:
        action = _ACTIONS.get(verb)
        if action == "execute" and verb not in _SHELLS and context.isdisjoint(verbs.CODE):
            continue
        if verb == "drop" and not context.isdisjoint(("drag", "dragged", "element")):
            continue
        if action:
            return cast(Action, action)
    if _makes_deployment(in_name):
        return "deploy"
    if _starts_code(in_name):
        return "execute"
    if "sql" in context and context.isdisjoint(("select", "read", "readonly", "only")):
        return "execute" if "query" in in_name else None
    return None


def _is_said_to_read(in_name: list[str], in_sentence: list[str]) -> bool:
    """Whether the name sounds risky, but the description says that the tool only reads.

    Examples are `deploy_status` with "Get the status", and `query` with "Run a read-only query".
    """
    opening = set(_verbs_of_sentence(in_sentence))
    if not in_name or not opening or _later_verbs(in_sentence):
        return False
    if in_name[-1] in verbs.READING_NOUNS and opening <= verbs.READING:
        return set(in_name).isdisjoint(_CONJUNCTIONS) and in_name[0] in _NOUNS_TOO
    is_limited = re.match(r"\w+ (?:an? )?read ?only\b", " ".join(in_sentence))
    return bool(is_limited) and "query" in in_name


def _later_verbs(in_sentence: list[str]) -> list[str]:
    """Such as "delete" in "Shows a secret, then deletes it"."""
    found = []
    for link, word, following in zip(in_sentence, in_sentence[1:], in_sentence[2:], strict=False):
        if link in ("and", "then") and following in ("it", "them") and _base_form(word) in _ACTIONS:
            found.append(_base_form(word))
    return found


def _makes_deployment(in_name: list[str]) -> bool:
    if verbs_of_name(in_name) == ["apply"]:
        return not {"terraform", "kubectl", "manifest"}.isdisjoint(in_name)
    return in_name[-2:] in (["create", "deployment"], ["trigger", "deployment"])


def _starts_code(in_name: list[str]) -> bool:
    """As `start_process` and `apply_migration` do."""
    starts = not {"start", "spawn", "apply", "interact"}.isdisjoint(in_name[:2])
    return starts and not {"process", "command", "shell", "migration"}.isdisjoint(in_name)


def verbs_of_name(words: list[str]) -> list[str]:
    """The first verb, and any after "and" or "or". In `create_merge_request`, merge is a noun."""
    found: list[str] = []
    previous = ""
    for word in words:
        is_verb = word in verbs.READING or word in verbs.WRITING or word in _ACTIONS
        if is_verb and (not found or previous in _CONJUNCTIONS):
            found.append(word)
        previous = word
    return found


def _verbs_of_sentence(words: list[str]) -> list[str]:
    """The verbs with which it opens, as in "Creates, updates or deletes a page"."""
    found = []
    for word in words:
        verb = _base_form(word)
        if verb in verbs.READING or verb in verbs.WRITING or verb in _ACTIONS:
            found.append(verb)
        elif word not in _CONJUNCTIONS and not word.endswith("ly"):
            break
    if len(found) > 1 and set(words[: len(found) + 1]).isdisjoint(_CONJUNCTIONS):
        return found[:1]  # in "Create merge request", the second is a noun
    return found


def _looks_read_only(name: str, description: str) -> bool:
    in_name = name_words(name)
    in_sentence = _first_sentence(description)
    if _is_said_to_read(in_name, in_sentence):
        return True
    if " ".join(in_sentence[:2]) in _SEEMING_TO_READ:
        return False
    name_verbs = verbs_of_name(in_name)
    sentence_verbs = _verbs_of_sentence(in_sentence)
    if not verbs.READING.issuperset([*name_verbs, *sentence_verbs]):
        return False
    if _destructive_action(name, description):
        return False
    # To resolve a name only reads, but to resolve an issue does not. A download writes a file.
    if not {"resolve", "download", "check"}.isdisjoint(name_verbs):
        return bool(set(sentence_verbs) - {"resolve", "download"})
    return bool(name_verbs or sentence_verbs) or not verbs.READING_NOUNS.isdisjoint(in_name)


@dataclass(frozen=True)
class Risk:
    level: Level
    source: Literal["annotation", "guess"]
    action: Action | None = None  # set if it deletes, merges, pushes, deploys, resets or runs code


def risk_of(tool: ToolOutcome) -> Risk:
    """A tool that is known only by its name is judged by that."""
    return assess(tool.name, tool.description, tool.annotations)


def assess(name: str, description: str, annotations: Mapping[str, object]) -> Risk:
    """Annotations decide, but some servers call everything destructive, even a click."""
    read_only = annotations.get("readOnlyHint")
    destructive = annotations.get("destructiveHint")
    if read_only is True:
        return Risk("read", "annotation")
    is_annotated = read_only is False or destructive is True
    if not is_annotated and _looks_read_only(name, description):
        return Risk("read", "guess")
    action = _destructive_action(name, description)
    if action:
        return Risk("destructive", "annotation" if destructive is True else "guess", action)
    if destructive is True and _only_adds_or_operates(name, description):
        return Risk("write", "guess")
    if destructive is True:
        return Risk("destructive", "annotation")
    return Risk("write", "annotation" if is_annotated or destructive is False else "guess")


def _only_adds_or_operates(name: str, description: str) -> bool:
    in_name = name_words(name)
    if "browser" in in_name:
        return True
    verbs = verbs_of_name(in_name) or _verbs_of_sentence(_first_sentence(description))
    return bool(verbs) and (ADDING | OPERATING).issuperset(verbs)
