"""Finds the tools that a model will misread or confuse. Offline and deterministic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcpbudget.lint import findings
from mcpbudget.lint.scoring import Score, score
from mcpbudget.lint.similarity import Pair, repeated_notes, similar_pairs, without_notes
from mcpbudget.lint.subject import LintedTool, ServerLocations
from mcpbudget.rules.finding import Finding


@dataclass(frozen=True)
class LintResult:
    """Every tool's score, the tools that read alike, and what is wrong with the set."""

    scores: dict[str, list[Score]]  # by server, worst first
    pairs: list[Pair]  # closest first
    findings: list[Finding]  # errors first


def lint(
    servers: Mapping[str, Sequence[LintedTool]],
    locations: ServerLocations,
    min_score: int | None = None,
) -> LintResult:
    """Scores each server's tools, and compares the tools of all servers with each other."""
    scores_by_server = {}
    all_tools = []
    all_findings = []
    for server, tools in servers.items():
        # A note that most tools repeat would raise their scores and make them all read alike.
        notes = repeated_notes(tools)
        cleaned_tools = [without_notes(tool, notes) for tool in tools]
        all_tools += cleaned_tools

        scores = sorted(map(score, cleaned_tools), key=lambda own: (own.total, own.tool.name))
        scores_by_server[server] = scores
        all_findings += [
            finding._replace(server=server, location=locations.get(server))
            for finding in findings.about_server(server, tools, notes, scores, min_score)
        ]

    pairs = similar_pairs(all_tools)
    all_findings += findings.about_pairs(pairs, locations)
    all_findings = [
        finding._replace(severity=findings.LINT_RULES[finding.rule].severity)
        for finding in all_findings
    ]
    all_findings.sort(key=lambda finding: finding.severity != "error")
    return LintResult(scores=scores_by_server, pairs=pairs, findings=all_findings)
