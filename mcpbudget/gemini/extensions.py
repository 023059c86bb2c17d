"""Installed extensions, which add servers, tool exclusions and policies."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_list, as_object, strings
from mcpbudget.core.words import did_you_mean
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem, Reason, fatal
from mcpbudget.gemini.settings import Layer, Settings, read_if_valid, read_object
from mcpbudget.gemini.variables import expand, read_dotenv

_NAME = "[A-Za-z0-9-]+"


class Extension(NamedTuple):
    """An installed extension whose manifest is valid."""

    name: str
    folder: Path
    manifest: Layer
    server_env: dict[str, str]  # the values of the settings that its manifest declares
    off: Reason | None  # why Gemini CLI does not load it
    is_own: bool = False  # its author checks it, and so can edit it
    hooks: Path | None = None  # the file of its hooks, if it has one


def read_extensions(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    launch: Launch,
    settings: Settings,
    problems: list[Problem],
) -> tuple[Extension, ...]:
    """The user's extensions, whether on or off. What is wrong with them is added to `problems`."""
    root = places.user_folder / "extensions"
    enablement = _read_enablement(files, root, problems)
    extensions: dict[str, Extension] = {}
    allowed_names = set()
    for installed in files.children(root):
        if installed.name.endswith(".lock") or not os.path.isdir(installed):
            continue
        path = installed / ".gemini-extension-install.json"
        document = read_if_valid(files, path, comments=False)
        record = document.root.value if document else {}
        is_linked = record.get("type") == "link" and isinstance(record.get("source"), str)
        folder = Path(record["source"]) if is_linked else installed
        try:
            written = _read_manifest(files, folder)
        except UserError as error:
            problems.append(Problem.of("ignored", error, f"extension {installed.name} is skipped"))
            continue
        name = written.values["name"]
        variables: dict[str, str] = {}
        if settings.flag("experimental", "extensionConfig", default=True):
            # The values are kept under the extension's name, whatever its folder is called.
            variables = read_dotenv(files, root / name / ".env")
            variables |= read_dotenv(files, places.folder / ".env")
        manifest = _expanded(written, folder, places, {**env, **variables})
        forbidden = _forbidden(record, settings, places)
        if forbidden and name in extensions:
            continue
        if name in allowed_names:
            place = manifest.document.locate(("name",))
            problems.append(fatal(f"two extensions are named {name}", "uninstall one", place))
        if not forbidden:
            allowed_names.add(name)
        hooks = folder / "hooks" / "hooks.json"
        extensions[name] = Extension(
            name=name,
            folder=folder,
            manifest=manifest,
            server_env=_declared_variables(manifest, variables),
            off=forbidden or _switched_off(name, enablement, places, launch),
            hooks=hooks if files.exists(hooks) else None,
        )
    problems.extend(_not_installed(launch.extensions, extensions))
    return tuple(extensions.values())


def read_own_extension(
    files: Files, folder: Path, places: Places, env: Mapping[str, str], problems: list[Problem]
) -> tuple[Extension, ...]:
    """An extension as its author checks it. The shell gives the values of its settings."""
    try:
        manifest = _expanded(_read_manifest(files, folder), folder, places, dict(env))
    except UserError as error:
        problems.append(Problem.of("fatal", error, "Gemini CLI will not load this extension"))
        return ()
    extension = Extension(
        name=manifest.values["name"],
        folder=folder,
        manifest=manifest,
        server_env=_declared_variables(manifest, dict(env)),
        off=None,
        is_own=True,
    )
    return (extension,)


def declared_names(manifest: Layer) -> list[Any]:
    """The variables that the manifest's `settings` ask for."""
    declarations = as_list(manifest.get(("settings",)))
    return [as_object(declaration).get("envVar") for declaration in declarations]


