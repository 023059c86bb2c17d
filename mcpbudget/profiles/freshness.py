"""Keeps up with a profile's servers: probes them during a chat, and tells what has changed."""

import json
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from mcpbudget.core.storage import PRIVATE, cache_folder, digest, write_atomically
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import Catalog
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.project import Project, open_project
from mcpbudget.real.installed import is_from_today
from mcpbudget.rules.catalogs import OLD_AFTER_DAYS

_DAY = 24 * 3600
_SECONDS_TO_ANSWER = 60


def news(
    project: Project, profile: str, prediction: Prediction, warned: Collection[str | None] = ()
) -> list[str]:
    """What is new since the profile was last applied here. What `warned` lost is told already."""
    path = cache_folder(project.env) / "seen" / digest([str(project.root), profile])
    seen: dict[str, dict[str, str]] = {}
    is_first = True
    with suppress(OSError, ValueError, TypeError):
        seen = {
            server: dict(tools) for server, tools in dict(json.loads(path.read_bytes())).items()
        }
        is_first = False
    now = dict(seen)
    gone, rewritten = [], []
    for server in prediction.servers:
        earlier = now.setdefault(server.name, {})
        if not server.has_whole_catalog or server.status != "loaded":
            continue
        # A headless launch sends fewer tools, and must not make us forget the others.
        followed = [tool for tool in server.tools if tool.loaded or tool.name in earlier]
        now[server.name] = {tool.name: _wording(tool) for tool in followed if not tool.concealed}
        offered = {tool.name for tool in server.tools}
        for name, old in earlier.items():
            new = now[server.name].get(name)
            if name not in offered and server.name not in warned:
                gone.append(f"{server.name}/{name}")
            elif old and new and old != new:
                rewritten.append(f"{server.name}/{name}")
    if now != seen or is_first:
        with suppress(OSError):
            write_atomically(path, json.dumps(now).encode(), PRIVATE)
    added = [s.name for s in prediction.servers if s.name not in seen and not s.loaded]
    lines = {
        "Gone from its server: {}.": gone,
        "Rewritten by its server: {}. `mcpbudget tools` shows the new text.": rewritten,
        "Newly configured, and not in the profile: {}. `mcpbudget edit` adds tools.": added,
    }
    return [
        line.format(listing(names, 6)) for line, names in lines.items() if names and not is_first
    ]


def _wording(tool: ToolOutcome) -> str:
    """Empty where only a lock knows the tool."""
    return digest(tool.definition) if tool.definition else ""


def age_warning(prediction: Prediction) -> list[str]:
    ages = {s.name: int(_age(s) // _DAY) for s in prediction.having("loaded") if s.loaded}
    old = [name for name, days in ages.items() if days >= OLD_AFTER_DAYS]
    if not old:
        return []
    days = max(ages.values())
    return [f"What is known of {listing(old)} is {days} days old; `mcpbudget probe` renews it."]


def _age(server: ServerOutcome) -> float:
    catalog = server.knowledge.catalog
    return time.time() - catalog.taken_at if catalog and catalog.taken_at else 0


def due(project: Project, prediction: Prediction) -> list[str]:
    """The servers to probe now. Each then counts as tried for a day, whatever comes of it."""
    if not project.config.refresh or project.trust_in_source(prediction.setup) != {"trusted"}:
        return []
    names = []
    for server in prediction.having("loaded", "bounded", "unknown", "failed"):
        catalog = server.knowledge.catalog
        is_kept = server.loaded or server.status != "loaded"
        if not is_kept or (catalog and catalog.taken_at and _age(server) < _DAY):
            continue
        tried = project.cache.path(server.configured).with_suffix(".tried")
        with suppress(OSError):
            if not tried.exists() or not is_from_today(tried):
                write_atomically(tried, b"")
                names.append(server.name)
    return names


def refresh(names: Sequence[str]) -> None:
    """A failure is not stored: the chat's own copy of the server may hold its port or its lock."""
    from mcpbudget.probe.runner import probe_servers

    project = open_project(may_ask_gemini=False)
    setup = project.setup
    if project.trust_in_source(setup) != {"trusted"}:
        return
    # The settings may have been edited since the launch, so a server must still be the one due.
    servers = [
        server
        for server in setup.active
        if server.name in names and project.cache.path(server).with_suffix(".tried").exists()
    ]
    answers = probe_servers(setup, servers, _SECONDS_TO_ANSWER)
    for server in servers:
        if isinstance(answers[server.name], Catalog):
            project.learn(server, answers[server.name])


if __name__ == "__main__":
    refresh(sys.argv[1:])
