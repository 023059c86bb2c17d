"""`use`: applies a profile in one of two ways, and ends whatever was applied in the other."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.git import NoAnswerError, is_tracked
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.choice import choices_in, remember
from mcpbudget.profiles.current import (
    Via,
    active,
    default_via,
    named_profile,
    one_at_a_time,
    project_at,
    readable_active,
    switched_project,
)
from mcpbudget.profiles.judging import check_plan, objections
from mcpbudget.profiles.launch import plan_active
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import plan
from mcpbudget.profiles.switch import Change, Consent, Switcher
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Finding, Result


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
    restores: Callable[[Path], bool] | None = None
    force: bool = False
    dry_run: bool = False

    def use(self, name: str | None, via: Via | None = None) -> UseOutcome:
        """No name ends the profile. Without `via`, a written one is replaced where it is."""
        project = self.project
        with nullcontext() if self.dry_run else one_at_a_time(project):
            if name is None:
                return self._off()
            profile = named_profile(project, name)
            found = readable_active(project)
            if via is None and found and found.via == "settings":
                project = project_at(project, Path(found.folder))
            if (via or default_via(self.project)) == "launch":
                return self._via_launch(profile)
            return self.via_settings(project, profile)

    def via_settings(self, project: Project, profile: Profile) -> UseOutcome:
        name = profile.name
        project.require_writable_settings(f"add --via launch, or use `mcpbudget run {name}` here")
        chosen_before = _chosen_prediction(self.project)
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

    def _via_launch(self, profile: Profile) -> UseOutcome:
        project = self.project
        switched = switched_project(project)
        before = _chosen_prediction(project) or project.predict()
        before.setup.require_trust()
        planned = plan(project, profile, "launch", self.probe)
        result = check_plan(project, planned, self.limits)
        found = readable_active(project)
        choice = ("launch", str(project.root), profile.name, self.force)
        is_chosen = (
            found and (found.via, found.folder, found.name, found.record.get("force")) == choice
        )
        outcome = UseOutcome(
            profile=profile.name,
            via="launch",
            before=before,
            after=planned.prediction,
            is_needed=switched is not None or not is_chosen,
            folder=project.root,
            result=result,
            objections=objections(planned, result, force=self.force),
        )
        if outcome.objections:
            return outcome
        if not self.dry_run:
            remember(project, project.root, planned.match, force=self.force)
        if switched:
            return replace(outcome, change=self._switch(switched, None))
        return outcome

    def _off(self) -> UseOutcome:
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
        switcher = Switcher(project, profile, self.limits, self.force, self.consent, self.restores)
        return switcher.run(self.probe, dry_run=self.dry_run)

    def _without_choices(self, outcome: UseOutcome) -> UseOutcome:
        """Drops the choices of outer folders too, since the next one would take over."""
        paths = choices_in(self.project, self.project.folders)
        if not paths:
            return outcome
        if not self.dry_run:
            for path in paths:
                path.unlink(missing_ok=True)
        return replace(outcome, via=outcome.via or "launch", is_needed=True, dropped_choice=True)


def _chosen_prediction(project: Project) -> Prediction | None:
    with suppress(UserError):
        found = active(project)
        if found and found.via == "launch":
            return plan_active(project, found).prediction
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
