"""`watch`: checks again whenever a file that a check read, or looked for, is different."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from mcpbudget.checks.project import check_as
from mcpbudget.core.errors import NoConsentError, UserError
from mcpbudget.core.files import DiskRecord
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Result

_QUIET_MS = 60  # an editor's save is several events
_LONGEST_BURST_MS = 300
_FIRST_LOOK_MS = 100


def checks(
    project: Project, profile: str | None, limits: Limits, probe: Probe | None
) -> Iterator[Result | UserError]:
    """A check now, and one after every change, without end."""
    asked: set[Path] = set()
    is_first = True
    while True:
        try:
            if probe:
                project = _with_new_servers_probed(project, probe, asked)
            yield check_as(project, profile, limits)
        except UserError as error:
            if is_first and isinstance(error, NoConsentError):
                raise
            yield error
        while not _is_outdated_after_an_event(project.files.record):
            pass  # a folder may have come or gone, so the watch is set up again
        project = project.reopened(keep_answers=False)
        is_first = False


def _with_new_servers_probed(project: Project, probe: Probe, asked: set[Path]) -> Project:
    """`asked` holds cache paths, so a server that starts differently counts as new."""
    setup = project.setup
    servers = [
        server
        for server in setup.active
        if not project.knowledge(server).catalog and project.cache.path(server) not in asked
    ]
    if servers:
        asked.update(project.cache.path(server) for server in servers)
        probe(project, setup, servers)
        # Read again, so that the cache we wrote does not wake us.
        return project.reopened(keep_answers=False)
    return project


def _is_outdated_after_an_event(record: DiskRecord) -> bool:
    from watchfiles import Change, watch

    paths = _with_real_paths(record.paths)
    listed_folders = _with_real_paths(record.listings)
    related = paths.union(*(path.parents for path in paths))

    def matters(_: Change, changed: str) -> bool:
        return Path(changed) in related or Path(changed).parent in listed_folders

    # Folders, since a watch on a file is lost when an editor replaces the file.
    parents = {path.parent for path in paths}
    batches = watch(
        *{_nearest_existing(folder) for folder in parents | listed_folders},
        watch_filter=matters,
        recursive=False,
        step=_QUIET_MS,
        debounce=_LONGEST_BURST_MS,
        rust_timeout=_FIRST_LOOK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    try:
        for number, events in enumerate(batches):
            if events:
                return record.is_outdated()
            # The first look covers the moment before the watch began.
            if number == 0 and record.is_outdated():
                return True
    except FileNotFoundError:
        pass
    return False


def _with_real_paths(paths: Collection[Path]) -> set[Path]:
    return {*paths, *(Path(os.path.realpath(path)) for path in paths)}


def _nearest_existing(folder: Path) -> Path:
    return next(filter(os.path.isdir, (folder, *folder.parents)), Path.cwd())
