"""What a tool's definition says about each of its arguments."""

import re
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.terms import terms
from mcpbudget.core.values import as_object
from mcpbudget.lint import wording
from mcpbudget.lint.subject import LintedTool, normalized_text

_DESCRIPTION_CHARS_READ = 1000
_CHARS_COMPARED_WITH_NAME = 200
_CONSTRAINTS = frozenset(
    """
    enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    items properties default $ref anyOf oneOf allOf
    """.split()
)


@dataclass(frozen=True, kw_only=True)
class Argument:
    """One property of a tool's input schema."""

    name: str
    schema: dict[str, Any]
    description: str  # in lower case, and empty if there is none

    @property
    def only_restates_name(self) -> bool:
        description_terms = set(terms(self.description[:_CHARS_COMPARED_WITH_NAME]))
        return description_terms.issubset(terms(self.name))

    @property
    def is_constrained(self) -> bool:
        """Whether a schema keyword, or the description of a typed value, narrows the values."""
        if self.schema.get("type") == "boolean" or not _CONSTRAINTS.isdisjoint(self.schema):
            return True
        return "type" in self.schema and bool(wording.STATED_FORM.search(self.description))

    @property
    def is_marked_optional(self) -> bool:
        return "default" in self.schema or bool(wording.OPTIONAL.search(self.description))

    @property
    def has_example(self) -> bool:
        return "examples" in self.schema or bool(wording.EXAMPLES.search(self.description))


def arguments_of(tool: LintedTool) -> list[Argument]:
    arguments = []
    for name, value in as_object(tool.schema.get("properties")).items():
        schema = as_object(value)
        description = (
            schema.get("description")
            or _referenced_schema(tool, schema).get("description")
            or _line_about(name, tool.description)
        )
        text = normalized_text(description).lower()[:_DESCRIPTION_CHARS_READ]
        arguments.append(Argument(name=name, schema=schema, description=text))
    return arguments


def _referenced_schema(tool: LintedTool, schema: dict[str, Any]) -> dict[str, Any]:
    """The entry of the tool's $defs that this schema's $ref names, or an empty schema."""
    definition_name = str(schema.get("$ref")).split("/")[-1]
    definitions = as_object(tool.schema.get("$defs"))
    return as_object(definitions.get(definition_name))


def _line_about(name: str, tool_description: str) -> str:
    """What follows the name in a line such as "- city: the place to look up"."""
    if name not in tool_description:
        return ""
    for line in tool_description.splitlines():
        item = line.strip(" -*`\t")
        if not item.startswith(name):
            continue
        after_name = item.removeprefix(name)
        if re.match(r"[`*]* ?[:(：-]", after_name):
            return after_name
    return ""
