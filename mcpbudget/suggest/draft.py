"""Combines the sources into one list of tools that is safe and fits the budget."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain, permutations, zip_longest

from mcpbudget.core.errors import UserError
from mcpbudget.core.values import grouped
from mcpbudget.core.words import count, did_you_mean, listing
from mcpbudget.gemini.history import Usage
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area, areas_of
from mcpbudget.suggest.products import without_absent_products
from mcpbudget.suggest.ranking import Ranked, rank
from mcpbudget.suggest.safety import danger, is_risky, may_fill, objection, rules_out_server
from mcpbudget.suggest.task import Task
from mcpbudget.tools.risk import risk_of

Ranker = Callable[[str, Sequence[ToolOutcome]], list[Ranked]]  # the tools for a task, best first
_Candidates = dict[ToolOutcome, list[str]]  # each tool with its reasons, most wanted first

# A draft leaves a twentieth of the budget free, so that a tool can be added later.
_SHARE_LEFT_FREE = 0.05
_SMALLEST_BUDGET_WITH_ROOM = 5
_LEAST_SHARE_OF_SAME_TOOLS = 0.5
_FEWEST_SAME_TOOLS = 2
_MOST_NAMED = 20
_SEE_TOOLS = "`mcpbudget tools` lists what there is to choose from"


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What the tools of a draft are chosen by."""

    task: str | None = None
    usage: Usage | None = None
    read_only: bool = False
    guess: bool = False  # with `read_only`, a tool that only seems to read counts too
    servers: Collection[str] = ()  # these count as plausible, whatever the task says
    used_servers: Collection[str] = ()  # decides between servers that do the same job
    ranker: Ranker | None = None  # in the place of word matching, unless it gives nothing
    taken: Sequence[ToolOutcome] = ()  # the user has named these
    accepts: Callable[[ToolOutcome, str], bool] | None = None  # asks about a tool and its danger


@dataclass(frozen=True)
class Twin:
    """The server that is taken instead."""

    server: str
    why: str


@dataclass
class Draft:
    """The tools chosen for a profile, each with its reason, and what was left out."""

    reasons: dict[ToolOutcome, str] = field(default_factory=dict)  # most wanted first
    notes: list[str] = field(default_factory=list)
    kept_out: dict[ToolOutcome, str] = field(default_factory=dict)  # by a safety rule, with why
    offered: list[ToolOutcome] = field(default_factory=list)  # dangerous, and not accepted
    accepted: list[ToolOutcome] = field(default_factory=list)
    absent_products: list[str] = field(default_factory=list)
    twins: dict[str, Twin] = field(default_factory=dict)  # by the server that was left out
    over_budget: list[ToolOutcome] = field(default_factory=list)
    not_read_only: list[ToolOutcome] = field(default_factory=list)

    @property
    def risky(self) -> list[ToolOutcome]:
        return [tool for tool in self.reasons if is_risky(tool)]

    @property
    def by_server(self) -> dict[str, dict[str, str]]:
        """The reasons, by server name and then by tool name."""
        servers = grouped((tool.server, (tool.name, why)) for tool, why in self.reasons.items())
        return {server: dict(reasons) for server, reasons in servers.items()}


def draft(tools: Sequence[ToolOutcome], budget: Budget, sources: Sources) -> Draft:
    result = Draft()
    rankings = [
        list(_admitted(ranking, sources, result)) for ranking in _rankings(tools, sources, result)
    ]
    candidates = _in_turns(rankings)
    matches = {ranked.tool for ranked in chain(*rankings) if not ranked.is_filler}
    fillers = candidates.keys() - matches
    if sources.usage:
        candidates = dict(sorted(candidates.items(), key=lambda item: item[0] in fillers))
    if sources.read_only:
        for tool, reasons in candidates.items():
            is_certain = risk_of(tool).source == "annotation"
            reasons.append("read-only" if is_certain else "seems to be read-only")
    own = {tool: ["you added it"] for tool in (*sources.taken, *result.accepted)}
    candidates = own | {tool: why for tool, why in candidates.items() if tool not in own}
    result.reasons = _within_budget(candidates, _with_room_left(budget))
    left_out = [tool for tool in candidates if tool not in result.reasons]
    result.over_budget = [tool for tool in left_out if tool not in fillers]
    return result


def _rankings(tools: Sequence[ToolOutcome], sources: Sources, result: Draft) -> list[list[Ranked]]:
    rankings = []
    if sources.usage:
        rankings.append(_most_used(tools, sources.usage))
    if sources.task:
        rankings.append(_for_task(sources.task, tools, sources, result))
    if rankings:
        return rankings
    # With nothing to rank by, the servers take turns instead.
    by_server = grouped((tool.server, Ranked(tool, why="")) for tool in tools)
    return [sorted(own, key=lambda ranked: ranked.tool.tokens) for own in by_server.values()]


