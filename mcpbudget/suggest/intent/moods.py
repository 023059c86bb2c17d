"""Whether an English verb is asked for, refused or only mentioned, going by the words around it."""

import re

from mcpbudget.suggest.intent import words
from mcpbudget.suggest.intent.model import Mood
from mcpbudget.suggest.intent.verb_forms import actions_by_verb, verb_of


def mood_of(before: list[str], word: str, after: list[str], opening: Mood) -> Mood:
    lead = [earlier for earlier in before if earlier not in words.FILLERS or earlier == "then"]
    if _is_refused(lead, word, after):
        return "refused"
    if lead and lead[-1] in words.CONJUNCTIONS:
        return _mood_after_conjunction(lead, word, after, opening)
    if not lead and opening != "asked":
        return opening
    if _is_asked(lead, word, after):
        return "asked"
    return "mentioned"


def _mood_after_conjunction(lead: list[str], word: str, after: list[str], opening: Mood) -> Mood:
    """The verb shares what governs the one before it, as in "Alex will review and merge"."""
    earlier = lead[:-1]
    is_alternative = lead[-1] in ("or", "nor")
    if not earlier and is_alternative:
        return opening
    if earlier and verb_of(earlier[-1]):
        mood = mood_of(earlier[:-1], earlier[-1], [], opening)
        is_object = len(earlier) > 1 and not _governs_verb(earlier[-2])
        if mood != "mentioned" or not is_object:
            return mood
    if is_alternative and (opening == "refused" or not words.NEGATIONS.isdisjoint(earlier)):
        return "refused"
    if _is_about_others(earlier) or not _is_command(word, after):
        return "mentioned"
    if word.endswith("ing") and not (earlier and earlier[0].endswith("ing")):
        return "mentioned"
    return "asked"


def _governs_verb(word: str) -> bool:
    return word in words.MODALS or word in ("to", "i", "we", "they", "that", "who")


def _is_refused(lead: list[str], word: str, after: list[str]) -> bool:
    if after[:1] == ["nothing"]:
        return True
    if re.match(r"(?:is|are) (?:not (?:needed|allowed|wanted)|off limits|forbid)", " ".join(after)):
        return True
    between = r"(?: (?:want|need|you|to|try|attempt|be|get|it|them|anything|any|a|the|do|doing))*"
    making = r"(?: (?:make|making|made|should|must)(?: any| a| be)?)?"
    negation = re.search(rf"\b({'|'.join(words.NEGATIONS)}){between}{making}$", " ".join(lead))
    if not negation:
        return False
    # "It did not deploy" and "PRs that are not merged" describe, and do not forbid.
    earlier = " ".join(lead)[: negation.start()].split()
    if earlier and earlier[-1] in words.AUXILIARIES - {"do"}:
        return False
    if word.endswith("ed") and lead[-1] in ("not", "never", "nothing"):
        return False
    if negation[1] == "nothing" or (negation[1] == "stop" and not word.endswith("ing")):
        return False
    if negation[1] in ("no", "without") and earlier and word.endswith("s"):
        return word == "changes" or earlier[-1] in ("make", "and", "or")
    return True


def _is_asked(lead: list[str], word: str, after: list[str]) -> bool:
    text = " ".join(lead)
    if word.endswith("ed"):
        # "I want it deleted", "get it merged", "it needs to be removed"
        wanted = r"^(?:(?:i|we) (?:want|need|would like)|get|have) (?:the|it|them|this|these|my)\b"
        is_wanted = re.search(wanted, text) and _is_end_of_phrase(after)
        is_due = re.search(r"\b(?:needs? to|should|must|has to) be$", text)
        is_relative = not {"that", "which", *words.AUXILIARIES}.isdisjoint(lead[2:])
        is_question = not words.QUESTION_WORDS.isdisjoint(lead) or "if" in lead
        return bool(is_wanted or is_due) and not is_relative and not is_question
    if not lead:
        return _is_command(word, after)
    if word.endswith("ing"):
        return (
            re.search(r"\b(?:needs?|help(?: me)?(?: with)?|start|by|tools for)$", text) is not None
        )
    if word not in actions_by_verb():
        return False
    if lead[-1] == "to":
        return _is_own_purpose(lead[:-1])
    addressed = (
        r"(?:\b(?:can|could|would|will) you|\byou (?:can|may|should|must)|\b(?:help|let) me)"
    )
    if re.search(rf"{addressed}$|^(?:help|do|(?:can|could) we|(?:i|we) (?:must|should))$", text):
        return words.QUESTION_WORDS.isdisjoint(lead[:1])
    # Without a comma: "if it is green merge it".
    is_condition = lead[0] in ("if", "once", "when", "after") and not _governs_verb(lead[-1])
    return is_condition and after[:1] in (["it"], ["them"]) and lead[-1] != "you"


def _is_command(word: str, after: list[str]) -> bool:
    """Whether a word that opens a clause is a verb there, and not the name of a thing."""
    if word not in actions_by_verb() and not word.endswith("ing"):
        return False
    if after and after[0] in words.DESCRIBED_NOUNS:
        # "Delete logs" has an object, but "deploy logs" are a thing.
        return word in ("delete", "remove") and after[0] in ("logs", "key", "keys", "events")
    if word in ("tell", "notify", "warn", "announce"):
        return True
    for later in after:
        if later in words.PREDICATES:
            return later == after[0] and later in ("failed", "broken") and len(after) > 1
        if later in words.PREPOSITIONS or later in words.QUESTION_WORDS:
            break
        if later in words.DETERMINERS and not word.endswith("ing"):
            break
        if later in ("it", "them", "whatever", "everything", "anything"):
            break
    return True


def _is_own_purpose(lead: list[str]) -> bool:
    """Whether what follows these words and "to" is for the assistant to do."""
    if not lead or _is_about_others(lead):
        return False
    if lead[-1] == "you" or lead[0] in ("use", "using", "tools"):
        return True
    subjects = {"i", "we", "you", "it", "would", "do", "will", "be", "also", "to", "need", "the"}
    is_own = len(lead) == 1 or lead[-2] in subjects | words.CONJUNCTIONS
    return lead[-1] in words.WISHES and is_own


def _is_about_others(lead: list[str]) -> bool:
    """Whether these words open a question, an explanation or a job for someone else."""
    text = " ".join(lead)
    if re.search(r"\b(?:can|could|would|will) you\b", text) and lead[0] in words.MODALS:
        text = " ".join(lead[2:])
    elif lead and lead[0] in words.AUXILIARIES | words.MODALS and lead[0] not in ("do", "have"):
        return True
    explained = (
        r"\b(?:how|whether|when|ready|safe|ok|steps|way) to\b|\bhow (?:do|can|should|we|i)\b"
    )
    asked_about = r"^(?:who|why|when|what|which|how) (?:\w+ )?(?:did|does|do|can|would|should)\b"
    planned = r"(?<!you )\bwill\b|^(?!i |we |you )\w+ (?:is going to|wants to|can|should)\b"
    delegated = rf"\b(?:{'|'.join(words.DELEGATING)}) (?:for )?(?:the )?(?!you )\S+ to\b"
    described = r"\bdifferences? between\b|\b(?:that|which) (?:we|i|they|people) \w+$"
    signs = (explained, asked_about, planned, delegated, described)
    return any(re.search(sign, text) for sign in signs)


def _is_end_of_phrase(after: list[str]) -> bool:
    return not after or after[0] in words.PREPOSITIONS or after[0] in ("today", "now", "please")
