"""`check --fix`: tries the fixes in memory, and keeps those that do only what they say."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from mcpbudget.checks.renamed_tools import Successors, renames_in_profile, with_renames
from mcpbudget.checks.soundness import UnsoundFixError, autofix_of, renames_in, require_sound
from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files, source_of
from mcpbudget.core.folders import CONFIG_NAME
from mcpbudget.core.source import Source, display_path, encode, spliced
from mcpbudget.core.storage import write_atomically
from mcpbudget.gates import require_writable_profile, require_writable_settings
from mcpbudget.probe.lock import render_lock
from mcpbudget.profiles.current import active_switch, settings_store, unswitched
from mcpbudget.profiles.load import profile_paths
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Limits, Project
from mcpbudget.rules.filters import UNBOUNDED_SERVER
from mcpbudget.rules.finding import Autofix, Finding, Result
from mcpbudget.rules.renaming import rename_in_settings
from mcpbudget.syntax import jsonc
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.jsonc import parse_text
from mcpbudget.syntax.toml import TomlFile

_LARGEST_BATCH = 1_000_000


@dataclass
class Fixes:
    """The files before and after, and what was done to them."""

    old: dict[Path, bytes] = field(default_factory=dict)
    new: dict[Path, bytes] = field(default_factory=dict)
    applied: list[Autofix] = field(default_factory=list)
    in_profiles: list[str] = field(default_factory=list)  # the summaries of renamed tools
    skipped: dict[str, str] = field(default_factory=dict)  # each summary, with the reason


def fix(project: Project, limits: Limits, *, unsafe: bool, is_named: bool) -> Fixes:
    """Finds the fixes and writes them. The user's own file is fixed only if `is_named`."""
    if not is_named:
        project.require_writable_settings("to fix that file, name it as PATH")
    fixes = find_fixes(project, limits, unsafe=unsafe)
    if fixes.applied:
        require_writable_settings(project)
    for path in fixes.new.keys() - {project.places.project_settings}:
        if path.parent != project.personal_profiles:
            require_writable_profile(project, path)
    if fixes.applied or fixes.in_profiles:
        _write(fixes, project)
    return fixes


def find_fixes(project: Project, limits: Limits, *, unsafe: bool) -> Fixes:
    settings = project.places.project_settings
    try:
        data = project.files.read(settings)
    except UserError:
        return Fixes()  # the check reports it
    fixes = Fixes()
    if data is not None:
        search = _Search(project, limits, data, unsafe=unsafe)
        search.run()
        fixes = search.fixes
    if unsafe and project.has_own_settings:
        _rename_tools(project.changed(fixes.new), fixes)
    return fixes


def _rename_tools(project: Project, fixes: Fixes) -> None:
    """A profile that other folders use too follows only the servers that they have too."""
    servers = {
        server.name: Successors(server)
        for server in unswitched(project).predict().having("loaded")
        if server.has_whole_catalog
    }
    servers |= {name: servers[own] for name, own in project.server_names.items() if own in servers}
    personal = {name: server for name, server in servers.items() if server.is_personal}
    own_folders = _own_profile_folders(project)
    folders = project.config.profile_folders
    for folder in folders:
        if folder not in (folders[0], project.personal_profiles):
            continue
        for path in profile_paths(project.files, [folder]).values():
            source = project.files.source(path) if path.suffix == ".toml" else None
            if source:
                _rename_in(project, source, servers if folder in own_folders else personal, fixes)


def _rename_in(
    project: Project, source: Source, servers: dict[str, Successors], fixes: Fixes
) -> None:
    renames = list(renames_in_profile(source, servers))
    if not renames:
        return
    summaries = [rename.summary(source.path) for rename in renames]
    try:
        new = with_renames(source, renames)
    except UserError as error:
        fixes.skipped.update(dict.fromkeys(summaries, error.message))
        return
    fixes.old.setdefault(source.path, project.files.read(source.path) or b"")
    fixes.new[source.path] = new
    fixes.in_profiles += summaries


class _Search:
    """Tries many fixes at once, since each try judges the whole project.

    A batch that is in doubt is halved, so a fix is refused only when it has been tried alone.
    """

    def __init__(self, project: Project, limits: Limits, data: bytes, *, unsafe: bool) -> None:
        self.project = project
        self.limits = limits
        self.unsafe = unsafe
        self.settings = project.places.project_settings
        self.fixes = Fixes(old={self.settings: data}, new={self.settings: data})
        self.edited = project.changed(self.fixes.new)
        self.result = _judged(self.edited, limits)
        self.refused: set[str] = set()  # the summaries of the fixes that have ever been skipped

    def run(self) -> None:
        most = _LARGEST_BATCH
        while True:
            batch = self._next_batch(most)
            if not batch:
                return
            summary = autofix_of(batch[0]).summary
            try:
                self._apply(batch)
            except (UserError, UnsoundFixError) as error:
                if len(batch) > 1:
                    most = len(batch) // 2
                    continue
                self.fixes.skipped[summary] = str(error)
                self.refused.add(summary)
            else:
                most = min(most * 2, _LARGEST_BATCH)

    def _next_batch(self, most: int) -> list[Finding]:
        """The next findings to fix, for as long as they are of one rule and can go together."""
        batch: list[Finding] = []
        names: set[str] = set()  # of the servers that the batch renames, old and new
        for finding in self._fixable():
            autofix = autofix_of(finding)
            goes_alone = autofix.safe or autofix.summary in self.refused
            if goes_alone:
                return batch or [finding]
            if len(batch) == most or (batch and finding.rule != batch[0].rule):
                break
            renamed = {name.lower() for name in autofix.renames or ()}
            if not renamed.isdisjoint(names):
                break
            names.update(renamed)
            batch.append(finding)
        return batch

    def _fixable(self) -> Iterator[Finding]:
        # Pinning comes last, so that it lists what the other fixes leave.
        findings = sorted(
            self.result.findings, key=lambda finding: finding.rule == UNBOUNDED_SERVER.id
        )
        for finding in findings:
            autofix = finding.autofix
            if autofix is None or autofix.summary in self.fixes.skipped:
                continue
            if self.unsafe or autofix.safe:
                yield finding

    def _apply(self, batch: list[Finding]) -> None:
        fixes = self.fixes
        old = fixes.new[self.settings]
        editor = Editor(source_of(self.settings, old).text)
        batch = _edit(editor, batch)
        new = encode(editor.text)
        edits = {self.settings: new}
        new_names = renames_in(batch)
        if new_names:
            edits.update(_renamed_references(self.edited, new_names))
        candidate = self.edited.changed(edits)
        after = _judged(candidate, self.limits)
        if not autofix_of(batch[0]).safe:
            _require_outlasts_profile(self.project, batch, old, new)
            require_sound(batch, self.result, after)
        for path in edits.keys() - fixes.old.keys():
            fixes.old[path] = self.project.files.read(path) or b""
        fixes.new.update(edits)
        fixes.applied += [autofix_of(finding) for finding in batch]
        fixes.skipped.clear()  # these fixes may have cleared the way
        self.edited = candidate
        self.result = after