def _for_task(
    text: str, tools: Sequence[ToolOutcome], sources: Sources, result: Draft
) -> list[Ranked]:
    # To be named in "not GitLab" must not put a server ahead of the others.
    wanted = [tool for tool in tools if not rules_out_server(text, tool.server)]
    if sources.ranker and (ranking := sources.ranker(text, wanted)):
        return ranking
    areas = areas_of(wanted)
    if sources.servers:
        return rank(Task(text), areas, sources.servers)
    rest, absent = without_absent_products(text, areas)
    result.absent_products = [name for name in absent if not rules_out_server(text, name)]
    task = Task(rest if result.absent_products else text)
    twins = _passed_over(task, areas, sources.used_servers)
    ranking = rank(task, [area for area in areas if area not in twins])
    drafted_servers = {ranked.tool.server for ranked in ranking}
    for area, twin in twins.items():
        if twin.server in drafted_servers and area.server not in drafted_servers:
            result.twins[area.server] = twin
    return ranking


def _most_used(tools: Sequence[ToolOutcome], usage: Usage) -> list[Ranked]:
    """The tools that chats called. Logs have the sent name, which Gemini CLI may have shortened."""
    calls = Counter({tool: usage.calls[tool.gemini_name] for tool in tools})
    return [Ranked(tool, count(times, "call")) for tool, times in calls.most_common() if times]


def _admitted(ranking: list[Ranked], sources: Sources, result: Draft) -> Iterator[Ranked]:
    """Yields the tools that may be drafted, and records the others in `result`."""
    task = sources.task or ""
    for ranked in ranking:
        tool = ranked.tool
        if sources.read_only and not _only_reads(tool, trusts_guess=sources.guess):
            result.not_read_only.append(tool)
            continue
        if tool in sources.taken or tool in result.kept_out:
            continue
        reason = objection(task, tool)
        dangerous = (
            None if sources.usage and sources.usage.calls[tool.gemini_name] else danger(tool)
        )
        if reason:
            if dangerous or not ranked.is_filler:
                result.kept_out[tool] = reason
        elif ranked.is_filler:
            if may_fill(tool):
                yield ranked
        elif not dangerous:
            yield ranked
        elif sources.accepts and sources.accepts(tool, _can(dangerous)):
            result.accepted.append(tool)
        else:
            result.offered.append(tool)
            result.kept_out[tool] = f"it {_can(dangerous)}"


def _can(action: str) -> str:
    return "can run code" if action == "execute" else f"can {action}"


def _only_reads(tool: ToolOutcome, *, trusts_guess: bool) -> bool:
    risk = risk_of(tool)
    return risk.level == "read" and (trusts_guess or risk.source == "annotation")


def _in_turns(rankings: list[list[Ranked]]) -> _Candidates:
    """Takes one tool from each ranking in turn, so that each gets a share of the budget."""
    candidates: _Candidates = {}
    for ranked in filter(None, chain(*zip_longest(*rankings))):
        reasons = candidates.setdefault(ranked.tool, [])
        if ranked.why:
            reasons.append(ranked.why)
    return candidates


def _with_room_left(budget: Budget) -> Budget:
    if budget.tools < _SMALLEST_BUDGET_WITH_ROOM:
        return budget
    tools = budget.tools - max(1, int(budget.tools * _SHARE_LEFT_FREE))
    if budget.tokens is None:
        return Budget(tools=tools)
    return Budget(tools=tools, tokens=budget.tokens - int(budget.tokens * _SHARE_LEFT_FREE))


def _within_budget(candidates: _Candidates, budget: Budget) -> dict[ToolOutcome, str]:
    """Takes the candidates in order, and skips any that the tokens left do not cover."""
    chosen: dict[ToolOutcome, str] = {}
    tokens = 0
    for tool, reasons in candidates.items():
        if len(chosen) >= budget.tools:
            break
        if budget.tokens is not None:
            size_is_unknown = tool.offered is None
            if size_is_unknown or tokens + tool.tokens > budget.tokens:
                continue
        chosen[tool] = "; ".join(reasons)
        tokens += tool.tokens
    return chosen


def _passed_over(task: Task, areas: list[Area], used_servers: Collection[str]) -> dict[Area, Twin]:
    """The areas to leave out, each with its twin. The task counts before what chats used."""
    named = {area for area in areas if area.share_named(task.said) == 1}
    meant = {area for area in areas if area.share_named(task.meant) > 0}
    twins = {}
    for area, other in permutations(areas, 2):
        if area in meant or area.server == other.server:
            continue
        if other in named and _have_same_tools(area, other):
            twins[area] = Twin(other.server, "the task points to it")
        is_preferred = other.server in used_servers and area.server not in used_servers
        if not is_preferred or _does_more(task, area, other):
            continue
        if _have_same_tools(area, other) or _have_same_subject(area, other):
            twins.setdefault(area, Twin(other.server, "your chats used it"))
    return twins


