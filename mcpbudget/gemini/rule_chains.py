"""The rules that can decide about one tool, in any mode and for any call."""

from mcpbudget.gemini.launch import APPROVAL_MODES
from mcpbudget.gemini.policy import Decision, PolicyRule, RankedRules

# A tool name that no rule mentions, so only wildcards match it.
ANY_OTHER_TOOL = "\0"

# The rules that match a tool's name, strongest first.
Chain = tuple[PolicyRule, ...]
# What decides in one session: pairs of a condition and a decision. The last has no condition.
Verdicts = tuple[tuple[str, Decision], ...]

SESSIONS = [(mode, headless) for mode in APPROVAL_MODES for headless in (False, True)]


class RuleIndex(RankedRules):
    """The rules of every mode."""

    def chain(self, server: str, sent_name: str) -> Chain:
        """The matching rules, up to the first that holds without any condition."""
        chain = []
        for rule in self.naming(sent_name, server):
            chain.append(rule)
            if always_holds(rule):
                break
        return tuple(chain)


def always_holds(rule: PolicyRule) -> bool:
    return not rule.modes and rule.interactive is None and not _condition(rule)


def deciding_rules(chain: Chain, mode: str, *, headless: bool) -> list[PolicyRule]:
    """The rules that can decide in one session. One that repeats a condition never does."""
    by_condition: dict[str, PolicyRule] = {}
    for rule in chain:
        if rule.holds_in(mode, headless=headless):
            by_condition.setdefault(_condition(rule), rule)
        if "" in by_condition:
            break
    return list(by_condition.values())


def verdicts(chain: Chain, mode: str, *, headless: bool) -> Verdicts:
    """Two chains with equal verdicts decide alike, whatever the arguments and the annotations."""
    decisions: dict[str, Decision] = {}
    for rule in deciding_rules(chain, mode, headless=headless):
        decisions[_condition(rule)] = rule.decision
    decisions.setdefault("", "deny" if headless else "ask_user")
    return tuple(decisions.items())


def _condition(rule: PolicyRule) -> str:
    """What the rule demands of a tool and a call, as text. Empty if it demands nothing."""
    if not rule.annotations and not rule.arguments and rule.subagent is None:
        return ""
    return repr((sorted(rule.annotations.items()), sorted(rule.arguments.items()), rule.subagent))
