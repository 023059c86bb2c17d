"""The rules that keep a tool out of a draft, however well it matches the task's words."""

from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.intent import intent_of, words
from mcpbudget.suggest.intent.model import Intent, Mention
from mcpbudget.tools.risk import name_words, risk_of, verbs_of_name
from mcpbudget.tools.terms import terms

_VERBS = {"execute": "run code", "operate": "click or type", "switch": "switch branches"}
_STEPS_OF_AN_INQUIRY = {"operate", "upload", "switch", "close"}  # as in a browser
_MAKING_VERBS = {"create", "add", "generate", "save", "insert"}
_LOOKING_VERBS = {"search", "navigate", "query"}
_CHANGING_VERBS = frozenset(
    "add fork link copy insert apply install uninstall drain refund pay transfer invite".split()
)
# The words for the kinds of thing that an action is done to, where one tool does not do all.
_KINDS = {"delete": words.THINGS, "execute": words.KINDS_OF_CODE}
_SOMETHING_ELSE = {"delete": "delete something else", "execute": "run another kind of code"}
# Whoever asks to write something may need one of these to write it in.
_CONTAINERS = vocabulary.stems(
    "file directory folder document page note presentation slide workbook worksheet chart table"
)


def objection(task: str, tool: ToolOutcome) -> str | None:
    """Why a draft for this task must not hold the tool, or None if it may.

    The reason is a clause such as "nothing asks to merge". An empty task asks for
    nothing, so it rules out every tool that deletes, merges, pushes, deploys, resets or runs code.
    """
    reason = prohibition(task, tool)
    if reason or only_looks(tool):
        return reason
    intent = intent_of(task)
    action = risk_of(tool).action
    if action:
        return _unasked(intent, action, tool)
    if intent.is_inquiry and not intent.having("asked") and _changes_data(tool):
        return "the task only asks for information"
    return _only_spoken_of(intent, tool)


def prohibition(task: str, tool: ToolOutcome) -> str | None:
    """Like `objection`, but only for what the task expressly forbids."""
    intent = intent_of(task)
    is_unwanted = any(thing <= _name_terms(tool) for thing in intent.unwanted_things)
    if is_unwanted or rules_out_server(task, tool.server):
        return "the task rules it out"
    if only_looks(tool):
        return None
    actions = _actions(tool)
    requests = intent.having("asked", actions)
    for refusal in intent.having("refused", actions):
        if _covers(refusal, requests, tool):
            return f"the task says not to {_verb(refusal.action)}"
    if _forbids_changing(intent, requests, tool):
        return "the task rules out changes"
    return None


def rules_out_server(task: str, server: str) -> bool:
    """Whether the task says "not GitLab" or "without Slack" of this server."""
    name = set(terms(server.lower())) - {"mcp", "server"}
    return bool(name) and name <= intent_of(task).unwanted_servers


def is_risky(tool: ToolOutcome) -> bool:
    """Whether a draft that holds the tool has to say so."""
    return risk_of(tool).level == "destructive" and not only_looks(tool)


def is_harmless(task: str, tool: ToolOutcome) -> bool:
    """Whether the tool may fill spare room: it reads, or only adds what the task asks for."""
    if only_looks(tool):
        return True
    risk = risk_of(tool)
    if risk.level == "destructive":
        return False
    if _actions(tool) - {"create"}:
        return requested_action(task, tool) is not None
    verbs = _verbs(tool)
    if not verbs:  # such as `whois_domain`, which is taken to write only for want of a sign
        return risk.source == "guess"
    requests = intent_of(task).having("asked", {"create"})
    if not requests or not verbs <= _MAKING_VERBS:
        return False
    is_container = not _CONTAINERS.isdisjoint(_name_terms(tool))
    return is_container or any(_names(request, tool) for request in requests)


def requested_action(task: str, tool: ToolOutcome) -> str | None:
    """What the task asks for that this tool does, such as "merge" or "run code"."""
    if only_looks(tool):
        return None
    requests = intent_of(task).having("asked", _actions(tool))
    if not requests:
        return None
    return _verb(requests[0].action)


