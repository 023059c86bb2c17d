"""What a profile would do, worked out on text in memory."""

from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.source import decode, encode
from mcpbudget.gemini import narrowing
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.gemini.policy_files import deny_policy, paths_in_force
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Server
from mcpbudget.jsonc import Document
from mcpbudget.profiles import guards
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.selection import Choice, choose
from mcpbudget.profiles.store import Store
from mcpbudget.project import Project
from mcpbudget.rules.values import credentials_of

EMPTY_SETTINGS = "{}\n"


@dataclass(frozen=True)
class Plan:
    choice: Choice
    prediction: Prediction
    text: str | None = None  # the project's settings, for `use`
    policy: bytes | None = None

    @property
    def profile(self) -> Profile:
        return self.choice.profile

    @property
    def uncatalogued(self) -> list[Server]:
        """The servers that a probe should ask before the plan is trusted."""
        return [
            it.configured
            for it in self.prediction.servers
            if it.status != "off"
            and not it.knowledge.catalog
            and (it.name in self.choice.chosen or it.status == "unknown")
        ]


def plan_switch(project: Project, profile: Profile, own: bytes | None) -> Plan:
    """The profile, applied to the user's own project settings."""
    settings = project.places.project_settings
    before = project.predict(project.load({settings: own}))
    if not before.setup.starts:
        return Plan(Choice(profile), before)
    text = EMPTY_SETTINGS if own is None else decode(own)
    if isinstance(profile.file, Document):
        return _plan_json_profile(project, profile, profile.file, before, text)
    choice = choose(profile, before)
    text, denied = narrowing.narrow(text, before, choice.chosen)
    policy = deny_policy(denied) if denied else None
    overlay: dict[Path, bytes | None] = {}
    if policy:
        path = Store(project.folder / ".gemini" / "settings.json").policy_path(policy)
        text = narrowing.add_policy(text, before.setup, path.relative_to(project.folder).as_posix())
        overlay[path] = policy
    after = project.predict(project.load({**overlay, settings: encode(text)}))
    return Plan(choice, _guarded(choice, before, after), text, policy)


def plan_launch(project: Project, profile: Profile, policy_path: Path) -> Plan:
    """The profile as a policy for one launch. It can only take tools away."""
    before = project.predict()
    if not before.setup.starts:
        return Plan(Choice(profile), before)
    if isinstance(profile.file, Document):
        choice = _within_reach(project, profile, before)
    else:
        choice = choose(profile, before)
    denied = []
    for server in before.servers:
        wanted = choice.chosen.get(server.name, [])
        if wanted is not None and server.status != "off":
            denied += narrowing.unwanted(server, wanted)
            # The wildcard misses names that are cut or rewritten, hence the exact ones above.
            denied += [] if wanted else [sent_name(server.name, "") + "*"]
    if not denied:
        return Plan(choice, _guarded(choice, before, before))
    policy = deny_policy(denied)
    paths = (*paths_in_force(before.setup.settings, project.launch), str(policy_path))
    setup = project.load({policy_path: policy}, replace(project.launch, policies=paths))
    return Plan(choice, _guarded(choice, before, project.predict(setup)), policy=policy)


def _guarded(choice: Choice, before: Prediction, after: Prediction) -> Prediction:
    guards.require_as_asked(choice, after)
    guards.require_nothing_loosened(choice, before, after)
    guards.require_nothing_approved(choice, before, after)
    return _with_profile_as_reason(choice, after)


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


def _plan_json_profile(
    project: Project, profile: Profile, document: Document, before: Prediction, text: str
) -> Plan:
    text = narrowing.replace_servers(text, document)
    after = project.predict(project.load({project.places.project_settings: encode(text)}))
    choice = Choice(profile, {it.name: None for it in after.servers if it.status != "off"})
    guards.require_nothing_loosened(choice, before, after)
    servers = document.find(("mcpServers",))
    for name, entry in servers.children.items() if servers else ():
        server = after.by_name.get(str(name))
        if server and server.configured.origin == "system":
            fix = "the system settings win; take it out of the profile"
            message = f"the profile's {name} would not be used"
            choice.add_mismatch(message, fix, server.configured.location, server.name)
        if not profile.path.is_relative_to(project.folder) and any(credentials_of(entry)):
            message = f"the profile would copy a credential of {name} into the project"
            choice.add_mismatch(message, "write $NAME in its place", profile.locate(str(name)))
    return Plan(choice, after, text)


def _within_reach(project: Project, profile: Profile, now: Prediction) -> Choice:
    """The tools of a JSON profile, which must come from servers that start today."""
    switched = plan_switch(project, profile, project.files.read(project.places.project_settings))
    choice = Choice(profile, {}, switched.choice.mismatches)
    for server in switched.prediction.servers:
        current = now.by_name.get(server.name)
        if server.status == "off":
            continue
        if (
            not current
            or current.configured.off
            or current.configured.connection != server.configured.connection
        ):
            message = f"the profile starts {server.name} in a way that the settings do not"
            fix = f"one launch can only narrow; run `mcpbudget use {profile.name}`"
            choice.add_mismatch(message, fix, profile.locate(server.name), server.name)
        elif server.status == "unknown":
            choice.chosen[server.name] = None
        else:
            choice.chosen[server.name] = [tool.name for tool in server.loaded]
    return choice
