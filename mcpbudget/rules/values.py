"""Rules for variables that have no value, for placeholders, and for credentials in settings."""

import re
import sys
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise

from mcpbudget.core.secrets import credentials_in, flag_secrets, names_a_credential
from mcpbudget.core.values import as_list, as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.extensions import declared_names
from mcpbudget.gemini.servers import Entry
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import VARIABLE, Expanded, variable_key
from mcpbudget.rules.commands import FLAGS_FOR_A_FOLDER, is_shell
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.jsonc import Node
from mcpbudget.syntax.schema import Pointer, dotted

# This is stricter than Gemini CLI's syntax. A password may contain a dollar sign, and what
# follows that sign must not be printed as the name of a variable.
_MEANT_AS_VARIABLE = (
    r"\$\{[A-Za-z_][\w:.-]*\}"  # ${NAME}, or ${env:NAME} as other clients write it
    r"|(?<![A-Za-z0-9])\$[A-Z_][A-Z0-9_]*(?!\w)"  # $NAME at the start of a word
    r"|\$[A-Z]+(?:_[A-Z]+)+(?!\w)"  # $TWO_WORDS anywhere
    r"|^\$[a-z]+(?:_[a-z]+)+$"  # $two_words as the whole value
)
_NOT_A_CREDENTIAL = (
    r"(?i)^@?[<\[{%]"  # a template such as <token>
    r"|^(?:[./~]|[a-z]:[\\/]|https?://|op://)|\.(?:json|pem)$"  # a path or a URL
    r"|your|here$|xxx|\.\.\.|\*\*\*|\s|redacted|placeholder|change.?me|replace"  # a placeholder
    r"|^(?:true|false|none|null|\d{1,7})$"  # an ordinary option value
    r"|(?-i:^[A-Z]+(?:_[A-Z]+)+$)"  # the name of a variable
)
_SHORTEST_CREDENTIAL = 6
# In each form, the only group is the name of an environment variable.
_FORMS = (
    r"\$\{(?:env[:.]|localEnv:|process\.env\.)([A-Za-z_]\w*)\}",
    r"(?<![$\w{])\{env:([A-Za-z_]\w*)\}",
    r"@\{([A-Z_][A-Z0-9_]+)\}",
    r"(?<!\$)\{\{ ?(?:env\.)?([A-Z_][A-Z0-9_]+) ?\}\}",
    r"\$env:([A-Z_][A-Z0-9_]+)",
)
_WINDOWS_FORM = r"(?<![\w%])%([A-Z]+(?:_[A-Z0-9]+)+)%"
_PROJECT_FOLDER = r"^\$\{workspace(?:Folder|Root)\}"
# What the second expansion, of env and headers only, takes for a variable.
_EXPANDED_AGAIN = r"(?<!\\)\$([A-Za-z_]\w*)"
_THING = (
    r"(?:key|token|secret|pass(?:word)?|pat|user(?:name)?|name|id|email|org(?:anization)?"
    r"|project|domain|company|instance|host|url|path|dir(?:ectory)?|folder|database|account)"
)
_PLACEHOLDER = (
    r"(?<![A-Za-z0-9])YOUR[_-][A-Z]"
    rf"|(?i:(?<![a-z0-9])your(?:[-_ ][a-z0-9]+){{0,4}}?[-_ ]?{_THING}(?![a-z]))"
    rf"|(?i:{_THING}[-_ ](?:goes[-_ ])?here(?![a-z]))"
    r"|(?i:(?<![a-z0-9])path[/\\]to[/\\])"
    r"|(?i:^(?:replace|fill)[-_ ]?(?:me|in|this)$|^replace[-_ ]with[-_ ]|^placeholder$)"
    r"|(?i:^(?:[\w-]{1,12}[-_ ])?x{6,}$)"
    r"|^(?:\w{1,12}[-_])?\.\.\.$"
    # Neither a regex's named group nor a type such as List<Item> is one.
    r"|(?<![\w?])<[A-Za-z][\w -]{0,60}\w>"
)
_KEYS_THAT_ARE_USED = ("command", "args", "cwd", "env", "url", "httpUrl", "headers", "oauth")
# Every placeholder has one of these in it. Most checks are spared the pattern, which is slow.
_SIGNS_OF_A_PLACEHOLDER = (
    *("your", "here", "path/to", "path\\", "replace", "fill", "placeholder"),
    *("xxx", "...", "<"),
)


