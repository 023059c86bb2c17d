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
from mcpbudget.jsonc import parse_text
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot, Store
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Project
from mcpbudget.rules import judge
from mcpbudget.rules.finding import Autofix, Context, Finding, Result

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
            why = None if autofix.safe else _why_not(finding, result, after)
            versions = fixes.new[settings], edits[settings]
            if not autofix.safe and not _outlasts_profile(project, autofix, *versions):
                why = "a profile is active; run `mcpbudget use --off` first"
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


def _why_not(finding: Finding, before: Result, after: Result) -> str | None:
    renames = finding.autofix and finding.autofix.renames
    started, starting = (
        {it.name for it in side.prediction.setup.active} for side in (before, after)
    )
    revealed = set() if renames else starting - started
    # What a server brings along when it starts at last is not the fix's doing.
    counted = (
        it for it in after.findings if not (revealed and (it.autofix or it.rule in _REVEALED))
    )
    if caused := Counter(it.rule for it in counted) - Counter(it.rule for it in before.findings):
        return f"it would cause {listing(caused)}"
    old, new = (
        Counter((it.message, it.server) for it in side.findings) for side in (before, after)
    )
    if (finding.message, finding.server) not in old - new:
        return "it would not end the finding"
    return why_not_rename(before.prediction, after.prediction, *renames) if renames else None


def _outlasts_profile(project: Project, autofix: Autofix, old: bytes, new: bytes) -> bool:
    """Whether `use --off` would leave the user's own settings with just this fix."""
    if not (switch := active_switch(project)):
        return True
    path = project.places.project_settings
    own, left = (own_settings(path, Snapshot(data, switch)) for data in (old, new))
    if autofix.renames or left.conflicts != own.conflicts or not (own.data and left.data):
        return False
    wanted = autofix.edit(Source.decode(path, own.data).text)
    return bool(
        parse_text(wanted).root.value == parse_text(Source.decode(path, left.data).text).root.value
    )
