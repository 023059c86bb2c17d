"""Settings in a YAML string: the JSON that they become, and where each character is written."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

import yaml

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import MAX_FILE_BYTES
from mcpbudget.core.secrets import Span
from mcpbudget.core.source import Location, Source, whole_file
from mcpbudget.gemini.variables import VARIABLE
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.jsonc import skip_trivia
from mcpbudget.syntax.masking import hidden_spans
from mcpbudget.syntax.schema import Pointer

# `}}` does not end an expression inside one of its own strings.
_EXPRESSION = r"\$\{\{((?:'[^']*+'|[^}]|\}(?!\}))*+)(?:\}\}|\Z)"
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\\n]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)'
_REFERENCE = r"(?a)\b[A-Za-z_][\w-]{0,100}(?:\.[\w-]{1,100}){1,9}"

# What stands for one character of the value, by the scalar's style.
_CHARACTER = {'"': r"(?s)\\(?:x..|u.{4}|U.{8}|.)|\S", "'": r"''|\S"}
_ESCAPED_SPACE = r"\\[\stnvfrN_LP]"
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


class WorkflowText(Source):
    """A workflow, of which an excerpt shows only the given spans. The rest may hold secrets."""

    def __init__(self, source: Source, shown: list[Span]) -> None:
        super().__init__(source.path, source.text)
        self._shown = sorted(shown)

    def masks(self) -> list[Span]:
        return self._masks

    @cached_property
    def _masks(self) -> list[Span]:
        within_a_line = re.compile(r"\S(?:[^\n]*\S)?")
        spans = []
        position = 0
        for start, end in [*self._shown, (len(self.text), len(self.text))]:
            spans += [
                hidden.span() for hidden in within_a_line.finditer(self.text, position, start)
            ]
            position = max(position, end)
        return spans


class InlineSettings(Source):
    """The file that the action writes, with a variable in the place of each `${{ }}`.

    `${{ secrets.TOKEN }}` becomes `${TOKEN}`, in quotes if it stands outside a JSON string.
    """

    def __init__(
        self, workflow: Source, key: yaml.Node, value: yaml.ScalarNode, env: Mapping[str, str]
    ) -> None:
        self._workflow = workflow
        self._key = (key.start_mark.index, key.end_mark.index + 1)  # with its colon
        self._value = value
        self._origins: list[Span] = []  # in the workflow, for each character of the text
        self._replaced: list[Span] = []
        self.unquoted: list[Span] = []  # the expressions that may become any JSON

        origins = _origins_of(workflow.text, value)
        pieces = []
        position = 0
        for expression, is_quoted in _expressions(value.value):
            pieces.append(value.value[position : expression.start()])
            self._origins += origins[position : expression.start()]
            position = expression.end()
            origin = (origins[expression.start()][0], origins[position - 1][1])
            pieces.append(self._replace(expression[1].strip(), origin, env, is_quoted=is_quoted))
        pieces.append(value.value[position:])
        self._origins += origins[position:]
        super().__init__(workflow.path, "".join(pieces))

    def in_file(self, location: Location) -> Location:
        if location.start >= len(self._origins):
            end = self._origins[-1][1] if self._origins else self._key[1]
            return self._quotable.at(end)
        start, _ = self._origins[location.start]
        if location.end == location.start:
            return self._quotable.at(start)
        _, end = self._origins[min(location.end, len(self._origins)) - 1]
        return self._quotable.at(start, end)

    def _replace(
        self, expression: str, origin: Span, env: Mapping[str, str], *, is_quoted: bool
    ) -> str:
        """The text that stands for an expression. Its place is recorded."""
        start = len(self._origins)
        context, _, name = expression.partition(".")
        if context == "env" and name in env:
            text = env[name]
        elif is_quoted:
            text = "${" + _variable_for(expression) + "}"
        else:
            text = '"${' + _variable_for(expression) + '}"'
            self.unquoted.append((start, start + len(text)))
        if start + len(text) > MAX_FILE_BYTES:
            message = "the settings grow larger than mcpbudget reads"
            raise LimitError(message, "shorten them", whole_file(self._workflow.path))
        self._replaced.append((start, start + len(text)))
        self._origins += [origin] * len(text)
        return text

    @cached_property
    def _quotable(self) -> WorkflowText:
        """The workflow, showing what the same JSON would show in a file, and no expression."""
        hidden = {at for span in (*hidden_spans(self.text), *self._replaced) for at in range(*span)}
        shown = [self._key]
        for index, origin in enumerate(self._origins):
            if index not in hidden and not self.text[index].isspace():
                shown.append(origin)
        if self._value.style in _CHARACTER:
            start, end = self._value.start_mark.index, self._value.end_mark.index
            shown += [(start, start + 1), (end - 1, end)]
        return WorkflowText(self._workflow, shown)


def _origins_of(text: str, scalar: yaml.ScalarNode) -> list[Span]:
    """Where each character of a scalar's value is written.

    Every style keeps all but the whitespace, in order. They are matched from the end, since an
    anchor, a tag or a block's header may come first.
    """
    start, end = scalar.start_mark.index, scalar.end_mark.index
    if scalar.style in _CHARACTER:
        end -= 1  # the closing quote
    character = re.compile(_CHARACTER.get(scalar.style or "", r"\S"))
    written = [
        match.span()
        for match in character.finditer(text, start, end)
        if not _is_escaped_space(match[0])
    ]

    origins = []
    for letter in reversed(scalar.value):
        if letter.isspace() or not written:
            position = written[-1][1] if written else start
            origins.append((position, position))
        else:
            origins.append(written.pop())
    origins.reverse()
    return origins


def _is_escaped_space(written: str) -> bool:
    if re.fullmatch(r"\\[xuU][0-9A-Fa-f]+", written):
        return chr(min(int(written[2:], 16), 0x10FFFF)).isspace()
    return re.fullmatch(_ESCAPED_SPACE, written) is not None


def _expressions(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Each expression, and whether it is inside a string or a comment of the JSON."""
    blanked = re.sub(_EXPRESSION, lambda expression: "x" * len(expression[0]), text)
    quoted = {
        at for match in re.finditer(_STRING_OR_COMMENT, blanked) for at in range(*match.span())
    }
    for expression in re.finditer(_EXPRESSION, text):
        yield expression, expression.start() in quoted


def _variable_for(expression: str) -> str:
    """The variable from which a probe takes the value: TOKEN for `secrets.TOKEN`, and so on."""
    reference = re.search(_REFERENCE, re.sub(r"'[^']*'", "", expression))
    if reference is None:
        return "EXPRESSION"
    context, _, name = reference[0].partition(".")
    if context not in ("secrets", "vars", "env"):
        name = reference[0]
    return re.sub(r"\W", "_", name).upper()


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
    for start, end in settings.unquoted:
        if error.location and start <= error.location.start <= skip_trivia(settings.text, end):
            return settings.at(start, end)
    return None


def _is_open(text: str, variables: Mapping[str, str]) -> bool:
    return any((plain or braced) not in variables for plain, braced, _ in VARIABLE.findall(text))


def _decides(pointer: Pointer) -> bool:
    """Whether the value is a deciding setting, a part of one, or holds one."""
    for setting in _DECIDING:
        pairs = zip(setting, pointer, strict=False)
        if all(wanted in (None, key) or "${" in str(key) for wanted, key in pairs):
            return True
    return False
