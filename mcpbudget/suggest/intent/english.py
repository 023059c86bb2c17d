"""Reads English for what it asks. An action counts as asked only where the grammar shows it."""

import re
from functools import cache

from mcpbudget.core.terms import stem, terms
from mcpbudget.suggest.intent import words
from mcpbudget.suggest.intent.model import Intent, Mention, Mood

_LONGEST_TARGET = 5
_LONGEST_CLAUSE = 60


def read(text: str, intent: Intent) -> None:
    if re.search(words.ONLY_READING, text):
        intent.forbids_changes = True
    plain = _plain(text)
    intent.is_inquiry = _is_inquiry(plain)
    for sentence in re.split(r"[.!?;]+(?:\s|$)|\n", plain):
        carried: Mood = "asked"
        for part in re.split(r"[,:()\u2013\u2014]| -+ |\bbut\b", sentence):
            clause = re.findall(r"[a-z0-9#@][a-z0-9#@_./]*", part)[:_LONGEST_CLAUSE]
            if not _continues_list(clause):
                carried = "asked"
            carried = _read_clause(clause, carried, intent)
            _read_exclusions(clause, intent)
    _read_implied_actions(text, intent)


def _plain(text: str) -> str:
    """Spells out contractions, puts one verb for each phrase, and drops what is quoted."""
    text = re.sub(r"\"[^\"\n]*\"|\u201c[^\u201d\n]*\u201d|(?<!\w)'[^'\n]*'(?!\w)", " it ", text)
    text = re.sub(r"\bwon't\b", "will not", text)
    text = re.sub(r"\bcan't\b", "can not", text)
    text = re.sub(r"n't\b|(?<=\bdo)nt\b", " not", text)
    text = text.replace("let's", "please").replace("'ll", " will").replace("'d", " would")
    text = re.sub(r"'(?:s|re|m|ve)\b", "", text)
    for pattern, verb in words.PHRASES:
        text = re.sub(pattern, rf"{verb} \1 ", text)
    return re.sub(r"(?<=[a-z])/(?=(?:merge|push|deploy|delete|reset|commit)\b)", " or ", text)


def _is_inquiry(text: str) -> bool:
    """Whether it asks to be told something, and no clause may be a command of another kind."""
    if re.search(r"\b(?:into|onto|as an?|in an?|to an?|should|needs?|want)\b|\bfor the team", text):
        return False  # "summarize it in a slide"
    asking = words.LOOKING_VERBS | words.QUESTION_WORDS | words.AUXILIARIES - {"do", "have"}
    stating = words.DETERMINERS | words.SUBJECTS | words.NEGATIONS
    asks = False
    for part in re.split(r"[.!?;:,]+(?:\s|$)|\n|\b(?:and|then|but|so|(?:can|could) you)\b", text):
        clause = [word for word in part.split() if word not in words.FILLERS]
        if clause and clause[0] in asking:
            asks = True
        elif clause and clause[0] not in stating:
            return False
    return asks


def _continues_list(clause: list[str]) -> bool:
    """Whether it follows a comma as "push or deploy" does in "do not merge, push or deploy"."""
    if not clause:
        return False
    if clause[0] in ("or", "nor"):
        return True
    if not _verb_of(clause[0]):
        return False
    return len(clause) == 1 or clause[1] in words.CONJUNCTIONS or "or" in clause


def _read_clause(clause: list[str], opening: Mood, intent: Intent) -> Mood:
    """Returns the mood that a list of verbs would carry over a comma."""
    mood = opening
    for place, word in enumerate(clause):
        verb = _verb_of(word)
        if not verb:
            continue
        after = clause[place + 1 :]
        mood = _mood(clause[:place], word, after, opening)
        target = _target(after)
        if mood == "refused" and verb in words.ANY_CHANGE and _is_everything(after):
            intent.forbids_changes = True
        is_past = word.endswith("ed") or word in words.IRREGULAR_FORMS or "did" in clause[:place]
        for action in _actions(verb, after, mood):
            mention = Mention(action=action, mood=mood, is_past=is_past, target=target)
            intent.mentions.append(mention)
        if mood == "refused" and verb in words.ANY_CHANGE:
            intent.mentions.append(Mention(action="change", mood=mood, target=target))
    if mood == "mentioned" and not (clause and clause[-1] in _verbs()):
        return "asked"
    return mood


def _mood(before: list[str], word: str, after: list[str], opening: Mood) -> Mood:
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
    if earlier and _verb_of(earlier[-1]):
        mood = _mood(earlier[:-1], earlier[-1], [], opening)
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
    if word not in _verbs():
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
    if word not in _verbs() and not word.endswith("ing"):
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
    return re.search(f"{explained}|{asked_about}|{planned}|{delegated}", text) is not None


