"""Recognises the English verbs for actions, in any of their forms."""

from functools import cache

from mcpbudget.suggest.intent import words
from mcpbudget.tools.terms import stem


def verb_of(word: str) -> str | None:
    """The verb of which the word is a form: "merged", "merging" and "merges" give "merge"."""
    if word in actions_by_verb():
        return word
    return words.IRREGULAR_FORMS.get(word) or _verbs_by_stem().get(stem(word))


@cache
def actions_by_verb() -> dict[str, list[str]]:
    """Each verb with the actions that it may stand for."""
    actions: dict[str, list[str]] = {}
    for action, verbs in words.ACTIONS.items():
        for verb in verbs:
            actions.setdefault(verb, []).append(action)
    return actions


@cache
def _verbs_by_stem() -> dict[str, str]:
    return {stem(verb): verb for verb in sorted(actions_by_verb())}
