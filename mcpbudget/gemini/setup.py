"""Reads everything that Gemini CLI would read as it starts in a folder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import Files, same_file
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.extensions import Extension, read_extensions
from mcpbudget.gemini.launch import APPROVAL_MODES, Launch
from mcpbudget.gemini.layers import Settings, crashes, read_object, read_settings
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.policy_files import read_policies
from mcpbudget.gemini.policy_sources import default_rules, settings_rules
from mcpbudget.gemini.problems import Problem, Reason, fatal
from mcpbudget.gemini.servers import Server, merge_servers, switch_off
from mcpbudget.gemini.trust import Trust, folder_trust
from mcpbudget.gemini.variables import from_dotenv

_STRAY_FILES = (
    *("mcp.json", "mcp_config.json", "mcp-config.json", "mcp_servers.json"),
    *("settings.local.json", "settings.jsonc", "config.json"),
)
_FILES_OF_OTHER_CLIENTS = (".mcp.json", "mcp.json", ".cursor/mcp.json", ".vscode/mcp.json")


@dataclass(frozen=True)
class Setup:
    places: Places
    launch: Launch
    env: Mapping[str, str]  # the shell's, and what `.env` adds
    settings: Settings
    trust: Trust
    mode: str
    extensions: tuple[Extension, ...]  # the active ones
    servers: tuple[Server, ...]
    policy_rules: tuple[PolicyRule, ...]
    problems: tuple[Problem, ...]

    @property
    def starts(self) -> bool:
        return not any(problem.effect == "fatal" for problem in self.problems)

    @property
    def active(self) -> list[Server]:
        """The servers that Gemini CLI starts."""
        return [server for server in self.servers if not server.off] if self.starts else []

    def require_start(self) -> None:
        for problem in self.problems:
            if problem.effect == "fatal":
                raise Refusal(problem.message, problem.fix, problem.location)

    def require_trust(self) -> None:
        if self.trust.state == "untrusted":
            message = "this folder is not trusted, so no server starts here"
            raise Refusal(message, "trust it with /permissions in Gemini CLI", self.trust.location)

    def server(self, name: str) -> Server:
        by_name = {server.name: server for server in self.servers}
        if name not in by_name:
            known = f"the servers are {listing(by_name, 9)}" if by_name else "add it to mcpServers"
            raise UserError(f'there is no server "{name}"', did_you_mean(name, by_name, known))
        return by_name[name]

    @property
    def model(self) -> str:
        chosen = self.launch.model or self.env.get("GEMINI_MODEL")
        return str(chosen or self.settings.get("model", "name") or "")


def load(files: Files, places: Places, shell: Mapping[str, str], launch: Launch) -> Setup:
    problems: list[Problem] = []
    written = read_settings(files, places, problems).expanded(shell)
    if places.isolated or launch.skip_trust:
        trust = Trust("trusted")
    else:
        trust = folder_trust(files, places, shell, written, problems)
    trusted = trust.state != "untrusted"
    env = dict(shell)
    if trusted:
        ignore_local = launch.ignore_env or written.flag("advanced", "ignoreLocalEnv")
        excluded = list(written.union("advanced", "excludedEnvVars"))
        env = from_dotenv(files, places, ignore_local=ignore_local, excluded=excluded) | env
        written = written.expanded(env)
    settings = written if trusted else written.without_project()
    problems += crashes(settings)

    installed: tuple[Extension, ...] = ()
    if not places.isolated:
        installed = read_extensions(files, places, env, launch, settings, problems)
    extensions = tuple(extension for extension in installed if not extension.off)
    merged = merge_servers(written, installed, places.folder, problems)
    servers = tuple(switch_off(merged, files, places, launch, settings, problems))
    if not trusted:
        off = Reason("untrusted-folder", "untrusted folder", trust.location)
        servers = tuple(replace(server, off=off) for server in servers)

    derived = list(settings_rules(settings, launch, servers))
    for rule in derived:
        if not rule.tool:
            problems.append(fatal(f"{rule.source} has an empty name", "remove it", rule.location))
    from_files = read_policies(files, places, launch, settings, extensions, problems)
    rules = (*from_files, *default_rules(), *derived)
    mode = _approval_mode(settings, launch, problems)
    problems += _stray_servers(files, places, anywhere=not servers and not problems)
    return Setup(
        places,
        launch,
        env,
        settings,
        trust,
        mode if trusted else "default",
        extensions,
        servers,
        rules,
        tuple(problems),
    )


def _approval_mode(settings: Settings, launch: Launch, problems: list[Problem]) -> str:
    key = ("general", "defaultApprovalMode")
    configured = settings.get(*key) or settings.get("tools", "approvalMode")
    mode = launch.approval_mode or (configured if configured != "yolo" else None) or "default"
    if mode not in APPROVAL_MODES:
        place = None if launch.approval_mode else settings.where(*key)
        problems.append(
            fatal("unknown approval mode", f"use one of {listing(APPROVAL_MODES)}", place)
        )
        return "default"
    if mode == "yolo" and settings.flag("security", "disableYoloMode"):
        place = settings.where("security", "disableYoloMode")
        problems.append(fatal("yolo mode is disabled", "choose another approval mode", place))
    if mode == "plan" and not settings.flag("general", "plan", "enabled", default=True):
        return "default"
    return str(mode)


def _stray_servers(files: Files, places: Places, *, anywhere: bool) -> Iterator[Problem]:
    """Servers in files that Gemini CLI never reads. Other clients' count only as a last hint."""
    folder = places.folder
    paths = [folder / ".gemini" / name for name in _STRAY_FILES]
    if anywhere:
        paths += [folder / name for name in _FILES_OF_OTHER_CLIENTS]
    if not places.isolated and not files.exists(places.project_settings):
        paths += [parent / ".gemini" / "settings.json" for parent in folder.parents]
    for path in paths:
        if not files.exists(path) or any(
            same_file(path, read) for read in (places.project_settings, places.user_settings)
        ):
            continue
        try:
            document = read_object(files, path)
        except UserError:
            continue
        for key in ("mcpServers", "servers"):
            if document and document.root.value.get(key):
                message, place = "Gemini CLI never reads the servers here", document.locate((key,))
                fix = "move them under mcpServers in .gemini/settings.json"
                if not path.is_relative_to(folder):
                    message = "these servers do not load: a parent folder's settings are not read"
                    fix = "start Gemini CLI in that folder"
                yield Problem("ignored", message, fix, place)
