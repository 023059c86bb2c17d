"""`run --with` and `--without`: changes to a profile's choice, for one launch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.source import Source
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.gemini import narrowing
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.load import Profile, Selection
from mcpbudget.profiles.selection import Choice, choose, split_item


@dataclass(frozen=True)
class Adjustments:
    """Each item is SERVER/TOOL, where TOOL may be a glob, or SERVER for all its tools."""

    added: Sequence[str] = ()
    removed: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


NONE = Adjustments()


def everything(setup: Setup) -> Profile:
    """What `--without` takes tools from when no profile is named."""
    servers = {server.name: Selection() for server in setup.active}
    return Profile(name="all", file=TomlFile(Source(Path("all.toml"), "")), servers=servers)


def adjust(choice: Choice, adjustments: Adjustments, base: Prediction) -> None:
    for item in adjustments.added:
        _add(choice, item, base)
    for item in adjustments.removed:
        _remove(choice, item, base)


def _add(choice: Choice, item: str, base: Prediction) -> None:
    server, tool = _split(item, base)
    selection = Selection(include=[tool]) if tool else Selection()
    extra = _choose(choice, f"--with {item}", server, selection, base)
    if server not in extra.chosen:
        return
    added = extra.chosen[server]
    current = choice.chosen.get(server, [])
    if added is None or current is None:
        choice.chosen[server] = None
    else:
        choice.chosen[server] = list(dict.fromkeys([*current, *added]))
    for outcome in base.by_name[server].tools:
        reason = outcome.reason
        if outcome.name == tool and reason and not narrowing.is_mode_or_collision(reason):
            message = f"--with {item}: the tool cannot load: {reason.text}"
            choice.add_mismatch(message, "change that setting", reason.location, server)


def _remove(choice: Choice, item: str, base: Prediction) -> None:
    server, tool = _split(item, base)
    if not tool and server in base.by_name:
        choice.chosen.pop(server, None)
        return
    if server in base.by_name and server not in choice.chosen:
        return
    rest = _choose(choice, f"--without {item}", server, Selection(exclude=[tool]), base)
    remaining = rest.chosen.get(server)
    current = choice.chosen.get(server)
    if remaining is None:
        if not rest.mismatches:
            message = f"--without {item}: the tools of {server} are not known"
            choice.add_mismatch(message, "run `mcpbudget probe`", None, server)
    elif current is None:
        choice.chosen[server] = remaining
    else:
        remaining_names = set(remaining)
        choice.chosen[server] = [name for name in current if name in remaining_names]


def _choose(
    choice: Choice, flag: str, server: str, selection: Selection, base: Prediction
) -> Choice:
    """Chooses as a profile with just this table would, and reports its mismatches for the flag."""
    alone = choose(replace(choice.profile, servers={server: selection}), base)
    for mismatch in alone.mismatches:
        choice.add_mismatch(f"{flag}: {mismatch.message}", mismatch.fix, None, mismatch.server)
    return alone


def _split(item: str, base: Prediction) -> tuple[str, str]:
    """The server and the tool, which is empty if the item is a whole server."""
    if item in base.by_name:
        return item, ""
    server, tool = split_item(item, base.by_name)
    if server is None:
        server, _, tool = item.partition("/")
    return server, tool
