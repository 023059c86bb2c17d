"""A cautious guess that a tool only reads. Any sign of the contrary counts against it."""

from mcpbudget.core import verbs
from mcpbudget.risk.actions import (
    destructive_action,
    is_said_to_read,
    verbs_of_name,
    verbs_of_sentence,
)
from mcpbudget.risk.phrases import first_sentence, name_words

_SEEMING_TO_READ = ("check in", "check out", "checks in", "checks out", "log a", "logs a", "log in")


def looks_read_only(name: str, description: str) -> bool:
    in_name = name_words(name)
    in_sentence = first_sentence(description)
    if is_said_to_read(in_name, in_sentence):
        return True
    if " ".join(in_sentence[:2]) in _SEEMING_TO_READ:
        return False
    name_verbs = verbs_of_name(in_name)
    sentence_verbs = verbs_of_sentence(in_sentence)
    if not verbs.READING.issuperset([*name_verbs, *sentence_verbs]):
        return False
    if destructive_action(name, description):
        return False
    # To resolve a name only reads, but to resolve an issue does not. A download writes a file.
    if not {"resolve", "download", "check"}.isdisjoint(name_verbs):
        return bool(set(sentence_verbs) - {"resolve", "download"})
    return bool(name_verbs or sentence_verbs) or not verbs.READING_NOUNS.isdisjoint(in_name)
