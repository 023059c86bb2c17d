"""Judges a project as each of its profiles would make it."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import encode
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.predict import not_counted
from mcpbudget.gemini.settings import Layer
from mcpbudget.profiles.current import active, default_via, named_profile, unswitched
from mcpbudget.profiles.judging import check_plan
from mcpbudget.profiles.load import Profile, ProfileFolders
from mcpbudget.profiles.plan import plan, plan_launch, plan_switch, why_servers_must_start
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.budget import LIMIT_RULES
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.profiles import MISMATCH

_HISTORY_BYTES_IN_A_CHECK = 32 * 2**20
_PROFILES_TRIED = 20


@dataclass(frozen=True, kw_only=True)
class ProfileSummary:
    """A row of `profiles`: the profile with its result, or why it cannot be read."""

    name: str
    is_active: bool
    profile: Profile | None = None
    result: Result | None = None
    error: UserError | None = None


def check_profile(
    project: Project, profile: Profile, limits: Limits, probe: Probe | None = None
) -> Result:
    planned = plan(project, profile, default_via(project), probe, refresh=True)
    return check_plan(project, planned, limits)


class _Counter:
    """Judges many profiles, each at the cost of the servers that it names.

    It plans in settings that have only those servers. The whole project is planned for a profile
    that has something to report, since the others then count in the places and the advice.
    """

    def __init__(
        self, project: Project, limits: Limits, reported: Collection[tuple[str, str]] | None = None
    ) -> None:
        """With `reported`, any other finding is something to report, and otherwise an error."""
        self._project = unswitched(project)
        self._limits = limits
        self._reported = reported
        self._via = default_via(project)
        setup = self._project.setup
        whole = self._project.judge(self._project.context(self._project.predict(), limits), limits)
        self._others_matter = any(
            finding.severity == "error" and not finding.server and finding.rule not in LIMIT_RULES
            for finding in whole.findings
        ) or (self._via == "launch" and why_servers_must_start(project, setup) is not None)

    def result(self, profile: Profile) -> Result:
        if not profile.is_json and not self._others_matter:
            layers = self._project.setup.settings.layers
            edits = {layer.document.source.path: _only(layer, profile.servers) for layer in layers}
            result = self._judged(self._project.changed(edits), profile)
            if all(self._is_settled(finding) for finding in result.findings):
                return result
        return self._judged(self._project, profile)

    def _judged(self, project: Project, profile: Profile) -> Result:
        make_plan = plan_launch if self._via == "launch" else plan_switch
        return check_plan(project, make_plan(project, profile), self._limits)

    def _is_settled(self, finding: Finding) -> bool:
        if finding.severity == "error":
            return False
        return self._reported is None or (finding.rule, finding.message) in self._reported


def _only(layer: Layer, names: Collection[str]) -> bytes:
    """The file's text without the entries of other servers."""
    document = layer.document
    text = document.source.text
    servers = document.find((keys.SERVERS,))
    if servers is None or not isinstance(servers.value, dict):
        return encode(text)
    entries = [
        f"{json.dumps(name)}: {document.raw(servers.children[name])}"
        for name in names
        if name in servers.children
    ]
    return encode(f"{text[: servers.start]}{{{', '.join(entries)}}}{text[servers.end :]}")


def check_all_profiles(
    project: Project, limits: Limits, base: Result, probe: Probe | None = None, *, in_full: bool
) -> list[Result]:
    """A result for each profile, without the warnings and notes that `base` has already.

    Only `in_full` is each sure to list the servers and tools that it leaves out.
    """
    if not base.prediction.setup.starts:
        return []
    reported = set()
    for finding in base.findings:
        if finding.severity != "error":
            reported.add((finding.rule, finding.message))
    results = []
    counter = _Counter(project, limits, reported)
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in folders.paths():
        try:
            profile = folders.load(name).with_server_names(project.server_names)
            if probe or in_full:
                result = check_profile(project, profile, limits, probe)
            else:
                result = counter.result(profile)
        except UserError as error:
            result = _unreadable(name, error, base)
        findings = [
            _under_profile(finding, name)
            for finding in result.findings
            if (finding.rule, finding.message) not in reported
        ]
        results.append(result._replace(findings=tuple(findings)))
    return results


def _under_profile(finding: Finding, name: str) -> Finding:
    finding = finding._replace(message=f"profile {name}: {finding.message}")
    if finding.plural:
        return finding._replace(plural=f"{finding.plural} (profile {name})")
    return finding


def summarize_profiles(project: Project, limits: Limits) -> list[ProfileSummary]:
    found = active(project)
    summaries = []
    counter = _Counter(project, limits)
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in folders.paths():
        summary = ProfileSummary(name=name, is_active=found is not None and name == found.name)
        try:
            profile = folders.load(name).with_server_names(project.server_names)
            result = counter.result(profile)
        except UserError as error:
            summaries.append(replace(summary, error=error))
        else:
            summaries.append(replace(summary, profile=profile, result=result))
    return summaries


def with_ways_to_fit(project: Project, context: Context) -> Context:
    """Adds what the advice of a budget finding draws on: past calls, and a profile that fits."""
    usage = project.usage(_HISTORY_BYTES_IN_A_CHECK)
    if usage:
        context = context._replace(called=frozenset(usage.calls))
    if not project.has_own_settings:
        return context
    sizes = {}
    counter = _Counter(project, Limits())
    folders = ProfileFolders(project.files, project.config.profile_folders)
    for name in list(folders.paths())[:_PROFILES_TRIED]:
        with suppress(UserError):  # `profiles` reports one that cannot be read
            profile = folders.load(name).with_server_names(project.server_names)
            result = counter.result(profile)
            if result.ok and context.budget.holds(result.prediction):
                sizes[name] = len(result.prediction.loaded)
    if not sizes:
        return context
    largest = max(sizes, key=lambda name: sizes[name])
    return context._replace(fitting_profile=(largest, sizes[largest]))


def _unreadable(name: str, error: UserError, base: Result) -> Result:
    finding = Finding(error.message, error.fix, error.location, rule=MISMATCH, severity="error")
    return Result(
        prediction=not_counted(base.prediction.setup),
        budget=base.budget,
        findings=(finding,),
        profile=name,
    )


def under_profile(project: Project, profile: str, probe: Probe | None) -> Prediction:
    result = check_profile(project, named_profile(project, profile), Limits(), probe)
    for finding in result.findings:
        if finding.rule == MISMATCH:
            raise Refusal(finding.message, finding.fix, finding.location)
    return result.prediction
