"""Of two servers that do the same job, finds the one that nothing points to."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import permutations

from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area
from mcpbudget.suggest.task import Task

_LEAST_SHARE_OF_SAME_TOOLS = 0.5
_FEWEST_SAME_TOOLS = 2


@dataclass(frozen=True)
class Twin:
    """The server that is taken instead."""

    server: str
    why: str


def passed_over(task: Task, areas: list[Area], used_servers: Collection[str]) -> dict[Area, Twin]:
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
