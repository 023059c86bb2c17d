"""Reads everything that Gemini CLI would read as it starts in a folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.extensions import Extension, read_extensions, read_own_extension
from mcpbudget.gemini.launch import APPROVAL_MODES, Launch
from mcpbudget.gemini.merging import merge_servers, switch_off
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.policy_files import read_policies
from mcpbudget.gemini.policy_sources import default_rules, settings_rules
from mcpbudget.gemini.problems import Problem, Reason, fatal
from mcpbudget.gemini.servers import Agent, Server
from mcpbudget.gemini.settings import Layer, Settings, as_flag, crashes, read_settings
from mcpbudget.gemini.trust import Trust, folder_trust, headless_refusal, session_trust
from mcpbudget.gemini.variables import from_dotenv

_STOPPING_EFFECTS = ("fatal", "untrusted", "unknown")


class Setup(NamedTuple):
    """All that Gemini CLI knows before it connects to any server."""

    places: Places
    launch: Launch
    env: Mapping[str, str]  # the shell's, and what `.env` adds
    settings: Settings  # without the project's layer, if Gemini CLI ignores that
    trust: Trust
    skipped_project: Layer | None  # the layer that `--skip-trust` comes too late for
    mode: str  # the approval mode in force
    extensions: tuple[Extension, ...]  # the active ones
    servers: tuple[Server, ...]  # those that are off too
    policy_rules: tuple[PolicyRule, ...]
    problems: tuple[Problem, ...]
    installed: tuple[Extension, ...] = ()  # those that are off too
    agents: tuple[Agent, ...] = ()

    @property
    def starts(self) -> bool:
        """Whether Gemini CLI starts at all."""
        return not any(problem.effect in _STOPPING_EFFECTS for problem in self.problems)

    @property
    def active(self) -> list[Server]:
        """The servers that Gemini CLI starts."""
        if not self.starts:
            return []
        return [server for server in self.servers if not server.off]

    @property
    def authored_layers(self) -> list[Layer]:
        """The settings, and the manifest of an extension that its author checks."""
        manifests = [extension.manifest for extension in self.extensions if extension.is_own]
        return [*self.settings.layers, *manifests]

    @property
    def model(self) -> str:
        """The name of the chosen model, or "" for Gemini CLI's default."""
        chosen = self.launch.model or self.env.get("GEMINI_MODEL")
        name = chosen or self.settings.get("model", "name")
        if isinstance(name, list) and name:
            name = name[-1]
        return str(name or "").strip()

    @property
    def discovers_tools(self) -> bool:
        """Whether Gemini CLI runs `tools.discoveryCommand` for more tools. We never run it."""
        return bool(self.settings.get("tools", "discoveryCommand"))

    @property
    def may_use_sandbox(self) -> bool:
        """Whether anything asks for a sandbox, even if something else overrules it."""
        variable = self.env.get("GEMINI_SANDBOX", "").strip().lower()
        if self.launch.sandbox or variable not in ("", "0", "false"):
            return True
        setting = self.settings.get("tools", "sandbox")
        if isinstance(setting, dict):
            return setting.get("enabled") is not False
        return as_flag(setting)

    def require_start(self) -> None:
        """Refuses to go on if Gemini CLI would not start."""
        for problem in self.problems:
            if problem.effect in _STOPPING_EFFECTS:
                raise Refusal(problem.message, problem.fix, problem.location)

    def require_trust(self) -> None:
        """Refuses to go on in a folder that is marked as untrusted."""
        if self.trust.state == "untrusted":
            message = "this folder is not trusted, so no server starts here"
            raise Refusal(message, self.trust.remedy, self.trust.location)

    def server(self, name: str) -> Server:
        """The server that the user named. Raises UserError if there is none."""
        for server in self.servers:
            if server.name == name:
                return server
        names = [server.name for server in self.servers]
        fix = f"the servers are {listing(names, 9)}" if names else "add it to mcpServers"
        raise UserError(f'there is no server "{name}"', did_you_mean(name, names, fix))


