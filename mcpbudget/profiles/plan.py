"""Works out what a profile would do, without writing anything."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.source import decode, encode, whole_file
from mcpbudget.core.storage import config_folder, digest, state_folder
from mcpbudget.gemini import MODELLED_RELEASE, keys
from mcpbudget.gemini.launch import NO_SERVER, Launch, split_commas
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.policy import ADMIN_TIER
from mcpbudget.gemini.policy_files import paths_in_force
from mcpbudget.gemini.releases import UPGRADE, is_before
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles import guards, narrowing
from mcpbudget.profiles.causes import with_own_causes
from mcpbudget.profiles.closure import closed_policy
from mcpbudget.profiles.current import Via, active_switch, settings_store, unswitched
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selection import Match, choose, note_servers_above, servers_only_above
from mcpbudget.profiles.store import EMPTY_SETTINGS, Store, note_on
from mcpbudget.project import Probe, Project
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.jsonc import Document


class Plan(NamedTuple):
    """What to write for a profile, and what Gemini CLI would load afterwards."""

    match: Match
    prediction: Prediction
    policy: bytes | None = None  # None if Gemini CLI would not start
    # For the settings:
    text: str | None = None
    approvals: tuple[str, ...] = ()  # what a JSON profile newly lets run unasked
    # For a launch:
    policy_path: Path | None = None
    arguments: tuple[str, ...] = ()  # the flags to put before the user's own
    why_others_start: str | None = None

    @property
    def profile(self) -> Profile:
        return self.match.profile

    @property
    def uncatalogued(self) -> list[Server]:
        """The servers that should be probed before anyone relies on the plan."""
        servers = []
        for server in self.prediction.servers:
            if server.status == "off" or server.knowledge.catalog:
                continue
            if server.name in self.match.chosen or server.status in ("unknown", "bounded"):
                servers.append(server.configured)
        return servers


def plan(
    project: Project,
    profile: Profile,
    via: Via,
    probe: Probe | None = None,
    *,
    refresh: bool = False,
) -> Plan:
    """What `use` would make of the profile. It starts from the project's own settings."""
    project = unswitched(project)
    make_plan = plan_launch if via == "launch" else plan_switch
    return probed(project, lambda: make_plan(project, profile), probe, refresh=refresh)


def probed(
    project: Project, make_plan: Callable[[], Plan], probe: Probe | None, *, refresh: bool = False
) -> Plan:
    """Only a plan says which servers matter, and their answers can change it.

    With `refresh`, the servers whose tools are known already are asked too.
    """
    first = make_plan()
    setup = first.prediction.setup
    servers = setup.active if refresh else first.uncatalogued
    if probe is None or not servers:
        return first
    path = first.profile.path
    if first.text and first.profile.is_json and not path.is_relative_to(config_folder(project.env)):
        project = project.changed(source=path.parent)
    probe(project, setup, servers)
    return make_plan()


def plan_switch(project: Project, profile: Profile) -> Plan:
    """Writes the profile into the project's settings, which must hold no other."""
    before = project.predict()
    if not before.setup.starts:
        return Plan(match=Match(profile), prediction=before)
    own = project.files.read(project.places.project_settings)
    text = EMPTY_SETTINGS if own is None else decode(own)
    base = before
    if isinstance(profile.file, Document):
        text, base, match = _with_json_profile(project, profile, profile.file)
        if not base.setup.starts:
            return Plan(match=match, prediction=base, text=text)
    else:
        match = choose(profile, before)

    editor = Editor(text)
    filtered = narrowing.narrow(editor, base, match.chosen)
    note = f"Profile {profile.name}, {note_on(own)}"
    policy = closed_policy(base, match.chosen, note, filtered=filtered)
    store = Store(project.folder / keys.PROJECT_SETTINGS, project.env)
    outside, inside = store.policy_copies(store.policy_path(policy).name)
    paths = [outside.as_posix(), inside.relative_to(project.folder).as_posix()]
    narrowing.add_policy(editor, base.setup, paths)
    text = editor.text
    overlay = {outside: policy, inside: policy, project.places.project_settings: encode(text)}
    after = _checked(project, match, base, project.changed(overlay).predict())

    guards.require_nothing_loosened(match, before, after)
    approvals = []
    if isinstance(profile.file, Document):
        guards.check_json_entries(match, profile.file, after, project.root)
        approvals = guards.new_approvals(before, base, match.chosen)
    else:
        guards.require_nothing_approved(match, before, after)
    return Plan(match=match, prediction=after, text=text, policy=policy, approvals=tuple(approvals))


