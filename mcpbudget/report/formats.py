"""The report of `check`, in the format that was asked for."""

from mcpbudget.gemini import keys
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
    findings = summary.all_findings(result)
    verdicts = [summary.verdict(part) for part in result.parts]
    for profile in profiles:
        findings += profile.findings
        verdicts.append(summary.verdict(profile))
    if format == "github":
        return github.render(findings, verdicts)
    places = result.prediction.setup.places
    if places.own_extension:
        return sarif.render(findings, places.own_extension / keys.MANIFEST)
    return sarif.render(findings, places.project_settings)
