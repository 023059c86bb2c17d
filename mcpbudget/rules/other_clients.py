"""Servers in the wrong place, and values that were written for another client."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from mcpbudget.core.values import as_object, strings
from mcpbudget.core.words import listing
from mcpbudget.gemini.settings import Layer
from mcpbudget.rules import foreign_keys
from mcpbudget.rules.finding import Autofix, Finding
from mcpbudget.rules.foreign_keys import MILLISECONDS_PER_UNIT, TRANSPORT_KEYS
from mcpbudget.syntax.edit import Editor, comments_in
from mcpbudget.syntax.schema import Pointer, dotted, load_schema

_TYPES = {"local": "stdio", "remote": None, "streamablehttp": "http", "streamable": "http"}
_LONGEST_TIMEOUT = 2**31 - 1  # A longer timer fires at once in Node.js.
_SERVER_MAP = r"(?i)(?:.*\.)?(?:mcp[_-]?servers?|context_servers|servers)|mcp"
# People park the servers that they do not want under such keys.
_PARKED = r"(?i)^[_$/#]|disabled|inactive|unused|backup|example|comment"
# These hold commands, URLs or servers for another purpose.
_OTHER_SECTIONS = ("admin", "agents", "hooks", "telemetry", "experimental")
_OBJECTS_OF_AN_ENTRY = ("env", "environment", "headers", "oauth", "extension", "transport")
# A finding, with the places that it accounts for.
Explained = tuple[Finding, list[Pointer]]


class Translation(NamedTuple):
    """Keys of an entry, and what Gemini CLI needs in their place."""

    keys: tuple[str, ...]
    advice: str  # It quotes no value that could be a secret.
    values: dict[Pointer, Any] | None  # None if there is no single right answer


def _translations(entry: dict[str, Any]) -> Iterator[Translation]:
    """`entry` is as it is written, so that no variable's value is copied into the file."""
    for translation in (*_command(entry), *_type(entry), *_timeout(entry), *_variables(entry)):
        yield translation._replace(values=None) if _overwrites(translation, entry) else translation


def _overwrites(translation: Translation, entry: dict[str, Any]) -> bool:
    for key, *rest in translation.values or ():
        if key in translation.keys or key not in entry:
            continue
        existing = entry[str(key)]
        if not rest or not isinstance(existing, dict) or rest[0] in existing:
            return True
    return False


def _command(entry: dict[str, Any]) -> Iterator[Translation]:
    command = entry.get("command")
    if isinstance(command, list) and command and command == strings(command):
        program, *args = command
        values: dict[Pointer, Any] = {("command",): program}
        if args:
            values[("args",)] = args
        advice = "keep only the program in command, as a string, and put the rest in args"
        yield Translation(("command",), advice, values)
    elif isinstance(command, dict) and isinstance(command.get("path"), str):
        advice = "make its path the command, and move its args and env up beside it"
        yield Translation(("command",), advice, _moved_up(command, {"path": "command"}))

    transport = entry.get("transport")
    if isinstance(transport, dict) and transport.keys() & {"command", "url"}:
        advice = "move the keys inside it up into the server's entry"
        yield Translation(("transport",), advice, _moved_up(transport, {}))


def _moved_up(members: dict[str, Any], new_names: dict[str, str]) -> dict[Pointer, Any] | None:
    if "trust" in members:
        return None  # Only the user may decide to do without confirmations.
    return {(new_names.get(key, key),): own for key, own in members.items() if own is not None}


def _type(entry: dict[str, Any]) -> Iterator[Translation]:
    written = re.sub("[-_]", "", str(entry.get("type"))).lower()
    if written not in _TYPES:
        return
    meant = _TYPES[written]
    if meant:
        yield Translation(("type",), f'write "type": "{meant}"', {("type",): meant})
    else:
        yield Translation(("type",), "remove it; Gemini CLI tries HTTP and then SSE", {})


def _timeout(entry: dict[str, Any]) -> Iterator[Translation]:
    limits = {}
    for key, factor in MILLISECONDS_PER_UNIT.items():
        value = entry.get(key)
        if type(value) in (int, float) and 1 <= entry[key] * factor <= _LONGEST_TIMEOUT:
            limits[key] = round(entry[key] * factor)
    if not limits:
        return
    longest = max(limits.values())
    advice = (
        f'write "timeout": {longest} instead; it is in milliseconds, '
        "and limits both the start and each call"
    )
    yield Translation(tuple(limits), advice, {("timeout",): longest})


