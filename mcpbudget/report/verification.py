"""What `verify` prints."""

from dataclasses import asdict

from mcpbudget.core.words import count
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.jobs.verifying import Verified
from mcpbudget.report import json
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style


def as_json(verified: Verified) -> str:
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


def as_text(verified: Verified, style: Style) -> str:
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
    if verified.version != MODELLED_RELEASE:
        verdict += f" mcpbudget models Gemini CLI {MODELLED_RELEASE}."
    return verdict
