"""What `probe` prints."""

from mcpbudget.core.words import count, listing
from mcpbudget.gemini.catalog import Catalog, Knowledge
from mcpbudget.jobs.cataloguing import Catalogued
from mcpbudget.probe.lock import LOCK_NAME
from mcpbudget.report import json, text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style
from mcpbudget.rules.finding import Result

_WIDEST_NAME = 50


def as_text(catalogued: Catalogued, style: Style) -> str:
    return paragraphs(
        _table(catalogued, style),
        wrapped(_since_last_time(catalogued), style),
        text.findings(catalogued.failures, style),
        wrapped(_about_the_lock(catalogued), style),
    )


def as_json(catalogued: Catalogued, result: Result) -> str:
    fields = json.report(result)
    fields["ok"] = catalogued.ok
    fields["findings"] = [json.finding(failure) for failure in catalogued.failures]
    fields["changes"] = catalogued.changes
    fields["lock"] = _about_the_lock(catalogued)
    return json.dumps(fields)


def dump_size(catalog: Catalog) -> str:
    size = count(len(catalog.tools), "tool")
    if catalog.paged:
        return f"{size}, from the first page only"
    return size


def _table(catalogued: Catalogued, style: Style) -> str:
    if not catalogued.knowledge:
        return "No server would start here; `mcpbudget check` says why."
    rows = [["SERVER", "OFFERS"]]
    for name, known in catalogued.knowledge.items():
        rows.append([style.cut(name, _WIDEST_NAME), _offer(known)])
    return style.table(rows)


def _since_last_time(catalogued: Catalogued) -> list[str]:
    if not catalogued.changes:
        return []
    return ["Since the last probe, added (+), removed (-) or rewritten (~):", *catalogued.changes]


def _offer(known: Knowledge) -> str:
    if known.failure and known.failure.kind == "lost":
        return "failed"
    if known.failure or not known.catalog:
        return "unknown"
    return count(len(known.catalog.tools), "tool")


def _about_the_lock(catalogued: Catalogued) -> list[str]:
    lock = catalogued.lock
    if lock is None:
        return []
    if not lock.changes:
        state = "is up to date"
    elif lock.only_checked:
        flags = "--lock --workflows" if lock.has_workflows else "--lock"
        state = f"is out of date; run `mcpbudget probe {flags}`"
    else:
        state = "is written"
    if lock.missing:
        state += f", but lacks {listing(lock.missing)}"
    lines = [*lock.changes, f"{LOCK_NAME} {state}."]
    if catalogued.failures:
        names = listing(str(failure.server) for failure in catalogued.failures)
        lines.append(f"Not compared with the lock: {names}.")
    return lines
