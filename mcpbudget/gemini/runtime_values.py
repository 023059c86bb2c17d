"""The parts of a step's settings that only a run of the workflow fills in."""

from collections.abc import Iterator, Mapping

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.schema import Pointer
from mcpbudget.core.source import Location
from mcpbudget.gemini.inline_settings import InlineSettings
from mcpbudget.gemini.variables import VARIABLE
from mcpbudget.jsonc.parse import skip_trivia

# The settings that choose among MCP tools or stop the run. None stands for any server's name.
_DECIDING: tuple[tuple[str | None, ...], ...] = (
    ("mcpServers", None, "includeTools"),
    ("mcpServers", None, "excludeTools"),
    ("mcp",),
    ("tools", "core"),
    ("tools", "exclude"),
    ("tools", "allowed"),
    ("tools", "confirmationRequired"),
    ("tools", "discoveryCommand"),
    ("policyPaths",),
    ("adminPolicyPaths",),
    ("security", "disableYoloMode"),
)


def undecided_place(settings: InlineSettings, variables: Mapping[str, str]) -> Location | None:
    """The first expression or variable on which it depends which tools are sent."""
    try:
        document = jsonc.parse(settings)
    except UserError as error:
        return _expression_behind(error, settings)
    for pointer, node in document.root.walk():
        if node.key_span and _is_open(str(pointer[-1]), variables) and _decides(pointer):
            return settings.at(*node.key_span)
        if not isinstance(node.value, str):
            continue
        # What follows the bracket in "run_shell_command(git)" does not change the tool's name.
        if _is_open(node.value.partition("(")[0], variables) and _decides(pointer):
            return settings.at(node.start, node.end)
    return None


def untyped_members(settings: InlineSettings) -> Iterator[Location]:
    """The members whose values are expressions, so that their types are not known."""
    try:
        document = jsonc.parse(settings)
    except UserError:
        return
    unquoted = set(settings.unquoted)
    for _, node in document.root.walk():
        if (node.start, node.end) in unquoted:
            yield settings.at(node.head, node.end)


def _expression_behind(error: UserError, settings: InlineSettings) -> Location | None:
    """An expression may supply a comma or whole members, so an error next to it proves nothing."""
    if error.location is None:
        return None
    offset = error.location.start
    for start, end in settings.unquoted:
        if start <= offset <= skip_trivia(settings.text, end):
            return settings.at(start, end)
    return None


def _is_open(text: str, variables: Mapping[str, str]) -> bool:
    for plain_name, braced_name, _ in VARIABLE.findall(text):
        if (plain_name or braced_name) not in variables:
            return True
    return False


def _decides(pointer: Pointer) -> bool:
    """Whether the value is a deciding setting, a part of one, or holds one."""
    for setting in _DECIDING:
        pairs = zip(setting, pointer, strict=False)
        if all(wanted in (None, key) or "${" in str(key) for wanted, key in pairs):
            return True
    return False
