"""`edit`: adds tools to a TOML profile and drops them, and applies it again if it is active."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files, source_of
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import write_atomically, write_new
from mcpbudget.gates import require_writable_profile
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.choice import keep_choice_current
from mcpbudget.profiles.current import (
    active,
    default_via,
    named_profile,
    one_at_a_time,
    own_prediction,
    profiles_of,
    project_at,
)
from mcpbudget.profiles.judging import check_plan
from mcpbudget.profiles.launch import plan_active
from mcpbudget.profiles.load import Profile, check_name
from mcpbudget.profiles.plan import Plan, plan
from mcpbudget.profiles.selector import Changes, ToolId, changed_tables, kept_tools
from mcpbudget.profiles.use import Chooser, UseOutcome
from mcpbudget.profiles.write import personal_servers, render_profile, with_table
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Result
from mcpbudget.rules.profiles import PROFILE_MISMATCH
from mcpbudget.rules.secrets import Unexpander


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


def open_profile(
    project: Project, name: str, probe: Probe | None, *, may_create: bool, is_global: bool = False
) -> Opened:
    check_name(name)
    profiles = profiles_of(project, is_global=is_global)
    path = profiles.paths.get(name)
    if path is None and may_create:
        data = render_profile({"version": 1}, {}).encode()
        path = profiles.folders[0] / f"{name}.toml"
        return open_text(project, path, data, None, probe, is_global=is_global)
    path = path or profiles.load(name).path
    if path.suffix != ".toml":
        message = f"{name} is a JSON profile, which defines servers and cannot be edited here"
        fix = "change it in a text editor, or give another name to make a TOML profile"
        raise UserError(message, fix, whole_file(path))
    on_disk = project.files.read(path)
    is_global = path.parent == project.personal_profiles
    return open_text(project, path, on_disk or b"", on_disk, probe, is_global=is_global)


def require_writable(project: Project, opened: Opened) -> None:
    if not opened.is_global and not opened.may_write:
        require_writable_profile(project, opened.profile.path)


def save(
    project: Project,
    opened: Opened,
    changes: Changes,
    limits: Limits,
    admit: Callable[[Prediction], None] | None = None,
) -> Edited:
    """Refuses an edit that adds a new problem."""
    data, profile = _rewritten(project, opened, changes)
    planned = _plan(project, profile)
    _require_no_new_mismatch(_plan(project, opened.profile), planned)
    if admit:
        admit(planned.prediction)
    is_written = data != opened.on_disk
    if is_written:
        require_writable(project, opened)
        with one_at_a_time(project, profile.path):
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
        result=check_plan(project, planned, limits),
    )


def active_with(project: Project, path: Path) -> Active | None:
    """The active profile, if the file is part of it."""
    # `check` and `status` report a choice, a record or a profile that cannot be read.
    with suppress(UserError):
        found = None if project.places.isolated else active(project)
        if found:
            holder = project_at(project, Path(found.folder))
            profile = named_profile(holder, found.name, is_global=found.source == "user")
            if path in (profile.path, *(parent.source.path for parent in profile.parents)):
                return found
    return None


def apply_again(project: Project, found: Active, limits: Limits, probe: Probe) -> UseOutcome | None:
    """A profile that is applied at each launch is read afresh then."""
    project = project_at(project.reopened(), Path(found.folder))
    if found.via == "launch":
        keep_choice_current(project, found, plan_active(project, found))
        return None
    return Chooser(project=project, limits=limits, probe=probe).use(found.name)


def open_text(
    project: Project,
    path: Path,
    data: bytes,
    on_disk: bytes | None,
    probe: Probe | None,
    *,
    is_global: bool,
) -> Opened:
    profile = profiles_of(project).parse(source_of(path, data))
    base = own_prediction(project, probe)
    return Opened(profile=profile, base=base, data=data, on_disk=on_disk, is_global=is_global)


def _rewritten(project: Project, opened: Opened, changes: Changes) -> tuple[bytes, Profile]:
    old = opened.profile
    source = old.file.source
    text = source.text
    optional = changes.servers if opened.is_global else personal_servers(opened.base)
    tables = changed_tables(old, opened.base, changes, optional)
    fix = "use a text editor, or lay the file out as `mcpbudget suggest` does"
    failure = Refusal("this edit cannot be made in the profile's layout", fix, whole_file(old.path))
    for server in changes.servers:
        table = tables.get(server)
        if table == old.servers.get(server):
            continue
        try:
            text = with_table(text, old.written_name(server), table)
        except (TOMLKitError, ValueError) as error:
            raise failure from error
    if text == source.text and tables == old.servers:
        return opened.data, old
    data = text.encode(source.encoding, "surrogateescape")
    try:
        new = profiles_of(project).parse(source_of(old.path, data))
    except UserError as error:
        raise failure from error
    expected = replace(old, file=new.file, parents=new.parents, written_names=new.written_names)
    if new != replace(expected, servers=tables):
        raise failure
    return data, new


def _plan(project: Project, profile: Profile) -> Plan:
    found = active_with(project, profile.path)
    return plan(project, profile, found.via if found else default_via(project))


def _require_no_new_mismatch(old: Plan, new: Plan) -> None:
    faulty_servers = {finding.server for finding in old.match.faults}
    for mismatch in new.match.faults:
        if (
            mismatch.rule == PROFILE_MISMATCH.id
            and mismatch.server
            and mismatch.server not in faulty_servers
        ):
            finding = Unexpander(new.prediction).without_secrets(mismatch)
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


def hidden_by(project: Project, saved: Path) -> Path | None:
    """The project's profile that has the same name as one saved for the user, and wins here."""
    found = profiles_of(project).paths.get(saved.stem)
    return None if found == saved else found
