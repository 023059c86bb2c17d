"""`status`: which profile applies in a folder, how, and what it carries."""

from dataclasses import dataclass
from pathlib import Path

from mcpbudget.jobs.checking import check_as
from mcpbudget.profiles.active import Active
from mcpbudget.profiles.current import active, profile_names, switched_project
from mcpbudget.project import Limits, Project
from mcpbudget.rules.finding import Result


@dataclass(frozen=True, kw_only=True)
class ProfileStatus:
    result: Result
    active: Active | None
    profiles: list[str]
    other_switch: Path | None  # switched settings that do not decide the profile here


def find_status(project: Project, limits: Limits) -> ProfileStatus:
    found = active(project)
    switched = switched_project(project) if found and found.via == "launch" else None
    return ProfileStatus(
        result=check_as(project, None, limits),
        active=found,
        profiles=profile_names(project),
        other_switch=switched.places.project_settings if switched else None,
    )
