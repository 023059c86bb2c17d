"""What a tool can do to the user's data: read it, write to it, or do what is hard to undo."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mcpbudget.core.verbs import ADDING, OPERATING
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.risk.actions import Action, destructive_action, verbs_of_name, verbs_of_sentence
from mcpbudget.risk.phrases import first_sentence, name_words
from mcpbudget.risk.reading import looks_read_only

Level = Literal["read", "write", "destructive"]


@dataclass(frozen=True)
class Risk:
    level: Level
    source: Literal["annotation", "guess"]
    action: Action | None = None  # set if it deletes, merges, pushes, deploys, resets or runs code


def risk_of(tool: ToolOutcome) -> Risk:
    """A tool that is known only by its name is judged by that."""
    offered = tool.offered
    if offered is None:
        return assess(tool.name, "", {})
    return assess(tool.name, offered.description, offered.annotations)


def assess(name: str, description: str, annotations: Mapping[str, object]) -> Risk:
    """Annotations decide, but some servers call everything destructive, even a click."""
    read_only = annotations.get("readOnlyHint")
    destructive = annotations.get("destructiveHint")
    if read_only is True:
        return Risk("read", "annotation")
    is_annotated = read_only is False or destructive is True
    if not is_annotated and looks_read_only(name, description):
        return Risk("read", "guess")
    action = destructive_action(name, description)
    if action:
        return Risk("destructive", "annotation" if destructive is True else "guess", action)
    if destructive is True and _only_adds_or_operates(name, description):
        return Risk("write", "guess")
    if destructive is True:
        return Risk("destructive", "annotation")
    if is_annotated or destructive is False:
        return Risk("write", "annotation")
    return Risk("write", "guess")


def _only_adds_or_operates(name: str, description: str) -> bool:
    in_name = name_words(name)
    if "browser" in in_name:
        return True
    verbs = verbs_of_name(in_name) or verbs_of_sentence(first_sentence(description))
    return bool(verbs) and (ADDING | OPERATING).issuperset(verbs)
