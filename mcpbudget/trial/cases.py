"""The cases file: requests, each with the tool that is right for it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import NewerFormatError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.tomlfile import TomlFile, toml_comment, toml_value

VERSION = 1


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
