import sys

from typer import BadParameter, Exit

from mcpbudget.cli.options import Format, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober, StepTimeout, TrustFlag
from mcpbudget.gemini.program import find_gemini
from mcpbudget.project import open_project


def verify(
    *,
    format: Format = "text",
    trust: TrustFlag = False,
    timeout: StepTimeout = 60,
    scope: Scope,
) -> None:
    """Compare the prediction with what Gemini CLI really sends.

    It runs against a fake API on this machine: no quota is spent, no hook runs, and
    your settings and chats stay untouched.

    \b
    Examples:
      mcpbudget verify
      mcpbudget verify --headless
    """
    from mcpbudget.jobs import verifying
    from mcpbudget.report import verification as report

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so verify cannot be --isolated")
    project = open_project(launch=scope.launch()._replace(acp=not scope.headless))
    gemini = find_gemini(project.env)
    setup = project.setup
    setup.require_start()
    setup.require_trust()
    Prober(trust=trust, timeout=timeout).ask_consent(project, setup, setup.active, gemini)
    if sys.stderr.isatty():
        tell("Probing the servers, then starting Gemini CLI...")
    agreed_prober = Prober(trust=True, timeout=timeout)
    verified = verifying.verify(project, setup, gemini, agreed_prober, timeout)
    if format == "json":
        show(report.as_json(verified))
    else:
        show(report.as_text(verified, style()))
    if verified.differences:
        raise Exit(1)
