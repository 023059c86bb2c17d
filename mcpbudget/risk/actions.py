"""Whether a tool deletes, merges, pushes, deploys, resets or runs arbitrary code."""

import re
from typing import Literal, cast

from mcpbudget.core import verbs
from mcpbudget.risk.phrases import base_form, first_sentence, name_words

Action = Literal["delete", "merge", "push", "deploy", "reset", "execute"]

_ACTIONS = {verb: action for action, words in verbs.DESTRUCTIVE.items() for verb in words}
_CONJUNCTIONS = ("and", "or", "then")
_NOUNS_TOO = ("deploy", "merge", "push", "run", "rollout")
_SHELLS = ("shell", "bash", "exec", "eval", "repl")


def destructive_action(name: str, description: str) -> Action | None:
    in_name = name_words(name)
    in_sentence = first_sentence(description)
    context = {*in_name, *in_sentence}
    if is_said_to_read(in_name, in_sentence):
        return None
    sentence_verbs = verbs_of_sentence(in_sentence) + _later_verbs(in_sentence)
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


def is_said_to_read(in_name: list[str], in_sentence: list[str]) -> bool:
    """Whether the name sounds risky, but the description says that the tool only reads.

    Examples are `deploy_status` with "Get the status", and `query` with "Run a read-only query".
    """
    opening = set(verbs_of_sentence(in_sentence))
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
        if link in ("and", "then") and following in ("it", "them") and base_form(word) in _ACTIONS:
            found.append(base_form(word))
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


def verbs_of_sentence(words: list[str]) -> list[str]:
    """The verbs with which it opens, as in "Creates, updates or deletes a page"."""
    found = []
    for word in words:
        verb = base_form(word)
        if verb in verbs.READING or verb in verbs.WRITING or verb in _ACTIONS:
            found.append(verb)
        elif word not in _CONJUNCTIONS and not word.endswith("ly"):
            break
    if len(found) > 1 and set(words[: len(found) + 1]).isdisjoint(_CONJUNCTIONS):
        return found[:1]  # in "Create merge request", the second is a noun
    return found
