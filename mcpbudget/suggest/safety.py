"""What keeps a tool out of a draft, however well it matches the task."""

from mcpbudget.core import verbs
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest.refusals import actions_of, refusals_in
from mcpbudget.tools.risk import Risk, assess, name_words, risk_of, verbs_of_name
from mcpbudget.tools.terms import terms

_LOOKING_VERBS = {"search", "navigate", "query"}


def danger(tool: ToolOutcome) -> str | None:
    """What makes it a tool that only the user can add. The task's words have no say in this."""
    action = risk_of(tool).action or assess(tool.name, "", {}).action
    if action is None and is_risky(tool) and _verbs(tool).isdisjoint(verbs.WRITING):
        return "destroy"  # so its server says, and its name tells no better
    return action


def objection(task: str, tool: ToolOutcome) -> str | None:
    """How the task rules the tool out."""
    refusals = refusals_in(task)
    name = {*terms(tool.server.lower()), *terms(tool.name)}
    if any(thing and thing <= name for thing in refusals.unwanted):
        return "the task rules it out"
    if only_looks(tool):
        return None
    dangerous = danger(tool)
    actions = {dangerous} if dangerous else actions_of({*_verbs(tool), *name & {"comment"}})
    for action in sorted(actions & refusals.actions):
        return f"the task says not to {action}"
    if any(not target or target & name for target in refusals.unchanged):
        return "the task rules out changes"
    return None


def rules_out_server(task: str, server: str) -> bool:
    name = set(terms(server.lower())) - {"mcp", "server"}
    return bool(name) and name in refusals_in(task).unwanted


def is_risky(tool: ToolOutcome) -> bool:
    """Whether a draft that holds the tool has to say so."""
    return risk_of(tool).level == "destructive" and not only_looks(tool)


def only_looks(tool: ToolOutcome) -> bool:
    """Whether it reads. Some servers say that a search, or opening a web page, is a change."""
    risk = risk_of(tool)
    named = _verbs(tool)
    if risk.level == "read" or risk.action:
        return risk.level == "read"
    return bool(named) and named <= _LOOKING_VERBS


def may_fill(tool: ToolOutcome) -> bool:
    """A tool such as `whois_domain` is taken to write only for want of a sign."""
    is_unsigned = not _verbs(tool) and risk_of(tool) == Risk("write", "guess")
    return (only_looks(tool) or is_unsigned) and not danger(tool)


def _verbs(tool: ToolOutcome) -> set[str]:
    in_name = name_words(tool.name)
    if in_name[:2] == ["api", "post"]:  # an HTTP method, which searches or creates
        return set(verbs_of_name(in_name[2:]) or ["create"])
    return set(verbs_of_name(in_name))