def _is_end_of_phrase(after: list[str]) -> bool:
    return not after or after[0] in words.PREPOSITIONS or after[0] in ("today", "now", "please")


def _is_everything(after: list[str]) -> bool:
    if after[:1] in (["anything"], ["nothing"]):
        return after[1:2] not in (["else"], ["but"], ["without"])
    return not after or after[:2] == ["a", "thing"]


def _target(after: list[str]) -> frozenset[str]:
    """The terms of the verb's object."""
    found: list[str] = []
    for word in after[:_LONGEST_TARGET]:
        if word in words.PREPOSITIONS and (found or word not in ("to", "in", "on", "that")):
            break
        if word not in ("anything", "yet", "else"):
            found += terms(word)
    return frozenset(found)


def _actions(verb: str, after: list[str], mood: Mood) -> list[str]:
    actions = list(_verbs()[verb])
    if "execute" in actions and verb != "exec" and mood == "asked":
        endings = {word.rpartition(".")[2] for word in after}
        if verb == "evaluate":
            endings &= {"js", "javascript", "expression", "snippet"}
        if endings.isdisjoint(words.CODE) and after[:1] != ["it"]:
            return []
    if verb in ("push", "drop", "kick", "clear", "scratch"):
        # "Push back", "drop it onto the page", "kick off a build", "clear up a question"
        if after[:1] in (["back"], ["up"], ["by"]) or after[:2] in (["off", "a"], ["off", "the"]):
            return []
        if verb == "drop" and not {"onto", "into", "on", "in"}.isdisjoint(after[:5]):
            return []
        if verb == "push" and not {"button", "date", "deadline", "sprint"}.isdisjoint(after[:6]):
            return []
    return actions


def _read_exclusions(clause: list[str], intent: Intent) -> None:
    """Finds "not GitLab", "no screenshots" and "without using Slack"."""
    text = " ".join(clause)
    link = r"(?: (?:use|using|on|in|via|from|through|the|any|a|take|taking))*"
    opening = r"^(?:and |please )?(?:do )?(?:not|no|never|avoid|skip|nothing)"
    for match in re.finditer(
        rf"({opening}|\b(?:without|(?:not|never) us(?:e|ing))){link} (.+)", text
    ):
        for alternative in re.split(r" n?or ", match[2]):
            named = alternative.split()
            target = _target(named) - {"tool", "server"}
            if not target or _verb_of(named[0]) or len(target) > 2:
                continue
            intent.unwanted_servers.update(target)
            if match[1] != "without" or "using" in clause or "taking" in clause:
                intent.unwanted_things.append(target)


def _read_implied_actions(text: str, intent: Intent) -> None:
    """Some requests have no verb of their own: "check it with JS", "a new repo with a README"."""
    if intent.forbids_changes:
        return
    means = r"(?<!not )(?<!n't )(?<!never )\b(?:use|with|using) (?:a bit of |an? |some )?(?:raw )?"
    code = r"(?:js|javascript|sql|(?:playwright|shell|python) (?:script|code|command))\b"
    uses_code = re.search(rf"{means}{code}(?! \w*(?:abled|off|errors?|injection))", text)
    if uses_code and not intent.having("refused", {"execute"}):
        intent.mentions.append(Mention(action="execute", mood="asked"))
    if not re.search(words.HOSTED_REPOSITORY, text) or intent.having("refused", {"push"}):
        return
    start = r"(?:^|[,.:;] |\b(?:and|then|please) )"
    sends_files = re.search(start + words.PUSH_IN_OTHER_WORDS, text)
    new = r"\b(?:new|fresh|create|make|start|spin|set up|need)\b(?: \w+){0,4} (?:repo|project)"
    starts_repository = re.search(rf"{new}.*{words.NEW_REPOSITORY_WITH_FILES}", text)
    if starts_repository or (sends_files and not re.search(r"\b(?:issue|comment)s?\b", text)):
        intent.mentions.append(Mention(action="push", mood="asked"))


def _verb_of(word: str) -> str | None:
    """The verb of which the word is a form: "merged", "merging" and "merges" give "merge"."""
    if word in _verbs():
        return word
    return words.IRREGULAR_FORMS.get(word) or _verbs_by_stem().get(stem(word))


@cache
def _verbs() -> dict[str, list[str]]:
    """Each verb with the actions that it may stand for."""
    actions_by_verb: dict[str, list[str]] = {}
    for action, verbs in words.ACTIONS.items():
        for verb in verbs:
            actions_by_verb.setdefault(verb, []).append(action)
    return actions_by_verb


@cache
def _verbs_by_stem() -> dict[str, str]:
    return {stem(verb): verb for verb in sorted(_verbs())}
