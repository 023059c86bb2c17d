"""`status`: which profile applies in a folder, how, and what it carries."""

from dataclasses import dataclass
from pathlib import Path

from mcpbudget.jobs.checking import check_as
from mcpbudget.jobs.choosing import Via
from mcpbudget.jobs.current import profile_names, switched_project
from mcpbudget.jobs.launching import written_profile
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.remembering import remembered_choice
from mcpbudget.project import Project
from mcpbudget.rules.finding import Result


@dataclass(frozen=True, kw_only=True)
class ProfileStatus:
    result: Result  # it names the profile
    via: Via | None
    folder: Path | None  # where the profile was applied
    profiles: list[str]
    other_switch: Path | None  # switched settings that do not decide the profile here
    applied_by_run: str | None  # their profile, if a launch from here takes it over


def find_status(project: Project, limits: Limits) -> ProfileStatus:
    result = check_as(project, None, limits)
    choice = remembered_choice(project)
    via: Via | None = None
    folder = None
    if choice:
        via = "launch"
        folder = choice.folder
    elif result.profile:
        via = "settings"
        folder = project.folder
    other_switch = None
    if via != "settings":
        switched = switched_project(project)
        if switched:
            other_switch = switched.places.project_settings
    applied_by_run = None
    if via is None:
        applied_by_run = written_profile(project)
    return ProfileStatus(
        result=result,
        via=via,
        folder=folder,
        profiles=profile_names(project),
        other_switch=other_switch,
        applied_by_run=applied_by_run,
    )
