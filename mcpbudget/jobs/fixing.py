"""`check --fix`: tries each fix in memory, and keeps those that do only what they say."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Source, encode
from mcpbudget.core.storage import write_atomically
from mcpbudget.core.words import listing
from mcpbudget.jobs.checking import Limits, active_switch
from mcpbudget.jobs.renaming import renamed_references, why_not_rename
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot, Store
from mcpbudget.project import Project
from mcpbudget.rules import judge
from mcpbudget.rules.finding import Autofix, Context, Finding, Result

# A server that starts at last brings these along; the fix does not cause them.
_REVEALED = ("unknown-tool-count", "unbounded-server", "untrusted-folder")


@dataclass
class Fixes:
    old: dict[Path, bytes] = field(default_factory=dict)
    new: dict[Path, bytes] = field(default_factory=dict)
    applied: list[Autofix] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each summary, with why

    def write(self, settings: Path) -> None:
        store = Store(settings)
        with store.locked():
            for path, data in self.old.items():
                if Files().read(path) != data:
                    raise ChangedMeanwhileError(path)
            switch = store.read().switch
            store.commit(Snapshot(self.old[settings], switch), Snapshot(self.new[settings], switch))
        for path in self.new.keys() - {settings}:
            write_atomically(path, self.new[path])


def find_fixes(project: Project, limits: Limits, *, unsafe: bool) -> Fixes:
    settings, fixes = project.places.project_settings, Fixes()
    try:
        data = project.files.read(settings)
    except UserError:
        data = None  # the check reports it
    if data is None:
        return fixes
    fixes.old[settings] = fixes.new[settings] = data
    result = _judged(project, limits, data)
    while finding := _next(result, fixes, unsafe=unsafe):
        assert finding.autofix
        autofix, lock = finding.autofix, project.lock
        edits = {settings: encode(autofix.edit(Source.decode(settings, fixes.new[settings]).text))}
        try:
            if autofix.renames:
                edits |= renamed_references(project, fixes.new, *autofix.renames)
            after = _judged(project, limits, edits[settings])
            why = None if autofix.safe else _why_not(project, finding, result, after)
        except UserError as error:
            why = error.message
        if why:
            fixes.skipped[autofix.summary], project.lock = why, lock
            continue
        for path, edited in edits.items():
            fixes.old.setdefault(path, project.files.read(path) or b"")
            fixes.new[path] = edited
        fixes.applied.append(autofix)
        fixes.skipped.clear()  # this fix may have cleared the way
        result = after
    return fixes


def _judged(project: Project, limits: Limits, data: bytes) -> Result:
    prediction = project.predict(project.load({project.places.project_settings: data}))
    return judge(Context(prediction, limits.over(project)), project.config.severities)


def _next(result: Result, fixes: Fixes, *, unsafe: bool) -> Finding | None:
    # Pinning comes last, so that it lists what the other fixes leave.
    for finding in sorted(result.findings, key=lambda it: it.rule == "unbounded-server"):
        autofix = finding.autofix
        if autofix and (unsafe or autofix.safe) and autofix.summary not in fixes.skipped:
            return finding
    return None


def _why_not(project: Project, finding: Finding, before: Result, after: Result) -> str | None:
    old, new = (Counter(it.rule for it in side.findings) for side in (before, after))
    starts_more = any(
        it.status != "off" and (it.name not in known or known[it.name].status == "off")
        for known in [before.prediction.by_name]
        for it in after.prediction.servers
    )
    renames = finding.autofix and finding.autofix.renames
    tolerated = _REVEALED if starts_more and not renames else ()
    if caused := [rule for rule in new - old if rule not in tolerated]:
        return f"it would cause {listing(caused)}"
    if new[finding.rule] >= old[finding.rule]:
        return "it would not end the finding"
    if renames and active_switch(project):
        return "a profile is active; run `mcpbudget use --off` first"
    return why_not_rename(before.prediction, after.prediction, *renames) if renames else None
