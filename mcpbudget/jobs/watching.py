"""`watch`: waits until a file that a check read, or looked for, is different."""

import os
from pathlib import Path

from mcpbudget.core.files import Record

_QUIET_MS = 60  # an editor's save is several events
_LONGEST_BURST_MS = 300
_FIRST_LOOK_MS = 100


def wait_for_change(record: Record) -> None:
    from watchfiles import watch

    while True:
        paths = {it for path in record.paths for it in (path, Path(os.path.realpath(path)))}
        listed = {it for path in record.listings for it in (path, Path(os.path.realpath(path)))}
        related = {str(it) for path in paths for it in (path, *path.parents)}
        folders = _folders(paths | {folder / "*" for folder in listed})
        # Folders, since a watch on a file is lost when an editor replaces the file.
        batches = watch(
            *folders,
            watch_filter=lambda _, path, related=related, listed=listed: (  # type: ignore[misc]
                path in related or Path(path).parent in listed
            ),
            recursive=False,
            step=_QUIET_MS,
            debounce=_LONGEST_BURST_MS,
            rust_timeout=_FIRST_LOOK_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            for number, events in enumerate(batches):
                # The first look covers the moment before the watch began.
                if (events or number == 0) and record.is_outdated():
                    return
                if events:
                    break  # a folder may have come or gone
        except FileNotFoundError:
            continue


def _folders(paths: set[Path]) -> set[Path]:
    """The nearest folder that exists above each path."""
    nearest = (next(filter(os.path.isdir, path.parents), None) for path in paths)
    return {folder for folder in nearest if folder}
