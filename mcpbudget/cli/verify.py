import sys
from dataclasses import replace
from typing import Annotated

from typer import BadParameter, Exit, Option

from mcpbudget.cli.options import Format, Scope
from mcpbudget.cli.output import lines, show, tell
from mcpbudget.cli.probing import Prober, Trust
from mcpbudget.core.words import count
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.jobs.launching import find_gemini
from mcpbudget.report import json


def verify(
    *,
    format: Format = "text",
    trust: Trust = False,
    timeout: Annotated[
        float, Option(min=0.01, max=3600, metavar="SECONDS", help="How long to wait for each step.")
    ] = 60,
    scope: Scope,
) -> None:
    """Compare the prediction with what the installed Gemini CLI really sends.

    It runs against a fake API on this machine: no quota is spent, no hook runs, and
    your settings and chats stay untouched.

    \b
    Examples:
      mcpbudget verify
      mcpbudget verify --headless
    """
    from mcpbudget.jobs import verifying

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so verify cannot be --isolated")
    project = scope.project()
    project.launch = replace(project.launch, acp=not scope.headless)
    gemini, setup = find_gemini(project.env), project.load()
    setup.require_start()
    setup.require_trust()
    Prober(trust, timeout).ask_consent(project, setup, setup.active)
    if sys.stderr.isatty():
        tell("Probing the servers, then starting Gemini CLI...")
    done = verifying.verify(project, setup, gemini, Prober(True, timeout), timeout)
    if format == "json":
        fields = {
            "ok": not done.differences,
            "gemini_cli": done.version,
            "tools": done.tools,
            "agree": done.agreeing,
            "learned": done.learned,
            "unreached": done.unreached,
            "differences": [
                {"name": it.name, "kind": it.kind, "text": it.text} for it in done.differences
            ],
        }
        show(json.dumps(fields))
    else:
        said = [f"{it.name}: {it.text}" for it in done.differences]
        said += (
            f"Only Gemini CLI reached {name}; `check` now counts its {count(number, 'tool')}."
            for name, number in done.learned.items()
        )
        said += (f"Neither reached {name}: it {cause}." for name, cause in done.unreached.items())
        closing = (
            f"{done.agreeing} of {count(done.tools, 'tool')} agree with Gemini CLI {done.version}"
        )
        if done.differences:
            closing += f"; {count(len(done.differences), 'difference')}"
            closing += f". The model is of {MODELLED_RELEASE}" * (done.version != MODELLED_RELEASE)
        show(lines(said), lines([f"{closing}."]))
    raise Exit(1 if done.differences else 0)
