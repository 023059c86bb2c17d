"""Reports one cause once: a fault in the files stands in for the symptom that it explains."""

import re
from dataclasses import replace

from mcpbudget.gemini.outcome import Prediction
from mcpbudget.rules.finding import SEVERITIES, Finding

_SYMPTOMS = ("unknown-tool-count", "probe-failed")
# A wrong value makes a server exit or refuse. It does not make its command go missing.
_FAILURE_FROM_A_VALUE = r"\bexited\b|HTTP 40[013]"


def without_symptoms(findings: list[Finding], prediction: Prediction) -> list[Finding]:
    causes: dict[str | None, int] = {}
    for index, finding in enumerate(findings):
        if finding.stops_server == "surely":
            causes[finding.server] = index
        elif _may_explain_failure(finding, prediction):
            causes.setdefault(finding.server, index)

    kept = dict(enumerate(findings))
    for index, finding in enumerate(findings):
        if finding.rule in _SYMPTOMS and finding.server in causes:
            cause_index = causes[finding.server]
            kept[cause_index] = _with_symptom(kept[cause_index], finding)
            del kept[index]
    return list(kept.values())


def _may_explain_failure(finding: Finding, prediction: Prediction) -> bool:
    if not finding.stops_server or finding.server is None:
        return False
    failure = prediction.by_name[finding.server].knowledge.failure
    if failure is None:
        return False
    return failure.kind == "login" or re.search(_FAILURE_FROM_A_VALUE, failure.cause) is not None


def _with_symptom(cause: Finding, symptom: Finding) -> Finding:
    """The cause keeps the symptom's severity, so that the check fails as it would without it."""
    assert cause.severity and symptom.severity
    severity = min(cause.severity, symptom.severity, key=SEVERITIES.index)
    details = cause.details
    if cause.stops_server == "maybe":
        details += (symptom.message, f"if that goes on: {symptom.fix}")
    return replace(cause, severity=severity, details=(*details, *symptom.details))