def _unset_variable(context: Context) -> Iterator[Finding]:
    if context.subject.kind == "step":
        return  # The runner and earlier steps set variables that the file does not show.
    for server in context.active:
        catalog = server.knowledge.catalog
        if context.setup.places.isolated and catalog and catalog.source == "lock":
            continue  # A check in CI starts no server, so it does not need the variables.
        for entry in server.configured.entries:
            yield from _variable_findings(context, server.name, entry)


def _variable_findings(context: Context, server: str, entry: Entry) -> Iterator[Finding]:
    """Each value is reported for one cause only."""
    strings = _strings_left_with_signs(entry)
    if not strings:
        return
    foreign, foreign_places = _foreign_variables(context.setup, server, entry, strings)
    if foreign:
        yield foreign
    for pointer in foreign_places:
        del strings[pointer]

    unset = list(_unset_variables_in(entry, strings))
    declared: Collection[str] = ()
    if context.subject.kind == "manifest":
        # These get their values from whoever installs the extension.
        declared = declared_names(context.setup.extensions[0].manifest)
    missing = {name: pointer for name, pointer in unset if name.strip("${}") not in declared}
    if missing:
        yield _unset_variables_finding(context, server, entry, missing)
    for _, pointer in unset:
        strings.pop(pointer, None)
    yield from _values_cut_short(context.setup, server, entry, strings)


def _strings_left_with_signs(entry: Entry) -> dict[Pointer, str]:
    """The strings, as written, that still have a sign of a variable once they are expanded."""
    node = entry.layer.document.find(entry.pointer)
    if node is None:
        return {}
    strings = {}
    for pointer, written in _strings_in(node):
        expanded = str(entry.layer.get((*entry.pointer, *pointer)))
        if any(sign in expanded for sign in "${%"):
            strings[pointer] = written
    return strings


def _unset_variables_finding(
    context: Context, server: str, entry: Entry, pointers: dict[str, Pointer]
) -> Finding:
    variables = list(pointers)
    if len(variables) == 1:
        message = f"{server} uses {variables[0]}, which has no value"
    else:
        message = f"{server} uses {listing(variables)}, which have no values"

    names = listing(sorted({f"${variable.strip('${}')}" for variable in variables}))

    # Other clients have variables such as ${input:token} and ${workspaceFolder}.
    if any(re.search("[:.]|workspace", variable) for variable in variables):
        fix = "use an environment variable; Gemini CLI expands only $NAME and ${NAME}"
    elif context.subject.kind == "manifest":
        fix = "declare it under settings, with envVar, so that the installer asks for its value"
    else:
        fix = "export it, or add it to the .env file in use (only the first that is found is read)"

    place = entry.locate(*pointers[variables[0]])
    plural = f"have no value for {names}"
    return Finding(message=message, plural=plural, fix=fix, location=place, server=server)


def _unset_variables_in(entry: Entry, strings: dict[Pointer, str]) -> Iterator[tuple[str, Pointer]]:
    """Each variable that Gemini CLI leaves unexpanded, with the value that it is in."""
    own_env = as_object(entry.values.get("env"))
    for pointer, written in strings.items():
        expanded = str(entry.layer.get((*entry.pointer, *pointer)))
        if _is_under(pointer, "env", "headers"):
            expanded = expanded.replace("\\$", "")  # There, a backslash keeps a dollar sign.
        for variable in re.findall(_MEANT_AS_VARIABLE, written):
            # A program such as mcp-remote fills in its arguments from the entry's own env.
            if _is_under(pointer, "args") and variable.strip("${}") in own_env:
                continue
            if variable in expanded:
                yield variable, pointer


def _strings_in(entry: Node) -> Iterator[tuple[Pointer, str]]:
    """Each string in a server's entry, apart from its description, as it is written."""
    for pointer, node in entry.walk():
        if isinstance(node.value, str) and not _is_under(pointer, "description"):
            yield pointer, node.value


