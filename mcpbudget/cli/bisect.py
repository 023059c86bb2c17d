from typing import Annotated

from typer import BadParameter, Exit, Option

from mcpbudget.cli.asking import require_consent_to_send
from mcpbudget.cli.options import AsProfile, Format, GeminiModel, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober, StepTimeout, TrustFlag
from mcpbudget.gemini.program import find_gemini

_EXIT_STATUSES = {"no_failure": 0, "stopped": 2}  # any other verdict gives 1


def bisect(
    *,
    yes: Annotated[bool, Option("--yes", help="Send the requests without asking.")] = False,
    model: GeminiModel = None,
    profile: AsProfile = None,
    max_menus: Annotated[int, Option(min=1, metavar="N", help="The most menus to send.")] = 50,
    format: Format = "text",
    trust: TrustFlag = False,
    timeout: StepTimeout = 120,
    scope: Scope,
) -> None:
    """Find the tool that makes requests fail with a 400.

    It starts your gemini, with your login, with smaller and smaller menus of tools. That
    spends quota, so it asks first. No tool and no hook runs, and no settings change.

    \b
    Examples:
      mcpbudget bisect
      mcpbudget bisect --model gemini-2.5-pro --yes
    """
    from mcpbudget.gemini.real.menus import require_control
    from mcpbudget.jobs import bisecting
    from mcpbudget.report import bisection as report

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so bisect cannot be --isolated")
    project = scope.project_with_model(model)
    gemini = find_gemini(project.env)
    setup = project.setup
    setup.require_start()
    setup.require_trust()
    require_control(setup)
    Prober(trust=trust, timeout=timeout).ask_consent(project, setup, setup.active, gemini)
    agreed_prober = Prober(trust=True, timeout=timeout)
    prediction = bisecting.failing_session(project, profile, agreed_prober)

    tell(*report.announcement(prediction, max_menus))
    if not yes:
        require_consent_to_send("Send them?")
    bisected = bisecting.bisect(
        prediction,
        gemini,
        lambda menu, rejection: tell(report.progress(menu, rejection)),
        seconds=timeout,
        most_menus=max_menus,
    )
    if format == "json":
        show(report.as_json(bisected))
    else:
        show(report.as_text(bisected, style()))
    raise Exit(_EXIT_STATUSES.get(bisected.diagnosis.verdict, 1))
