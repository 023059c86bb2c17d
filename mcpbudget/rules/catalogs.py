"""Rules about a server's catalog, the list of tools that it offers."""

import time
from collections.abc import Iterator

from mcpbudget.core.source import Location
from mcpbudget.core.words import ago, count, listing, quoted
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.rules.finding import SEVERITIES, Context, Finding, Rule, is_editable

OLD_AFTER_DAYS = 7
_SECONDS_PER_DAY = 86400


def failure_finding(server: str, failure: Failure, place: Location | None) -> Finding:
    """Describe a failed probe, with the server's last error output."""
    return Finding(
        message=f"{server} {failure.cause}",
        plural=f"fail in the same way: each {failure.cause}",
        fix=failure.fix,
        location=place,
        server=server,
        details=tuple(f"stderr: {line}" for line in failure.stderr),
    )


def _unknown_tool_count(context: Context) -> Iterator[Finding]:
    command = "mcpbudget check --probe"
    if context.setup.places.isolated:
        command = context.lock_command
    unknown = context.prediction.having("unknown")
    fix = f"run `{command}`"
    if all(is_editable(server.configured) for server in unknown):
        fix += ", or list what you need in includeTools"

    for server in unknown:
        failure = server.knowledge.failure
        if failure and failure.kind == "login":
            yield Finding(
                message=f"{server.name} {failure.cause}, so its tools are not known",
                plural=f"have tools that are not known: each {failure.cause}",
                fix=failure.fix,
                server=server.name,
            )
        # probe-failed and stale-lock report the other causes.
        elif not failure and not server.knowledge.stale_lock:
            yield Finding(
                message=f"{server.name} loads all its tools, and their number is not known",
                plural="load all their tools, and their number is not known",
                fix=fix,
                server=server.name,
            )


def _probe_failed(context: Context) -> Iterator[Finding]:
    for server in context.active:
        knowledge = server.knowledge
        if not knowledge.failure or knowledge.failure.kind == "login":
            continue
        finding = failure_finding(server.name, knowledge.failure, server.configured.location)
        if not knowledge.fresh:
            finding = finding._replace(
                message=f"at the last probe, {finding.message}",
                plural=f"failed in the same way at the last probe: each {knowledge.failure.cause}",
                fix=f"{finding.fix}; then probe again",
            )
        # With a catalog, the server can still be counted from an earlier probe.
        if (knowledge.catalog and not knowledge.fresh) or server.name in context.subject.optional:
            finding = finding._replace(severity="warning")
        yield finding


def _stale_lock(context: Context) -> Iterator[Finding]:
    for server in context.active:
        if not server.knowledge.stale_lock:
            continue
        finding = Finding(
            message=f"the launch settings of {server.name} changed after the lock was written",
            plural="have launch settings that changed after the lock was written",
            fix=f"run `{context.lock_command}`, and commit mcpbudget.lock",
            server=server.name,
        )
        if server.status == "unknown":
            finding = finding._replace(
                message=f"{finding.message}, so its tools are not known",
                plural=f"{finding.plural}, so their tools are not known",
                severity="error",
            )
        yield finding


def _old_catalog(context: Context) -> Iterator[Finding]:
    for server in context.active:
        catalog = server.knowledge.catalog
        if not catalog or not catalog.taken_at:
            continue
        age = time.time() - catalog.taken_at
        if age > OLD_AFTER_DAYS * _SECONDS_PER_DAY:
            yield Finding(
                message=f"{server.name} is counted from a tool list that was fetched {ago(age)}",
                plural=f"are counted from tool lists more than {OLD_AFTER_DAYS} days old",
                fix="run `mcpbudget probe`",
                server=server.name,
            )


def _paged_tool_list(context: Context) -> Iterator[Finding]:
    for server in context.active:
        catalog = server.knowledge.catalog
        if not catalog or not catalog.paged:
            continue
        details = []
        if catalog.past_first_page:
            details.append(f"never loaded: {listing(catalog.past_first_page)}")
        yield Finding(
            message=(
                f"{server.name} lists its tools in pages, and Gemini CLI reads only the first "
                f"page, with {count(len(catalog.tools), 'tool')}"
            ),
            fix="set the server to offer fewer tools, or to list them all on one page",
            server=server.name,
            details=tuple(details),
        )


def _risky_schema(context: Context) -> Iterator[Finding]:
    for server in context.active:
        risks_by_tool = {tool.name: tool.risks for tool in server.loaded if tool.risks}
        if not risks_by_tool:
            continue
        details = [f"{name}: {listing(risks)}" for name, risks in risks_by_tool.items()]
        if context.profile:
            exclusion = (
                f"run `mcpbudget edit {context.profile} --drop` with {quoted(risks_by_tool)}"
            )
        elif is_editable(server.configured):
            exclusion = f"add {quoted(risks_by_tool)} to excludeTools"
        else:
            sent_names = [tool.gemini_name for tool in server.loaded if tool.name in risks_by_tool]
            exclusion = f"add {quoted(sent_names)} to tools.exclude in your settings"
        yield Finding(
            message=(
                f"{server.name} offers {listing(risks_by_tool, 3)} with a schema that the API "
                f"may reject with HTTP 400; {details[0]}"
            ),
            fix=f"{exclusion}, and tell the server's author",
            server=server.name,
            details=tuple(details[1:5]),
        )