def _is_under(pointer: Pointer, *keys: str) -> bool:
    return len(pointer) > 0 and pointer[0] in keys


def _literal_secret(context: Context) -> Iterator[Finding]:
    layer = context.setup.settings.layer("project")
    if context.setup.places.own_extension:
        layer = context.setup.extensions[0].manifest
    servers = layer.document.find(("mcpServers",)) if layer else None
    if not layer or not servers:
        return
    fix = "write $NAME here, and keep the value in your shell or in an uncommitted .env"
    if context.subject.is_inline:
        fix = "keep the value in a secret of the repository, and write ${{ secrets.NAME }} here"
    for name, entry in servers.children.items():
        for pointer in credentials_of(entry):
            yield Finding(
                message=(
                    f"{dotted(pointer)} of {name} holds a credential, "
                    "in a file that is often shared"
                ),
                fix=fix,
                location=layer.document.locate(("mcpServers", name, *pointer)),
                server=str(name),
            )


def credentials_of(entry: Node) -> Iterator[Pointer]:
    """The places in a server's entry where a credential is written out."""
    args = [str(arg) for arg in as_list(as_object(entry.value).get("args"))]
    secret_arg_indexes = {index for index, _ in flag_secrets(args, names_a_credential)}
    for pointer, value in _strings_in(entry):
        if not pointer:
            continue  # The entry is a string, not an object.
        key = pointer[-1]
        has_secret_key = len(pointer) > 1 and names_a_credential(str(key))
        follows_secret_flag = _is_under(pointer, "args") and key in secret_arg_indexes

        candidates = list(credentials_in(value))
        if has_secret_key or follows_secret_flag:
            candidates.append(re.sub(r"(?i)^(?:bearer|basic|token) +", "", value))
        if any(_is_real_credential(candidate) for candidate in candidates):
            yield pointer


def _is_real_credential(value: str) -> bool:
    """False for a variable, a placeholder, a path and the like."""
    if len(value) < _SHORTEST_CREDENTIAL:
        return False
    if VARIABLE.match(value) or re.search(_MEANT_AS_VARIABLE, value) or "${" in value:
        return False
    return not re.search(_NOT_A_CREDENTIAL, value)


UNSET_VARIABLE = Rule(
    id="unset-variable",
    severity="warning",
    check=_unset_variable,
    summary="A $VARIABLE has no value",
    explanation=(
        "In env and headers the server gets an empty value, and elsewhere it gets the text "
        "$VARIABLE itself. Values come from the shell, and from the first .env file that is found "
        "in the project's folder or above it. Other clients' forms, such as ${env:NAME} and "
        "@{NAME}, are not filled in. In env and headers, a $ that belongs to the value cuts it "
        r"short, unless it is written `\\$`."
    ),
)
LITERAL_SECRET = Rule(
    id="literal-secret",
    severity="warning",
    check=_literal_secret,
    summary="A credential is written into the project's settings",
    explanation=(
        "The project's settings file is usually committed, so others can read the credential. "
        "The finding shows where the credential is, and never its value."
    ),
    before='"env": {"API_TOKEN": "the token itself"}',
    after='"env": {"API_TOKEN": "$API_TOKEN"}',
)


def _foreign_variables(
    setup: Setup, server: str, entry: Entry, strings: dict[Pointer, str]
) -> tuple[Finding | None, list[Pointer]]:
    """The finding for variables that have a form in Gemini CLI too, and where they are."""
    forms = _forms_for(setup, entry)
    has_shell = is_shell(str(entry.values.get("command")))
    replacements: dict[str, str] = {}
    values = {}
    for pointer, written in strings.items():
        if has_shell and pointer[:1] == ("args",) and "${" not in written:
            continue  # The shell may know the form.
        value = written
        for pattern, template in forms.items():
            for match in re.finditer(pattern, value):
                replacements[match[0]] = match.expand(template)
            value = re.sub(pattern, template, value)
        if value != written:
            values[pointer] = value
    if not values:
        return None, []

    values_in_file = {(*entry.pointer, *pointer): value for pointer, value in values.items()}
    new_forms = listing(f'"{form}"' for form in dict.fromkeys(replacements.values()))
    finding = Finding(
        message=f"{server} uses {listing(replacements)}, which Gemini CLI does not fill in",
        fix=f"write {new_forms}; Gemini CLI expands only $NAME and ${{NAME}}",
        location=entry.locate(*next(iter(values))),
        server=server,
        autofix=Autofix(
            summary=f"write {new_forms} in {server}",
            edit=partial(Editor.set_values, values=values_in_file),
        ),
        stops_server="maybe",
    )
    return finding, list(values)