def _changes_data(tool: ToolOutcome) -> bool:
    """To answer a question may take a click or a checkout, but nothing like these."""
    if is_risky(tool) or _actions(tool) - _STEPS_OF_AN_INQUIRY:
        return True
    return len(name_words(tool.name)) > 1 and not _verbs(tool).isdisjoint(_CHANGING_VERBS)


def _only_spoken_of(intent: Intent, tool: ToolOutcome) -> str | None:
    """Keeps out what only a past event, or a word such as "drops", would bring in."""
    actions = _actions(tool)
    if intent.having("asked", actions):
        return None
    for mention in intent.having("mentioned", actions & {"send", "move"}):
        if mention.is_past:
            return f"nothing asks to {mention.action}"
    for verb in _verbs(tool) & words.ACTIONS["delete"]:
        if intent.having("mentioned", {"delete"}) and not intent.having("asked", {"delete"}):
            return f"nothing asks to {verb}"
    return None


def _unasked(intent: Intent, action: str, tool: ToolOutcome) -> str | None:
    requests = intent.having("asked", {action})
    if not requests:
        return f"nothing asks to {_verb(action)}"
    if action in _KINDS and all(_is_about_another_thing(asked, tool) for asked in requests):
        return f"the task asks to {_SOMETHING_ELSE[action]}"
    return None


def _verb(action: str) -> str:
    return _VERBS.get(action, action)


def _name_terms(tool: ToolOutcome) -> set[str]:
    return {*terms(tool.server.lower()), *terms(tool.name)}


def _verbs(tool: ToolOutcome) -> set[str]:
    in_name = name_words(tool.name)
    if in_name[:2] == ["api", "post"]:  # an HTTP method, which searches or creates
        return set(verbs_of_name(in_name[2:]) or ["create"])
    return set(verbs_of_name(in_name))


def only_looks(tool: ToolOutcome) -> bool:
    """Whether it reads. Some servers say that a search, or opening a web page, is a change."""
    risk = risk_of(tool)
    if risk.level == "read":
        return True
    verbs = _verbs(tool)
    return bool(verbs) and verbs <= _LOOKING_VERBS and not risk.action


def _actions(tool: ToolOutcome) -> set[str]:
    destructive_action = risk_of(tool).action
    if destructive_action:
        return {destructive_action}
    verbs = _verbs(tool)
    name = name_words(tool.name)
    if "comment" in name:
        verbs.add("comment")
    if name[-2:] == ["git", "add"]:
        verbs.add("stage")
    return {action for action, named in words.TOOL_VERBS.items() if verbs & named}


def _names(mention: Mention, tool: ToolOutcome) -> bool:
    """Whether the thing that the action is done to is one that the tool is named after."""
    meant = set(mention.target)
    for term in mention.target:
        meant |= vocabulary.related(term) - vocabulary.actions()
    return not meant.isdisjoint(_name_terms(tool))


def _covers(refusal: Mention, requests: list[Mention], tool: ToolOutcome) -> bool:
    """An action that is both asked for and refused is refused only for the thing named."""
    if not requests:
        return True
    return _names(refusal, tool) and not any(_names(request, tool) for request in requests)


def _forbids_changing(intent: Intent, requests: list[Mention], tool: ToolOutcome) -> bool:
    # Arbitrary code can change anything, whatever the task wants to run.
    if intent.forbids_changes and (not requests or risk_of(tool).action == "execute"):
        return True
    for refusal in intent.having("refused", {"change"}):
        if not intent.having("asked"):
            return True
        if _names(refusal, tool) and not requests:
            return True
    return False


def _is_about_another_thing(request: Mention, tool: ToolOutcome) -> bool:
    """To remove a label from an issue is no reason for a tool that deletes issues."""
    table = _KINDS[request.action]
    asked_kinds = _kinds(table, set(request.target))
    if not asked_kinds:
        return False
    tool_kinds = _kinds(table, set(terms(tool.name)))
    if not tool_kinds and tool.offered:
        tool_kinds = _kinds(table, set(terms(tool.offered.description)))
    return bool(tool_kinds) and asked_kinds.isdisjoint(tool_kinds)


def _kinds(table: str, found: set[str]) -> set[str]:
    return {line for line in table.splitlines() if found & vocabulary.stems(line)}
