"""`status --prompt`. Its time is all imports, so it uses only the lightest modules."""

import os
import re
from contextlib import suppress

from mcpbudget.profiles import glance
from mcpbudget.profiles.remembered import NAME_PATTERN


def print_profile_name() -> None:
    # A prompt is no place for an error; `status` reports it.
    with suppress(Exception):
        name = _profile_name()
        if name and re.fullmatch(NAME_PATTERN, name):
            print(name)


def _profile_name() -> str | None:
    try:
        return glance.active_name(os.path.realpath(os.getcwd()), os.environ)
    except glance.UnclearError:
        from mcpbudget.jobs.remembering import active_name
        from mcpbudget.project import Project

        return active_name(Project())