UNKNOWN_TOOL_COUNT = Rule(
    id="unknown-tool-count",
    severity="error",
    check=_unknown_tool_count,
    summary="A server has no includeTools, and its tools are not known",
    explanation=(
        "The server could load any number of tools, so the budget cannot be checked. Probe the "
        "server, record it in mcpbudget.lock, or list the tools that you need in includeTools. "
        "A server that needs a login is unknown too; get its catalog (its list of tools) with "
        "`mcpbudget verify` or `mcpbudget probe SERVER --from FILE`."
    ),
    before='"docs": {"command": "docs-mcp"}',
    after='"docs": {"command": "docs-mcp", "includeTools": ["search"]}',
)
PROBE_FAILED = Rule(
    id="probe-failed",
    severity="error",
    check=_probe_failed,
    summary="A server did not list its tools",
    explanation=(
        "The finding gives the cause: an exit status and the last lines of stderr, a time-out, "
        "a log line on stdout, a field of a reply, a proxy, a certificate, or an HTTP status with "
        "the server's reply. If Gemini CLI would fail in the same way, the server counts as 0 "
        "tools; otherwise its number of tools is unknown. A later check only warns if it can "
        "count the server from the catalog of an earlier probe."
    ),
)
STALE_LOCK = Rule(
    id="stale-lock",
    severity="warning",
    check=_stale_lock,
    summary="A server's launch settings changed since mcpbudget.lock was written",
    explanation=(
        "The server may offer other tools now, so its entry in the lock is not used. This is an "
        "error if that leaves its number of tools unknown."
    ),
)
OLD_CATALOG = Rule(
    id="old-catalog",
    severity="note",
    check=_old_catalog,
    summary=f"A server's cached tool list is more than {OLD_AFTER_DAYS} days old",
    explanation="A server that is not pinned to a version may offer other tools by now.",
)
PAGED_TOOL_LIST = Rule(
    id="paged-tool-list",
    severity="warning",
    check=_paged_tool_list,
    summary="Tools after the first page of a server's list never load",
    explanation=(
        "Gemini CLI asks for the tool list once and does not follow the pagination cursor. A "
        "tool on a later page does not load even if includeTools names it."
    ),
)
RISKY_SCHEMA = Rule(
    id="risky-schema",
    severity="warning",
    check=_risky_schema,
    summary="A loaded tool has a schema that the API is reported to reject",
    explanation=(
        "One such tool makes every request fail. The rule looks for a $ref that does not "
        "resolve, cyclic references, nesting deeper than 32 levels, a required property that is "
        "not declared, and a list as items. These come from public bug reports, and were not "
        "tried against the API. It also names what is not valid JSON Schema, which may pass."
    ),
)


def without_symptoms(findings: list[Finding], prediction: Prediction) -> list[Finding]:
    """Reports one cause once: a fault in the files stands in for the symptom that it explains."""
    causes: dict[str | None, int] = {}
    for index, finding in enumerate(findings):
        if finding.stops_server == "surely":
            causes[finding.server] = index
        elif _may_explain_failure(finding, prediction):
            causes.setdefault(finding.server, index)

    kept = dict(enumerate(findings))
    for index, finding in enumerate(findings):
        if finding.rule in (UNKNOWN_TOOL_COUNT.id, PROBE_FAILED.id) and finding.server in causes:
            cause_index = causes[finding.server]
            kept[cause_index] = _with_symptom(kept[cause_index], finding)
            del kept[index]
    return list(kept.values())


def _may_explain_failure(finding: Finding, prediction: Prediction) -> bool:
    if not finding.stops_server or finding.server is None:
        return False
    failure = prediction.by_name[finding.server].knowledge.failure
    # A wrong value makes a server exit or refuse. It does not make its command go missing.
    return failure is not None and (failure.kind == "login" or failure.has_refused)


def _with_symptom(cause: Finding, symptom: Finding) -> Finding:
    """The cause keeps the symptom's severity, so that the check fails as it would without it."""
    assert cause.severity and symptom.severity
    severity = min(cause.severity, symptom.severity, key=SEVERITIES.index)
    details = cause.details
    if cause.stops_server == "maybe":
        details += (symptom.message, f"if that goes on: {symptom.fix}")
    return cause._replace(severity=severity, details=(*details, *symptom.details))
