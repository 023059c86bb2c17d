"""Whether fixes did only what they say, judged from the results before and after them."""

from collections import Counter
from collections.abc import Mapping

from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import API_CAUTION
from mcpbudget.rules.budget import (
    LIMIT_RULES,
    OVER_API_LIMIT,
    OVER_BUDGET,
    OVER_TOKEN_BUDGET,
)
from mcpbudget.rules.catalogs import UNKNOWN_TOOL_COUNT
from mcpbudget.rules.filters import UNBOUNDED_SERVER
from mcpbudget.rules.finding import Autofix, Finding, Result
from mcpbudget.rules.policies import UNMATCHED_POLICY_RULE
from mcpbudget.rules.renaming import why_not_rename
from mcpbudget.rules.startup import UNTRUSTED_FOLDER
from mcpbudget.rules.values import PLACEHOLDER_VALUE, UNSET_VARIABLE

# A server that starts at last may bring these along. They are not the fix's doing.
_RULES_OF_A_NEW_SERVER = (
    UNKNOWN_TOOL_COUNT.id,
    UNBOUNDED_SERVER.id,
    UNTRUSTED_FOLDER.id,
    PLACEHOLDER_VALUE.id,
    UNSET_VARIABLE.id,
)


class UnsoundFixError(Exception):
    """The fix would do something else than it says."""


def autofix_of(finding: Finding) -> Autofix:
    assert finding.autofix
    return finding.autofix


def renames_in(batch: list[Finding]) -> dict[str, str]:
    """The new names that these fixes give to servers, by the old names."""
    return dict(filter(None, (autofix_of(finding).renames for finding in batch)))


def require_sound(batch: list[Finding], before: Result, after: Result) -> None:
    """The fixes of these findings have to end them, and cause no others."""
    new_names = renames_in(batch)
    started = set()
    if not new_names:
        started = _started(after) - _started(before)
        started |= {own.server for own in batch if own.server and own.stops_server == "surely"}
    later = [own for own in after.findings if not (started and _may_come_with_server(own))]
    caused = Counter(own.rule for own in later) - Counter(own.rule for own in before.findings)
    if new_names and UNMATCHED_POLICY_RULE.id in caused:
        raise UnsoundFixError("a policy rule would stop matching")
    if caused:
        raise UnsoundFixError(f"it would cause {listing(caused)}")
    ended = _tally(before.findings) - _tally(after.findings)
    if _tally(tuple(batch)) - ended:
        raise UnsoundFixError("it would not end the finding")
    if new_names:
        reason = why_not_rename(before.prediction, after.prediction, new_names)
        if reason:
            raise UnsoundFixError(reason)
    if len(batch) == 1:
        return
    may_have_fitted = _may_have_fitted(before, after, new_names)
    if may_have_fitted or _has_new_finding(before, after, new_names, started):
        raise UnsoundFixError("one fix may hide what another one causes")


def _started(result: Result) -> set[str]:
    return {server.name for server in result.prediction.setup.active}


def _may_come_with_server(finding: Finding) -> bool:
    return finding.autofix is not None or finding.rule in _RULES_OF_A_NEW_SERVER


def _tally(findings: tuple[Finding, ...]) -> Counter[tuple[str, str | None]]:
    return Counter((finding.message, finding.server) for finding in findings)


def _has_new_finding(
    before: Result, after: Result, new_names: Mapping[str, str], started: set[str]
) -> bool:
    """The count of a rule's findings stays the same if one fix ends one and another causes one."""
    old_names = {new: old for old, new in new_names.items()}
    earlier = Counter(_identity(finding, new_names) for finding in before.findings)
    for finding in after.findings:
        if finding.server in started and _may_come_with_server(finding):
            continue
        identity = _identity(finding, new_names)
        if finding.server in old_names:
            identity = (finding.rule, old_names[finding.server], "")
        if not earlier[identity]:
            return True
        earlier[identity] -= 1
    return False


def _identity(finding: Finding, new_names: Mapping[str, str]) -> tuple[str, str | None, str]:
    """What tells a finding from others, without a message that is bound to change."""
    if finding.rule in LIMIT_RULES or finding.server in new_names:
        return (finding.rule, finding.server, "")
    return (finding.rule, finding.server, finding.message)


def _may_have_fitted(before: Result, after: Result, new_names: Mapping[str, str]) -> bool:
    """Whether some of the fixes may meet a limit, which the others would then break again."""
    earlier = before.prediction.loaded
    loaded_before = {(new_names.get(tool.server, tool.server), tool.name) for tool in earlier}
    kept = [tool for tool in after.prediction.loaded if (tool.server, tool.name) in loaded_before]
    if len(kept) == len(loaded_before) or len(after.prediction.loaded) == len(kept):
        return False  # tools only came, or only went
    budget = after.budget
    is_met_by_kept = {
        OVER_BUDGET.id: len(kept) <= budget.tools,
        OVER_TOKEN_BUDGET.id: sum(tool.tokens for tool in kept) <= (budget.tokens or 0),
        OVER_API_LIMIT.id: len(kept) + len(after.prediction.builtins) <= API_CAUTION,
    }
    return any(is_met_by_kept.get(finding.rule) for finding in after.findings)