def _read_enablement(files: Files, root: Path, problems: list[Problem]) -> Layer | None:
    """One faulty entry makes Gemini CLI ignore the whole file."""
    document = read_if_valid(files, root / "extension-enablement.json", comments=False)
    if document is None:
        return None
    enablement = Layer("extension", document, document.root.value)
    for name in enablement.values:
        overrides = enablement.get((name, "overrides"))
        if not isinstance(overrides, list) or overrides != strings(overrides):
            message = "this entry has no list of overrides, so the file disables no extension"
            place = enablement.document.locate((name,))
            problems.append(Problem("ignored", message, "remove the entry", place))
            return None
    return enablement


def _read_manifest(files: Files, folder: Path) -> Layer:
    path = folder / "gemini-extension.json"
    document = read_object(files, path, comments=False)
    if document is None:
        raise UserError("it has no manifest", "reinstall it or delete its folder", whole_file(path))
    values: dict[str, Any] = document.root.value
    name = values.get("name")
    if not values.get("version") or not isinstance(name, str) or not re.fullmatch(_NAME, name):
        fix = "give it a version, and a name of letters, digits and dashes"
        raise UserError("its name or version is not valid", fix, document.locate(("name",)))
    return Layer("extension", document, values)


def _expanded(manifest: Layer, folder: Path, places: Places, env: dict[str, str]) -> Layer:
    paths = {
        "extensionPath": str(folder),
        "workspacePath": str(places.folder),
        "/": os.sep,
        "pathSeparator": os.sep,
    }
    return Layer("extension", manifest.document, expand(manifest.values, env, braced=paths))


def _declared_variables(manifest: Layer, variables: Mapping[str, str]) -> dict[str, str]:
    declared = declared_names(manifest)
    return {name: value for name, value in variables.items() if name in declared}


def _not_installed(wanted: Iterable[str], installed: Collection[str]) -> Iterator[Problem]:
    known = {"none", *map(str.lower, installed)}
    for name in wanted:
        if name.lower() not in known:
            fix = did_you_mean(name, installed, "`gemini extensions list` shows the names")
            yield Problem("ignored", f'--extensions names "{name}", which is not installed', fix)


def _forbidden(record: dict[str, Any], settings: Settings, places: Places) -> Reason | None:
    """The security setting, if any, that forbids the place the extension was installed from."""
    key = "allowedExtensions"
    patterns = settings.items("security", key)
    if patterns:
        source = record.get("source")
        # Even a URL is read as a path from the project's folder.
        path = os.path.realpath(places.folder / str(source).replace("\0", ""))
        is_allowed = source and isinstance(source, str) and _matches_any(patterns, path)
    else:
        key = "blockGitExtensions"
        is_from_git = record.get("type") in ("git", "github-release")
        is_allowed = not (is_from_git and settings.flag("security", key))
    if is_allowed:
        return None
    return Reason("extension-off", f"security.{key}", settings.where("security", key))


def _matches_any(patterns: Iterable[str], text: str) -> bool:
    for pattern in patterns:
        with suppress(re.error):
            if re.search(pattern, text):
                return True
    return False


def _switched_off(
    name: str, enablement: Layer | None, places: Places, launch: Launch
) -> Reason | None:
    """Why the extension is off, going by `--extensions` or else by the enablement file."""
    if launch.extensions:
        wanted = {extension.lower() for extension in launch.extensions}
        if name.lower() in wanted:
            return None
        return Reason("extension-off", "not in --extensions")
    if enablement is None:
        return None
    overrides = list(enablement.items((name, "overrides")))
    for override, place in reversed(overrides):  # The last one that covers the folder decides.
        if _covers(override, places.folder):
            is_off = override.startswith("!")
            return Reason("extension-off", "extension disabled", place) if is_off else None
    return None


def _covers(override: str, folder: Path) -> bool:
    """Whether an override such as `!/home/me/*` applies. A final `*` includes subfolders."""
    path = _with_slashes(override.removeprefix("!").removesuffix("*"))
    pattern = re.sub(r"([\[?])", r"[\1]", path)  # Only `*` is a wildcard.
    if override.endswith("*"):
        pattern += "*"
    return fnmatchcase(_with_slashes(str(folder)), pattern)


def _with_slashes(path: str) -> str:
    """The path with one forward slash before, between and after its parts."""
    return re.sub(r"[/\\]+", "/", f"/{path}/")