def _does_more(task: Task, area: Area, other: Area) -> bool:
    """Whether the area has a tool for this task that the other lacks."""
    if any(name <= task.said for name in area.tool_names - other.tool_names):
        return True
    meant = task.meant | vocabulary.READING_VERBS
    has_tool = any(name <= meant for name in area.tool_names)
    return has_tool and not any(name <= meant for name in other.tool_names)


def _have_same_tools(area: Area, other: Area) -> bool:
    same = area.tool_names & other.tool_names
    smaller = min(len(area.tool_names), len(other.tool_names))
    return len(same) >= max(_FEWEST_SAME_TOOLS, _LEAST_SHARE_OF_SAME_TOOLS * smaller)


def _have_same_subject(area: Area, other: Area) -> bool:
    """As two issue trackers have, whose tools are named differently."""
    if len(area.tool_names & other.tool_names) < _FEWEST_SAME_TOOLS:
        return False
    main_subjects = [noun for noun, share in area.subjects.items() if share == 1]
    return any(other.subjects.get(noun) == 1 for noun in main_subjects)


def notes_on(draft: Draft, prediction: Prediction, sources: Sources) -> list[str]:
    notes = [f"No server is about {name}." for name in draft.absent_products]

    def note(text: str, names: Iterable[str], most: int = 5) -> None:
        listed = listing(names, most)
        if listed:
            notes.append(text.format(listed))

    note("Risky tools let in: {}.", (tool.label for tool in draft.risky), len(draft.risky))
    offered = [tool.label for tool in draft.offered]
    note("Offered, since only you can add a dangerous tool, by --with: {}.", offered, _MOST_NAMED)
    kept_out = grouped(
        (why, tool) for tool, why in draft.kept_out.items() if tool not in draft.offered
    )
    for reason, tools in kept_out.items():
        note(f"Left out, as {reason}: {{}}.", (tool.label for tool in tools))
    for server, twin in draft.twins.items():
        notes.append(f"Left out {server}, as {twin.server} does the same job and {twin.why}.")
    if sources.read_only and not sources.guess:
        annotated = {tool.server for tool in prediction.tools if "readOnlyHint" in tool.annotations}
        silent = {tool.server for tool in draft.not_read_only} - annotated
        text = (
            "Left out, as no tool says whether it is read-only: {}. "
            "Add --guess for those of their tools that seem to be."
        )
        note(text, (name for name in prediction.by_name if name in silent), _MOST_NAMED)
    note("Left out to fit the budget: {}.", (tool.name for tool in draft.over_budget))
    unknown = [server.name for server in prediction.having("unknown")]
    note("The tools of {} are not known; add --probe.", unknown)
    if sources.task:
        undescribed = dict.fromkeys(
            tool.server for tool in prediction.loaded if not tool.definition
        )
        note("Only tool names are known for {}; add --probe for a better ranking.", undescribed)
    return notes


def pool(
    prediction: Prediction, servers: Sequence[str], without: Sequence[str]
) -> list[ToolOutcome]:
    """Only tools that load are in it, so a draft never undoes a filter."""
    for name in servers:
        if name not in prediction.by_name:
            fix = did_you_mean(name, prediction.by_name, _SEE_TOOLS)
            raise UserError(f'--server: there is no server "{name}"', fix)
    for pattern in without:
        _require_match(pattern, prediction)

    tools = [tool for tool in prediction.loaded if not servers or tool.server in servers]
    return [tool for tool in tools if not any(_matches(glob, _names(tool)) for glob in without)]


def named_tools(prediction: Prediction, names: Sequence[str]) -> list[ToolOutcome]:
    """What --with takes. Each name stands for one tool, so that a yes covers no other."""
    tools = []
    for name in names:
        found = [tool for tool in prediction.loaded if name in _names(tool)[1:]]
        if len(found) != 1:
            labels = [tool.label for tool in prediction.loaded]
            fix = "write it as SERVER/TOOL" if found else did_you_mean(name, labels, _SEE_TOOLS)
            raise UserError(f'--with: "{name}" names {count(len(found), "tool")}', fix)
        tools += found
    return tools


def _require_match(pattern: str, prediction: Prediction) -> None:
    """A typo would let in the very tool that was to stay out."""
    names = [*prediction.by_name, *(name for tool in prediction.tools for name in _names(tool))]
    if not _matches(pattern, names):
        fix = did_you_mean(pattern, names, _SEE_TOOLS)
        raise UserError(f'--without: "{pattern}" matches no server and no known tool', fix)


def _names(tool: ToolOutcome) -> list[str]:
    return [tool.server, tool.name, tool.label]


def _matches(pattern: str, names: list[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