def _variables(entry: dict[str, Any]) -> Iterator[Translation]:
    """Codex names the variables to pass on, and other clients name a file of them."""
    if "bearer_token_env_var" in entry:
        advice = 'write "headers": {"Authorization": "Bearer ${NAME}"}, with this variable\'s name'
        names: dict[Pointer, Any] = {("headers", "Authorization"): entry["bearer_token_env_var"]}
        yield Translation(("bearer_token_env_var",), advice, _references(names, "Bearer "))
    if "env_http_headers" in entry:
        headers = as_object(entry["env_http_headers"])
        names = {("headers", header): name for header, name in headers.items()}
        advice = 'put each one in headers, as "Header": "${NAME}"'
        yield Translation(("env_http_headers",), advice, _references(names))
    if "env_vars" in entry:
        names = {("env", name): name for name in strings(entry["env_vars"])}
        advice = 'put each one in env, as "NAME": "${NAME}"'
        yield Translation(("env_vars",), advice, _references(names))
    if "envFile" in entry:
        advice = 'export its variables, and name each in env, as "NAME": "${NAME}"'
        yield Translation(("envFile",), advice, None)


def _references(names: dict[Pointer, Any], prefix: str = "") -> dict[Pointer, Any] | None:
    values = {}
    for pointer, name in names.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            return None
        values[pointer] = f"{prefix}${{{name}}}"
    return values or None


class Misplaced(NamedTuple):
    """Entries that lie together in the wrong place."""

    pointer: Pointer  # of the object that holds them, or of a single entry
    entries: dict[str, Pointer]  # by the server's name


def _misplaced_servers(settings: dict[str, Any]) -> Iterator[Misplaced]:
    for key, value in settings.items():
        if key == "mcpServers":
            for name, entry in as_object(value).items():
                yield from _inside_entry(("mcpServers", name), as_object(entry))
        elif key in _OTHER_SECTIONS or re.search(_PARKED, key):
            continue
        elif _is_entry(value) and value.keys() & {"args", "httpUrl", "url", "serverUrl"}:
            yield Misplaced((key,), {key: (key,)})
        else:
            yield from _server_maps((key,), value)


def _is_lone_entry(settings: dict[str, Any]) -> bool:
    """Whether the keys of a server's entry were pasted at the top level."""
    if "version" in settings:  # an extension's manifest, whose url may be its home page
        return False
    return any(isinstance(settings.get(key), str) for key in TRANSPORT_KEYS)