def plan_launch(project: Project, profile: Profile) -> Plan:
    """Turns the profile into flags and a policy for one launch, which can only take tools away."""
    # This policy replaces a written one.
    written = written_policies(project)
    if written:
        project = project.changed(dict.fromkeys(written, b""))
    before = project.predict()
    setup = before.setup
    if not setup.starts:
        return Plan(match=Match(profile), prediction=before)
    if isinstance(profile.file, Document):
        match = _match_json_profile(project, profile, profile.file, before)
    else:
        match = choose(profile, before)
    if setup.trust.state == "undecided":
        guards.require_own_policies(match, setup, trusted_setup(project))

    in_sandbox = setup.may_use_sandbox
    has_rejected_rule = any(problem.is_rejected_rule for problem in setup.problems)
    is_exact = not (in_sandbox or has_rejected_rule or setup.launch.has_editor_servers)
    note = f"Profile {profile.name}."
    policy = closed_policy(before, match.chosen, note, copies_approvals=is_exact)
    path = launch_folder(project, in_sandbox=in_sandbox) / f"launch-{digest(policy)}.toml"
    if in_sandbox and setup.launch.worktree:
        message = "the profile cannot hold: a sandbox in a new worktree would not see its policy"
        match.add_mismatch(message, "make the worktree first, and start Gemini CLI in it", None)

    # The flag replaces the paths in force, so it has to repeat them.
    own_paths = paths_in_force(setup.settings, setup.launch)
    paths = [own for own in own_paths if project.places.resolve(own) not in written]
    ours = path.relative_to(project.folder).as_posix() if in_sandbox else str(path)
    # The first file wins a tie. An exact policy repeats the rules that it beats, so it may.
    paths = [ours, *paths] if is_exact and not setup.launch.acp else [*paths, ours]
    for unfit in (own for own in paths if split_commas([own]) != (own,)):
        message = f"the policy path {unfit} cannot be passed to Gemini CLI"
        fix = "take the comma out of it, or switch with `mcpbudget use --via settings`"
        match.add_mismatch(message, fix, None)

    flags = Launch(policies=tuple(paths))
    names = tuple(match.chosen) or (NO_SERVER,)
    has_others = any(server.name not in match.chosen for server in setup.active)
    obstacle = None
    # An admin's rule can let through a server that appears only after the start.
    if has_others or any(rule.tier == ADMIN_TIER for rule in setup.policy_rules):
        obstacle = why_servers_must_start(project, setup, names)
        if obstacle is None:
            flags = flags._replace(allowed_servers=names)
    launch = project.launch._replace(
        policies=flags.policies,
        allowed_servers=flags.allowed_servers or project.launch.allowed_servers,
    )
    after = _checked(project, match, before, project.changed({path: policy}, launch).predict())
    return Plan(
        match=match,
        # The user gave none of these flags, so no finding should be about them.
        prediction=replace(after, setup=after.setup._replace(launch=project.launch)),
        policy=policy,
        policy_path=path,
        arguments=tuple(flags.arguments()),
        why_others_start=obstacle if has_others else None,
    )


def written_policies(project: Project) -> list[Path]:
    switch = active_switch(project)
    if switch is None or switch.policy is None:
        return []
    return settings_store(project).policy_copies(switch.policy)


