"""Finds the placeholders of a README that were never filled in."""

import re
from collections.abc import Iterator

from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.words import listing
from mcpbudget.gemini.servers import Entry
from mcpbudget.gemini.variables import VARIABLE
from mcpbudget.rules.finding import Context, Finding, Rule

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


def placeholder_findings(server: str, entry: Entry) -> Iterator[Finding]:
    pointers = list(_placeholders_in(entry))
    if not pointers:
        return
    places = listing(dotted(pointer) for pointer in pointers)
    yield Finding(
        message=f"{server} still has a placeholder in {places}",
        fix="put in the real value; for a credential, write $NAME here and export it",
        location=entry.locate(*pointers[0]),
        server=server,
        stops_server="maybe",
    )


def _placeholders_in(entry: Entry) -> Iterator[Pointer]:
    node = entry.layer.document.find(entry.pointer)
    if node is None:
        return
    for pointer, child in node.walk():
        if not pointer or pointer[0] not in _KEYS_THAT_ARE_USED or not isinstance(child.value, str):
            continue
        is_markup = "</" in child.value
        if not is_markup and re.search(_PLACEHOLDER, VARIABLE.sub("$", child.value)):
            yield pointer


def _placeholder_value(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for entry in server.configured.entries:
            text = str(entry.written).lower()
            if any(sign in text for sign in _SIGNS_OF_A_PLACEHOLDER):
                yield from placeholder_findings(server.name, entry)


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
