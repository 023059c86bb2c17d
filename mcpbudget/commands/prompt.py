"""`status --prompt`. Its time is all imports, so it uses only the lightest modules."""

import os
import re
from contextlib import suppress

from mcpbudget.core.folders import folders_upwards, home_path
from mcpbudget.profiles.active import NAME_PATTERN, find_active


def print_profile_name() -> None:
    # A prompt is no place for an error; `status` reports it.
    with suppress(Exception):
        folders = folders_upwards(os.path.realpath(os.getcwd()), home_path(os.environ))
        active = find_active(folders, os.environ)
        if active and re.fullmatch(NAME_PATTERN, active.name):
            print(active.name)
