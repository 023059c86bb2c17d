"""The tools that the model is offered for each case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mcpbudget.core.storage import digest
from mcpbudget.gemini.catalog import declaration_of
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.lint import lint
from mcpbudget.lint.similarity import features_of
from mcpbudget.lint.subject import LintedTool
from mcpbudget.trial.cases import Case, MenuTool

LOOK_ALIKES = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Menu:
    """One row of the report. A menu of a given size holds other tools for each case."""

    name: str
    kind: Literal["size", "profile", "everything"]
    size: int
    offers: list[tuple[Case, list[MenuTool]]]
    left_out: int = 0  # the cases whose tool it lacks, which are not asked


def menu_tools(outcomes: Iterable[ToolOutcome], added_description: str) -> list[MenuTool]:
    """Those of the tools whose definitions are known, sorted by name."""
    subjects: dict[str, list[LintedTool]] = {}
    outcomes_by_name = {}
    for outcome in outcomes:
        if outcome.definition:
            subject = LintedTool.of(outcome.server, outcome.definition)
            subjects.setdefault(outcome.server, []).append(subject)
            outcomes_by_name[outcome.server, subject.name] = (outcome, subject.definition)
    tools = []
    for server, scores in lint(subjects, {}).scores.items():
        for score in scores:
            outcome, definition = outcomes_by_name[server, score.tool.name]
            tool = MenuTool(
                label=outcome.label,
                sent_name=outcome.gemini_name,
                declaration=declaration_of(outcome.gemini_name, definition, added_description),
                schema=definition["inputSchema"],
                tokens=outcome.tokens,
                score=score.total,
                features=features_of(score.tool),
            )
            tools.append(tool)
    return _by_name(tools)


def sized_menus(
    cases: Sequence[Case], tools: Sequence[MenuTool], sizes: Iterable[int], seed: int
) -> list[Menu]:
    """Smallest first. For each case, a menu holds all of the smaller ones."""
    orders = [_order_of_entry(case, tools, seed) for case in cases]
    menus = []
    for size in sorted({min(size, len(tools)) for size in sizes}):
        offers = []
        for case, order in zip(cases, orders, strict=True):
            offers.append((case, _by_name(order[:size])))
        menus.append(Menu(name=str(size), kind="size", size=size, offers=offers))
    return menus


def fixed_menu(
    name: str, kind: Literal["profile", "everything"], cases: Sequence[Case], tools: list[MenuTool]
) -> Menu:
    labels = {tool.label for tool in tools}
    offers = [(case, tools) for case in cases if case.tool is None or case.tool in labels]
    left_out = len(cases) - len(offers)
    return Menu(name=name, kind=kind, size=len(tools), offers=offers, left_out=left_out)


def _order_of_entry(case: Case, tools: Sequence[MenuTool], seed: int) -> list[MenuTool]:
    """The right tool, its nearest look-alikes, then the others."""
    # Unlike `random`, a hash gives the same order in every Python, and when a tool is added.
    shuffled = sorted(tools, key=lambda tool: digest([seed, case.request, tool.label]))
    if case.tool is None:
        return shuffled
    right = next(tool for tool in tools if tool.label == case.tool)
    alike = [tool for tool in shuffled if tool is not right and right.similarity(tool) > 0]
    alike.sort(key=right.similarity, reverse=True)
    first = [right, *alike[:LOOK_ALIKES]]
    return first + [tool for tool in shuffled if tool not in first]


def _by_name(tools: Iterable[MenuTool]) -> list[MenuTool]:
    return sorted(tools, key=lambda tool: tool.sent_name)