def load(files: Files, places: Places, shell: Mapping[str, str], launch: Launch) -> Setup:
    """The setup for a launch from the environment `shell`. A faulty file becomes a problem."""
    problems: list[Problem] = []
    all_settings = read_settings(files, places, problems).expanded(shell)
    trust = Trust("trusted")
    if not places.isolated:
        trust = folder_trust(files, places, shell, all_settings, problems)

    reads_project = _reads_project(trust, launch)
    env = dict(shell)
    settings = all_settings.without_project()
    if reads_project:
        env = _dotenv(files, places, launch, all_settings) | env
        all_settings = all_settings.expanded(env)
        settings = all_settings
    problems += crashes(settings)

    if not places.isolated:
        trust = session_trust(
            files, places, env, settings, launch, shell=shell, first=trust, problems=problems
        )
    is_untrusted = trust.state == "untrusted"
    skipped_project = None
    if trust.state == "trusted" and not reads_project:
        skipped_project = all_settings.layer("project")
        # `.env` is loaded after all: too late for the settings, but in time for the servers.
        env = _dotenv(files, places, launch, settings) | env
    added = {name: value for name, value in env.items() if name not in shell}
    later_places = places.after_dotenv(added)

    installed: tuple[Extension, ...] = ()
    if places.own_extension:
        installed = read_own_extension(files, places.own_extension, places, env, problems)
    elif not places.isolated:
        installed = read_extensions(files, later_places, env, launch, settings, problems)
    extensions = tuple(extension for extension in installed if not extension.off)

    # An untrusted project's servers are merged too, so that they can be reported as off.
    defining = settings if skipped_project else all_settings
    merged = merge_servers(defining, installed, places.folder, problems)
    switch_places = later_places if reads_project else places
    servers = switch_off(merged, files, switch_places, launch, settings, problems)
    if is_untrusted:
        off = Reason("untrusted-folder", "untrusted folder", trust.location)
        servers = tuple(server._replace(off=off) for server in servers)

    rules_from_settings = list(settings_rules(settings, launch, servers))
    problems += _empty_names(rules_from_settings)
    rules_from_files = read_policies(files, later_places, launch, settings, extensions, problems)

    mode = _approval_mode(settings, launch, problems)
    if is_untrusted:
        mode = "default"
    if skipped_project:
        servers += _skipped_servers(skipped_project, servers, places)
    if launch.headless and not any(problem.effect == "fatal" for problem in problems):
        refusal = headless_refusal(trust, settings)
        if refusal:
            problems.append(refusal)

    agents: tuple[Agent, ...] = ()
    agent_paths = _agent_paths(files, places, settings, extensions, is_untrusted=is_untrusted)
    if agent_paths:
        from mcpbudget.gemini.agents import read_agents

        agents = read_agents(files, places, launch, settings, agent_paths, problems)
    return Setup(
        places=places,
        launch=launch,
        env=env,
        settings=settings,
        trust=trust,
        skipped_project=skipped_project,
        mode=mode,
        extensions=extensions,
        servers=servers,
        policy_rules=(*rules_from_files, *default_rules(), *rules_from_settings),
        problems=tuple(problems),
        installed=installed,
        agents=agents,
    )


def _agent_paths(
    files: Files,
    places: Places,
    settings: Settings,
    extensions: tuple[Extension, ...],
    *,
    is_untrusted: bool,
) -> dict[Path, str]:
    """The files that define sub-agents, with their origins. The first of a name wins."""
    if not settings.flag("experimental", "enableAgents", default=True):
        return {}
    folders = {}
    if not is_untrusted:
        folders[places.folder / ".gemini"] = "project"
    if not places.isolated:
        folders[places.user_folder] = "user"
    for extension in extensions:
        folders[extension.folder] = "extension"
    paths = {}
    for folder, origin in folders.items():
        for path in files.children(folder / "agents"):
            if path.suffix == ".md" and not path.name.startswith("_"):
                paths[path] = origin
    return paths


def _reads_project(trust: Trust, launch: Launch) -> bool:
    """Whether the project's settings count. Where the user would be asked, we assume a yes."""
    if trust.state == "undecided":
        return not launch.skip_trust and not launch.headless
    return trust.state == "trusted"


def _skipped_servers(
    project: Layer, others: tuple[Server, ...], places: Places
) -> tuple[Server, ...]:
    """The servers that only the ignored project defines, so that they can be reported as off."""
    off = Reason("untrusted-folder", "ignored with --skip-trust")
    taken = {server.name for server in others}
    servers = merge_servers(Settings((project,)), (), places.folder, [])
    return tuple(server._replace(off=off) for server in servers if server.name not in taken)


def _dotenv(files: Files, places: Places, launch: Launch, settings: Settings) -> dict[str, str]:
    ignore_local = launch.ignore_env or settings.flag("advanced", "ignoreLocalEnv")
    excluded = list(settings.union("advanced", "excludedEnvVars"))
    return from_dotenv(files, places, ignore_local=ignore_local, excluded=excluded)


def _empty_names(rules: list[PolicyRule]) -> list[Problem]:
    return [
        fatal(f"{rule.source} has an empty name", "remove it", rule.location)
        for rule in rules
        if not rule.tool
    ]


def _approval_mode(settings: Settings, launch: Launch, problems: list[Problem]) -> str:
    written = str(settings.get("general", "defaultApprovalMode") or "default")
    # Only a flag can choose yolo mode.
    mode = launch.approval_mode or ("default" if written == "yolo" else written)
    if mode not in APPROVAL_MODES:
        place = None
        if not launch.approval_mode:
            place = settings.where("general", "defaultApprovalMode")
        fix = f"use one of {listing(APPROVAL_MODES)}"
        problems.append(fatal("unknown approval mode", fix, place))
        return "default"
    if mode == "yolo" and settings.flag("security", "disableYoloMode"):
        place = settings.where("security", "disableYoloMode")
        problems.append(fatal("yolo mode is disabled", "choose another approval mode", place))
    if mode == "plan" and not settings.flag("general", "plan", "enabled", default=True):
        return "default"
    return mode
