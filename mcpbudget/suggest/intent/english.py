"""Reads English for what it asks. An action counts as asked only where the grammar shows it."""

import re

from mcpbudget.suggest.intent import words
from mcpbudget.suggest.intent.clauses import clauses_of
from mcpbudget.suggest.intent.model import Intent, Mention, Mood
from mcpbudget.suggest.intent.moods import mood_of
from mcpbudget.suggest.intent.verb_forms import actions_by_verb, verb_of
from mcpbudget.tools.terms import terms

_LONGEST_TARGET = 5
_DROPPED_TERMS = terms("table database collection index column schema")


def read(text: str, intent: Intent) -> None:
    if re.search(words.ONLY_READING, text):
        intent.forbids_changes = True
    plain = _plain(text)
    intent.is_inquiry = _is_inquiry(plain)
    for sentence in re.split(r"[.!?;]+(?:\s|$)|\n", plain):
        carried: Mood = "asked"
        for clause in clauses_of(sentence):
            if not clause.continues_list:
                carried = "asked"
            carried = _read_clause(clause.words, clause.governed or carried, intent)
            _read_exclusions(clause.words, intent)
    _read_untouched_servers(plain, intent)
    _read_implied_actions(text, intent)


def _plain(text: str) -> str:
    """Spells out contractions, puts one verb for each phrase, and drops what is quoted."""
    text = re.sub(r"\"[^\"\n]*\"|\u201c[^\u201d\n]*\u201d|(?<!\w)'[^'\n]*'(?!\w)", " it ", text)
    text = re.sub(r"\n *[-*\u2022] ", ", ", text)  # the items of a list share its heading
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


def _read_clause(clause: list[str], opening: Mood, intent: Intent) -> Mood:
    """Returns the mood that a list of verbs would carry over a comma."""
    mood = opening
    if clause[:2] == ["do", "not"] or clause[:1] == ["never"]:
        mood = "refused"  # even if the verb is not one that we know
    for place, word in enumerate(clause):
        verb = verb_of(word)
        if not verb:
            continue
        after = clause[place + 1 :]
        mood = mood_of(clause[:place], word, after, opening)
        target = _target(after) | frozenset(terms(words.IMPLIED_OBJECTS.get(verb, "")))
        if mood == "refused" and verb in words.ANY_CHANGE and _is_everything(after):
            intent.forbids_changes = True
        is_past = word.endswith("ed") or word in words.IRREGULAR_FORMS or "did" in clause[:place]
        for action in _actions(verb, after, mood):
            mention = Mention(action=action, mood=mood, is_past=is_past, target=target)
            intent.mentions.append(mention)
        if mood == "refused" and verb in words.ANY_CHANGE:
            intent.mentions.append(Mention(action="change", mood=mood, target=target))
    if mood == "mentioned" and not (clause and clause[-1] in actions_by_verb()):
        return "asked"
    return mood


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
    actions = list(actions_by_verb()[verb])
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
        is_dropped_somewhere = not {"onto", "into", "on", "in"}.isdisjoint(after[:5])
        if verb == "drop" and is_dropped_somewhere and _target(after).isdisjoint(_DROPPED_TERMS):
            return []
        if verb == "push" and not {"button", "date", "deadline", "sprint"}.isdisjoint(after[:6]):
            return []
    return actions


def _read_exclusions(clause: list[str], intent: Intent) -> None:
    """Finds "not GitLab", "no screenshots" and "without using Slack"."""
    text = " ".join(clause)
    link = r"(?: (?:use|using|on|in|via|from|through|the|any|a|take|taking))*"
    opening = (
        r"^(?:and |please )?(?:do )?(?:not|no|never|avoid|skip|nothing)|\band (?:do not|never)"
    )
    for match in re.finditer(
        rf"({opening}|\b(?:without|(?:not|never) us(?:e|ing))){link} (.+)", text
    ):
        for alternative in re.split(r" n?or ", match[2]):
            named = alternative.split()
            target = _target(named) - {"tool", "server"}
            if not target or verb_of(named[0]) or len(target) > 2:
                continue
            intent.unwanted_servers.update(target)
            if match[1] != "without" or "using" in clause or "taking" in clause:
                intent.unwanted_things.append(target)


def _read_untouched_servers(text: str, intent: Intent) -> None:
    """To leave GitLab alone is to do without it, unless the task also has a use for it."""
    all_terms = terms(text)
    for name in re.findall(r"\b(?:not|never) touch +(?:the )?(\w+)", text):
        intent.unwanted_servers.update(term for term in terms(name) if all_terms.count(term) == 1)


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
