"""`edit`: adds tools to a TOML profile and drops them, and applies it again if it is active."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.folders import PROFILES_FOLDER
from mcpbudget.core.source import Source, whole_file
from mcpbudget.core.storage import config_folder, write_atomically, write_new
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.jobs.choosing import Chooser, UseOutcome, Via
from mcpbudget.jobs.current import (
    active_switch,
    named_profile,
    own_data,
    own_setup,
    switched_project,
)
from mcpbudget.jobs.drafting import Suggestion, path_to_save
from mcpbudget.jobs.launching import plan_run
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.probing import Probe
from mcpbudget.jobs.profile_checks import check_plan
from mcpbudget.jobs.remembering import remembered_choice
from mcpbudget.jobs.write_gate import require_writable_profile
from mcpbudget.profiles.changes import Changes, TableEditor, ToolId, kept_tools
from mcpbudget.profiles.load import Profile, check_name, parse_toml_profile, profile_paths
from mcpbudget.profiles.plan import Plan, plan_switch
from mcpbudget.profiles.rewrite import with_table
from mcpbudget.profiles.write import personal_servers, render_profile
from mcpbudget.project import Project
from mcpbudget.rules.finding import Result
from mcpbudget.rules.wording import Wording


@dataclass(frozen=True, kw_only=True)
class Opened:
    """A profile as an edit finds it."""

    profile: Profile
    base: Prediction  # without any profile
    data: bytes  # what is edited
    on_disk: bytes | None  # differs from `data` for a new profile, and for a draft
    is_global: bool  # it is among the user's profiles, for every project
    may_write: bool = False  # the path has been checked already


@dataclass(frozen=True, kw_only=True)
class Edited:
    before: Profile
    after: Profile
    added: list[ToolId]
    dropped: list[ToolId]
    is_new: bool
    is_written: bool
    result: Result


@dataclass(frozen=True, kw_only=True)
class Active:
    """The active profile, which is the edited one or extends it."""

    profile: Profile
    via: Via
    project: Project  # where it is applied


def open_profile(project: Project, name: str, probe: Probe | None, *, may_create: bool) -> Opened:
    check_name(name)
    folders = project.config.profile_folders
    path = profile_paths(project.files, folders).get(name)
    if path is None and may_create:
        data = render_profile({"version": 1}, {}).encode()
        return _opened(project, folders[0] / f"{name}.toml", data, None, probe, is_global=False)
    path = path or named_profile(project, name).path
    if path.suffix != ".toml":
        message = f"{name} is a JSON profile, which defines servers and cannot be edited here"
        fix = "change it in a text editor, or give another name to make a TOML profile"
        raise UserError(message, fix, whole_file(path))
    on_disk = project.files.read(path)
    is_global = path.parent == config_folder(project.env) / PROFILES_FOLDER
    return _opened(project, path, on_disk or b"", on_disk, probe, is_global=is_global)


def open_draft(project: Project, suggestion: Suggestion, *, force: bool) -> Opened:
    path = path_to_save(project, suggestion, force=force)
    on_disk = project.files.read(path)
    data = suggestion.toml.encode()
    return _opened(project, path, data, on_disk, None, is_global=suggestion.is_global)


def require_writable(project: Project, opened: Opened) -> None:
    if not opened.is_global and not opened.may_write:
        require_writable_profile(project, opened.profile.path)


def is_hidden(project: Project, opened: Opened) -> bool:
    """Whether the project has a profile of the same name as this one of the user's."""
    folders = project.config.profile_folders
    path = opened.profile.path
    return opened.is_global and profile_paths(project.files, folders).get(path.stem, path) != path


def save(project: Project, opened: Opened, changes: Changes, limits: Limits) -> Edited:
    """Writes only a profile that is no further from being applicable than it was."""
    data, profile = _rewritten(project, opened, changes)
    plan = _plan(project, profile)
    _require_no_new_mismatch(_plan(project, opened.profile), plan)
    is_written = data != opened.on_disk
    if is_written:
        require_writable(project, opened)
        _write(profile.path, opened.on_disk, data)
    old_tools = dict.fromkeys(kept_tools(opened.profile, opened.base))
    new_tools = dict.fromkeys(kept_tools(profile, opened.base))
    return Edited(
        before=opened.profile,
        after=profile,
        added=[tool for tool in new_tools if tool not in old_tools],
        dropped=[tool for tool in old_tools if tool not in new_tools],
        is_new=opened.on_disk is None,
        is_written=is_written,
        result=check_plan(project, plan, limits),
    )


