"""Policy files: where they are looked for, how they are read, and writing a deny-only one."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import Settings
from mcpbudget.gemini.places import USER_POLICIES, Places, only_root_can_write
from mcpbudget.gemini.policy import ADMIN_TIER, EXTENSION_TIER, USER_TIER, PolicyRule, qualified
from mcpbudget.gemini.problems import Problem, fatal

HIGHEST_PRIORITY = 999


def paths_in_force(settings: Settings, launch: Launch) -> dict[str, Location | None]:
    """The user-tier paths. A flag replaces the settings, and both replace the user's folder."""
    if launch.policies:
        return dict.fromkeys(launch.policies)
    return paths_in_settings(settings, "policyPaths") or {USER_POLICIES: None}


def read_policies(
    files: Files,
    places: Places,
    launch: Launch,
    settings: Settings,
    extensions: Iterable[Extension],
    problems: list[Problem],
) -> Iterator[PolicyRule]:
    reader = _Reader(files, places, problems)
    system = [] if places.isolated else reader.files_at(places.system_policies)
    if system and only_root_can_write(places.system_policies):
        yield from reader.rules(system, ADMIN_TIER)
    admin = dict.fromkeys(launch.admin_policies) or paths_in_settings(settings, "adminPolicyPaths")
    if not system:
        yield from reader.rules(reader.named(admin), ADMIN_TIER)
    yield from reader.rules(reader.named(paths_in_force(settings, launch)), USER_TIER)
    for extension in extensions:
        for rule in reader.rules(reader.files_at(extension.folder / "policies"), EXTENSION_TIER):
            if rule.decision != "allow" and "yolo" not in rule.modes:
                yield rule
    reader.report_unread()


def deny_policy(names: Iterable[str]) -> bytes:
    """A policy that hides these sent names, and can approve nothing."""
    import tomli_w

    rule = {"toolName": sorted(names), "decision": "deny", "priority": HIGHEST_PRIORITY}
    body = tomli_w.dumps(rule)
    return f"# Written by mcpbudget (format 1). Do not edit.\n[[rule]]\n{body}".encode()


def paths_in_settings(settings: Settings, key: str) -> dict[str, Location | None]:
    """Unlike the other lists, these also take a single string."""
    paths: dict[str, Location | None] = {}
    for layer in settings.layers:
        if isinstance(single := layer.get((key,)), str):
            paths[single] = layer.document.locate((key,))
        paths.update(layer.items((key,)))
    return paths


class _Reader:
    def __init__(self, files: Files, places: Places, problems: list[Problem]) -> None:
        self.files = files
        self.places = places
        self.problems = problems
        self.read: set[Path] = set()

    def warn(self, message: str, fix: str, place: Location | None) -> None:
        self.problems.append(Problem("policy-not-loaded", message, fix, place))

    def files_at(self, path: Path) -> list[Path]:
        if path.suffix == ".toml" and not os.path.isdir(path):
            return [path] if self.files.exists(path) else []
        return [child for child in self.files.children(path) if child.suffix == ".toml"]

    def named(self, paths: dict[str, Location | None]) -> Iterator[Path]:
        for written, place in paths.items():
            path = self.places.resolve(written)
            is_outside = written.startswith("~") or not path.is_relative_to(self.places.folder)
            if self.places.isolated and is_outside and (place or written.startswith("~")):
                continue  # only --policy may name a file outside the project
            if written.rstrip("/") != USER_POLICIES and not self.files.exists(path):
                fix = "switch to the profile again" if ".mcpbudget" in written else "correct it"
                self.warn(f"the policy path {written} does not exist", fix, place)
            for found in self.files_at(path):
                if found != path and found.is_symlink():
                    self.read.add(found)
                    message = "a symlink in a policy folder is not loaded"
                    self.warn(message, "put the file itself here", whole_file(found))
                else:
                    yield found

    def rules(self, paths: Iterable[Path], tier: int) -> Iterator[PolicyRule]:
        for path in paths:
            self.read.add(path)
            try:
                if (source := self.files.source(path)) is None:
                    continue
                if source.encoding != "utf-8":
                    cause = "it has a byte order mark (BOM), or is not UTF-8"
                    raise UserError(cause, "save it as UTF-8 without a BOM", source.at())
                file = TomlFile(source)
                file.validate("gemini-policy")
            except UserError as error:
                consequence = "none of this policy file is loaded"
                self.problems.append(Problem.of("policy-not-loaded", error, consequence))
                continue
            for index in range(len(file.values.get("rule", ()))):
                yield from self.rules_of(file, index, tier)

    def rules_of(self, file: TomlFile, index: int, tier: int) -> Iterator[PolicyRule]:
        rule, place = file.values["rule"][index], file.locate(("rule", index, "toolName"))
        names = rule["toolName"] if isinstance(rule["toolName"], list) else [rule["toolName"]]
        server = rule.get("mcpName")
        if "" in (*names, server):
            self.problems.append(fatal("a policy rule has an empty name", 'write "*"', place))
        for name in () if "subagent" in rule else names:
            yield PolicyRule(
                qualified(server, name) if server else name,
                rule["decision"],
                tier + rule["priority"] / 1000,
                "policy",
                place,
                server,
                name,
                tuple(mode.replace("autoEdit", "auto_edit") for mode in rule.get("modes", ())),
                rule.get("interactive"),
                rule.get("toolAnnotations", {}),
                on_arguments=bool({"argsPattern", "commandPrefix", "commandRegex"} & rule.keys()),
            )

    def report_unread(self) -> None:
        project, user = self.places.folder / ".gemini", self.places.user_folder
        causes = {project: ("a project's policies folder is not read", ".gemini/policies")}
        if not self.places.isolated:
            causes[user] = ("policyPaths and --policy replace this folder", USER_POLICIES)
        for folder, (cause, path) in causes.items():
            unread = [it for it in self.files_at(folder / "policies") if it not in self.read]
            if unread:
                message = f"this policy file is not loaded: {cause}"
                self.warn(message, f'add "{path}" to policyPaths', whole_file(unread[0]))
