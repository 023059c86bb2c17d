"""Findings about a switch that git, or anything else, has separated from its settings file."""

from pathlib import Path

from mcpbudget.core.files import Files
from mcpbudget.core.source import display_path, encode, whole_file
from mcpbudget.profiles.current import settings_store
from mcpbudget.profiles.records import marks_in
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.project import Project
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import PROFILE_DRIFT, SWITCHED_SETTINGS


def switch_findings(project: Project, snapshot: Snapshot) -> list[Finding]:
    store = settings_store(project)
    findings = []
    if snapshot.foreign:
        findings.append(foreign_switch(project, snapshot))
    if snapshot.replaced:
        findings.append(_no_longer_applied(store, snapshot, snapshot.replaced))
    if snapshot.switch:
        findings += _altered_policy(project, store, snapshot.switch)
    is_own = project.has_own_settings and not project.places.isolated
    is_known = snapshot.switch or snapshot.replaced
    if is_own and not is_known and project.files.exists(store.legacy_path):
        message = "this record of a switch is ignored, since it may have come from someone else"
        fix = "delete it; if the switch was yours, your own settings are in backups/ beside it"
        findings.append(Finding(message, fix, whole_file(store.legacy_path), rule=PROFILE_DRIFT.id))
    return findings


def commit_findings(project: Project, snapshot: Snapshot) -> list[Finding]:
    """Objects if the next commit would hold switched settings. Without git, the file counts."""
    from mcpbudget.core import git

    if snapshot.foreign or not project.has_own_settings:
        return []  # a foreign switch is an error already
    store = settings_store(project)
    try:
        staged = store.identify(Files(), git.staged_data(store.settings, project.env))
    except git.NoAnswerError:
        staged = snapshot
    if not staged.switch and not staged.foreign:
        return []
    message = "the settings to be committed hold a profile, which works on this machine alone"
    fix = f"run `mcpbudget use --off`, and then `git add {display_path(store.settings)}`"
    return [Finding(message, fix, whole_file(store.settings), rule=SWITCHED_SETTINGS.id)]


def foreign_switch(project: Project, snapshot: Snapshot) -> Finding:
    store = settings_store(project)
    message = "these settings hold a profile that was applied somewhere else"
    fix = (
        "run `mcpbudget use --off` there and commit the result, or restore the version from before "
        f"the switch, which `git log -p -- {display_path(store.settings)}` shows. Failing both, "
        "`mcpbudget use --off --force` removes the profile's policy and leaves its filters to you"
    )
    backup = believed_backup(project, store, snapshot)
    if backup:
        message = "these settings hold a profile whose record is lost"
        fix = (
            f"your settings from before it are in {display_path(backup)}. Copy that file back, "
            "or run `mcpbudget use --off` in a terminal, which offers to"
        )
    location = marks_in(store.settings, snapshot.data)[snapshot.foreign[0]]
    return Finding(message, fix, location, rule=SWITCHED_SETTINGS.id)


def believed_backup(project: Project, store: Store, snapshot: Snapshot) -> Path | None:
    """A backup can hold any command, so one that may have come with a clone is not offered."""
    from mcpbudget.profiles.legacy import may_be_a_strangers

    backup = store.own_backup(snapshot)
    if backup is None or may_be_a_strangers(backup, project.env):
        return None
    return backup


def lost_text(snapshot: Snapshot) -> bytes | None:
    """The user's settings from before a switch, if what replaced the file differs from them."""
    if snapshot.replaced is None or snapshot.replaced.base is None:
        return None
    own = encode(snapshot.replaced.base)
    if own == snapshot.data:
        return None
    return own


def _no_longer_applied(store: Store, snapshot: Snapshot, switch: Switch) -> Finding:
    name = switch.profile
    message = f"profile {name} is no longer applied, since the settings were replaced"
    fix = f"run `mcpbudget use {name}` to apply it again, or `mcpbudget use --off`"
    if lost_text(snapshot) is not None:
        fix += "; either saves a copy of your settings from before the switch"
    return Finding(message, fix, whole_file(store.settings), rule=PROFILE_DRIFT.id)


def _altered_policy(project: Project, store: Store, switch: Switch) -> list[Finding]:
    """A policy is named by its content. One that is missing is reported as any missing policy."""
    if switch.policy is None:
        return []
    for path in store.policy_copies(switch.policy):
        policy = project.files.read(path)
        if policy is not None and store.policy_path(policy).name != path.name:
            message = f"the policy of profile {switch.profile} is not the one that mcpbudget wrote"
            fix = f"run `mcpbudget use {switch.profile}`"
            return [Finding(message, fix, whole_file(path), rule=PROFILE_DRIFT.id)]
    return []
