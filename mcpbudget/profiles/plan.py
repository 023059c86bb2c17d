"""Works out what a profile would do, without writing anything."""

from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.source import decode, encode
from mcpbudget.gemini import keys, narrowing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.policy_files import deny_policy
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server
from mcpbudget.jsonc import Document
from mcpbudget.profiles import guards
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selection import Choice, choose
from mcpbudget.profiles.store import EMPTY_SETTINGS, Store
from mcpbudget.project import Project


@dataclass(frozen=True)
class Plan:
    """What to write for a profile, and what Gemini CLI would load afterwards."""

    choice: Choice
    prediction: Prediction
    text: str | None = None  # the project's new settings, for `use`
    policy: bytes | None = None  # a policy file, for the tools that the settings cannot hide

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
            if server.name in self.choice.chosen or server.status == "unknown":
                servers.append(server.configured)
        return servers


def plan_switch(project: Project, profile: Profile, own: bytes | None) -> Plan:
    """Apply the profile to `own`: the project's settings as they are with no profile active."""
    settings_path = project.places.project_settings
    before = project.predict(project.load({settings_path: own}))
    if not before.setup.starts:
        return Plan(Choice(profile), before)
    text = EMPTY_SETTINGS
    if own is not None:
        text = decode(own)
    if isinstance(profile.file, Document):
        return _plan_json_profile(project, profile, profile.file, before, text)
    return _plan_toml_profile(project, profile, before, text)


def plan_launch(project: Project, profile: Profile, policy_path: Path) -> Plan:
    """Turn the profile into a policy for one launch, which can only take tools away."""
    before = project.predict()
    if not before.setup.starts:
        return Plan(Choice(profile), before)
    if isinstance(profile.file, Document):
        choice = _choose_from_json_profile(project, profile, before)
    else:
        choice = choose(profile, before)
    denied = narrowing.names_to_deny(before, choice.chosen)
    policy = None
    after = before
    if denied:
        policy = deny_policy(denied)
        launch = narrowing.launch_with_policy(project.launch, before.setup, policy_path)
        after = project.predict(project.load({policy_path: policy}, launch))
    guards.check_narrowing(choice, before, after)
    return Plan(choice, _with_profile_as_reason(choice, after), policy=policy)


def _plan_toml_profile(project: Project, profile: Profile, before: Prediction, text: str) -> Plan:
    choice = choose(profile, before)
    text, denied = narrowing.narrow(text, before, choice.chosen)
    overlay: dict[Path, bytes | None] = {}
    policy = None
    if denied:
        policy = deny_policy(denied)
        policy_path = Store(project.folder / keys.PROJECT_SETTINGS).policy_path(policy)
        relative_path = policy_path.relative_to(project.folder).as_posix()
        text = narrowing.add_policy(text, before.setup, relative_path)
        overlay[policy_path] = policy
    overlay[project.places.project_settings] = encode(text)
    after = project.predict(project.load(overlay))
    guards.check_narrowing(choice, before, after)
    return Plan(choice, _with_profile_as_reason(choice, after), text=text, policy=policy)


def _plan_json_profile(
    project: Project, profile: Profile, document: Document, before: Prediction, text: str
) -> Plan:
    text = narrowing.replace_servers(text, document)
    after = project.predict(project.load({project.places.project_settings: encode(text)}))
    choice = Choice(profile)
    for server in after.servers:
        if server.status != "off":
            choice.chosen[server.name] = None
    guards.require_nothing_loosened(choice, before, after)
    guards.check_json_entries(choice, document, after, project.folder)
    return Plan(choice, after, text=text)


def _choose_from_json_profile(project: Project, profile: Profile, before: Prediction) -> Choice:
    """The tools that `use` would load. One launch can take them only from today's servers."""
    settings = project.files.read(project.places.project_settings)
    switched = plan_switch(project, profile, settings)
    choice = Choice(profile, mismatches=switched.choice.mismatches)
    for server in switched.prediction.servers:
        if server.status == "off":
            continue
        if not _already_starts(server, before):
            message = f"the profile starts {server.name} in a way that the settings do not"
            fix = f"one launch can only narrow; run `mcpbudget use {profile.name}`"
            choice.add_mismatch(message, fix, profile.locate(server.name), server.name)
        elif server.status == "unknown":
            choice.chosen[server.name] = None
        else:
            choice.chosen[server.name] = [tool.name for tool in server.loaded]
    return choice


def _already_starts(server: ServerOutcome, before: Prediction) -> bool:
    current = before.by_name.get(server.name)
    if current is None or current.configured.off:
        return False
    return current.configured.connection == server.configured.connection


def _with_profile_as_reason(choice: Choice, prediction: Prediction) -> Prediction:
    """Name the profile as the reason for the tools it hides, since its edits are not on disk."""
    profile = choice.profile
    replacements: dict[ToolOutcome, ToolOutcome] = {}
    servers = []
    for server in prediction.servers:
        wanted = choice.chosen.get(server.name, [])
        if wanted is None:
            servers.append(server)
            continue
        wanted_names = set(wanted)
        reason = Reason("profile", f"not in profile {profile.name}", profile.locate(server.name))
        for tool in server.tools:
            if tool.reason and tool.name not in wanted_names:
                replacements[tool] = replace(tool, reason=reason)
        servers.append(replace(server, tools=_replaced(server.tools, replacements)))
    collisions = [_replaced(group, replacements) for group in prediction.collisions]
    return replace(prediction, servers=servers, collisions=collisions)


def _replaced(
    tools: list[ToolOutcome], replacements: dict[ToolOutcome, ToolOutcome]
) -> list[ToolOutcome]:
    return [replacements.get(tool, tool) for tool in tools]