def trusted_setup(project: Project) -> Setup:
    """The setup without the files of a folder that is not trusted yet, as a headless run has it."""
    return project.changed(launch=project.launch._replace(headless=True)).setup


def launch_folder(project: Project, *, in_sandbox: bool) -> Path:
    """Where a launch's policy lies. Nothing cleans it, and a sandbox sees only the workspace."""
    if in_sandbox:
        return settings_store(project).folder
    return state_folder(project.env) / "launches"


def why_servers_must_start(
    project: Project, setup: Setup, names: tuple[str, ...] = ()
) -> str | None:
    """The flag that stops servers also approves all others, unless our policy is in force."""
    verdict = project.verdict
    if verdict and not verdict.holds:
        return f"a profile could not be tried on this Gemini CLI, as {verdict.reason}"
    if setup.may_use_sandbox:
        return "stopping them is not safe in a sandbox"
    if any(problem.is_rejected_rule for problem in setup.problems):
        return "stopping them would outrank a rule of yours that is not loaded"
    if setup.launch.acp:
        return "an editor's chats may each have another profile"
    if setup.launch.allowed_servers:
        return "you have named the servers to start yourself"
    if split_commas(names) != names:
        return "the name of a kept server cannot be passed to Gemini CLI"
    return None


def _checked(project: Project, match: Match, before: Prediction, after: Prediction) -> Prediction:
    """Objects to what differs from the match, and gives the prediction to report."""
    verdict = project.verdict
    if verdict and verdict.holds is False:
        release = project.launch.release
        fix = UPGRADE
        if not is_before(release, MODELLED_RELEASE):
            fix = (
                f"upgrade mcpbudget, or run `npm install -g @google/gemini-cli@{MODELLED_RELEASE}`"
            )
        message = f"no profile can hold on Gemini CLI {release}: {verdict.reason}"
        match.add_mismatch(message, fix, None)
    own_rules = before.setup.policy_rules
    profile = match.profile
    prediction = with_own_causes(after, own_rules, match.chosen, profile.name, profile.locate)
    guards.require_as_asked(match, prediction)
    guards.require_closed(match, own_rules, after)
    return prediction


def _with_json_profile(
    project: Project, profile: Profile, document: Document
) -> tuple[str, Prediction, Match]:
    """The settings with the profile's servers, what they load, and the servers that it keeps."""
    path = project.places.project_settings
    own = project.files.read(path)
    text = narrowing.replace_servers(EMPTY_SETTINGS if own is None else decode(own), document)
    replaced = project.changed({path: encode(text)}).predict()
    named = narrowing.servers_named_in(document)
    kept = [server.name for server in replaced.setup.active if server.name in named]
    return text, replaced, Match(profile, dict.fromkeys(kept))


def _match_json_profile(
    project: Project, profile: Profile, document: Document, before: Prediction
) -> Match:
    """The tools that a switch would load. One launch can take them only from today's servers."""
    _, replaced, switched = _with_json_profile(project, profile, document)
    match = Match(profile)
    if not replaced.setup.starts:
        problem = replaced.setup.problems[0]
        match.add_mismatch(problem.message, problem.fix, whole_file(profile.path))
    above = servers_only_above(before.setup)
    note_servers_above(match, switched.chosen, above)
    for name in switched.chosen:
        server = replaced.by_name[name]
        current = before.by_name.get(name)
        if name in above:
            continue
        is_alike = current and current.configured.connection == server.configured.connection
        if not current or current.status == "off" or not is_alike:
            message = f"the profile starts {name} in a way that the settings do not"
            fix = f"one launch can only narrow; run `mcpbudget use {profile.name} --via settings`"
            match.add_gap(message, fix, profile.locate(name), name)
        elif server.status != "unknown":
            match.chosen[name] = narrowing.names_passing_filters(server)
        elif narrowing.dropped_exclusions(server.configured, current.configured):
            match.chosen[name] = []
            match.add_unknown(server)
        else:
            match.chosen[name] = None
    return match
