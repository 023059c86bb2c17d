"""Variables without a value, and credentials without a variable."""

import re
from collections.abc import Iterator

from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.secrets import credentials_in, flag_secrets, names_a_credential
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.servers import Entry
from mcpbudget.gemini.variables import VARIABLE
from mcpbudget.jsonc import Node
from mcpbudget.rules.finding import Context, Finding, Rule

# A dollar sign inside a password is no variable, and the rest of it must not be printed.
_MEANT_AS_VARIABLE = re.compile(
    r"\$\{[A-Za-z_][\w:.-]*\}|(?<![A-Za-z0-9])\$[A-Z_][A-Z0-9_]*(?!\w)"
    r"|\$[A-Z]+(?:_[A-Z]+)+(?!\w)|^\$[a-z]+(?:_[a-z]+)+$"
)
_NOT_A_CREDENTIAL = re.compile(
    r"(?i)^@?[<\[{%]|^(?:[./~]|[a-z]:[\\/]|https?://|op://)|your|here$|xxx|\.\.\.|\*\*\*|\s"
    r"|redacted|placeholder|change.?me|replace|^(?:true|false|none|null|\d{1,7})$|\.(?:json|pem)$"
    r"|(?-i:^[A-Z]+(?:_[A-Z]+)+$)"
)
_SHORTEST_CREDENTIAL = 6


def _unset_variable(context: Context) -> Iterator[Finding]:
    for it in context.active:
        catalog = it.knowledge.catalog
        if context.setup.places.isolated and catalog and catalog.source == "lock":
            continue  # a gate in CI has no variables, and needs none
        for entry in it.configured.entries:
            if unset := dict(_unset_in(entry)):
                foreign = any(re.search("[:.]|workspace", name) for name in unset)
                yield Finding(
                    f"{it.name} uses {listing(unset)}, which "
                    + ("has no value" if len(unset) == 1 else "have no values"),
                    "Gemini CLI knows only $NAME and ${NAME} from the environment"
                    if foreign
                    else "export it, or set it in .gemini/.env",
                    entry.layer.document.locate(next(iter(unset.values()))),
                    it.name,
                )


def _unset_in(entry: Entry) -> Iterator[tuple[str, Pointer]]:
    # A program such as mcp-remote fills its arguments in from the entry's own env.
    own = as_object(entry.values.get("env"))
    node = entry.layer.document.find(entry.pointer)
    for pointer, child in node.walk(entry.pointer) if node else ():
        key = pointer[len(entry.pointer) :][:1]
        if isinstance(child.value, str) and "$" in child.value and key != ("description",):
            for written in _MEANT_AS_VARIABLE.findall(child.value):
                provided = key == ("args",) and written.strip("${}") in own
                if written in str(entry.layer.get(pointer)) and not provided:
                    yield written, pointer


def _literal_secret(context: Context) -> Iterator[Finding]:
    layer = context.setup.settings.layer("project")
    servers = layer and layer.document.find(("mcpServers",))
    if not layer or not servers:
        return
    for name, entry in servers.children.items():
        for pointer in credentials_of(entry):
            yield Finding(
                f"{dotted(pointer)} of {name} holds a credential, in a file that is often shared",
                "write $NAME here, and keep the value in your shell or in .gemini/.env",
                layer.document.locate(("mcpServers", name, *pointer)),
                str(name),
            )


def credentials_of(entry: Node) -> Iterator[Pointer]:
    args = as_object(entry.value).get("args")
    words = [str(arg) for arg in args] if isinstance(args, list) else []
    flagged = {index for index, _ in flag_secrets(words, names_a_credential)}
    for pointer, node in entry.walk():
        if not isinstance(node.value, str) or pointer[:1] in ((), ("description",)):
            continue
        key = pointer[-1]
        named = names_a_credential(str(key))
        found = list(credentials_in(node.value))
        if (named and len(pointer) > 1) or (pointer[0] == "args" and key in flagged):
            found.append(re.sub(r"(?i)^(?:bearer|basic|token) +", "", node.value))
        if any(map(_is_literal, found)):
            yield pointer


def _is_literal(value: str) -> bool:
    is_reference = VARIABLE.match(value) or _MEANT_AS_VARIABLE.search(value) or "${" in value
    is_long = len(value) >= _SHORTEST_CREDENTIAL
    return is_long and not is_reference and not _NOT_A_CREDENTIAL.search(value)


UNSET_VARIABLE = Rule(
    "unset-variable",
    "warning",
    _unset_variable,
    "A $VARIABLE has no value",
    "The server gets the text as it is written, or an empty value in env and headers. Values "
    "come from the shell and from the first .env file found going up from the project.",
)
LITERAL_SECRET = Rule(
    "literal-secret",
    "warning",
    _literal_secret,
    "A credential is written into the project's settings",
    "This file is usually committed. The finding gives the place, never the value.",
    '"env": {"API_TOKEN": "the token itself"}',
    '"env": {"API_TOKEN": "$API_TOKEN"}',
)
