"""Finds the ways in which a written profile no longer holds, or no longer describes what loads."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpbudget.core.files import Files
from mcpbudget.core.source import display_path, encode, whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.closure import HEADER
from mcpbudget.profiles.current import settings_store
from mcpbudget.profiles.guards import lost_approvals
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.marks import marks_in
from mcpbudget.profiles.proof import changed_decisions, leaks
from mcpbudget.profiles.store import Snapshot, Store, Switch
from mcpbudget.project import Project
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import DRIFT, SWITCHED


def drift(switch: Switch, profile: Profile | None, prediction: Prediction) -> Iterator[Finding]:
    """Compare what `use` recorded with the profile's file and with the tools that load now."""
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    if profile is None:
        fix = "run `mcpbudget use --off`"
        message = f"the active profile {name} is gone, or cannot be read"
        yield Finding(message=message, fix=fix, rule=DRIFT)
    elif profile.digest != switch.digest:
        message = f"profile {name} was edited after it was applied"
        yield Finding(message=message, fix=fix, location=whole_file(profile.path), rule=DRIFT)
    for server in prediction.servers:
        wanted = switch.tools.get(server.name, [])
        if wanted is None:
            continue
        yield from _vanished_tools(switch, profile, server, wanted)
        wanted_names = set(wanted)
        extra = [tool.name for tool in server.loaded if tool.name not in wanted_names]
        if not extra and server.status != "unknown":
            continue
        message = f"{server.name} loads tools beyond profile {name}"
        if extra:
            message += f": {listing(extra, 3)}"
        location = server.configured.location
        yield Finding(message=message, fix=fix, location=location, server=server.name, rule=DRIFT)


def _vanished_tools(
    switch: Switch, profile: Profile | None, server: ServerOutcome, wanted: list[str]
) -> Iterator[Finding]:
    """A finding for each tool that the profile chose, and that its server no longer offers."""
    catalog = server.knowledge.catalog
    if server.status == "off" or catalog is None or catalog.source == "verify":
        return  # a catalog from `verify` lacks the tools that were filtered out
    offered = [tool.name for tool in server.tools]
    vanished = set(wanted).difference(offered)
    if not vanished:
        return
    from mcpbudget.core.tool_names import ToolNames

    names = ToolNames(offered)
    otherwise = f"take it out if the profile names it, and run `mcpbudget use {switch.profile}`"
    for name in sorted(vanished):
        location = server.configured.location
        if profile:
            location = profile.locate(server.name, "include", name)
        yield Finding(
            message=f'profile {switch.profile} has "{name}", which {server.name} no longer offers',
            fix=names.advice(name, otherwise),
            location=location,
            server=server.name,
            rule=DRIFT,
        )


def own_rules(prediction: Prediction) -> tuple[PolicyRule, ...]:
    return tuple(rule for rule in prediction.setup.policy_rules if rule.source != "profile")


def policy_drift(switch: Switch, prediction: Prediction) -> Iterator[Finding]:
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    if switch.policy and _lacks_our_policy(prediction.setup):
        message = f"profile {name} does not hold, since its policy is not loaded"
        if prediction.setup.launch.policies:
            fix = "start Gemini CLI with `mcpbudget run`, since --policy replaces that policy"
        yield Finding(message=message, fix=fix, rule=DRIFT, severity="error")
        return
    ours = [rule for rule in prediction.setup.policy_rules if rule.source == "profile"]
    is_current = any(rule.location and HEADER in rule.location.source.text for rule in ours[:1])
    if prediction.setup.active and not is_current:
        message = f"profile {name} was written by an earlier release, and does not always hold"
        yield Finding(message=message, fix=fix, rule=DRIFT, severity="note")
    if not any(rule.tool == "mcp_*" for rule in ours):
        return  # the first release only listed tools to deny
    for change in changed_decisions(own_rules(prediction), prediction, switch.tools):
        server = prediction.by_name.get(change.server)
        if server is None or server.status == "off":
            continue
        if change.is_looser:
            message = f"profile {name} still allows calls to {server.name} that your rules do not"
        elif change.only_in_editors:
            message = f"in an editor, profile {name} denies calls to new tools of {server.name}"
        else:
            note = lost_approvals(server)
            yield replace(note, fix=f"{note.fix}; if your rules have changed, {fix}")
            continue
        yield Finding(
            message=message,
            fix=fix,
            location=server.configured.location,
            server=server.name,
            rule=DRIFT,
            severity="error" if change.is_looser else None,
        )
    for leak in leaks(prediction, switch.tools)[:1]:
        yield Finding(
            message=f"this rule now lets tools through that profile {name} does not name",
            fix=fix,
            location=leak.rule.location if leak.rule else None,
            rule=DRIFT,
            severity="error",
        )


def _lacks_our_policy(setup: Setup) -> bool:
    """Where no server starts, nothing needs it."""
    return bool(setup.active) and all(rule.source != "profile" for rule in setup.policy_rules)


def switch_findings(project: Project, snapshot: Snapshot) -> list[Finding]:
    store = settings_store(project)
    findings = []
    if snapshot.foreign:
        findings.append(foreign_switch(project, snapshot))
    if snapshot.replaced:
        findings.append(_no_longer_applied(store, snapshot, snapshot.replaced))
    if snapshot.switch:
        findings += _altered_policy(project, store, snapshot.switch)
    elif project.has_own_settings and not project.places.isolated and not snapshot.replaced:
        findings += _ignored_record(project, store)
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
    return [Finding(message, fix, whole_file(store.settings), rule=SWITCHED)]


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
    return Finding(message, fix, location, rule=SWITCHED)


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
    return Finding(message, fix, whole_file(store.settings), rule=DRIFT)


def _altered_policy(project: Project, store: Store, switch: Switch) -> list[Finding]:
    """A policy is named by its content. One that is missing is reported as any missing policy."""
    if switch.policy is None:
        return []
    for path in store.policy_copies(switch.policy):
        policy = project.files.read(path)
        if policy is not None and store.policy_path(policy).name != path.name:
            message = f"the policy of profile {switch.profile} is not the one that mcpbudget wrote"
            fix = f"run `mcpbudget use {switch.profile}`"
            return [Finding(message, fix, whole_file(path), rule=DRIFT)]
    return []


def _ignored_record(project: Project, store: Store) -> list[Finding]:
    if not project.files.exists(store.legacy_path):
        return []
    message = "this record of a switch is ignored, since it may have come from someone else"
    fix = "delete it; if the switch was yours, your own settings are in backups/ beside it"
    return [Finding(message, fix, whole_file(store.legacy_path), rule=DRIFT)]
