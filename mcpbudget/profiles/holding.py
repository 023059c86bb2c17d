"""Whether the policy that `use` wrote still fits the user's rules, which may have changed since."""

from collections.abc import Iterator

from mcpbudget.gemini import closure_proof
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.store import Switch
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import DRIFT


def own_rules(prediction: Prediction) -> tuple[PolicyRule, ...]:
    return tuple(rule for rule in prediction.setup.policy_rules if rule.source != "profile")


def policy_drift(switch: Switch, prediction: Prediction) -> Iterator[Finding]:
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    if switch.policy and _lacks_our_policy(prediction.setup):
        message = f"profile {name} does not hold, since its policy is not loaded"
        if prediction.setup.launch.policies:
            fix = "start Gemini CLI with `mcpbudget run`, since --policy replaces that policy"
        yield Finding(message=message, fix=fix, rule=DRIFT, severity="error")
        return
    if not closure_proof.has_denial(prediction):
        message = f"profile {name} does not keep out the tools and servers that are added later"
        yield Finding(message=message, fix=fix, rule=DRIFT, severity="note")
        return
    for change in closure_proof.changed_decisions(own_rules(prediction), prediction, switch.tools):
        server = prediction.by_name.get(change.server)
        if server is None or server.status == "off":
            continue
        if change.is_looser:
            message = f"profile {name} still allows calls to {server.name} that your rules do not"
        elif change.only_in_editors:
            message = f"in an editor, profile {name} denies calls to new tools of {server.name}"
        else:
            message = f"profile {name} is stricter about {server.name} than your rules are now"
        yield Finding(
            message=message,
            fix=fix,
            location=server.configured.location,
            server=server.name,
            rule=DRIFT,
            severity="error" if change.is_looser else None,
        )
    for leak in closure_proof.leaks(prediction, switch.tools)[:1]:
        yield Finding(
            message=f"this rule now lets tools through that profile {name} does not name",
            fix=fix,
            location=leak.rule.location if leak.rule else None,
            rule=DRIFT,
        )


def _lacks_our_policy(setup: Setup) -> bool:
    """Where no server starts, nothing needs it."""
    return bool(setup.active) and all(rule.source != "profile" for rule in setup.policy_rules)