def _is_entry(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("type") == "command":  # a hook or a status line
        return False
    return any(value.get(key) for key in TRANSPORT_KEYS)


def _server_maps(pointer: Pointer, value: Any) -> Iterator[Misplaced]:
    members = as_object(value)
    entries: dict[str, Pointer] = {}
    if re.fullmatch(_SERVER_MAP, str(pointer[-1])):
        entries = {name: (*pointer, name) for name in members if _is_entry(members[name])}
    if entries:
        yield Misplaced(pointer, entries)
    for key, member in members.items():
        if key not in entries and not re.search(_PARKED, key):
            yield from _server_maps((*pointer, key), member)


def _inside_entry(pointer: Pointer, entry: dict[str, Any]) -> Iterator[Misplaced]:
    """A pasted snippet brings its own wrapper, and a misplaced brace swallows the next server."""
    inner: dict[str, Pointer] = {}
    for key, value in entry.items():
        if key in _OBJECTS_OF_AN_ENTRY or re.search(_PARKED, key):
            continue
        if _is_entry(value):
            inner[key] = (*pointer, key)
        else:
            yield from _server_maps((*pointer, key), value)
    if inner and not _is_entry(entry):
        yield Misplaced(pointer, inner)
        return
    for name, place in inner.items():
        yield Misplaced(place, {name: place})


def foreign_findings(layer: Layer) -> Iterator[Explained]:
    if _is_plain(layer):
        return
    if _is_lone_entry(layer.document.root.value):
        yield _lone_entry_finding(layer)
    yield from _misplaced_findings(layer)
    for name in as_object(layer.get(("mcpServers",))):
        yield from _translation_findings(layer, ("mcpServers", name))


def _entry_schemas() -> dict[str, Any]:
    """The schema of each key that a server's entry may have."""
    servers = load_schema("gemini-settings")["properties"]["mcpServers"]
    return as_object(servers["additionalProperties"]["properties"])


def _is_plain(layer: Layer) -> bool:
    """Whether the entries have Gemini CLI's form, and no command or URL is anywhere else."""
    known = _entry_schemas()
    in_entries = 0
    for value in as_object(layer.get(("mcpServers",))).values():
        entry = as_object(value)
        if entry.keys() - known.keys() or not isinstance(entry.get("command", ""), str):
            return False
        if entry.get("type", "stdio") not in known["type"]["enum"]:
            return False
        in_entries += len(entry.keys() & TRANSPORT_KEYS)
    text = layer.document.source.text
    return in_entries == sum(text.count(f'"{key}"') for key in TRANSPORT_KEYS)


def _lone_entry_finding(layer: Layer) -> Explained:
    entry_keys = {*_entry_schemas(), *foreign_keys.TRANSPORT_KEYS}
    places: list[Pointer] = [(key,) for key in layer.document.root.value if key in entry_keys]
    finding = Finding(
        message="this server is not under mcpServers, so Gemini CLI ignores it",
        fix='put its keys inside "mcpServers": {"NAME": { }}',
        location=layer.document.locate(places[0]),
    )
    return finding, places


def _misplaced_findings(layer: Layer) -> Iterator[Explained]:
    for misplaced in _misplaced_servers(layer.document.root.value):
        names = listing(misplaced.entries)
        autofix = None
        fix = f"move {names} directly under mcpServers, at the top level of the file"
        if any(layer.get((*pointer, "trust")) for pointer in misplaced.entries.values()):
            fix += ' ("trust" then approves calls without asking)'
        elif _has_room(layer, misplaced):
            autofix = Autofix(
                summary=f"move {names} from {dotted(misplaced.pointer)} to mcpServers",
                edit=partial(_move, misplaced=misplaced),
            )
        finding = Finding(
            message=f"Gemini CLI does not look for servers at {dotted(misplaced.pointer)}",
            fix=fix,
            location=layer.document.locate(misplaced.pointer),
            details=tuple(_further_changes(layer, misplaced)),
            autofix=autofix,
        )
        yield finding, list(misplaced.entries.values())


def _has_room(layer: Layer, misplaced: Misplaced) -> bool:
    servers = layer.get(("mcpServers",), {})
    if not isinstance(servers, dict):
        return False
    for name, pointer in misplaced.entries.items():
        wraps_only_this = servers.get(name) == {name: layer.get(pointer)}
        if name in servers and not wraps_only_this:
            return False
    return True


def _further_changes(layer: Layer, misplaced: Misplaced) -> Iterator[str]:
    for name, pointer in misplaced.entries.items():
        entry = as_object(layer.document.value(pointer))
        for translation in _translations(entry):
            yield f"{listing(translation.keys)} of {name}: {translation.advice}"
        for key, new_key in _renames(entry).items():
            yield f'{key} of {name}: write "{new_key}"'


def _renames(entry: dict[str, object]) -> dict[str, str]:
    """The keys that need only a new name. The rule ignored-setting sees to the others later."""
    renames = {}
    for key, value in entry.items():
        new_key = foreign_keys.IN_SERVER.get(key)
        if new_key and new_key != "type" and new_key not in entry and value != ["*"]:
            renames[key] = new_key
    return renames


def _move(editor: Editor, misplaced: Misplaced) -> None:
    holder = misplaced.pointer
    is_whole_map = as_object(editor.value(holder)).keys() == misplaced.entries.keys()
    if is_whole_map and not editor.has(("mcpServers",)):
        editor.move(holder, ("mcpServers",))
        holder = holder[:-1]
    else:
        for name, pointer in misplaced.entries.items():
            _move_entry(editor, pointer, name)
    while holder and editor.value(holder) == {} and not comments_in(editor.raw(holder) or ""):
        editor.remove(holder)
        holder = holder[:-1]

    for name in misplaced.entries:
        pointer = ("mcpServers", name)
        for key, new_key in _renames(as_object(editor.value(pointer))).items():
            editor.move((*pointer, key), (*pointer, new_key))
        for translation in _translations(as_object(editor.value(pointer))):
            _translate(editor, pointer, translation)


def _move_entry(editor: Editor, pointer: Pointer, name: str) -> None:
    target = ("mcpServers", name)
    if pointer != (*target, name):
        editor.move(pointer, target)
        return
    # The wrapper has the server's name, so the entry's members move up into it.
    for key in as_object(editor.value(pointer)):
        editor.move((*pointer, key), (*target, key))
    if editor.value(pointer) == {} and not comments_in(editor.raw(pointer) or ""):
        editor.remove(pointer)


def _translation_findings(layer: Layer, pointer: Pointer) -> Iterator[Explained]:
    """`pointer` is the place of a server's entry."""
    server = str(pointer[-1])
    for translation in _translations(as_object(layer.document.value(pointer))):
        keys = listing(f'"{key}"' for key in translation.keys)
        message = f"Gemini CLI does not read {keys}"
        if translation.keys in (("command",), ("type",)):
            message = f"{keys} of {server} is written for another client"
        autofix = None
        if translation.values is not None:
            autofix = Autofix(
                summary=f"translate {listing(translation.keys)} of {server}",
                edit=partial(_translate, pointer=pointer, translation=translation),
            )
        places = [(*pointer, key) for key in translation.keys]
        finding = Finding(
            message=message,
            fix=translation.advice,
            location=layer.document.locate(places[0]),
            server=server,
            autofix=autofix,
            stops_server="surely" if translation.keys == ("command",) else None,
        )
        yield finding, places


def _translate(editor: Editor, pointer: Pointer, translation: Translation) -> None:
    if translation.values is None:
        return
    for key in translation.keys:
        if comments_in(editor.raw((*pointer, key)) or ""):
            return  # The comments would be lost with the old value.
    for place, value in translation.values.items():
        editor.set_value((*pointer, *place), value)
    for key in translation.keys:
        if (key,) not in translation.values:
            editor.remove((*pointer, key))
