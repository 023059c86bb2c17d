"""A folder as Gemini CLI would start in it, with all that is known about its servers."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mcpbudget.config import PROFILES_FOLDER, Config, project_root, read_config
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import MAX_FILE_BYTES, Files, same_file
from mcpbudget.core.folders import folders_upwards
from mcpbudget.core.programs import find_program
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import config_folder, home_folder
from mcpbudget.gemini import keys
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.places import Places, is_workflow, repository_of
from mcpbudget.gemini.predict import agent_outcome, predict
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.settings import Settings
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.trust import folder_trust
from mcpbudget.probe.cache import Cache
from mcpbudget.probe.lock import LOCK_NAME, Locked, launch_hash, read_lock
from mcpbudget.real.installed import Verdict, release_of, stored_verdict
from mcpbudget.rules import RULES, apply_rules
from mcpbudget.rules.finding import Budget, Context, Finding, Result, Subject

if TYPE_CHECKING:
    from mcpbudget.gemini.history import Usage

Overlay = Mapping[Path, bytes | None]

STDIN = Path("<stdin>")


class Project:
    """Reads each file once, when it is first needed. `open_project` makes one."""

    def __init__(
        self,
        places: Places,
        launch: Launch,
        env: Mapping[str, str],
        allows_write: Callable[[Path], bool],
        files: Files | None = None,
        answers: dict[Path, Knowledge] | None = None,
        *,
        original: "Project | None" = None,
        sources: tuple[Path, ...] = (),
    ) -> None:
        self.places = places
        self.launch = launch
        self.env = env
        self.allows_write = allows_write  # whether a link or a setting may lead a write there
        self.files = files or Files()
        self.answers = {} if answers is None else answers  # by their paths in the cache
        self.cache = Cache(env)
        self._original = original  # what this is a variant of, whose config and lock it has
        self._sources = sources  # other folders that define its servers, and have to be trusted

    def changed(
        self, edits: Overlay | None = None, launch: Launch | None = None, source: Path | None = None
    ) -> "Project":
        """The project with these files written, or started otherwise. It shares probes' answers."""
        return Project(
            self.places,
            launch or self.launch,
            self.env,
            self.allows_write,
            self.files.under(edits or {}),
            self.answers,
            original=self,
            sources=(*self._sources, source) if source else self._sources,
        )

    def reopened(self, *, keep_answers: bool = True) -> "Project":
        """The project as the disk has it now."""
        answers = self.answers if keep_answers else None
        return Project(self.places, self.launch, self.env, self.allows_write, answers=answers)

    @property
    def folder(self) -> Path:
        return self.places.folder

    @cached_property
    def folders(self) -> list[Path]:
        """The folder, and those above it up to the repository's root."""
        if self._original:
            return self._original.folders
        found = folders_upwards(str(self.folder), str(home_folder(self.env)))
        return [Path(folder) for folder in found]

    @cached_property
    def root(self) -> Path:
        """The nearest folder with a configuration, profiles or settings. It may be above."""
        if self._original:
            return self._original.root
        folders = [str(folder) for folder in self.folders]
        return Path(project_root(folders, keys.PROJECT_SETTINGS))

    @property
    def lock_path(self) -> Path:
        return self.folder / LOCK_NAME

    @property
    def personal_profiles(self) -> Path:
        return config_folder(self.env) / PROFILES_FOLDER

    @property
    def has_own_settings(self) -> bool:
        """False when another file is checked as if it were the project's."""
        return self.places.project_settings == self.folder / keys.PROJECT_SETTINGS

    @cached_property
    def config(self) -> Config:
        if self._original:
            return self._original.config
        user_folder = None if self.places.isolated else config_folder(self.env)
        from_root = self.folders[self.folders.index(self.root) :]
        return read_config(self.files, from_root, user_folder, RULES)

    @property
    def server_names(self) -> dict[str, str]:
        """The user's names for servers, where the name that profiles use is not configured."""
        names = self.config.server_names
        here = {server.name for server in self.setup.servers} if names else set()
        return {name: own for name, own in names.items() if own in here and name not in here}

    @cached_property
    def lock(self) -> Mapping[str, Locked]:
        if self._original and self.lock_path not in self.files.overlay:
            return self._original.lock
        return read_lock(self.files, self.lock_path)

    @cached_property
    def setup(self) -> Setup:
        return load(self.files, self.places, self.env, self.launch)

    @property
    def verdict(self) -> Verdict | None:
        """Whether a profile holds on the installed release. None until that has been tried."""
        return stored_verdict(self.launch.release, self.env)

    def judge(self, context: Context, limits: "Limits") -> Result:
        return apply_rules(context, self.config.severities, strict=limits.strict)

    def context(
        self,
        prediction: Prediction,
        limits: "Limits",
        given: Iterable[Finding] = (),
        subject: Subject = Subject(),  # noqa: B008
        profile: "HasLimits | None" = None,
    ) -> Context:
        """What the rules look at. `given` are the findings that only the caller can make."""
        budget = limits.budget_for(self, profile)
        return Context(prediction, budget, self.files, subject, tuple(given))

    def predict(self, setup: Setup | None = None) -> Prediction:
        setup = setup or self.setup
        knowledge = {server.name: self.knowledge(server) for server in setup.servers}
        prediction = predict(setup, knowledge)
        if not setup.agents or not setup.starts:
            return prediction
        # The lock holds no sub-agent's server, though it may hold another of the same name.
        agents = [agent_outcome(own, prediction, self._probed_or_cached) for own in setup.agents]
        return replace(prediction, agents=tuple(agents))

    def knowledge(self, server: Server) -> Knowledge:
        """What a probe or the cache says about the server, and otherwise what the lock says."""
        known = self._probed_or_cached(server)
        if not server.connection or server.origin != "project" or server.name not in self.lock:
            return known
        locked = self.lock[server.name]
        if locked.launch != launch_hash(server):
            return known._replace(stale_lock=True)
        has_just_failed = known.fresh and known.failure and known.failure.kind == "lost"
        if known.catalog or has_just_failed:
            return known
        return known._replace(catalog=locked.catalog)

    def _probed_or_cached(self, server: Server) -> Knowledge:
        """The answer from this folder, or else the latest catalog from another."""
        if not server.connection:
            return Knowledge()
        known = self._entry(server, self.cache.path(server))
        is_lost = known.failure is not None and known.failure.kind == "lost"
        if known.catalog or is_lost:
            return known
        shared_path = self.cache.shared_path(server)
        if shared_path is None:
            return known
        return known._replace(catalog=self._entry(server, shared_path).catalog)

    def _entry(self, server: Server, path: Path) -> Knowledge:
        if path in self.answers:
            return self.answers[path]
        if self.places.isolated:
            return Knowledge()
        self.answers[path] = self.cache.read(self.files, server, path)
        return self.answers[path]

    def learn(self, server: Server, answer: Catalog | Failure, *, is_lasting: bool = True) -> None:
        """Takes in a probe's result. A failure does not erase the catalog in the cache."""
        if isinstance(answer, Catalog):
            stored = Knowledge(catalog=answer)
        else:
            earlier = self.cache.read(Files(), server)
            stored = Knowledge(catalog=earlier.catalog, failure=answer)
        current = stored._replace(fresh=True)
        if stored.failure and stored.failure.kind == "lost":
            current = current._replace(catalog=None)
        self.answers[self.cache.path(server)] = current
        if is_lasting:
            self.cache.store(server, stored)

    def trust_in_source(self, setup: Setup) -> set[str]:
        """How far Gemini CLI trusts the folder, and the place that the settings come from."""
        # With the flag, Gemini CLI starts the user's servers, but none from a stranger's settings.
        if self.launch.skip_trust and self.has_own_settings and not self.places.isolated:
            return {"trusted"}
        settings = Settings(()) if self.places.isolated else setup.settings.expanded(self.env)
        is_piped = self.places.project_settings == STDIN
        states = {"undecided"} if is_piped or self._holds_the_trust_settings() else set()
        folders = [self.folder, *self._sources]
        if not is_piped:
            folders.append(self.places.project_settings.parent)
        for folder in folders:
            places = self.places._replace(folder=folder, isolated=False)
            states.add(folder_trust(self.files, places, self.env, settings, []).state)
        return states

    def _holds_the_trust_settings(self) -> bool:
        """A variable such as a relative GEMINI_CLI_HOME would let the folder vouch for itself."""
        home = Path(os.path.realpath(home_folder(self.env)))
        if home.is_relative_to(self.root):
            return False
        places = self.places
        deciding_files = (places.trusted_folders, places.user_settings)
        return any(path.is_relative_to(self.root) and path.exists() for path in deciding_files)

    def usage(self, most_bytes: float = math.inf) -> "Usage | None":
        """The calls in this project's chats; None if there are none, or too many to wait for."""
        from mcpbudget.gemini.history import chat_files, read_usage

        if self.places.isolated:
            return None
        paths = chat_files(self.places)
        size = sum(path.stat().st_size for path in paths)
        if not paths or size > most_bytes:
            return None
        return read_usage(paths)

    def require_writable_settings(self, instead: str) -> None:
        """The user's and the system's files are never written."""
        places = self.places
        owners = {
            places.user_settings: "user's",
            places.system_settings: "system's",
            places.system_defaults: "system's",
        }
        for path, owner in owners.items():
            if same_file(path, places.project_settings):
                message = f"here the project's settings are the {owner}, which are never written"
                raise Refusal(message, instead, whole_file(places.project_settings))