def _forms_for(setup: Setup, entry: Entry) -> dict[str, str]:
    """The patterns that apply to an entry, each with its replacement."""
    forms = dict.fromkeys(_FORMS, r"${\1}")
    forms[r"\$\{userHome\}"] = "${USERPROFILE}" if sys.platform == "win32" else "${HOME}"
    # An isolated check may be of a file that is meant for Windows.
    if sys.platform != "win32" and not setup.places.isolated:
        forms[_WINDOWS_FORM] = r"${\1}"
    if entry.layer.origin == "extension":
        forms[_PROJECT_FOLDER] = "${workspacePath}"
    elif _runs_in_the_project(entry):
        forms[_PROJECT_FOLDER] = "."
    return forms


def _runs_in_the_project(entry: Entry) -> bool:
    written = as_object(entry.written)
    for flag, folder in pairwise([*as_list(written.get("args")), ""]):
        if str(flag).startswith(FLAGS_FOR_A_FOLDER) and folder != "${workspaceFolder}":
            return False
    return written.get("cwd", ".") in (".", "${workspaceFolder}")


def _values_cut_short(
    setup: Setup, server: str, entry: Entry, strings: dict[Pointer, str]
) -> Iterator[Finding]:
    """What follows the dollar sign may be part of a password, so it is never quoted."""
    for pointer, written in strings.items():
        value = entry.layer.get((*entry.pointer, *pointer))
        if not _is_under(pointer, "env", "headers") or not _loses_text(value, setup):
            continue
        message = f"a $ cuts {dotted(pointer)} of {server} short: it is read as an unset variable"
        fix = r"if the $ belongs to the value, write \\$; otherwise set the variable"
        if isinstance(value, Expanded) and not _loses_text(written, setup):
            fix = r"write \$ for each $ in the value of the variable that it uses"
        yield Finding(
            message=message,
            fix=fix,
            location=entry.locate(*pointer),
            server=server,
            stops_server="maybe",
        )


def _loses_text(value: str, setup: Setup) -> bool:
    names = re.findall(_EXPANDED_AGAIN, value, re.ASCII)
    return any(variable_key(name) not in setup.env for name in names)


def _placeholders_in(entry: Entry) -> Iterator[Pointer]:
    node = entry.layer.document.find(entry.pointer)
    text = str(entry.written).lower()
    if node is None or not any(sign in text for sign in _SIGNS_OF_A_PLACEHOLDER):
        return
    for pointer, value in _strings_in(node):
        is_plain = _is_under(pointer, *_KEYS_THAT_ARE_USED) and "</" not in value  # no markup
        if is_plain and re.search(_PLACEHOLDER, VARIABLE.sub("$", value)):
            yield pointer


def _placeholder_value(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for entry in server.configured.entries:
            pointers = list(_placeholders_in(entry))
            if not pointers:
                continue
            places = listing(map(dotted, pointers))
            yield Finding(
                message=f"{server.name} still has a placeholder in {places}",
                fix="put in the real value; for a credential, write $NAME here and export it",
                location=entry.locate(*pointers[0]),
                server=server.name,
                stops_server="maybe",
            )


PLACEHOLDER_VALUE = Rule(
    id="placeholder-value",
    severity="warning",
    check=_placeholder_value,
    summary="A placeholder from an example was never filled in",
    explanation=(
        "The server gets text such as YOUR_API_KEY, `<token>` or /path/to/folder as it is. It "
        "may still list its tools, and then fail on every call."
    ),
    before='"env": {"DOCS_KEY": "YOUR_API_KEY"}',
    after='"env": {"DOCS_KEY": "$DOCS_KEY"}',
)
