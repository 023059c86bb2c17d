"""The report of `check`, in the format that was asked for."""

from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result


def render(format: str, result: Result, profiles: list[Result], style: Style) -> str:
    if format == "text":
        from mcpbudget.report import text

        return text.render(result, style, profiles)
    from mcpbudget.report import github, json, markdown, sarif, summary

    if format == "json":
        return json.dumps(json.report(result, profiles))
    if format == "markdown":
        return markdown.render(result, profiles)
    findings = list(result.findings)
    verdicts = [summary.verdict(result)]
    for profile in profiles:
        findings += profile.findings
        verdicts.append(summary.verdict(profile))
    if format == "github":
        return github.render(findings, verdicts)
    return sarif.render(findings, result.prediction.setup.places.project_settings)
