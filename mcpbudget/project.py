"""A folder as Gemini CLI would start in it, with all that is known about its servers."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mcpbudget.config import Config, read_config
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.files import MAX_FILE_BYTES, Files, same_file
from mcpbudget.core.source import whole_file
from mcpbudget.gemini.catalog import Catalog, Failure, Knowledge
from mcpbudget.gemini.history import Usage, chat_files, read_usage
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import Settings
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.trust import folder_trust
from mcpbudget.probe.cache import Cache
from mcpbudget.probe.lock import LOCK_NAME, Locked, launch_hash, read_lock
from mcpbudget.rules import RULES

Overlay = Mapping[Path, bytes | None]

STDIN = Path("<stdin>")


class Project:
    def __init__(
        self,
        path: Path | None = None,
        launch: Launch | None = None,
        *,
        isolated: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.env = dict(os.environ if env is None else env)
        self.launch = launch or Launch()
        self.files = Files()
        folder, settings = _locate(path)
        if settings == STDIN:
            self.files.overlay[STDIN] = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        self.places = Places.of(folder, self.env, settings, isolated)
        self.cache = Cache(self.env)
        self._known: dict[Path, Knowledge] = {}

    @property
    def folder(self) -> Path:
        return self.places.folder

    @property
    def lock_path(self) -> Path:
        return self.folder / LOCK_NAME

    @property
    def has_own_settings(self) -> bool:
        """False when another file is checked as if it were the project's."""
        return self.places.project_settings == self.folder / ".gemini" / "settings.json"

    @cached_property
    def config(self) -> Config:
        return read_config(self.files, self.folder, self.env, RULES, isolated=self.places.isolated)

    @cached_property
    def lock(self) -> dict[str, Locked]:
        return read_lock(self.files, self.lock_path)

    def forget(self) -> None:
        """Makes the next question read every file again."""
        self.files, self._known = Files(), {}
        for name in ("config", "lock"):
            vars(self).pop(name, None)

    def load(self, overlay: Overlay | None = None, launch: Launch | None = None) -> Setup:
        """The setup, with the files of `overlay` in the place of those on disk."""
        return load(self.files.under(overlay or {}), self.places, self.env, launch or self.launch)

    def predict(self, setup: Setup | None = None) -> Prediction:
        setup = setup or self.load()
        return predict(setup, {server.name: self.knowledge(server) for server in setup.servers})

    def knowledge(self, server: Server) -> Knowledge:
        if not server.connection:
            return Knowledge()
        key = self.cache.path(server)
        if key not in self._known:
            cached = Knowledge() if self.places.isolated else self.cache.read(self.files, server)
            self._known[key] = cached
        known = self._known[key]
        locked = self.lock.get(server.name) if server.origin == "project" else None
        if locked and locked.launch != launch_hash(server):
            return replace(known, stale_lock=True)
        lost_now = known.fresh and known.failure and known.failure.kind == "lost"
        if locked and not known.catalog and not lost_now:
            return replace(known, catalog=locked.catalog)
        return known

    def learn(self, server: Server, answer: Catalog | Failure) -> None:
        """Takes in a probe's result. A failure does not erase the catalog in the cache."""
        if isinstance(answer, Catalog):
            stored = now = Knowledge(answer)
        else:
            stored = Knowledge(self.cache.read(Files(), server).catalog, answer)
            now = Knowledge(None, answer) if answer.kind == "lost" else stored
        self._known[self.cache.path(server)] = replace(now, fresh=True)
        self.cache.store(server, stored)

    def trust_in_source(self, setup: Setup) -> set[str]:
        """How far Gemini CLI trusts the folder, and the place that the settings come from."""
        if self.launch.skip_trust:
            return {"trusted"}
        places = replace(self.places, isolated=False)
        settings = Settings(()) if self.places.isolated else setup.settings.expanded(self.env)
        is_piped = places.project_settings == STDIN
        folders = {self.folder} if is_piped else {self.folder, places.project_settings.parent}
        states: set[str] = {
            folder_trust(self.files, replace(places, folder=it), self.env, settings, []).state
            for it in folders
        }
        return states | {"undecided"} if is_piped else states

    def usage(self, most_bytes: float = float("inf")) -> Usage | None:
        """The calls in this project's chats; None if there are none, or too many to wait for."""
        paths = [] if self.places.isolated else chat_files(self.places)
        if not paths or sum(path.stat().st_size for path in paths) > most_bytes:
            return None
        return read_usage(paths)

    def require_writable_settings(self, instead: str) -> None:
        """The user's and the system's files are never written."""
        places = self.places
        foreign = {places.user_settings: "user's", places.system_settings: "system's"}
        for path, owner in (*foreign.items(), (places.system_defaults, "system's")):
            if same_file(path, places.project_settings):
                message = f"here the project's settings are the {owner}, which are never written"
                raise Refusal(message, instead, whole_file(places.project_settings))


def _locate(path: Path | None) -> tuple[Path, Path | None]:
    """The project's folder, and the settings file if one is named."""
    if str(path) == "-":
        return Path.cwd(), STDIN
    target = Path(os.path.abspath(path or "."))
    if target.is_dir():
        folder = target.resolve()
        return folder.parent if folder.name == ".gemini" and path else folder, None
    if not target.exists():
        fix = "name a project folder or a settings file"
        raise UserError("there is no such file or folder", fix, whole_file(target))
    parent = target.parent.resolve()
    if target.parent.name == ".gemini":
        folder = target.parent.parent.resolve()
        return folder, folder / ".gemini" / target.name
    return Path.cwd(), parent / target.name
