"""The cases file: requests, each with the tool that is right for it, and drafts of such cases."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_list, as_object
from mcpbudget.models import Question, Reply
from mcpbudget.syntax.toml import TomlFile, toml_comment, toml_value

VERSION = 1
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


@dataclass(frozen=True, kw_only=True, eq=False)
class MenuTool:
    label: str  # SERVER/TOOL
    sent_name: str
    declaration: dict[str, Any]
    schema: dict[str, Any]  # as the server lists it
    tokens: int
    score: int  # from `lint`
    features: set[str]

    def similarity(self, other: "MenuTool") -> float:
        """The cosine by which `lint` finds tools that read alike."""
        shared = len(self.features & other.features)
        if not shared:
            return 0
        return shared / math.sqrt(len(self.features) * len(other.features))


@dataclass(frozen=True, kw_only=True)
class Case:
    request: str
    tool: str | None = None  # SERVER/TOOL; None if no call is right
    arguments: dict[str, Any] = field(default_factory=dict)
    written_by: str | None = None  # the model that drafted it
    location: Location | None = None  # of its tool


def read_cases(path: Path) -> list[Case]:
    source = Files().source(path)
    if source is None:
        fix = "check the name, or have the model write one with `mcpbudget trial --draft FILE`"
        raise UserError("there is no such file", fix, whole_file(path))
    file = TomlFile(source)
    version = file.values.get("version")
    if isinstance(version, int) and version > VERSION:
        raise NewerFormatError("this cases file", file.locate(("version",)))
    file.validate("cases")
    tables = file.values.get("case")
    if not tables:
        fix = 'add [[case]] with request = "..." and tool = "SERVER/TOOL"'
        raise UserError("the file has no case", fix, whole_file(path))
    return [_case_at(file, index) for index in range(len(tables))]


def _case_at(file: TomlFile, index: int) -> Case:
    table = file.values["case"][index]
    if not table["request"].strip():
        place = file.locate(("case", index, "request"))
        raise UserError("the request is empty", "write what a user would ask", place)
    arguments = table.get("arguments", {})
    place = file.locate(("case", index, "arguments"))
    if arguments and "tool" not in table:
        fix = 'add tool = "SERVER/TOOL", or remove the arguments'
        raise UserError("this case expects arguments, but no call", fix, place)
    try:
        json.dumps(arguments, allow_nan=False)
    except (TypeError, ValueError) as error:
        message = "a call cannot hold a TOML date, time, inf or nan"
        raise UserError(message, "put the value in quotes", place) from error
    return Case(
        request=table["request"],
        tool=table.get("tool"),
        arguments=arguments,
        written_by=table.get("written_by"),
        location=file.locate(("case", index, "tool")),
    )


def drafted_toml(cases: list[Case], model: str) -> str:
    lines = [
        toml_comment(f"These cases are model-written, by {model}."),
        toml_comment("Read each one, and remove its written_by once you have made it your own."),
    ]
    for case in cases:
        lines += ["", "[[case]]", f"request = {toml_value(case.request)}"]
        if case.tool:
            lines.append(f"tool = {toml_value(case.tool)}")
        lines.append(f"written_by = {toml_value(model)}")
    return "\n".join(lines) + "\n"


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
