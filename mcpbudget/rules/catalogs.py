"""What is, and is not, known about the tools that a server offers."""

from collections.abc import Iterator
from dataclasses import replace

from mcpbudget.core.source import Location
from mcpbudget.core.words import ago, count, listing
from mcpbudget.gemini.catalog import Failure
from mcpbudget.rules.finding import Context, Finding, Rule

OLD_AFTER_DAYS = 7


def failure_finding(server: str, failure: Failure, place: Location | None) -> Finding:
    stderr = tuple(f"stderr: {line}" for line in failure.stderr)
    return Finding(f"{server} {failure.cause}", failure.fix, place, server, stderr)


def _unknown_tool_count(context: Context) -> Iterator[Finding]:
    for it in context.prediction.having("unknown"):
        failure, place = it.knowledge.failure, it.configured.location
        if failure and failure.kind == "login":
            message = f"{it.name} {failure.cause}, so its tools are not known"
            yield Finding(message, failure.fix, place, it.name)
        elif not failure and not it.knowledge.stale_lock:
            command = "probe --lock" if context.setup.places.isolated else "check --probe"
            yield Finding(
                f"{it.name} loads all its tools, and how many is not known",
                f"run `mcpbudget {command}`, or list what you need in includeTools",
                place,
                it.name,
                plural="load all their tools, and how many is not known",
            )


def _probe_failed(context: Context) -> Iterator[Finding]:
    for it in context.active:
        known, failure = it.knowledge, it.knowledge.failure
        if not failure or failure.kind == "login":
            continue
        finding = failure_finding(it.name, failure, it.configured.location)
        if not known.fresh:
            finding = replace(
                finding,
                message=f"at the last probe, {finding.message}",
                fix=f"{finding.fix}; then probe again",
                severity="warning" if known.catalog else None,
            )
        yield finding


def _stale_lock(context: Context) -> Iterator[Finding]:
    for it in context.active:
        if it.knowledge.stale_lock:
            unknown = it.status == "unknown"
            yield Finding(
                f"{it.name} starts differently than when the lock was written"
                + ", so its tools are not known" * unknown,
                "run `mcpbudget probe --lock`, and commit mcpbudget.lock",
                it.configured.location,
                it.name,
                severity="error" if unknown else None,
            )


def _old_catalog(context: Context) -> Iterator[Finding]:
    for it in context.active:
        taken_at = it.knowledge.catalog and it.knowledge.catalog.taken_at
        if taken_at and context.now - taken_at > OLD_AFTER_DAYS * 86400:
            yield Finding(
                f"{it.name} is counted from an old catalog, taken {ago(context.now - taken_at)}",
                "run `mcpbudget probe`",
                server=it.name,
                plural=f"are counted from catalogs more than {OLD_AFTER_DAYS} days old",
            )


def _paged_tool_list(context: Context) -> Iterator[Finding]:
    for it in context.active:
        if (catalog := it.knowledge.catalog) and catalog.paged:
            missed = catalog.past_first_page
            yield Finding(
                f"{it.name} pages its list, and Gemini CLI reads only the first "
                + count(len(catalog.tools), "tool"),
                "set the server to offer fewer tools, or all on one page",
                it.configured.location,
                it.name,
                (f"never loaded: {listing(missed)}",) if missed else (),
            )


def _risky_schema(context: Context) -> Iterator[Finding]:
    for it in context.active:
        risky = {
            tool.name: tool.offered.risks
            for tool in it.loaded
            if tool.offered and tool.offered.risks
        }
        if risky:
            yield Finding(
                f"the API may answer HTTP 400 to {listing(risky, 3)} of {it.name}",
                f"add {'it' if len(risky) == 1 else 'them'} to excludeTools, and tell the author",
                it.configured.location,
                it.name,
                tuple(f"{name}: {listing(risks)}" for name, risks in risky.items())[:5],
            )


UNKNOWN_TOOL_COUNT = Rule(
    "unknown-tool-count",
    "error",
    _unknown_tool_count,
    "A server has no includeTools and no catalog",
    "Nothing bounds its tools, so the budget cannot be vouched for. Probe it, lock it, or list "
    "the tools that you need. A server that wants a login is unknown too: `verify` or "
    "`probe SERVER --from FILE` gives it a catalog.",
    '"docs": {"command": "docs-mcp"}',
    '"docs": {"command": "docs-mcp", "includeTools": ["search"]}',
)
PROBE_FAILED = Rule(
    "probe-failed",
    "error",
    _probe_failed,
    "A server did not list its tools",
    "The finding gives the cause: an exit status and the last lines of stderr, a time-out, an "
    "HTTP status or a malformed tool. Where Gemini CLI would fail alike, the server counts as "
    "no tools; otherwise it is unknown. Later checks that count it from an earlier catalog "
    "only warn.",
)
STALE_LOCK = Rule(
    "stale-lock",
    "warning",
    _stale_lock,
    "A server's launch settings changed since mcpbudget.lock was written",
    "Its entry in the lock is not used. This is an error if nothing else bounds its tools.",
)
OLD_CATALOG = Rule(
    "old-catalog",
    "note",
    _old_catalog,
    f"A cached catalog is more than {OLD_AFTER_DAYS} days old",
    "A server that is not pinned to a version may offer other tools by now.",
)
PAGED_TOOL_LIST = Rule(
    "paged-tool-list",
    "warning",
    _paged_tool_list,
    "Tools past the first page of a server's list never load",
    "Gemini CLI asks for tools once and does not follow the cursor, whatever includeTools says.",
)
RISKY_SCHEMA = Rule(
    "risky-schema",
    "warning",
    _risky_schema,
    "A loaded tool's schema has a shape that the API is known to reject",
    "One such tool fails every request. The shapes are a $ref that does not resolve, cyclic "
    "references, nesting deeper than 32, and required naming an undeclared property. They come "
    "from public bug reports, and were not tried against the API.",
)
