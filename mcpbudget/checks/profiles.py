"""Judges a project as each of its profiles would make it."""

import json
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import encode
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.predict import not_counted
from mcpbudget.gemini.settings import Layer
from mcpbudget.profiles.current import default_via, named_profile, profiles_of, unswitched
from mcpbudget.profiles.judging import check_plan
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.plan import plan, plan_launch, plan_switch, why_servers_must_start
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.budget import LIMIT_RULES
from mcpbudget.rules.finding import Context, Finding, Result
from mcpbudget.rules.profiles import PROFILE_MISMATCH

_HISTORY_BYTES_IN_A_CHECK = 32 * 2**20
_PROFILES_TRIED = 20


class ProfileSummary(NamedTuple):
    """A profile with its result, or why it cannot be read."""

    name: str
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


def each_profile(project: Project, judge: Callable[[Profile], Result]) -> Iterator[ProfileSummary]:
    profiles = profiles_of(project)
    for name in profiles.paths:
        try:
            profile = profiles.load(name)
            yield ProfileSummary(name, profile, judge(profile))
        except UserError as error:
            yield ProfileSummary(name, error=error)


def summarize_profiles(project: Project, limits: Limits) -> Iterator[ProfileSummary]:
    return each_profile(project, _Counter(project, limits).result)


def check_all_profiles(
    project: Project, limits: Limits, base: Result, probe: Probe | None = None, *, in_full: bool
) -> list[Result]:
    """A result for each profile, without the warnings and notes that `base` has already.

    Only `in_full` is each sure to list the servers and tools that it leaves out.
    """
    if not base.prediction.setup.starts:
        return []
    reported = {(own.rule, own.message) for own in base.findings if own.severity != "error"}
    judge: Callable[[Profile], Result] = partial(check_profile, project, limits=limits, probe=probe)
    if not (probe or in_full):
        judge = _Counter(project, limits, reported).result
    results = []
    for name, _, result, error in each_profile(project, judge):
        if error:
            finding = Finding.of(error, PROFILE_MISMATCH.id)._replace(severity="error")
            result = Result(not_counted(base.prediction.setup), base.budget, (finding,), name)
        assert result
        new = [own for own in result.findings if (own.rule, own.message) not in reported]
        results.append(result._replace(findings=tuple(_under_profile(own, name) for own in new)))
    return results


def _under_profile(finding: Finding, name: str) -> Finding:
    finding = finding._replace(message=f"profile {name}: {finding.message}")
    if finding.plural:
        return finding._replace(plural=f"{finding.plural} (profile {name})")
    return finding


def with_ways_to_fit(project: Project, context: Context) -> Context:
    """Adds what the advice of a budget finding draws on: past calls, and a profile that fits."""
    usage = project.usage(_HISTORY_BYTES_IN_A_CHECK)
    if usage:
        context = context._replace(called=frozenset(usage.calls))
    if not project.has_own_settings:
        return context
    sizes = {}
    for name, _, result, _ in islice(summarize_profiles(project, Limits()), _PROFILES_TRIED):
        if result and result.ok and context.budget.holds(result.prediction):
            sizes[name] = len(result.prediction.loaded)
    if not sizes:
        return context
    largest = max(sizes, key=lambda name: sizes[name])
    return context._replace(fitting_profile=(largest, sizes[largest]))


def under_profile(project: Project, profile: str, probe: Probe | None) -> Prediction:
    result = check_profile(project, named_profile(project, profile), Limits(), probe)
    for finding in result.findings:
        if finding.rule == PROFILE_MISMATCH.id:
            raise finding.refusal
    return result.prediction
