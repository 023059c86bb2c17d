"""Policy files: where they are looked for, and how they are read."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Location, whole_file
from mcpbudget.gemini.extensions import Extension
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import USER_POLICIES, Places, only_root_can_write
from mcpbudget.gemini.policy import (
    ADMIN_TIER,
    EXTENSION_TIER,
    SAVED_APPROVAL_PRIORITY,
    USER_TIER,
    PolicyRule,
    qualified,
    strength_of,
)
from mcpbudget.gemini.problems import Problem, fatal
from mcpbudget.gemini.releases import has
from mcpbudget.gemini.settings import Settings
from mcpbudget.gemini.variables import as_typed
from mcpbudget.syntax.toml import TomlFile

HIGHEST_PRIORITY = 999
OUR_HEADER = "# Written by mcpbudget"

_PROJECT_POLICIES = ".gemini/policies"
_ARGUMENT_KEYS = ("argsPattern", "commandPrefix", "commandRegex")

# Paths as they are written, each with its place in the settings. One from a flag has no place.
WrittenPaths = dict[str, Location | None]


def paths_in_force(settings: Settings, launch: Launch) -> WrittenPaths:
    """The user-tier paths. A flag replaces the settings, and both replace the user's folder."""
    if launch.policies:
        return dict.fromkeys(launch.policies)
    return paths_in_settings(settings, "policyPaths") or {USER_POLICIES: None}


def paths_in_settings(settings: Settings, key: str) -> WrittenPaths:
    """The paths under `key` in every layer. Unlike other lists, it may also be a single string."""
    paths: WrittenPaths = {}
    for layer in settings.layers:
        value = layer.get((key,))
        if isinstance(value, str):
            paths[value] = layer.document.locate((key,))
        else:
            paths.update(layer.items((key,)))
    return paths


def files_in_force(files: Files, places: Places, paths: WrittenPaths) -> list[Path]:
    """The policy files at these paths, in the order in which they are loaded."""
    reader = _Reader(files, places, [])
    return [path for written, place in paths.items() for path in reader.named_by(written, place)]


def read_policies(
    files: Files,
    places: Places,
    launch: Launch,
    settings: Settings,
    extensions: Iterable[Extension],
    problems: list[Problem],
) -> list[PolicyRule]:
    """The rules of every policy file that Gemini CLI loads. Faults are added to `problems`."""
    reader = _Reader(files, places, problems, launch.release)
    rules = _admin_rules(reader, settings, launch)
    rules += reader.read_paths(paths_in_force(settings, launch), USER_TIER)
    for extension in extensions:
        for rule in reader.read_folder(extension.folder / "policies", EXTENSION_TIER):
            # An extension may neither approve a tool nor have rules for yolo mode.
            if rule.decision != "allow" and "yolo" not in rule.modes:
                rules.append(rule)

    if settings.flag("security", "disableAlwaysAllow"):
        rules = [rule for rule in rules if rule.priority != SAVED_APPROVAL_PRIORITY]

    if places.isolated or places.folder != places.home:
        cause = "a project's policies folder is not read"
        fix = _how_to_load(_PROJECT_POLICIES, settings, launch)
        reader.report_unread(places.folder / _PROJECT_POLICIES, cause, fix)
    if not places.isolated:
        cause = "policyPaths and --policy replace this folder"
        fix = _how_to_load(USER_POLICIES, settings, launch)
        reader.report_unread(places.user_folder / "policies", cause, fix)
    return rules


def _how_to_load(folder: str, settings: Settings, launch: Launch) -> str:
    """The advice that loads a policy folder, and keeps every policy that is loaded now."""
    if launch.policies:
        return f"also pass `--policy {folder}`"
    if folder == USER_POLICIES:
        return f'add "{folder}" to policyPaths in ~/.gemini/settings.json'
    if paths_in_settings(settings, "policyPaths"):
        return f'add "{folder}" to policyPaths in .gemini/settings.json'
    return (
        f'add "{USER_POLICIES}" and "{folder}" to policyPaths in .gemini/settings.json; '
        "without the first, your own policies stop loading"
    )