def open_project(
    path: Path | None = None,
    launch: Launch | None = None,
    *,
    isolated: bool = False,
    env: Mapping[str, str] | None = None,
    allows_write: Callable[[Path], bool] = lambda target: False,
    gemini: str | None = None,
    may_ask_gemini: bool = True,
) -> Project:
    """`path` is a folder, a settings file, a workflow, a manifest, or - for standard input."""
    env = dict(os.environ if env is None else env)
    folder, settings = _locate(path)
    files = Files()
    if settings == STDIN:
        files = Files({STDIN: sys.stdin.buffer.read(MAX_FILE_BYTES + 1)})
    places = Places.of(folder, env, settings, isolated)
    launch = launch or Launch()
    if launch.release is None and not isolated:
        gemini = gemini or find_program("gemini", env)
        if gemini:
            launch = launch._replace(release=release_of(gemini, env, may_ask=may_ask_gemini))
    return Project(places, launch, env, allows_write, files)


def _locate(path: Path | None) -> tuple[Path, Path | None]:
    """The project's folder, and the settings file, workflow or manifest if one is named."""
    if path is None:
        return Path.cwd().resolve(), None
    if str(path) == "-":
        return Path.cwd(), STDIN
    target = Path(os.path.abspath(path))
    if target.is_dir():
        folder = target.resolve()
        return folder.parent if folder.name == keys.FOLDER else folder, None
    if not target.exists():
        fix = "name a project folder or a settings file"
        raise UserError("there is no such file or folder", fix, whole_file(target))
    if target.name == keys.MANIFEST:
        return target.parent.resolve(), target.parent.resolve() / target.name
    if is_workflow(target):
        workflow = target.parent.resolve() / target.name
        return repository_of(workflow) or Path.cwd(), workflow
    if target.parent.name == keys.FOLDER:
        folder = target.parent.parent.resolve()
        return folder, folder / keys.FOLDER / target.name
    return Path.cwd(), target.parent.resolve() / target.name


# Asks the servers, and has the project learn their answers. The command line supplies it.
Probe = Callable[[Project, Setup, Sequence[Server]], None]


def probe_everything(project: Project, probe: Probe | None) -> None:
    if probe:
        setup = project.setup
        probe(project, setup, setup.active)


class HasLimits(Protocol):
    @property
    def budget(self) -> int | None: ...

    @property
    def max_tokens(self) -> int | None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Limits:
    """What the flags ask for. They beat the profile, which beats the config."""

    budget: int | None = None
    max_tokens: int | None = None
    strict: bool = False

    def budget_for(self, project: Project, profile: HasLimits | None = None) -> Budget:
        tools = project.config.budget
        tokens = project.config.max_tokens
        for source in (profile, self):
            if source and source.budget is not None:
                tools = source.budget
            if source and source.max_tokens is not None:
                tokens = source.max_tokens
        return Budget(tools=tools, tokens=tokens)
