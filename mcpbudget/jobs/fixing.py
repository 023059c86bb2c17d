"""`check --fix`: tries each fix in memory, and keeps those that do only what they say."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Source, encode
from mcpbudget.core.storage import write_atomically
from mcpbudget.core.words import listing
from mcpbudget.gemini.renames import why_not_rename
from mcpbudget.jobs import write_gate
from mcpbudget.jobs.current import active_switch, settings_store
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.renaming import renamed_references
from mcpbudget.jsonc import parse_text
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Project
from mcpbudget.rules import judge
from mcpbudget.rules.finding import Autofix, Context, Finding, Result

# A server that starts at last may bring these along. They are not the fix's doing.
_RULES_OF_A_NEW_SERVER = ("unknown-tool-count", "unbounded-server", "untrusted-folder")


@dataclass
class Fixes:
    """The files before and after, and what was done to them."""

    old: dict[Path, bytes] = field(default_factory=dict)
    new: dict[Path, bytes] = field(default_factory=dict)
    applied: list[Autofix] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each summary, with the reason


class _UnsoundFixError(Exception):
    """The fix would do something else than it says."""


def fix(project: Project, limits: Limits, *, unsafe: bool, is_named: bool) -> Fixes:
    """Finds the fixes and writes them. The user's own file is fixed only if `is_named`."""
    if not is_named:
        project.require_writable_settings("to fix that file, name it as PATH")
    fixes = find_fixes(project, limits, unsafe=unsafe)
    if fixes.applied:
        write_gate.require_writable_settings(project)
        for path in fixes.new.keys() - {project.places.project_settings}:
            write_gate.require_writable_profile(project, path)
        _write(fixes, project)
        project.forget_lock()
    return fixes


def find_fixes(project: Project, limits: Limits, *, unsafe: bool) -> Fixes:
    settings = project.places.project_settings
    try:
        data = project.files.read(settings)
    except UserError:
        return Fixes()  # the check reports it
    if data is None:
        return Fixes()
    fixes = Fixes(old={settings: data}, new={settings: data})
    edited = project.with_edits(fixes.new)
    result = _judged(edited, limits)
    while True:
        finding = _next_fixable(result, fixes, unsafe=unsafe)
        if finding is None or finding.autofix is None:
            return fixes
        autofix = finding.autofix
        try:
            edits = _edits_of(autofix, edited, fixes.new[settings])
            candidate = edited.with_edits(edits)
            after = _judged(candidate, limits)
            if not autofix.safe:
                _require_outlasts_profile(project, autofix, fixes.new[settings], edits[settings])
                _require_sound(finding, result, after)
        except (UserError, _UnsoundFixError) as error:
            fixes.skipped[autofix.summary] = str(error)
            continue
        for path in edits.keys() - fixes.old.keys():
            fixes.old[path] = project.files.read(path) or b""
        fixes.new.update(edits)
        fixes.applied.append(autofix)
        fixes.skipped.clear()  # this fix may have cleared the way
        edited = candidate
        result = after


def _write(fixes: Fixes, project: Project) -> None:
    store = settings_store(project)
    settings = store.settings
    with store.locked():
        for path, data in fixes.old.items():
            if Files().read(path) != data:
                raise ChangedMeanwhileError(path)
        store.edit(Snapshot(fixes.old[settings], active_switch(project)), fixes.new[settings])
    for path, data in fixes.new.items():
        if path != settings:
            write_atomically(path, data)


def _judged(project: Project, limits: Limits) -> Result:
    context = Context(prediction=project.predict(), budget=limits.budget_for(project))
    return judge(context, project.config.severities)


def _next_fixable(result: Result, fixes: Fixes, *, unsafe: bool) -> Finding | None:
    # Pinning comes last, so that it lists what the other fixes leave.
    findings = sorted(result.findings, key=lambda finding: finding.rule == "unbounded-server")
    for finding in findings:
        autofix = finding.autofix
        if autofix is None or autofix.summary in fixes.skipped:
            continue
        if unsafe or autofix.safe:
            return finding
    return None


def _edits_of(autofix: Autofix, project: Project, data: bytes) -> dict[Path, bytes]:
    settings = project.places.project_settings
    text = Source.decode(settings, data).text
    edits = {settings: encode(autofix.edit(text))}
    if autofix.renames:
        old_name, new_name = autofix.renames
        edits.update(renamed_references(project, old_name, new_name))
    return edits


def _require_sound(finding: Finding, before: Result, after: Result) -> None:
    assert finding.autofix
    renames = finding.autofix.renames
    starts_a_server = not renames and bool(_started(after) - _started(before))
    rules_after: Counter[str] = Counter()
    for later in after.findings:
        came_with_server = later.autofix or later.rule in _RULES_OF_A_NEW_SERVER
        if not (starts_a_server and came_with_server):
            rules_after[later.rule] += 1
    caused = rules_after - Counter(earlier.rule for earlier in before.findings)
    if caused:
        raise _UnsoundFixError(f"it would cause {listing(caused)}")
    if _times_found(finding, after) >= _times_found(finding, before):
        raise _UnsoundFixError("it would not end the finding")
    if renames:
        old_name, new_name = renames
        reason = why_not_rename(before.prediction, after.prediction, old_name, new_name)
        if reason:
            raise _UnsoundFixError(reason)


def _started(result: Result) -> set[str]:
    return {server.name for server in result.prediction.setup.active}


def _times_found(wanted: Finding, result: Result) -> int:
    findings = [(finding.message, finding.server) for finding in result.findings]
    return findings.count((wanted.message, wanted.server))


def _require_outlasts_profile(project: Project, autofix: Autofix, old: bytes, new: bytes) -> None:
    """`use --off` has to leave the user's own settings with this fix, and no other change."""
    switch = active_switch(project)
    if switch is None:
        return
    refusal = _UnsoundFixError("a profile is active; run `mcpbudget use --off` first")
    path = project.places.project_settings
    own_before = own_settings(path, Snapshot(old, switch))
    own_after = own_settings(path, Snapshot(new, switch))
    if autofix.renames or own_after.conflicts != own_before.conflicts:
        raise refusal
    if not own_before.data or not own_after.data:
        raise refusal
    wanted = autofix.edit(Source.decode(path, own_before.data).text)
    left = Source.decode(path, own_after.data).text
    if parse_text(wanted).root.value != parse_text(left).root.value:
        raise refusal