class _Reader:
    """Turns policy files into rules, and reports the files that Gemini CLI does not load."""

    def __init__(
        self, files: Files, places: Places, problems: list[Problem], release: str | None = None
    ) -> None:
        self.release = release
        self.files = files
        self.places = places
        self.problems = problems
        self._seen: set[Path] = set()

    def files_at(self, path: Path) -> list[Path]:
        """The policy file at this path, or the policy files in this folder."""
        if path.suffix != ".toml" or os.path.isdir(path):
            return [child for child in self.files.children(path) if child.suffix == ".toml"]
        if self.files.exists(path):
            return [path]
        return []

    def read_folder(self, folder: Path, tier: int) -> list[PolicyRule]:
        return [rule for path in self.files_at(folder) for rule in self._read_file(path, tier)]

    def read_paths(self, paths: WrittenPaths, tier: int) -> list[PolicyRule]:
        """The rules in the files and folders that the settings or a flag name."""
        named = (path for written, place in paths.items() for path in self.named_by(written, place))
        return [rule for path in named for rule in self._read_file(path, tier)]

    def report_unread(self, folder: Path, cause: str, fix: str) -> None:
        """Reports the first policy file in the folder that nothing has loaded."""
        unread = [path for path in self.files_at(folder) if path not in self._seen]
        if not unread:
            return
        # Another reader, since the faults of files that are not loaded do not matter yet.
        trial = _Reader(self.files, self.places, problems=[])
        decisions = {rule.decision for path in unread for rule in trial._read_file(path, USER_TIER)}
        if "allow" in decisions:
            fix += " (read the folder first: its allow rules approve calls without asking)"
        elif "ask_user" in decisions:
            fix += " (read the folder first: its ask_user rules can outrank deny rules)"
        self._warn(f"this policy file is not loaded: {cause}", fix, whole_file(unread[0]))

    def named_by(self, written: str, place: Location | None) -> Iterator[Path]:
        path = self.places.resolve(written)
        if self.places.isolated:
            # Only a flag may name a file outside the project, and not by way of the home folder.
            if written.startswith("~"):
                return
            if place and not path.is_relative_to(self.places.folder):
                return

        if written.rstrip("/") != USER_POLICIES and not self.files.exists(path):
            fix = "switch to the profile again" if "mcpbudget" in written else "correct it"
            self._warn(f"the policy path {as_typed(written)} does not exist", fix, place)

        for found in self.files_at(path):
            if found != path and found.is_symlink():
                self._seen.add(found)
                message = "a symlink in a policy folder is not loaded"
                self._reject(message, "put the file itself here", whole_file(found))
            else:
                yield found

    def _read_file(self, path: Path, tier: int) -> list[PolicyRule]:
        self._seen.add(path)
        try:
            file = _parse(self.files, path)
        except UserError as error:
            message = f"none of this policy file is loaded: {error.message}"
            self._reject(message, error.fix, error.location)
            return []
        if file is None:
            return []
        for key in file.values:
            if key != "rule" and key.lower() in ("rule", "rules", "policy", "policies"):
                message = f'the rules under "{key}" are not loaded'
                self._reject(message, "begin each with [[rule]]", file.locate((key,)))
        indexes = range(len(file.values.get("rule", ())))
        return [rule for index in indexes for rule in self._read_table(file, index, tier)]

    def _read_table(self, file: TomlFile, index: int, tier: int) -> Iterator[PolicyRule]:
        """A rule for each tool that one `[[rule]]` table names."""
        table = file.values["rule"][index]
        fault = _fault_in_arguments(table, self.release)
        if fault:
            key, cause = fault
            fix = f"correct {key} so that the rule takes effect, or remove the rule"
            message = f"this {table['decision']} rule is not loaded: its {key} {cause}"
            self._reject(message, fix, file.locate(("rule", index, key)))
            return
        place = file.locate(("rule", index, "toolName"))
        server = table.get("mcpName")
        names = table["toolName"]
        if not isinstance(names, list):
            names = [names]
        if server == "" or "" in names:
            self.problems.append(fatal("a policy rule has an empty name", 'write "*"', place))

        is_ours = file.source.text.startswith(OUR_HEADER)
        arguments = {key: table[key] for key in _ARGUMENT_KEYS if table.get(key)}
        modes = tuple(mode.replace("autoEdit", "auto_edit") for mode in table.get("modes", ()))
        for name in names:
            yield PolicyRule(
                tool=qualified(server, name) if server else name,
                decision=table["decision"],
                strength=strength_of(tier, table["priority"]),
                source="profile" if is_ours else "policy",
                location=place,
                server=server,
                written_tool=name,
                modes=modes,
                interactive=table.get("interactive"),
                annotations=table.get("toolAnnotations", {}),
                arguments=arguments,
                subagent=table.get("subagent"),
                deny_message=table.get("denyMessage", table.get("deny_message")),
            )

    def _reject(self, message: str, fix: str, place: Location | None) -> None:
        problem = Problem("policy-not-loaded", message, fix, place, is_rejected_rule=True)
        self.problems.append(problem)

    def _warn(self, message: str, fix: str, place: Location | None) -> None:
        self.problems.append(Problem("policy-not-loaded", message, fix, place))


def _fault_in_arguments(table: dict[str, Any], release: str | None) -> tuple[str, str] | None:
    """The key for which Gemini CLI drops a rule, and why. Only the first key present counts."""
    if table.get("commandPrefix") == []:
        return "commandPrefix", "is an empty list"
    if table.get("commandPrefix"):
        return None
    if table.get("commandRegex"):
        key = "commandRegex"
        pattern = rf'\x00"command":"(?:{table[key]})'
    elif table.get("argsPattern"):
        key = "argsPattern"
        pattern = table[key]
    else:
        return None

    from mcpbudget.gemini.patterns import why_not_javascript, why_rejected

    written = table.get("commandRegex", pattern)
    cause = why_rejected(pattern, written) if has(release, "RE2") else why_not_javascript(written)
    return (key, cause) if cause else None


def _admin_rules(reader: _Reader, settings: Settings, launch: Launch) -> list[PolicyRule]:
    """Any file in the system's policy folder, loaded or not, rules out the other admin paths."""
    system_folder = reader.places.system_policies
    if not reader.places.isolated and reader.files_at(system_folder):
        if only_root_can_write(system_folder):
            return reader.read_folder(system_folder, ADMIN_TIER)
        return []
    if launch.admin_policies:
        return reader.read_paths(dict.fromkeys(launch.admin_policies), ADMIN_TIER)
    return reader.read_paths(paths_in_settings(settings, "adminPolicyPaths"), ADMIN_TIER)


def _parse(files: Files, path: Path) -> TomlFile | None:
    """The policy file, or None if there is none. Raises UserError if Gemini CLI rejects it."""
    source = files.source(path)
    if source is None:
        return None
    if source.encoding != "utf-8":
        cause = "it has a byte order mark (BOM), or is not UTF-8"
        raise UserError(cause, "save it as UTF-8 without a BOM", source.at())
    file = TomlFile(source)
    file.validate("gemini-policy")
    return file
