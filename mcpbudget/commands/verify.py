"""`verify`: the prediction against what Gemini CLI really sends."""

import sys
from dataclasses import asdict

from typer import BadParameter, Exit

from mcpbudget.commands.console import show, style, tell
from mcpbudget.commands.options import Format, Scope
from mcpbudget.commands.prober import Prober, StepTimeout, TrustFlag
from mcpbudget.core.words import count, listing
from mcpbudget.diagnose.verify import Verified
from mcpbudget.gemini.releases import RECORDED
from mcpbudget.profiles.current import readable_active
from mcpbudget.project import open_project
from mcpbudget.real.installed import find_gemini
from mcpbudget.report import json
from mcpbudget.report.style import Style, paragraphs, wrapped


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
    from mcpbudget.diagnose.verify import verify

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so verify cannot be --isolated")
    launch = scope.launch()._replace(acp=not scope.headless)
    project = open_project(launch=launch, may_ask_gemini=False)  # not before the user agrees
    gemini = find_gemini(project.env)
    setup = project.setup
    setup.require_start()
    setup.require_trust()
    Prober(trust=trust, timeout=timeout).ask_consent(project, setup, setup.active, gemini)
    if sys.stderr.isatty():
        tell("Probing the servers, then starting Gemini CLI...")
    agreed_prober = Prober(trust=True, timeout=timeout)
    verified = verify(project, gemini, agreed_prober, timeout)
    found = readable_active(project)
    # A profile would hide the tools that only Gemini CLI can reach.
    if found and found.via == "launch":
        tell(f"This compares all your tools, without the profile {found.name}.")
    show(_as_json(verified) if format == "json" else _as_text(verified, style()))
    if verified.differences:
        raise Exit(1)


def _as_json(verified: Verified) -> str:
    fields = {
        "ok": not verified.differences,
        "gemini_cli": verified.version,
        "tools": verified.tools,
        "agree": verified.agreeing,
        "learned": verified.learned,
        "unreached": verified.unreached,
        "differences": [asdict(difference) for difference in verified.differences],
    }
    return json.dumps(fields)


def _as_text(verified: Verified, style: Style) -> str:
    lines = [f"{difference.name}: {difference.text}" for difference in verified.differences]
    for name, number in verified.learned.items():
        tools = count(number, "tool")
        lines.append(f"Only Gemini CLI reached {name}; `check` now counts its {tools}.")
    for name, cause in verified.unreached.items():
        lines.append(f"Neither reached {name}: it {cause}.")
    return paragraphs(wrapped(lines, style), style.wrap(_verdict(verified)))


def _verdict(verified: Verified) -> str:
    tools = count(verified.tools, "tool")
    verdict = f"{verified.agreeing} of {tools} agree with Gemini CLI {verified.version}"
    if not verified.differences:
        return f"{verdict}."
    verdict += f"; {count(len(verified.differences), 'difference')}."
    if verified.version not in RECORDED:
        verdict += f" mcpbudget is recorded on {listing(RECORDED)}."
    return verdict
