"""The phrases that several formats share."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.rules.budget import BUDGET_RULES
from mcpbudget.rules.finding import Finding, Result


def server_cells(it: ServerOutcome) -> tuple[str, str, str, str]:
    """Its name, origin, tools and tokens."""
    tools = {
        "off": f"off: {it.configured.off and it.configured.off.text}",
        "failed": "failed",
        "unknown": "unknown",
        "bounded": f"at most {len(it.loaded)}",
        "loaded": f"{len(it.loaded)} of {len(it.tools)}" if it.knowledge.catalog else "0",
    }[it.status]
    return it.name, it.configured.origin, tools, about(it.tokens) if it.tokens else ""


def amount(prediction: Prediction, budget: int | None = None) -> str:
    """`at least 27 of 40 tools, ~21,100 tokens`."""
    total = len(prediction.loaded)
    tools = count(total, "tool") if budget is None else f"{total:,} of {count(budget, 'tool')}"
    unknown, bounded = prediction.having("unknown"), prediction.having("bounded")
    if unknown and not total and budget is None:
        return "an unknown number of tools"
    if bounded and unknown:
        tools = f"up to {tools}, and more from {count(len(unknown), 'unknown server')}"
    elif bounded or unknown:
        tools = f"at {'most' if bounded else 'least'} {tools}"
    if not prediction.tokens:
        return tools
    return f"{tools}, {'at least ' if bounded else ''}{about(prediction.tokens)} tokens"


def verdict(result: Result) -> str:
    prediction = result.prediction
    load = f"{amount(prediction, result.budget.tools)}, plus {len(prediction.builtins)} built-in"
    if hidden := sum(bool(it.reason and it.reason.code == "mode") for it in prediction.tools):
        where = "a headless run" if prediction.setup.launch.headless else "plan mode"
        load += f"; {where} hides {hidden:,} more"
    if not prediction.setup.starts:
        load = "nothing is counted until this is mended"
    if result.profile:
        load = f"Profile {result.profile}: {load}"
    return f"{load[0].upper()}{load[1:]}. {tally(result.findings)}"


def tally(findings: Iterable[Finding]) -> str:
    found = Counter(finding.severity for finding in findings)
    parts = [count(found[kind], kind) for kind in ("error", "warning") if found[kind]]
    return f"{', '.join(parts) or 'No problems'}."


def came_and_went(before: Prediction, after: Prediction) -> Iterator[str]:
    """A line for each server that gains or loses tools."""
    for name in {**before.by_name, **after.by_name}:
        old, new = (side.by_name.get(name) for side in (before, after))
        was, now = ({tool.name: None for tool in it.loaded} if it else {} for it in (old, new))
        if old and old.status == "failed" and new and new.status == "off":
            yield f"- {name}: it was failing, and is off now"
        if old and old.status == "unknown":
            if not new or new.status != "unknown":
                yield f"- {name}: {'all but ' + listing(now, 6) if now else 'all its tools'}"
            continue
        if came := [tool for tool in now if tool not in was]:
            yield f"+ {name}: {listing(came, 6)}"
        if new and new.status == "unknown":
            yield f"+ {name}: an unknown number of tools"
        elif went := [tool for tool in was if tool not in now]:
            is_all = len(went) > 2 and not now
            yield f"- {name}: {f'all {len(went)} tools' if is_all else listing(went, 6)}"


def change(before: Result, after: Result) -> str:
    """`+12 tools, now over budget`."""
    if not after.prediction.setup.starts:
        return "the settings are not valid"
    old, new = ({it.gemini_name for it in side.prediction.loaded} for side in (before, after))
    moves = (("+", new - old), ("-", old - new))
    parts = [sign + count(len(names), "tool") for sign, names in moves if names] or ["same tools"]
    if not before.prediction.setup.starts:
        parts = ["the settings are valid again"]
    was_within, is_within = (side.budget.holds(side.prediction) for side in (before, after))
    if was_within != is_within:
        parts.append("now within budget" if is_within else "now over budget")
    known = {(it.rule, it.server) for it in before.findings}
    fresh = (it for it in after.findings if (it.rule, it.server) not in known)
    rules = dict.fromkeys(
        it.rule for it in fresh if it.severity != "note" and it.rule not in BUDGET_RULES
    )
    if rules:
        parts.append(f"new: {listing(rules, 3)}")
    if before.profile != after.profile:
        parts.append(f"profile {after.profile or 'off'}")
    return ", ".join(parts)
