"""`use`: applies a profile in one of two ways, and ends whatever was applied in the other."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.git import NoAnswerError, is_tracked
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.jobs.current import named_profile, own_data, switched_project
from mcpbudget.jobs.launching import plan_run
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.probing import Probe
from mcpbudget.jobs.profile_checks import check_plan
from mcpbudget.jobs.remembering import (
    Remembered,
    folders_with_choice,
    forget,
    remember,
    remembered_choice,
)
from mcpbudget.jobs.switching import Change, Consent, Switcher, objections
from mcpbudget.profiles.load import Profile
from mcpbudget.project import Project
from mcpbudget.rules.finding import Finding, Result

Via = Literal["settings", "launch"]


@dataclass(frozen=True, kw_only=True)
class UseOutcome:
    """What `use` did, would do, or refused to do."""

    profile: str | None  # None for --off
    via: Via | None  # for --off, how the profile had been applied
    before: Prediction
    after: Prediction
    is_needed: bool
    folder: Path  # where the profile holds
    result: Result | None = None
    objections: tuple[Finding, ...] = ()
    change: Change | None = None  # of a settings file
    dropped_choice: bool = False
    is_tracked: bool = False  # git tracks the settings file that was changed
    parent_project: Path | None = None  # set if the settings file is a new one in its subfolder


@dataclass(frozen=True, kw_only=True)
class Chooser:
    project: Project
    limits: Limits
    probe: Probe
    consent: Consent | None = None
    force: bool = False
    dry_run: bool = False

    def via_settings(self, profile: Profile) -> UseOutcome:
        project = self.project
        name = profile.name
        project.require_writable_settings(f"add --via launch, or use `mcpbudget run {name}` here")
        chosen_before = _chosen_prediction(project)
        change = self._switch(project, profile)
        outcome = UseOutcome(
            profile=name,
            via="settings",
            before=chosen_before or change.before,
            after=change.after,
            is_needed=change.is_needed,
            folder=project.folder,
            result=change.result,
            objections=change.objections,
            change=change,
        )
        if change.objections:
            return outcome
        if change.is_needed:
            outcome = replace(
                outcome,
                is_tracked=_has_tracked_settings(project),
                parent_project=_parent_project(project, change),
            )
        return self._without_choices(outcome)

    def via_launch(self, profile: Profile) -> UseOutcome:
        project = self.project
        switched = switched_project(project)
        unswitched = project
        if switched:
            unswitched = project.with_edits({switched.places.project_settings: own_data(switched)})
        before = _chosen_prediction(project) or project.predict()
        before.setup.require_trust()
        plan = plan_run(unswitched, profile, self.probe)
        result = check_plan(unswitched, plan, self.limits)
        choice = Remembered(profile=profile.name, folder=project.root, is_forced=self.force)
        outcome = UseOutcome(
            profile=profile.name,
            via="launch",
            before=before,
            after=plan.prediction,
            is_needed=switched is not None or _readable_choice(project) != choice,
            folder=project.root,
            result=result,
            objections=objections(plan, result, force=self.force),
        )
        if outcome.objections or not outcome.is_needed:
            return outcome
        if not self.dry_run:
            remember(project, choice)
        if switched:
            return replace(outcome, change=self._switch(switched, None))
        return outcome

    def off(self) -> UseOutcome:
        project = self.project
        now = project.predict()
        outcome = UseOutcome(
            profile=None,
            via=None,
            before=_chosen_prediction(project) or now,
            after=now,
            is_needed=False,
            folder=project.folder,
        )
        # This comes first, so that settings which cannot be given back do not keep the choice.
        outcome = self._without_choices(outcome)
        switched = switched_project(project) or project
        if _has_writable_settings(switched):
            change = self._switch(switched, None)
            if change.is_needed:
                outcome = replace(outcome, via="settings", is_needed=True, change=change)
            if switched is project:
                outcome = replace(outcome, after=change.after)
        return outcome

    def _switch(self, project: Project, profile: Profile | None) -> Change:
        switcher = Switcher(project, profile, self.limits, self.force, self.consent)
        return switcher.run(self.probe, dry_run=self.dry_run)

    def _without_choices(self, outcome: UseOutcome) -> UseOutcome:
        """Drops the choices of outer folders too, since the next one would take over."""
        folders = folders_with_choice(self.project)
        if not folders:
            return outcome
        if not self.dry_run:
            forget(self.project, folders)
        return replace(outcome, via=outcome.via or "launch", is_needed=True, dropped_choice=True)


def _readable_choice(project: Project) -> Remembered | None:
    """A damaged choice must not stand in the way of the next one."""
    with suppress(UserError):
        return remembered_choice(project)
    return None


def _chosen_prediction(project: Project) -> Prediction | None:
    choice = _readable_choice(project)
    if choice:
        with suppress(UserError):
            return plan_run(project, named_profile(project, choice.profile)).prediction
    return None


def _has_writable_settings(project: Project) -> bool:
    try:
        project.require_writable_settings(instead="")
    except Refusal:
        return False
    return True


def _has_tracked_settings(project: Project) -> bool:
    with suppress(NoAnswerError):
        return is_tracked(project.places.project_settings, project.env)
    return False


def _parent_project(project: Project, change: Change) -> Path | None:
    if change.old.data is None and project.root != project.folder:
        return project.root
    return None
