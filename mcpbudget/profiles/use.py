"""`use`: applies a profile in one of two ways, and ends whatever was applied in the other."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.git import NoAnswerError, is_tracked
from mcpbudget.core.source import decode, encode
from mcpbudget.gates import require_writable_settings
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.active import EVERYWHERE, Active, choice_file
from mcpbudget.profiles.choice import as_applied, choices_in, note_previous, remember, with_changes
from mcpbudget.profiles.current import (
    Via,
    active,
    default_via,
    fallback,
    named_profile,
    one_at_a_time,
    project_at,
    readable_active,
    settings_store,
    switched_project,
    unswitched,
)
from mcpbudget.profiles.judging import check_plan, objections
from mcpbudget.profiles.launch import plan_active
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan, plan, plan_switch, probed
from mcpbudget.profiles.records import without_marks
from mcpbudget.profiles.selector import Changes
from mcpbudget.profiles.separation import believed_backup, foreign_switch, lost_text
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.profiles.undo import Own, own_settings
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import PROFILE_MISMATCH

# Whether the user agrees that these tools run without confirmation.
Consent = Callable[[Sequence[str]], bool]


@dataclass(frozen=True, kw_only=True)
class Change:
    """A switch, whether it was made, refused or only tried."""

    old: Snapshot
    new: Snapshot
    before: Prediction
    after: Prediction
    conflicts: tuple[str, ...]
    is_needed: bool
    policy: bytes | None = None
    result: Result | None = None  # None when the profile is switched off
    objections: tuple[Finding, ...] = ()
    approvals: tuple[str, ...] = ()  # what a JSON profile newly lets run without confirmation
    copy: Path | None = None  # of the edited settings, after a conflict
    own_copy: Path | None = None  # of the settings from before a switch that was replaced
    backup: Path | None = None  # of the settings from before a switch whose record is lost

    @property
    def is_restored(self) -> bool:
        return self.backup is not None and Files().read(self.backup) == self.new.data


@dataclass(frozen=True)
class Switcher:
    project: Project
    profile: Profile | None  # None switches back
    limits: Limits
    force: bool = False
    consent: Consent | None = None
    restores: Callable[[Path], bool] | None = None  # asks whether to go back to a backup

    def run(self, probe: Probe, *, dry_run: bool) -> Change:
        store = settings_store(self.project)
        name = self.profile.name if self.profile else "NAME"
        self.project.require_writable_settings(f"use `mcpbudget run {name}` here")
        change = self._prepare(store, store.read(), probe)
        if dry_run or change.objections or not change.is_needed:
            return change
        require_writable_settings(self.project)
        agreed = change.approvals
        if agreed and not (self.consent and self.consent(agreed)):
            return _without_consent(change)
        with store.locked():
            latest = store.read()
            if latest != change.old:
                change = self._prepare(store, latest, probe=None)
            if change.objections:
                return change
            if change.approvals != agreed:
                return _without_consent(change)
            if change.conflicts and change.old.data is not None:
                change = replace(change, copy=store.keep_copy(change.old.data))
            own_text = lost_text(change.old)
            if own_text is not None:
                change = replace(change, own_copy=store.keep_own_text(own_text))
            store.commit(change.old, change.new, change.policy)
        return change

    def _prepare(self, store: Store, old: Snapshot, probe: Probe | None) -> Change:
        project = self.project
        own = self._own_settings(store, old)
        before = self._predict(old.data)
        if self.profile is None:
            return Change(
                old=old,
                new=Snapshot(own.data, None),
                before=before,
                after=self._predict(own.data),
                conflicts=own.conflicts,
                is_needed=bool(old.switch or old.replaced or old.foreign),
                backup=believed_backup(project, store, old),
            )
        before.setup.require_trust()
        own_project = project.changed({store.settings: own.data})
        plan = probed(own_project, partial(plan_switch, own_project, self.profile), probe)
        result = check_plan(project, plan, self.limits)
        new = _snapshot(store, plan, own.data)
        return Change(
            old=old,
            new=new,
            before=before,
            after=plan.prediction,
            conflicts=own.conflicts,
            is_needed=new != old or bool(plan.policy and _lacks_policy(store, plan.policy)),
            policy=plan.policy,
            result=result,
            objections=objections(plan, result, force=self.force),
            approvals=plan.approvals,
        )

    def _own_settings(self, store: Store, old: Snapshot) -> Own:
        own = own_settings(store.settings, old)
        if not old.foreign or own.data is None:
            return own
        backup = believed_backup(self.project, store, old)
        if backup and not self.profile and self.restores and self.restores(backup):
            return Own(Files().read(backup))
        if self.profile or not self.force:
            finding = foreign_switch(self.project, old)
            raise finding.refusal
        return own._replace(data=without_marks(store.settings, own.data, old.foreign))

    def _predict(self, data: bytes | None) -> Prediction:
        return self.project.changed({self.project.places.project_settings: data}).predict()


def _without_consent(change: Change) -> Change:
    tools = "; ".join(change.approvals)
    objection = Finding(
        message=f"the profile would let tools run without confirmation: {tools}",
        fix="add --yes if you mean that, or take trust and mcp.allowed out of the profile",
        severity="error",
        rule=PROFILE_MISMATCH.id,
    )
    return replace(change, objections=(objection,))


def _lacks_policy(store: Store, policy: bytes) -> bool:
    return any(
        Files().read(path) != policy for path in store.policy_copies(store.policy_path(policy).name)
    )


def _snapshot(store: Store, plan: Plan, own: bytes | None) -> Snapshot:
    if plan.text is None:
        return Snapshot(own, None)
    profile = plan.profile
    switch = Switch(
        profile=profile.name,
        digest=profile.digest,
        tools=plan.match.chosen,
        base=None if own is None else decode(own),
        applied=plan.text,
        stands_in=profile.is_json,
        budget=profile.budget,
        max_tokens=profile.max_tokens,
        policy=store.policy_path(plan.policy).name if plan.policy else None,
    )
    return Snapshot(encode(plan.text), switch)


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
    changes: str = ""  # the user's own, in words
    is_global: bool = False
    remaining: Active | None = None  # what holds here, after a change of or to a default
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
    is_global: bool = False  # it is about the user's default
    follows_default: bool = False  # ending the profile lets a default hold again

    def use(
        self, name: str | None, via: Via | None = None, changes: Changes | None = None
    ) -> UseOutcome:
        """No name ends the profile. Without `via`, a written one is replaced where it is."""
        project = self.project
        with nullcontext() if self.dry_run else one_at_a_time(project):
            found = readable_active(project)
            if self.is_global:
                return self._everywhere(name, changes or Changes())
            if not name:
                outcome = self._off()
            elif (changes and changes.servers) or (via or default_via(project)) == "launch":
                outcome = self._via_launch(named_profile(project, name), changes or Changes())
            elif via is None and found and found.via == "settings":
                holder = project_at(project, Path(found.folder))
                outcome = self.via_settings(holder, named_profile(project, name))
            else:
                outcome = self.via_settings(project, named_profile(project, name))
            is_another = not found or found.via == "launch" or found.name != name
            if outcome.is_needed and is_another and not self.dry_run and not outcome.objections:
                note_previous(project, found)
            return outcome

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
            is_new_in_subfolder = change.old.data is None and project.root != project.folder
            outcome = replace(
                outcome,
                is_tracked=_has_tracked_settings(project),
                parent_project=project.root if is_new_in_subfolder else None,
            )
        return self._without_choices(outcome)

    def _via_launch(self, profile: Profile, changes: Changes) -> UseOutcome:
        project = self.project
        switched = switched_project(project)
        project.setup.require_trust()
        outcome, choice = self._launch_choice(profile, changes)
        found = readable_active(project)
        is_chosen = (
            found
            and (found.via, found.source, found.folder) == ("launch", "project", str(project.root))
            and (found.name, found.record.get("force")) == (profile.name, self.force)
            and Changes.stored(found.record) == changes
        )
        outcome = replace(outcome, is_needed=switched is not None or not is_chosen)
        if outcome.objections:
            return outcome
        if not self.dry_run:
            remember(project, str(project.root), choice)
        if switched:
            return replace(outcome, change=self._switch(switched, None))
        return outcome

    def _launch_choice(
        self, profile: Profile, changes: Changes
    ) -> tuple[UseOutcome, dict[str, Any]]:
        project = self.project
        before = _chosen_prediction(project) or project.predict()
        planned = plan(project, with_changes(project, profile, changes), "launch", self.probe)
        result = check_plan(project, planned, self.limits)
        choice = {
            "profile": profile.name,
            "force": self.force,
            "applied": as_applied(planned.match),
        }
        if changes.servers:
            choice["changes"] = vars(changes)
        outcome = UseOutcome(
            profile=profile.name,
            changes=str(changes),
            via="launch",
            before=before,
            after=planned.prediction,
            is_needed=True,
            folder=project.root,
            result=result,
            objections=objections(planned, result, force=self.force, may_narrow=self.is_global),
        )
        return outcome, choice

    def _everywhere(self, name: str | None, changes: Changes) -> UseOutcome:
        project = self.project
        path = Path(choice_file(EVERYWHERE, project.env))
        if name:
            profile = named_profile(project, name, is_global=True)
            outcome, choice = self._launch_choice(profile, changes)
        else:
            outcome = replace(self._unchanged(), via="launch", is_needed=path.exists())
        if not self.dry_run and not outcome.objections:
            if name:
                remember(project, EVERYWHERE, choice)
            else:
                path.unlink(missing_ok=True)
        return replace(outcome, is_global=True, remaining=readable_active(project))

    def _unchanged(self) -> UseOutcome:
        now = self.project.predict()
        before = _chosen_prediction(self.project) or now
        folder = self.project.folder
        return UseOutcome(
            profile=None, via=None, before=before, after=now, is_needed=False, folder=folder
        )

    def _off(self) -> UseOutcome:
        project = self.project
        was_active = readable_active(project) is not None
        # This comes first, so that settings which cannot be given back do not keep the choice.
        outcome = self._without_choices(self._unchanged())
        switched = switched_project(project) or project
        if _has_writable_settings(switched):
            change = self._switch(switched, None)
            if change.is_needed:
                outcome = replace(outcome, via="settings", is_needed=True, change=change)
            if switched is project:
                outcome = replace(outcome, after=change.after)
        with suppress(UserError):  # a default that cannot be read has to be ended too
            default = fallback(project)
            if default is None:
                return outcome
            if self.follows_default:
                after = plan_active(unswitched(project), default).prediction
                return replace(outcome, after=after, remaining=default)
        if not self.dry_run and not self.follows_default:
            remember(project, str(project.root), {"profile": ""})
        return replace(outcome, via=outcome.via or "launch", is_needed=was_active)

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