def active_with(project: Project, path: Path) -> Active | None:
    """The active profile, if the file is part of it."""
    # `check` and `status` report a choice, a record or a profile that cannot be read.
    with suppress(UserError):
        active = _active(project)
        if active is None:
            return None
        paths = [parent.source.path for parent in active.profile.parents]
        if path in (active.profile.path, *paths):
            return active
    return None


def apply_again(active: Active, limits: Limits, probe: Probe) -> UseOutcome | None:
    """A profile that is applied at each launch is read afresh then, and needs nothing."""
    if active.via == "launch":
        return None
    return Chooser(project=active.project, limits=limits, probe=probe).via_settings(active.profile)


def _active(project: Project) -> Active | None:
    if project.places.isolated:
        return None  # a switch has to see every layer
    choice = remembered_choice(project)
    if choice:
        return Active(profile=named_profile(project, choice.profile), via="launch", project=project)
    switched = switched_project(project) or project
    switch = active_switch(switched)
    if switch is None:
        return None
    return Active(profile=named_profile(switched, switch.profile), via="settings", project=switched)


def _opened(
    project: Project,
    path: Path,
    data: bytes,
    on_disk: bytes | None,
    probe: Probe | None,
    *,
    is_global: bool,
) -> Opened:
    profile = _parse(project, path, data)
    setup = own_setup(project)
    if probe:
        probe(project, setup, setup.active)
    base = project.predict(setup)
    return Opened(profile=profile, base=base, data=data, on_disk=on_disk, is_global=is_global)


def _parse(project: Project, path: Path, data: bytes) -> Profile:
    source = Source.decode(path, data)
    return parse_toml_profile(project.files, project.config.profile_folders, source)


def _rewritten(project: Project, opened: Opened, changes: Changes) -> tuple[bytes, Profile]:
    old = opened.profile
    source = old.file.source
    text = source.text
    tables = dict(old.servers)
    personal = personal_servers(opened.base)
    fix = "use a text editor, or lay the file out as `mcpbudget suggest` does"
    failure = Refusal("this edit cannot be made in the profile's layout", fix, whole_file(old.path))
    for server in changes.servers:
        is_optional = opened.is_global or server in personal
        editor = TableEditor(profile=old, base=opened.base, server=server, is_optional=is_optional)
        table = editor.changed(changes)
        if table == old.servers.get(server):
            continue
        if table is None:
            del tables[server]
        else:
            tables[server] = table
        try:
            text = with_table(text, server, table)
        except (TOMLKitError, ValueError) as error:
            raise failure from error
    if text == source.text and tables == old.servers:
        return opened.data, old
    data = text.encode(source.encoding, "surrogateescape")
    try:
        new = _parse(project, old.path, data)
    except UserError as error:
        raise failure from error
    if new != replace(old, file=new.file, parents=new.parents, servers=tables):
        raise failure
    return data, new


def _plan(project: Project, profile: Profile) -> Plan:
    """A profile that is applied at each launch can only narrow, so it is judged as that."""
    active = active_with(project, profile.path)
    if active and active.via == "launch":
        return plan_run(project, profile)
    return plan_switch(project, profile, own_data(project))


def _require_no_new_mismatch(old: Plan, new: Plan) -> None:
    faulty_servers = {finding.server for finding in old.choice.mismatches}
    for mismatch in new.choice.mismatches:
        if mismatch.server and mismatch.server not in faulty_servers:
            finding = Wording(new.prediction).without_secrets(mismatch)
            place = finding.location
            if place and place.path == new.profile.path:
                place = None  # it is in a text that is not written
            raise Refusal(f"nothing was written, since {finding.message}", finding.fix, place)


def _write(path: Path, old: bytes | None, new: bytes) -> None:
    if old is None and write_new(path, new):
        return
    if old is not None and Files().read(path) == old:
        write_atomically(path, new)
        return
    message = "nothing was written, since the profile was changed by something else meanwhile"
    raise Refusal(message, "run the command again", whole_file(path))
