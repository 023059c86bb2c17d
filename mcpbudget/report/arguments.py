"""A tool's arguments, as `tools --verbose` and the picker list them."""

from dataclasses import dataclass

from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.outcome import ToolOutcome


@dataclass(frozen=True, kw_only=True)
class ListedArgument:
    name: str
    traits: str  # such as "string, required"; empty if there are none
    description: str  # on one line


def listed_arguments(tool: ToolOutcome) -> list[ListedArgument]:
    definition = tool.offered.definition if tool.offered else None
    schema = as_object(as_object(definition).get("inputSchema"))
    required = set(strings(schema.get("required")))
    arguments = []
    for name, value in as_object(schema.get("properties")).items():
        argument = as_object(value)
        kind = argument.get("type")
        traits = [kind] if isinstance(kind, str) else strings(kind)
        if name in required:
            traits.append("required")
        description = ""
        if isinstance(argument.get("description"), str):
            description = " ".join(argument["description"].split())
        arguments.append(
            ListedArgument(name=name, traits=", ".join(traits), description=description)
        )
    return arguments
