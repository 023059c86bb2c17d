"""Has a model write cases, and keeps those that can be used."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mcpbudget.core.values import as_list, as_object
from mcpbudget.models import Question, Reply
from mcpbudget.trial.cases import Case
from mcpbudget.trial.menus import MenuTool

_TOOLS_PER_REQUEST = 10
_DESCRIPTION_CHARS = 600
_INSTRUCTIONS = """\
Write test cases for an assistant that has the tools below. For each tool, write one request that \
a user might type, and that this tool alone answers in one call. Put a concrete value for each \
required argument into the request. Use the user's own words, and never the tool's name. Then add \
one request on a related subject that needs no tool at all, with null as its tool.

Reply with JSON only: {"cases": [{"tool": "SERVER/TOOL", "request": "..."}]}

The tools, one on each line:
"""


def draft_questions(tools: Sequence[MenuTool], max_output_tokens: int | None) -> list[Question]:
    questions = []
    for start in range(0, len(tools), _TOOLS_PER_REQUEST):
        lines = [_line_about(tool) for tool in tools[start : start + _TOOLS_PER_REQUEST]]
        request = _INSTRUCTIONS + "\n".join(lines)
        questions.append(Question(request, max_output_tokens=max_output_tokens, wants_json=True))
    return questions


def _line_about(tool: MenuTool) -> str:
    facts = {
        "tool": tool.label,
        "description": tool.declaration["description"][:_DESCRIPTION_CHARS],
        "required": tool.schema.get("required", []),
    }
    return json.dumps(facts, ensure_ascii=False)


def usable_cases(replies: Sequence[Reply], tools: Sequence[MenuTool]) -> tuple[list[Case], int]:
    """The cases that pass the checks, and the number of those that do not."""
    labels = {tool.label for tool in tools}
    cases: dict[str, Case] = {}
    dropped = 0
    for reply in replies:
        for entry in _entries(reply):
            case = _checked(as_object(entry), labels)
            if case is None or case.request in cases:
                dropped += 1
            else:
                cases[case.request] = case
    return list(cases.values()), dropped


def _entries(reply: Reply) -> list[Any]:
    value = reply.json_value()
    return as_list(value) or as_list(as_object(value).get("cases"))


def _checked(entry: dict[str, Any], labels: set[str]) -> Case | None:
    request = entry.get("request")
    if not isinstance(request, str) or not request.strip() or "tool" not in entry:
        return None
    label = entry["tool"]
    if label is None:
        return Case(request=request.strip())
    if not isinstance(label, str) or label not in labels or _gives_away(request, label):
        return None
    return Case(request=request.strip(), tool=label)


def _gives_away(request: str, label: str) -> bool:
    """A name that is one plain word, such as `search`, is also what a user would say."""
    name = label.rpartition("/")[2]
    if re.fullmatch("[A-Z]?[a-z]+", name):
        return label in request
    return name.lower() in request.lower()