def _edit(editor: Editor, batch: list[Finding]) -> list[Finding]:
    """Makes the edits, and leaves out each finding whose edit an earlier one has forestalled."""
    new_names = renames_in(batch)
    if new_names:
        rename_in_settings(editor, new_names)
        return batch
    edited = []
    for finding in batch:
        earlier_count = editor.edit_count
        autofix_of(finding).edit(editor)
        if editor.edit_count > earlier_count or finding is batch[0]:
            edited.append(finding)
    return edited


def _write(fixes: Fixes, project: Project) -> None:
    store = settings_store(project)
    settings = store.settings
    with store.locked() if fixes.applied else nullcontext():
        for path, data in fixes.old.items():
            if Files().read(path) != data:
                raise ChangedMeanwhileError(path)
        if fixes.applied:
            store.edit(Snapshot(fixes.old[settings], active_switch(project)), fixes.new[settings])
    for path, data in fixes.new.items():
        if path != settings:
            write_atomically(path, data)


def _judged(project: Project, limits: Limits) -> Result:
    return project.judge(project.context(project.predict(), limits), limits)


def _require_outlasts_profile(
    project: Project, batch: list[Finding], old: bytes, new: bytes
) -> None:
    """`use --off` has to leave the user's own settings with these fixes, and no other change."""
    switch = active_switch(project)
    if switch is None:
        return
    refusal = UnsoundFixError("a profile is active; run `mcpbudget use --off` first")
    path = project.places.project_settings
    own_before = own_settings(path, Snapshot(old, switch))
    own_after = own_settings(path, Snapshot(new, switch))
    has_new_conflicts = own_after.conflicts != own_before.conflicts
    if renames_in(batch) or has_new_conflicts or not own_before.data or not own_after.data:
        raise refusal
    wanted = Editor(source_of(path, own_before.data).text)
    _edit(wanted, batch)
    left = source_of(path, own_after.data).text
    if wanted.value(()) != parse_text(left).root.value:
        raise refusal


def _renamed_references(project: Project, new_names: Mapping[str, str]) -> dict[Path, bytes]:
    """The new contents of each file that names one of the servers."""
    edits = {}
    paths = profile_paths(project.files, _own_profile_folders(project)).values()
    for source in filter(None, map(project.files.source, paths)):
        rename = _in_json_profile if source.path.suffix == ".json" else _in_toml_profile
        text = rename(source, new_names)
        if text != source.text:
            edits[source.path] = text.encode(source.encoding, "surrogateescape")
    if new_names.keys() & project.lock.keys():
        renamed = {new_names[old]: project.lock[old] for old in new_names if old in project.lock}
        others = {name: entry for name, entry in project.lock.items() if name not in new_names}
        edits[project.lock_path] = render_lock(others | renamed)
    return edits


def _in_json_profile(source: Source, new_names: Mapping[str, str]) -> str:
    editor = Editor(source.text)
    if isinstance(jsonc.parse(source, any_encoding=True).root.value, dict):
        rename_in_settings(editor, new_names)
    return editor.text


def _own_profile_folders(project: Project) -> list[Path]:
    """The profiles of a folder above go with that folder's settings, which keep the old name."""
    folder = project.config.profile_folders[0]
    config_path = project.config.path or project.root / CONFIG_NAME
    if folder.is_relative_to(project.folder) or config_path.parent == project.folder:
        return [folder]
    return []


def _in_toml_profile(source: Source, new_names: Mapping[str, str]) -> str:
    file = TomlFile(source)
    # Dotted keys can name the server on several lines, and only the first has a known place.
    while any(("servers", old) in file.places for old in new_names):
        places = [(file.places.get(("servers", old)), new) for old, new in new_names.items()]
        edits = [(place.start, place.end, new) for place, new in places if place]
        file = TomlFile(Source(source.path, spliced(file.source.text, edits)))
    servers = file.values.get("servers")
    if isinstance(servers, dict) and not servers.keys().isdisjoint(new_names):
        message = f"{display_path(source.path)} names it in an inline table"
        raise UserError(message, "rename it by hand")
    return file.source.text
