"""`use`: switches the project to a profile, or back."""

from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.errors import Refusal
from mcpbudget.core.files import Files
from mcpbudget.core.source import decode, encode
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.jobs.checking import Limits, Probe, check_plan
from mcpbudget.jsonc import Document
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import Plan, plan_switch
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.profiles.undo import own_settings
from mcpbudget.project import Project
from mcpbudget.rules.finding import Finding, Result

FORCEABLE_RULES = ("over-budget", "over-token-budget", "over-api-limit")
_REFUSING_RULES = ("invalid-settings", "unknown-tool-count", "probe-failed", "name-collision")


@dataclass(frozen=True)
class Change:
    old: Snapshot
    new: Snapshot
    before: Prediction
    after: Prediction
    conflicts: tuple[str, ...]
    policy: bytes | None = None
    result: Result | None = None  # None when the profile is switched off
    objections: tuple[Finding, ...] = ()
    is_needed: bool = True
    copy: Path | None = None  # of the edited settings, after a conflict


@dataclass(frozen=True)
class Switcher:
    project: Project
    profile: Profile | None
    limits: Limits
    force: bool = False

    def run(self, probe: Probe, *, dry_run: bool) -> Change:
        project, store = self.project, Store(self.project.places.project_settings)
        name = self.profile.name if self.profile else "NAME"
        project.require_writable_settings(f"use `mcpbudget run {name}` here")
        change = self._prepare(store, store.read(), probe)
        if dry_run or change.objections or not change.is_needed:
            return change
        with store.locked():
            if (latest := store.read()) != change.old:
                change = self._prepare(store, latest)
                if change.objections:
                    return change
            if change.conflicts and change.old.data is not None:
                change = replace(change, copy=store.keep_copy(change.old.data))
            store.commit(change.old, change.new, change.policy)
        return change

    def _prepare(self, store: Store, old: Snapshot, probe: Probe | None = None) -> Change:
        project, path = self.project, store.settings
        own = own_settings(path, old)
        if self.profile is None:
            before, after = (
                project.predict(project.load({path: it})) for it in (old.data, own.data)
            )
            new = Snapshot(own.data, None)
            return Change(old, new, before, after, own.conflicts, is_needed=old.switch is not None)
        plan = plan_switch(project, self.profile, own.data)
        plan.prediction.setup.require_trust()
        if probe and plan.uncatalogued:
            probe(project, plan.prediction.setup, plan.uncatalogued)
            plan = plan_switch(project, self.profile, own.data)
        result = check_plan(project, plan, self.limits)
        new = _snapshot(store, plan, own.data)
        has_policy = not plan.policy or Files().read(store.policy_path(plan.policy)) == plan.policy
        return Change(
            old,
            new,
            project.predict(project.load({path: old.data})),
            plan.prediction,
            own.conflicts,
            plan.policy,
            result,
            objections(plan, result, force=self.force),
            is_needed=new != old or not has_policy,
        )


def objections(plan: Plan, result: Result, *, force: bool) -> tuple[Finding, ...]:
    """Why the profile may not be applied. No setting switches a mismatch off."""
    rules = _REFUSING_RULES if force else (*_REFUSING_RULES, *FORCEABLE_RULES)
    found = [replace(it, severity="error") for it in plan.choice.mismatches]
    found += (it for it in result.findings if it.rule in rules and it.severity == "error")
    found += (it for it in result.findings if result.strict and it.severity == "warning")
    if not plan.prediction.setup.starts and not found:
        raise Refusal("the settings are not valid", "switch invalid-settings on to see why")
    return tuple(found)


def _snapshot(store: Store, plan: Plan, own: bytes | None) -> Snapshot:
    if plan.text is None:
        return Snapshot(own, None)
    profile = plan.profile
    switch = Switch(
        profile.name,
        profile.digest,
        plan.choice.chosen,
        None if own is None else decode(own),
        plan.text,
        isinstance(profile.file, Document),
        profile.budget,
        profile.max_tokens,
        store.policy_path(plan.policy).name if plan.policy else None,
    )
    return Snapshot(encode(plan.text), switch)
