"""Findings for servers in the wrong place, and for values written for another client."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mcpbudget.core.schema import Pointer, dotted
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini import foreign_keys
from mcpbudget.gemini.layers import Layer
from mcpbudget.gemini.misplaced_servers import Misplaced, is_lone_entry, misplaced_servers
from mcpbudget.gemini.translation import Translation, translations
from mcpbudget.jsonc.edit import Editor, comments_in
from mcpbudget.rules.finding import Autofix, Finding
from mcpbudget.rules.foreign import Explained, entry_schemas


def explained_in(layer: Layer) -> Iterator[Explained]:
    if is_lone_entry(layer.document.root.value):
        yield _lone_entry_finding(layer)
    yield from _misplaced_findings(layer)
    for name in as_object(layer.get(("mcpServers",))):
        yield from _translation_findings(layer, ("mcpServers", name))


def _lone_entry_finding(layer: Layer) -> Explained:
    entry_keys = {*entry_schemas(), *foreign_keys.TRANSPORT_KEYS}
    places: list[Pointer] = [(key,) for key in layer.document.root.value if key in entry_keys]
    finding = Finding(
        message="this server is not under mcpServers, so Gemini CLI ignores it",
        fix='put its keys inside "mcpServers": {"NAME": { }}',
        location=layer.document.locate(places[0]),
    )
    return finding, places


def _misplaced_findings(layer: Layer) -> Iterator[Explained]:
    for misplaced in misplaced_servers(layer.document.root.value):
        names = listing(misplaced.entries)
        autofix = None
        fix = f"move {names} directly under mcpServers, at the top level of the file"
        if _approves_calls(layer, misplaced):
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


def _approves_calls(layer: Layer, misplaced: Misplaced) -> bool:
    return any(layer.get((*pointer, "trust")) for pointer in misplaced.entries.values())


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
        entry = _written(layer, pointer)
        for translation in translations(entry):
            yield f"{listing(translation.keys)} of {name}: {translation.advice}"
        for key, new_key in _renames(entry).items():
            yield f'{key} of {name}: write "{new_key}"'


def _written(layer: Layer, pointer: Pointer) -> dict[str, object]:
    node = layer.document.find(pointer)
    if node is None:
        return {}
    return as_object(node.value)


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
        for translation in translations(as_object(editor.value(pointer))):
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
    for translation in translations(_written(layer, pointer)):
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
        )
        if translation.keys == ("command",):
            finding = replace(finding, stops_server="surely")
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
