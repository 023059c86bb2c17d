"""Installed extensions, which add servers, tool exclusions and policies."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_object
from mcpbudget.core.words import did_you_mean
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import Layer, Settings, read_object
from mcpbudget.gemini.places import Places
from mcpbudget.gemini.problems import Problem, Reason, fatal
from mcpbudget.gemini.variables import expand, read_dotenv


@dataclass(frozen=True)
class Extension:
    name: str
    folder: Path
    manifest: Layer
    server_env: dict[str, str]  # the values of its declared settings
    off: Reason | None


def read_extensions(
    files: Files,
    places: Places,
    env: Mapping[str, str],
    launch: Launch,
    settings: Settings,
    problems: list[Problem],
) -> tuple[Extension, ...]:
    root = places.user_folder / "extensions"
    switches = _lenient(files, root / "extension-enablement.json")
    found: dict[str, Extension] = {}
    for installed in filter(os.path.isdir, files.children(root)):
        origin = _lenient(files, installed / ".gemini-extension-install.json")
        link = origin and origin.get(("type",)) == "link" and origin.get(("source",))
        folder = Path(link) if isinstance(link, str) else installed
        stored = read_dotenv(files, installed / ".env") | read_dotenv(files, places.folder / ".env")
        try:
            manifest = _read_manifest(files, folder, places, {**env, **stored})
        except UserError as error:
            problems.append(Problem.of("ignored", error, f"extension {installed.name} is skipped"))
            continue
        name = manifest.values["name"]
        if name in found:
            place = manifest.document.locate(("name",))
            problems.append(fatal(f"two extensions are named {name}", "uninstall one", place))
        declared = manifest.get(("settings",))
        wanted = [as_object(it).get("envVar") for it in declared] if type(declared) is list else []
        found[name] = Extension(
            name,
            folder,
            manifest,
            {key: value for key, value in stored.items() if key in wanted},
            _forbidden(origin, settings) or _switched_off(name, switches, places, launch),
        )
    problems += _not_installed(launch.extensions, found)
    return tuple(found.values())


def _not_installed(wanted: Iterable[str], installed: Collection[str]) -> Iterator[Problem]:
    known = {"none", *map(str.lower, installed)}
    for name in wanted:
        if name.lower() not in known:
            fix = did_you_mean(name, installed, "`gemini extensions list` shows the names")
            yield Problem("ignored", f'--extensions names "{name}", which is not installed', fix)


def _lenient(files: Files, path: Path) -> Layer | None:
    try:
        document = read_object(files, path, comments=False)
    except UserError:
        return None
    return Layer("extension", document, document.root.value) if document else None


def _read_manifest(files: Files, folder: Path, places: Places, env: dict[str, str]) -> Layer:
    path = folder / "gemini-extension.json"
    document = read_object(files, path, comments=False)
    if document is None:
        raise UserError("it has no manifest", "reinstall it or delete its folder", whole_file(path))
    values: dict[str, Any] = document.root.value
    name = values.get("name")
    if not (values.get("version") and type(name) is str and re.fullmatch("[A-Za-z0-9-]+", name)):
        fix = "give it a version, and a name of letters, digits and dashes"
        raise UserError("its name or version is not valid", fix, document.locate(("name",)))
    own = {"extensionPath": str(folder), "workspacePath": str(places.folder)}
    own |= {"/": os.sep, "pathSeparator": os.sep}
    return Layer("extension", document, expand(values, env | own))


def _forbidden(origin: Layer | None, settings: Settings) -> Reason | None:
    source = str(origin.get(("source",), "")) if origin else ""
    if patterns := settings.items("security", "allowedExtensions"):
        key = "allowedExtensions"
        if source and any(_search(pattern, source) for pattern in patterns):
            return None
    else:
        key = "blockGitExtensions"
        from_git = origin and origin.get(("type",)) in ("git", "github-release")
        if not (from_git and settings.flag("security", key)):
            return None
    return Reason("extension-off", f"security.{key}", settings.where("security", key))


def _search(pattern: str, text: str) -> bool:
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return False


def _switched_off(
    name: str, switches: Layer | None, places: Places, launch: Launch
) -> Reason | None:
    if launch.extensions:
        named = name.lower() in {wanted.lower() for wanted in launch.extensions}
        return None if named else Reason("extension-off", "not in --extensions")
    off = None
    here = _slashed(str(places.folder))
    for override, place in switches.items((name, "overrides")) if switches else ():
        base = _slashed(override.removeprefix("!").removesuffix("*"))
        pattern = re.sub(r"([\[?])", r"[\1]", base) + "*" * override.endswith("*")
        if fnmatchcase(here, pattern):
            disabled = override.startswith("!")
            off = Reason("extension-off", "extension disabled", place) if disabled else None
    return off


def _slashed(path: str) -> str:
    return "/" + "".join(f"{part}/" for part in re.split(r"[/\\]", path) if part)
