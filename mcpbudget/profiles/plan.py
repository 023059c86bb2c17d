"""Works out what a profile would do, without writing anything."""

from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.source import decode, encode
from mcpbudget.core.storage import digest
from mcpbudget.gemini import keys, narrowing
from mcpbudget.gemini.closure import closed_policy
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.parent_servers import servers_only_above
from mcpbudget.gemini.servers import Server
from mcpbudget.jsonc import Document
from mcpbudget.jsonc.edit import Editor
from mcpbudget.profiles import guards
from mcpbudget.profiles.adjustments import NONE, Adjustments, adjust
from mcpbudget.profiles.blame import retold
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selection import Choice, choose, note_servers_above
from mcpbudget.profiles.store import EMPTY_SETTINGS, Store
from mcpbudget.project import Project


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to write for a profile, and what Gemini CLI would load afterwards."""

    choice: Choice
    prediction: Prediction
    policy: bytes | None = None  # None if Gemini CLI would not start
    text: str | None = None  # for `use`: the project's new settings
    approvals: tuple[str, ...] = ()  # for `use`: what a JSON profile newly lets run unasked
    arguments: tuple[str, ...] = ()  # for `run`: the flags to put before the user's own

    @property
    def profile(self) -> Profile:
        return self.choice.profile

    @property
    def uncatalogued(self) -> list[Server]:
        """The servers that should be probed before anyone relies on the plan."""
        servers = []
        for server in self.prediction.servers:
            if server.status == "off" or server.knowledge.catalog:
                continue
            if server.name in self.choice.chosen or server.status in ("unknown", "bounded"):
                servers.append(server.configured)
        return servers


def plan_switch(project: Project, profile: Profile, own: bytes | None) -> Plan:
    """Apply the profile to `own`: the project's settings as they are with no profile active."""
    before = _predict_with(project, own)
    if not before.setup.starts:
        return Plan(choice=Choice(profile), prediction=before)
    text = EMPTY_SETTINGS if own is None else decode(own)
    note = f"Profile {profile.name}, for the settings {digest(own)[:12]}."
    if isinstance(profile.file, Document):
        return _plan_json_profile(project, profile, before, text, note)
    choice = choose(profile, before)
    plan = _plan_narrowing(project, choice, before, text, note)
    guards.require_nothing_loosened(choice, before, plan.prediction)
    guards.require_nothing_approved(choice, before, plan.prediction)
    return plan


def plan_launch(
    project: Project,
    profile: Profile,
    policy_path: Path,
    *,
    may_stop_servers: bool,
    adjustments: Adjustments = NONE,
) -> Plan:
    """Turn the profile into a policy for one launch, which can only take tools away."""
    before = project.predict()
    if not before.setup.starts:
        return Plan(choice=Choice(profile), prediction=before)
    if isinstance(profile.file, Document):
        choice = _choose_from_json_profile(project, profile, before)
    else:
        choice = choose(profile, before)
    adjust(choice, adjustments, before)
    flags = narrowing.launch_flags(before, choice.chosen, policy_path, may_stop=may_stop_servers)
    guards.require_paths_fit_flag(choice, flags)
    if before.setup.trust.state == "undecided":
        declined = project.load(launch=narrowing.without_the_folder(project.launch))
        guards.require_own_policies(choice, before.setup, declined)
    hidden = []
    for server in before.servers:
        if server.name in choice.chosen or not flags.allowed_servers:
            hidden += narrowing.unwanted_sent_names(server, choice.chosen)
    policy = closed_policy(before, choice.chosen, hidden, f"Profile {profile.name}.")
    launch = narrowing.with_flags(project.launch, flags)
    after = project.predict(project.load({policy_path: policy}, launch))
    # The user gave none of these flags, so no finding should be about them.
    prediction = _checked(choice, before, after)
    prediction = replace(prediction, setup=replace(prediction.setup, launch=project.launch))
    return Plan(
        choice=choice, prediction=prediction, policy=policy, arguments=tuple(flags.arguments())
    )


def _plan_narrowing(
    project: Project, choice: Choice, base: Prediction, text: str, note: str
) -> Plan:
    """Edit the settings `text`, whose prediction is `base`, so that only the choice loads."""
    editor = Editor(text)
    hidden = narrowing.narrow(editor, base, choice.chosen)
    policy = closed_policy(base, choice.chosen, hidden, note)
    policy_path = Store(project.folder / keys.PROJECT_SETTINGS).policy_path(policy)
    relative_path = policy_path.relative_to(project.folder).as_posix()
    narrowing.add_policy(editor, base.setup, relative_path)
    text = editor.text
    overlay = {policy_path: policy, project.places.project_settings: encode(text)}
    after = project.predict(project.load(overlay))
    return Plan(choice=choice, prediction=_checked(choice, base, after), text=text, policy=policy)


def _checked(choice: Choice, before: Prediction, after: Prediction) -> Prediction:
    """Object to what differs from the choice, and give the prediction to report."""
    own_rules = before.setup.policy_rules
    profile = choice.profile
    prediction = retold(after, own_rules, choice.chosen, profile.name, profile.locate)
    guards.require_as_asked(choice, prediction)
    guards.require_closed(choice, own_rules, after)
    return prediction


def _plan_json_profile(
    project: Project, profile: Profile, before: Prediction, text: str, note: str
) -> Plan:
    document = profile.file
    assert isinstance(document, Document)
    text = narrowing.replace_servers(text, document)
    replaced = _predict_with(project, encode(text))
    choice = Choice(profile)
    if not replaced.setup.starts:
        return Plan(choice=choice, prediction=replaced, text=text)
    named = narrowing.servers_named_in(document)
    for server in replaced.servers:
        if server.status != "off" and server.name in named:
            choice.chosen[server.name] = None
    plan = _plan_narrowing(project, choice, replaced, text, note)
    guards.require_nothing_loosened(choice, before, plan.prediction)
    guards.check_json_entries(choice, document, plan.prediction, project.root)
    return replace(plan, approvals=tuple(guards.new_approvals(before, replaced, choice.chosen)))


def _predict_with(project: Project, settings: bytes | None) -> Prediction:
    return project.predict(project.load({project.places.project_settings: settings}))


def _choose_from_json_profile(project: Project, profile: Profile, before: Prediction) -> Choice:
    """The tools that `use` would load. One launch can take them only from today's servers."""
    settings = project.files.read(project.places.project_settings)
    # A --policy flag would replace the policy that `use` writes, but not that of this launch.
    without_flag = project.with_launch(replace(project.launch, policies=()))
    switched = plan_switch(without_flag, profile, settings)
    choice = Choice(profile, mismatches=switched.choice.mismatches)
    above = servers_only_above(before.setup)
    note_servers_above(choice, switched.choice.chosen, above)
    for server in switched.prediction.servers:
        if server.name not in switched.choice.chosen or server.name in above:
            continue
        if not _already_starts(server, before):
            message = f"the profile starts {server.name} in a way that the settings do not"
            fix = f"one launch can only narrow; run `mcpbudget use {profile.name} --via settings`"
            choice.add_mismatch(message, fix, profile.locate(server.name), server.name)
        elif server.status == "unknown":
            choice.chosen[server.name] = None
        else:
            choice.chosen[server.name] = narrowing.names_passing_filters(server)
    return choice


def _already_starts(server: ServerOutcome, before: Prediction) -> bool:
    current = before.by_name.get(server.name)
    if current is None or current.configured.off:
        return False
    return current.configured.connection == server.configured.connection
