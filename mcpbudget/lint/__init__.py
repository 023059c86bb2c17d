"""Finds the tools that a model will misread or confuse. Offline and deterministic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcpbudget.lint import findings
from mcpbudget.lint.repetition import repeated_notes, without
from mcpbudget.lint.scoring import Score, score
from mcpbudget.lint.similarity import Pair, similar_pairs
from mcpbudget.lint.subject import Places, Subject
from mcpbudget.rules.finding import Finding


@dataclass(frozen=True)
class LintResult:
    scores: dict[str, list[Score]]  # by server, worst first
    pairs: list[Pair]
    findings: list[Finding]


def lint(
    servers: Mapping[str, Sequence[Subject]], places: Places, min_score: int | None = None
) -> LintResult:
    scores, cleaned = {}, []
    found: list[Finding] = []
    for name, tools in servers.items():
        notes = repeated_notes(tools)
        own = [without(tool, notes) for tool in tools]
        scores[name] = sorted(map(score, own), key=lambda it: (it.total, it.tool.name))
        found += findings.about_server(tools, notes, scores[name], min_score, places.get(name))
        cleaned += own
    pairs = similar_pairs(cleaned)
    found += findings.about_pairs(pairs, places)
    return LintResult(scores, pairs, sorted(found, key=lambda it: it.severity != "error"))
