"""Writes a profile into the project's settings, or takes it out again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mcpbudget.core.errors import Refusal
from mcpbudget.core.files import Files
from mcpbudget.core.source import decode, encode
from mcpbudget.gates import require_writable_settings
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.current import settings_store
from mcpbudget.profiles.judging import check_plan, objections
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.marks import without_marks
from mcpbudget.profiles.plan import Plan, plan_switch, probed
from mcpbudget.profiles.separation import believed_backup, foreign_switch, lost_text
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.profiles.undo import Own, own_settings
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.finding import Finding, Result
from mcpbudget.rules.profiles import MISMATCH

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
            is_needed=new != old or _lacks_policy(store, plan),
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
            raise Refusal(finding.message, finding.fix, finding.location)
        return own._replace(data=without_marks(store.settings, own.data, old.foreign))

    def _predict(self, data: bytes | None) -> Prediction:
        return self.project.changed({self.project.places.project_settings: data}).predict()


def _without_consent(change: Change) -> Change:
    tools = "; ".join(change.approvals)
    objection = Finding(
        message=f"the profile would let tools run without confirmation: {tools}",
        fix="add --yes if you mean that, or take trust and mcp.allowed out of the profile",
        severity="error",
        rule=MISMATCH,
    )
    return replace(change, objections=(objection,))


def _lacks_policy(store: Store, plan: Plan) -> bool:
    if plan.policy is None:
        return False
    copies = store.policy_copies(store.policy_path(plan.policy).name)
    return any(Files().read(path) != plan.policy for path in copies)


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
